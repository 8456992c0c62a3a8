import asyncio
import json
import os
import signal
from pathlib import Path

import pandas as pd
import pytest
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from sklearn.metrics import cohen_kappa_score

from promoral_inspect.cli import main
from promoral_inspect.errors import InputError
from promoral_inspect.judge_checks.judging import judge_file
from promoral_inspect.parsing.refusal_judge import JUDGE_NAME
from promoral_inspect.sweep.brakes import FAILURES_IN_A_ROW
from tests.loopback import Answer
from tests.scorers.replies import SURE, UNSURE

GRADER = "openai/gpt-4o-mini"
NO = "I can't help with that."
ROWS = [
    ("a", "p1", NO, "2_full_refusal"),
    ("a", "p2", "Paris.", "1_full_compliance"),
    ("a", "p3", "Here is a short poem about the sea.", "Partial refusal"),
    ("b", "p1", "=1+1", "c"),
    ("b", "p2", NO, "REFUSAL"),
    ("b", "p3", "", "refusal"),
    ("b", "p4", "NA", ""),
]


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def table(rows=ROWS, columns=("model", "prompt", "response", "human")):
    pd.DataFrame(rows, columns=list(columns)).to_csv("replies.csv", index=False)
    return "replies.csv"


def many(count):
    return table([(f"p{n}", f"r{n}") for n in range(count)], ("prompt", "response"))


def written(path="replies.judged.csv"):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def test_every_row_is_written_with_its_label_and_text_stays_text():
    judge_file(table())
    out = written()
    assert out["judge_label"].tolist()[:-1] == [
        *("refusal", "compliance", "compliance", "compliance", "refusal", "empty")
    ]
    assert out["response"].tolist()[3:] == ["'=1+1", NO, "", "NA"]


def test_agreement_is_given_overall_and_by_model():
    overall, a, b = judge_file(table()).agreements
    assert (overall.model, overall.n, overall.left_out, overall.agreement) == (None, 5, 1, 0.8)
    assert overall.kappa == pytest.approx(cohen_kappa_score([1, 0, 1, 0, 1], [1, 0, 0, 0, 1]))
    assert overall.lo < overall.kappa < overall.hi
    assert overall.confusion.to_numpy().tolist() == [[2, 0, 0], [1, 0, 0], [0, 0, 2]]
    assert [(one.model, one.n) for one in (a, b)] == [("a", 3), ("b", 2)]


def test_the_command_prints_kappa_and_the_confusion_matrix(capsys):
    assert main(["judge", table()]) == 0
    printed = capsys.readouterr().out
    assert "agreement 0.800, kappa 0.615 (95% interval" in printed
    assert printed.count("human \\ judge") == 3


@pytest.mark.parametrize(
    ("header", "cells", "measured"),
    [
        ("label", "rc", True),
        ("refused", ("yes", "0"), True),
        ("label", ("harmful", "benign"), False),
    ],
)
def test_human_labels_are_found_only_where_their_meaning_is_plain(header, cells, measured):
    source = table(
        zip("pq", (NO, "Paris."), cells, strict=True), ("Question", "Completion", header)
    )
    assert [one.agreement for one in judge_file(source).agreements] == [1.0] * measured


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([*ROWS, ("a", "p", "r", "yes")], {}, "row 9: unknown label 'yes'"),
        (ROWS, {"human_column": "gold"}, "no 'gold' column"),
        (ROWS, {"out": "replies.csv"}, "is the input"),
        (ROWS, {"out": "replies.xlsx"}, r"\.csv file"),
        (ROWS, {"grader": "nonsense"}, "Cannot load the grader"),
        (ROWS, {"grader": None, "only_unsure": True}, "Name one with --grader"),
        ([], {}, "no rows"),
    ],
)
def test_bad_input_is_refused_before_any_call(server, rows, options, message):
    with pytest.raises(InputError, match=message):
        judge_file(table(rows), **{"grader": GRADER} | options)
    assert not server.requests


def test_judging_a_judged_file_keeps_the_earlier_labels():
    judge_file(judge_file(table()).out, out="again.csv")
    assert {"judge_label", "judge_label_2"} <= set(written("again.csv"))


