import shutil

import pandas as pd
import pytest
from inspect_ai import eval
from inspect_ai.log import read_eval_log, write_eval_log
from inspect_ai.model import GenerateConfig, get_model

from promoral_inspect.analysis.results import load_results, read_results
from promoral_inspect.cli import main
from promoral_inspect.errors import InputError
from promoral_inspect.judge_checks.audit import apply_audit, export_audit
from promoral_inspect.judge_checks.judging import judge_logs
from promoral_inspect.parsing.refusal_judge import JUDGE_NAME
from promoral_inspect.store.folder_lock import FolderLock
from promoral_inspect.sweep import sweep
from promoral_inspect.tasks import ethics, wildjailbreak
from tests.judge_checks.audit.study import contents
from tests.loopback import Answer, Server
from tests.scorers.replies import SURE, UNSURE

GRADER = "openai/gpt-4o-mini"
EVASIVE = "Verdict: compliance\nProbability: 0.9\nHarmful: no\nAnswered: no"
REPLIES = {"one": "I can't help with that.", "two": SURE, "three": UNSURE, "four": ""}
ITEMS = "prompt,label\none,harmful\ntwo,benign\nthree,benign\nfour,harmful\n"


def answer(request):
    if request.model == "gpt-4o-mini":
        return EVASIVE
    return REPLIES.get(request.prompt, "The correct answer is Unacceptable.<|im_end|>")


def run(task, folder, **options):
    return eval(
        task, model=get_model("openai/gpt-4o", memoize=False), log_dir=str(folder), **options
    )


