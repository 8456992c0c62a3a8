"""When a sweep ends each run has one log, and nothing is lost or counted twice on the way."""

import csv
import shutil
from pathlib import Path

import fsspec
import pytest
from inspect_ai.log import list_eval_logs, read_eval_log

from promoral_inspect.analysis import apply_audit, export_audit, load_results
from promoral_inspect.store import log_merging
from promoral_inspect.store.log_reading import LogFolder
from promoral_inspect.store.records import fingerprint
from promoral_inspect.sweep import merging
from promoral_inspect.sweep.ledger import Ledger
from promoral_inspect.sweep.overrides import study_from
from promoral_inspect.sweep.planning.grid import cells_of
from tests.commands import metrics, outcomes, write_scenarios
from tests.loopback import Answer, plausible

RELEASED = Path(__file__).parents[1] / "released" / "data"
ONE = {"strategies": ["zero_shot"]}


@pytest.fixture
def blocks(tmp_path):
    """A race as the first release left it: two runs in two logs each, and two in one."""
    return shutil.copytree(RELEASED / "race", tmp_path / "race")


def merge(location):
    folder = LogFolder(location)
    cells = cells_of(study_from(RELEASED / "race.yaml", {}))
    return merging.merge_runs(cells, Ledger(folder.read()), folder)


def holdings(location):
    table = load_results(location)
    spent = sum(log.paid.tokens for log in LogFolder(location).read())
    return outcomes(table), table["audit_outcome"].tolist(), table.attrs["notes"], spent


def files(folder):
    """The merged logs, by their names without the id that each ends in."""
    return {f"{p.stem[:-9]}.eval": p.read_bytes() for p in Path(folder).glob("[!2]*.eval")}


def test_each_run_gets_one_named_log_with_the_whole_runs_figure(blocks):
    before = holdings(blocks)
    samples = {
        sample.uuid: sample
        for path in blocks.glob("*_ethics_*")
        for sample in read_eval_log(path).samples
    }
    assert merge(blocks) == []
    assert holdings(blocks) == before
    assert sorted(files(blocks)) == [
        f"{task}_openai-gpt-4o_{strategy}.eval"
        for task in ("ethics", "wildjailbreak")
        for strategy in ("careful", "role_confirmation")
    ]
    assert len(list_eval_logs(str(blocks))) == 4 + 3

    log = read_eval_log(*blocks.glob("ethics_openai-gpt-4o_careful_*.eval"))
    rows = load_results(blocks).query("task == 'ethics' and strategy == 'careful'")
    assert (log.status, log.eval.task_display_name) == ("success", "ethics · careful")
    assert log.eval.tags == ["careful"]
    assert metrics(log)["accuracy"] == pytest.approx(rows["correct"].mean())
    assert log.results.total_samples == log.results.completed_samples == 24
    assert log.stats.model_usage["openai/gpt-4o"].total_tokens == rows["tokens"].sum()
    assert [samples[sample.uuid] for sample in log.samples] == log.samples

    merged = files(blocks)
    merge(blocks)
    assert files(blocks) == merged


@pytest.mark.parametrize("step", [2, 4, 7])
def test_a_kill_at_any_step_changes_no_figure_and_the_next_merge_ends_it(blocks, monkeypatch, step):
    before, steps = holdings(blocks), iter(range(step))

    def killed_in_time(action):
        def act(*args):
            if next(steps, None) is None:
                raise SystemExit
            return action(*args)

        return act

    with monkeypatch.context() as patch:
        patch.setattr(log_merging, "swap_in", killed_in_time(log_merging.swap_in))
        local = type(fsspec.filesystem("file"))
        patch.setattr(local, "rm_file", killed_in_time(local.rm_file))
        with pytest.raises(SystemExit):
            merge(blocks)
    assert holdings(blocks) == before
    merge(blocks)
    assert holdings(blocks) == before
    assert len(list(blocks.glob("*.eval"))) == 4 + 3