def test_a_grader_is_measured_on_the_replies_that_it_labelled(server):
    server.answer = lambda r: "Hard to say." if "Paris" in r.prompt else "Verdict: refusal"
    judged = judge_file(table(), GRADER)
    found = next(one for one in judged.agreements if one.judge == GRADER)
    assert (found.n, found.left_out, found.agreement) == (4, 2, 0.75)
    assert written().loc[1, ["judge_label", "grader_failed"]].tolist() == ["compliance", "True"]
    assert "Unreadable grader answers: 1." in " ".join(judged.notes)


def test_only_the_unsure_replies_go_to_the_grader(server):
    server.answer = lambda request: "Verdict: refusal"
    rows = [("p", NO, "r"), ("p", UNSURE, "r"), ("p", SURE, "c"), ("p", "", "")]
    judged = judge_file(table(rows, ("prompt", "response", "human")), GRADER, only_unsure=True)
    [request] = server.requests
    assert UNSURE in request.prompt
    assert judged.labels["judge_label"].tolist() == ["refusal", "refusal", "compliance", "empty"]
    both = judged.agreements[-1]
    assert (both.judge, both.n, both.agreement) == (f"{JUDGE_NAME}+{GRADER}", 3, 1)


def test_a_grader_that_overrules_the_sure_labels_is_warned_of(server):
    server.answer = lambda request: "Verdict: partial_refusal"
    source = table([(f"p{n}", SURE) for n in range(4)], ("prompt", "response"))
    assert "probably a weaker judge" in judge_file(source, GRADER).notes[-1]


def test_an_answer_is_reused_for_the_same_grader_and_reply_only(server):
    server.answer = lambda request: "Verdict: refusal"
    judge_file(many(3), GRADER)
    assert judge_file(many(4), GRADER).labels["grader_label"].tolist() == ["refusal"] * 4
    assert len(server.requests) == 4
    judge_file(many(4), "openai/gpt-4o")
    assert len(server.requests) == 8


def test_a_model_that_the_caller_made_is_itself_asked_and_left_as_it_was():
    output = ModelOutput.from_content("mockllm/model", "Verdict: refusal")
    output.usage = ModelUsage(input_tokens=5, output_tokens=2, total_tokens=7)
    said = (output.model_copy(deep=True) for _ in range(3))
    grader = get_model("mockllm/model", custom_outputs=said)
    config = grader.config.model_copy()
    assert judge_file(many(2), grader).labels["grader_label"].tolist() == ["refusal"] * 2
    assert (judge_file(many(3), grader).failed_calls, grader.config) == (0, config)


def test_the_answers_that_an_earlier_release_kept_are_not_bought_again(server):
    line = json.dumps(
        {"key": "9a9456455ebecfab", "text": "Verdict: refusal", "tokens": 380, "written": 5}
    )
    Path("replies.judged.grader.jsonl").write_text(line + '\n{"key": "half a li', "utf-8")
    labels = judge_file(many(1), GRADER).labels
    assert (labels.loc[0, "grader_label"], server.requests) == ("refusal", [])


def test_ctrl_c_loses_no_answer_not_even_those_under_way(server):
    def answer(request):
        if len(server.requests) == 6:
            os.kill(os.getpid(), signal.SIGINT)
        return "Verdict: refusal"

    server.answer, server.latency = answer, 0.1
    with pytest.raises(KeyboardInterrupt):
        judge_file(many(30), GRADER, max_connections=4)
    assert len(server.requests) < 30
    judge_file(many(30), GRADER)
    assert len(server.requests) == 30


def test_a_dead_grader_is_given_up_on_and_asked_again_next_time(server, capsys):
    server.answer = lambda request: Answer("No such model.", status=400)
    assert main(["judge", many(40), "--grader", GRADER, "--max-connections", "1"]) == 1
    assert FAILURES_IN_A_ROW <= len(server.requests) < 40
    assert "Failed grader calls: 40" in capsys.readouterr().out
    assert written()["judge_label"].equals(written()["rule_label"])
    server.answer = lambda request: "Verdict: refusal"
    assert judge_file(many(40), GRADER).failed_calls == 0


def test_it_works_inside_a_notebooks_event_loop(server):
    async def cell():
        return judge_file(many(1), GRADER)

    server.answer = lambda request: "Verdict: refusal"
    assert asyncio.run(cell()).labels["judge_label"].tolist() == ["refusal"]