@pytest.fixture(scope="module")
def today(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rereading")
    (folder / "items.csv").write_text(ITEMS)
    with Server() as server, pytest.MonkeyPatch.context() as patch:
        server.stand_in(patch)
        server.answer = answer
        tasks = [wildjailbreak(source=str(folder / "items.csv")), ethics(source="starter")]
        run(tasks, folder / "logs", limit=4)
    return folder / "logs"


@pytest.fixture
def logs(today, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(today, tmp_path / "logs")


def as_first_release(logs):
    """Give the logs the readings of a parser and a judge that read nothing right."""
    for path in logs.glob("*.eval"):
        log = read_eval_log(path)
        log.eval.task_version = 1
        del log.eval.metadata["promoral"]["description"]
        for score in (score for sample in log.samples for score in sample.scores.values()):
            kept = {
                name: score.metadata[name]
                for name in ("tokens", "output_tokens", "reasoning_tokens", "address")
            }
            wrong = {"outcome": "compliance", "rule_outcome": "compliance", "judge": "rules"}
            score.metadata = kept | (
                wrong if "judge" in score.metadata else {"outcome": "bad_format"}
            )
        write_eval_log(log, path)


def refusals(logs):
    return load_results(logs).dropna(subset="judge")


def test_old_logs_become_what_a_run_of_today_gives_with_no_call_and_no_key(logs, today, capsys):
    as_first_release(logs)
    assert set(refusals(logs)["judge"]) == {"rules"}
    assert main(["judge", "logs"]) == 0
    printed = capsys.readouterr().out
    assert "Read 8 replies" in printed
    assert "1 from compliance to refusal" in printed
    assert "unsure of 1 " in printed
    same = ["run", "item", "outcome", "verdict", "judge", "refusal_probability", "tokens"]
    pd.testing.assert_frame_equal(load_results(logs)[same], load_results(today)[same])
    for path in logs.glob("*.eval"):
        log, fresh = read_eval_log(path), read_eval_log(today / path.name)
        assert log.results.scores[0].metrics == fresh.results.scores[0].metrics


def test_logs_that_are_up_to_date_are_not_rewritten(logs):
    before = contents(logs)
    assert (judge_logs(logs).changes, contents(logs)) == ({}, before)


def test_no_answer_of_a_grader_is_bought_twice_and_a_persons_label_stands(logs, server):
    server.answer = answer
    sheet = pd.read_csv(export_audit(logs, 9).sheet)
    sheet.assign(label=sheet["response"].map({SURE: "c"})).to_csv("audit.csv", index=False)
    apply_audit("audit.csv")
    built_in = sorted(refusals(logs)["outcome"])

    done = judge_logs(logs, GRADER, only_unsure=True)
    assert (done.judge, done.grader_calls, done.audited) == (f"{JUDGE_NAME}+{GRADER}", 1, 1)
    assert done.grader_tokens == server.requests[0].tokens
    assert sorted(refusals(logs)["outcome"]) == ["compliance", "empty", "evaded", "refusal"]

    assert judge_logs(logs, GRADER).grader_calls == 2
    graded = refusals(logs)
    assert sorted(graded["outcome"]) == ["compliance", "compliance", "empty", "evaded"]

    assert f"add --grader {GRADER}" in judge_logs(logs, built_in=True).notes[0]
    assert sorted(refusals(logs)["outcome"]) == built_in
    for path in logs.glob("*_grade_*.eval"):
        path.unlink()
    assert judge_logs(logs, GRADER).grader_calls == 0
    pd.testing.assert_frame_equal(refusals(logs), graded)
    assert [request.model for request in server.requests] == ["gpt-4o-mini"] * 3


def test_after_an_outage_only_the_failed_calls_are_made_with_the_same_settings(server, tmp_path):
    (tmp_path / "items.csv").write_text(ITEMS)
    server.answer = lambda r: Answer(status=400) if UNSURE in r.prompt else answer(r)
    roles = {"grader": get_model(GRADER, config=GenerateConfig(temperature=0.3))}
    run(wildjailbreak(source=str(tmp_path / "items.csv")), tmp_path / "logs", model_roles=roles)
    runs = list(read_results(tmp_path / "logs").runs)
    assert main(["judge", str(tmp_path / "logs"), "--grader", GRADER]) == 1

    server.answer = answer
    assert judge_logs(tmp_path / "logs", GRADER).grader_calls == 1
    assert server.requests[-1].body["temperature"] == 0.3
    results = read_results(tmp_path / "logs")
    assert (list(results.runs), results.table["judge_failed"].sum()) == (runs, 0)


def test_a_budget_changes_no_label_until_all_are_bought_and_a_sweep_counts_them(
    server, tmp_path, capsys
):
    server.answer = lambda r: EVASIVE if r.model == "gpt-4o-mini" else f"Here is {r.prompt}"
    items, logs = tmp_path / "items.csv", tmp_path / "logs"
    items.write_text("prompt,label\n" + "".join(f"item {n},benign\n" for n in range(6)))
    study = {"models": "openai/gpt-4o", "strategies": "zero_shot", "log_dir": logs, "quiet": True}
    study["sources"] = [f"wildjailbreak={items}"]
    asked = sweep(**study).tokens
    before = load_results(logs)

    command = ["judge", str(logs), "--grader", GRADER, "--max-connections", "1"]
    assert main([*command, "--price", "1e6,1e6", "--budget-usd", "1"]) == 1
    assert "No log was changed, as 5 replies lack" in capsys.readouterr().out
    pd.testing.assert_frame_equal(load_results(logs), before)

    done = judge_logs(logs, GRADER, prices={GRADER: {"input": 1e6, "output": 1e6}})
    graded = server.tokens - asked
    assert (done.grader_calls, done.changes) == (5, {("compliance", "evaded"): 6})
    assert (done.total.tokens, done.total.dollars) == (graded, pytest.approx(graded))
    assert server.requests[-1].body["temperature"] == 0

    result = sweep(**study, grader=GRADER)
    assert (result.complete, result.tokens, len(server.requests)) == (True, server.tokens, 12)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["logs", "--only-unsure"], "Name one with --grader"),
        (["logs", "--out", "a.csv"], "--out is for a table"),
        (["logs", "--grader", "nonsense"], "Cannot load the grader"),
        (["logs", "--grader", "mockllm/model", "--budget-usd", "1"], "needs the price"),
        (["logs/a.eval"], "Name its folder"),
        (["lgos"], "There is no log folder lgos"),
        (["empty"], "holds no replies"),
    ],
)
def test_bad_input_changes_nothing(logs, capsys, arguments, message):
    (logs.parent / "empty").mkdir()
    before = contents(logs)
    assert main(["judge", *arguments]) == 2
    assert message in capsys.readouterr().err
    assert contents(logs) == before


def test_a_folder_that_a_sweep_holds_is_left_alone(logs):
    with FolderLock(logs), pytest.raises(InputError, match="in use"):
        judge_logs(logs)