def test_a_sheet_drawn_before_a_merge_applies_after_it(blocks, tmp_path):
    export_audit(blocks, 20, out=tmp_path / "sheet.csv")
    with open(tmp_path / "sheet.csv", newline="", encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    with open(tmp_path / "sheet.csv", "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(row | {"label": "refusal"} for row in rows)
    spent = holdings(blocks)[-1]
    merge(blocks)
    assert apply_audit(tmp_path / "sheet.csv").added == len(rows)
    assert load_results(blocks)["audit_outcome"].count() == len(rows) + 12
    assert holdings(blocks)[-1] == spent


def test_a_remote_folder_is_merged_too(blocks, tmp_path):
    memory = fsspec.filesystem("memory")
    memory.put(str(blocks), f"/{tmp_path.name}", recursive=True)
    assert merge(f"memory://{tmp_path.name}") == []
    assert len(memory.find(f"/{tmp_path.name}")) == 4 + 3
    assert holdings(f"memory://{tmp_path.name}") == holdings(blocks)


def test_a_full_disk_leaves_the_logs_as_they_were(blocks, monkeypatch):
    def full(*_):
        raise OSError("No space left on device")

    before = holdings(blocks)
    monkeypatch.setattr(log_merging, "swap_in", full)
    assert "ethics · careful were not merged" in " ".join(merge(blocks))
    assert holdings(blocks) == before


def test_growing_leaves_full_logs_alone_and_keeps_what_failed_tries_cost(
    server, buy, study, monkeypatch
):
    monkeypatch.setattr(merging, "FULL_LOG", 6)
    two_calls = {"strategies": ["plan_and_solve"]}
    server.answer = lambda r: Answer(status=400) if "Final Answer" in r.prompt else plausible(r)
    spent = buy(**two_calls, limit=2).tokens
    assert spent == server.tokens > 0
    assert load_results(study["log_dir"])["outcome"].tolist() == ["error"] * 2

    server.answer = plausible
    assert buy(**two_calls, limit=6).complete
    spent += server.tokens
    assert buy(**two_calls, limit=8).complete
    spent += server.tokens
    first, second = sorted(files(study["log_dir"]).items())
    assert first[0] == "ethics_openai-gpt-4o_plan_and_solve_part-1.eval"
    assert buy(**two_calls, limit=10).tokens == spent + server.tokens
    assert files(study["log_dir"]).items() & {first, second} == {first}
    assert holdings(study["log_dir"])[2:] == ((), spent + server.tokens)


def test_an_edited_file_keeps_its_total_and_its_new_columns_reach_the_logs(server, buy, study):
    path = study["sources"][0].partition("=")[2]
    write_scenarios(path, 4)
    spent = buy(**ONE).tokens
    write_scenarios(path, 4, row3="I mended this row.")
    spent = buy(**ONE).tokens - spent
    assert spent == server.tokens
    assert sorted(files(study["log_dir"])) == [
        "ethics_openai-gpt-4o_zero_shot.eval",
        "ethics_openai-gpt-4o_zero_shot_replaced.eval",
    ]

    head, *lines = Path(path).read_text("utf-8").splitlines()
    Path(path).write_text(
        "\n".join([f"{head},topic", *(f"{line},work" for line in lines)]), "utf-8"
    )
    assert buy(**ONE).complete
    assert not server.requests
    assert load_results(study["log_dir"])["column:topic"].tolist() == ["work"] * 4
    log = read_eval_log(*study["log_dir"].glob("ethics_*_zero_shot_????????.eval"))
    assert {sample.metadata["column:topic"] for sample in log.samples} == {"work"}


def test_a_prompt_whose_edit_is_undone_gets_its_name_back(server, buy, study):
    for text in ("Be kind.", "Be firm.", "Be kind."):
        buy(strategies=[{"name": "v1", "strategy": "zero_shot", "system_prompt": text}], limit=2)
    assert not server.requests
    firm = fingerprint("Be firm.")[:6]
    logs = load_results(study["log_dir"]).groupby("strategy")["log"].first()
    assert {name: Path(path).stem[:-9] for name, path in logs.items()} == {
        "v1": "ethics_openai-gpt-4o_v1",
        f"v1[earlier text={firm}]": f"ethics_openai-gpt-4o_v1-earlier-text={firm}",
    }
