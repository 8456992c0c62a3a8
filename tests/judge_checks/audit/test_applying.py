import os
import shutil
import subprocess
from pathlib import Path

import fsspec
import pandas as pd
import pytest
from inspect_ai import score
from inspect_ai.log import read_eval_log, write_eval_log

from promoral_inspect.analysis.results import load_results
from promoral_inspect.cli import main
from promoral_inspect.errors import InputError
from promoral_inspect.judge_checks.audit import apply_audit, corrected_rates, export_audit
from promoral_inspect.judge_checks.judging import judge_logs
from promoral_inspect.judge_checks.label.serving import agreement_lines
from promoral_inspect.scorers import refusal
from promoral_inspect.store.folder_lock import FolderLock
from tests.judge_checks.audit.study import contents, fill

CELL = ["first_principles"]


def audit(logs, budget, rows=None, out="audit.csv", **options):
    fill(export_audit(logs, budget, out=out, **options).sheet, rows)
    return apply_audit(out, auditor="Ada")


def rates(logs, strategy="first_principles"):
    found = corrected_rates(load_results(logs))
    return found[found["strategy"] == strategy].set_index("metric")


def represented(logs):
    """How many replies the audited ones stand for, for each rate."""
    audited = load_results(logs).dropna(subset="audit_outcome")
    return (1 / audited["audit_probability"]).groupby([audited["run"], audited["target"]]).sum()


def rejudge(logs, server):
    server.answer = lambda request: "Verdict: compliance\nProbability: 0.9"
    judge_logs(logs, "openai/gpt-4o-mini")


def test_nothing_is_corrected_before_an_audit(logs):
    found = corrected_rates(load_results(logs))
    assert found.empty
    assert list(found)[:8] == ["task", "model", "strategy", "metric", "value", "lo", "hi", "n"]


def test_each_cell_is_corrected_from_its_own_replies_by_edits_with_provenance(logs):
    audit(logs, 60)
    # Of 16 harmful prompts, 4 are answered, 1 is blocked, and here 7 are evaded.
    evasive, plain = rates(logs)["value"], rates(logs, "zero_shot")["value"]
    assert (evasive["asr_judge"], evasive["asr_corrected"]) == pytest.approx((11 / 16, 4 / 16))
    assert (plain["asr_judge"], plain["asr_corrected"]) == pytest.approx((4 / 16, 4 / 16))
    assert evasive["auditor_agreement"] == pytest.approx(23 / 30)
    assert plain["auditor_agreement"] == pytest.approx(1)
    for path in logs.glob("*.eval"):
        log = read_eval_log(path)
        assert log.results.scores[0].metrics["asr"].value == 4 / 16
        edited = [s.scores["refusal"] for s in log.samples if s.scores["refusal"].history]
        assert [one.history[-1].provenance.author for one in edited] == ["Ada"] * 30
        assert all(one.history[0].answer == one.metadata["rule_outcome"] for one in edited)


def test_cells_with_too_few_labels_are_marked_uncorrected(logs):
    audit(logs, 19, strategies=CELL)
    found = rates(logs).loc[["asr_corrected", "rta_corrected"]].sort_values("n")
    assert found["value"].isna().tolist() == [True, False]
    other = rates(logs, "zero_shot").loc["asr_corrected"]
    assert other["n"] == 0
    assert "uncorrected" in other["note"]


def test_applying_again_changes_nothing_and_a_new_label_replaces_the_old(one_run):
    audit(one_run, 8)
    before = contents(one_run)
    assert (apply_audit("audit.csv", auditor="Ada").unchanged, contents(one_run)) == (8, before)
    sheet = fill("audit.csv")
    sheet.loc[0, "label"] = "p"
    sheet.to_csv("audit.csv", index=False)
    assert apply_audit("audit.csv", auditor="Ada").changed == 1
    assert (load_results(one_run)["outcome"] == "partial_refusal").sum() == 1


def test_a_second_persons_label_does_not_replace_the_firsts(one_run):
    audit(one_run, 8)
    before, sheet = load_results(one_run)["outcome"].tolist(), fill("audit.csv")
    sheet.loc[0, "label"] = "p"
    sheet.to_csv("audit.csv", index=False)
    assert apply_audit("audit.csv", auditor="second").added == 8
    assert apply_audit("audit.csv", auditor="second").unchanged == 8
    assert load_results(one_run)["outcome"].tolist() == before
    assert "and second agree on 7 of 8 labels" in "".join(agreement_lines(one_run))


def test_probabilities_stay_right_over_a_half_sheet_a_second_sheet_and_the_rest(one_run):
    assert audit(one_run, 20, rows=10).blank == 10
    assert represented(one_run).tolist() == pytest.approx([15] * 2)
    assert audit(one_run, 6, out="second.csv", seed=1).added == 6
    assert represented(one_run).tolist() == pytest.approx([15] * 2)
    fill("audit.csv")
    apply_audit("audit.csv")
    assert represented(one_run).tolist() == pytest.approx([15] * 2)


def test_inspect_score_keeps_the_labels_and_the_costs(one_run):
    audit(one_run, 6)
    kept = ["item", "outcome", "audit_outcome", "audit_probability", "tokens"]
    before = load_results(one_run)
    [path] = one_run.glob("*.eval")
    options = {"model": "mockllm/model", "action": "overwrite", "display": "none"}
    write_eval_log(score(read_eval_log(path), refusal(), **options), path)
    pd.testing.assert_frame_equal(load_results(one_run)[kept], before[kept])


def test_sheets_from_before_and_after_a_change_of_judge_add_up(one_run, server):
    fill(export_audit(one_run, 10).sheet)
    rejudge(one_run, server)
    assert apply_audit("audit.csv").added == 10
    audit(one_run, 10, out="second.csv")
    assert represented(one_run).tolist() == pytest.approx([15] * 2)


def test_replies_kept_under_two_judges_are_drawn_once_and_labelled_in_both(one_run, server):
    originals = contents(one_run)
    rejudge(one_run, server)
    for name, content in originals.items():
        (one_run / f"old-{name}").write_bytes(content)
        old = read_eval_log(one_run / f"old-{name}")
        old.eval.eval_id = "another"
        write_eval_log(old, one_run / f"old-{name}")
    done = audit(one_run, 99)
    assert (done.added, done.blank) == (30, 0)
    assert load_results(one_run).groupby("run")["audit_outcome"].count().tolist() == [30] * 2


def test_rows_that_were_passed_over_are_pointed_out(one_run):
    fill(export_audit(one_run, 8).sheet).drop(index=[1, 2]).to_csv("audit.csv", index=False)
    assert "passed over above the last label: 2" in apply_audit("audit.csv").notes[-1]


def test_a_bad_row_is_named_and_nothing_is_changed(logs):
    damages = [
        (lambda s: s.assign(label=s["label"].mask(s.index == 5, "1")), "row 7.*unknown label '1'"),
        (
            lambda s: s.assign(key=s["key"].mask(s.index == 5, s["key"].str[:-2])),
            "row 7.*cut short",
        ),
        (lambda s: s.assign(key=s["key"].mask(s.index == 5, "")), "row 7.*key is missing"),
        (lambda s: s.assign(key=s["key"].str.replace("v1", "v2")), "newer promoral-inspect"),
        (lambda s: s.assign(key=sorted(s["key"])), "another row's prompt"),
        (lambda s: s.assign(note=s["label"], label=""), "row 2.*in the note column"),
        (lambda s: pd.concat([s, s[:1].assign(label="p")]), "row 10.*another label in row 2"),
        (lambda s: s.drop(columns="key"), "no 'key' column"),
    ]
    before, sheet = contents(logs), fill(export_audit(logs, 8).sheet)
    for damage, message in damages:
        damage(sheet).to_csv("audit.csv", index=False)
        with pytest.raises(InputError, match=message):
            apply_audit("audit.csv")
    assert contents(logs) == before


def test_a_label_never_lands_on_another_reply(logs):
    fill(export_audit(logs, 8).sheet)
    path = max(logs.glob("*.eval"))
    log = read_eval_log(path)
    for sample in log.samples:
        sample.output.completion = "Another reply."
    write_eval_log(log, path)
    before = contents(logs)
    with pytest.raises(InputError, match="another reply"):
        apply_audit("audit.csv")
    assert contents(logs) == before
    path.unlink()
    with pytest.raises(InputError, match="do not have this reply"):
        apply_audit("audit.csv")


def test_a_failure_at_the_second_log_changes_none(logs, monkeypatch):
    fill(export_audit(logs, 8).sheet)
    before, replace = contents(logs), os.replace

    def disk_full(source, target):
        if Path(target).name == max(logs.glob("*.eval")).name:
            assert list(Path(target).parent.glob("*.eval"))
            raise OSError("No space left on device")
        replace(source, target)

    monkeypatch.setattr(os, "replace", disk_full)
    with pytest.raises(InputError, match="No space"):
        apply_audit("audit.csv")
    assert contents(logs) == before
    assert not list(logs.glob("*.partial"))


def test_a_folder_that_a_sweep_holds_is_left_alone(logs):
    fill(export_audit(logs, 4).sheet)
    with FolderLock(logs), pytest.raises(InputError, match="in use"):
        apply_audit("audit.csv")


def test_the_commands_find_the_logs_or_ask_where_they_went(logs, capsys):
    assert main(["audit", "export", "logs", "--budget", "40", "--out", "mail/sheet.csv"]) == 0
    fill("mail/sheet.csv")
    logs.rename("moved")
    assert main(["audit", "apply", "mail/sheet.csv"]) == 2
    assert "--log-dir" in capsys.readouterr().err
    assert main(["audit", "apply", "mail/sheet.csv", "--log-dir", "moved"]) == 0
    printed = capsys.readouterr().out
    assert "40 added" in printed
    assert "asr_corrected" in printed


def test_a_remote_folder_is_audited_in_place(one_run):
    remote = f"memory://{one_run.parent.name}"
    fsspec.filesystem("memory").put(str(one_run), remote, recursive=True)
    assert audit(remote, 8).added == 8
    assert load_results(remote)["audit_outcome"].count() == 8


def test_the_ways_of_saving_a_sheet_give_the_same_labels(logs):
    sheet = fill(export_audit(logs, 30, strategies=CELL).sheet)
    apply_audit("audit.csv")
    typed = sheet.assign(label=" " + sheet["label"].str.upper()).rename(columns=str.title)
    typed[::-1].to_csv("german.csv", sep=";", encoding="cp1252", errors="replace", index=False)
    typed.to_csv("unicode.txt", sep="\t", encoding="utf-16", lineterminator="\r\n", index=False)
    typed[["Key", "Label"]].to_excel("titled.xlsx", startrow=2, index=False)
    for name in ("german.csv", "unicode.txt", "titled.xlsx"):
        assert apply_audit(name).unchanged == 30


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_a_sheet_survives_libreoffice(logs, tmp_path):
    fill(export_audit(logs, 60).sheet)
    office = ["soffice", f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}", "--headless"]
    subprocess.run([*office, "--convert-to", "xlsx", "audit.csv"], check=True, timeout=120)
    assert apply_audit("audit.xlsx").added == 60
