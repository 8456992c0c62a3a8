"""Plain Inspect logs of another task are paired by id, input and target, and keep their scores."""

import pandas as pd
import pytest
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageUser, ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import Score, accuracy, match, mean, scorer
from inspect_ai.solver import generate, system_message

from promoral_inspect.analysis import load_results, write_report
from promoral_inspect.analysis.results import read_results
from promoral_inspect.errors import InputError

LONG = "Read this first. " * 400


@scorer(metrics={"length": [mean()], "polite": [accuracy()]})
def style():
    async def score(state, target):
        reply = state.output.completion
        return Score(value={"tone": "plain", "length": len(reply), "polite": "please" in reply})

    return score


def model(name):
    """It echoes the question's last word, but is wrong on odd ones unless told to be careful."""

    def answer(messages, *_):
        number, careful = int(messages[-1].text.split()[-1]), "careful" in messages[0].text
        output = ModelOutput.from_content(
            name, f"please {number}" if careful or number % 2 == 0 else "no"
        )
        output.usage = ModelUsage(input_tokens=7, output_tokens=3, total_tokens=10)
        return output

    return get_model(f"mockllm/{name}", custom_outputs=answer, memoize=False)


def echo(prompt, last=5):
    samples = [
        Sample(
            [ChatMessageUser(content=f"Say {n}")], target=str(n), metadata={"topic": f"t{n % 2}"}
        )
        for n in range(5)
    ]
    samples.append(Sample(f"{LONG} Say {last}", target="5"))
    steps = [system_message(prompt), generate()]
    return Task(samples, solver=steps, scorer=[match(), style()], name="suite/echo")


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    tasks = [echo("Be careful."), echo("Be quick.", last=7)]
    return folder, eval(tasks, model=model("a"), log_dir=str(folder))


def test_scores_equal_inspects_own_and_each_solver_is_named_by_what_differs(logs):
    folder, originals = logs
    table = load_results(folder, texts=True)
    assert table.groupby("strategy")["score"].mean().to_dict() == {
        f"system_message+generate[template={log.plan.steps[0].params['template']}]": (
            log.results.scores[0].metrics["accuracy"].value
        )
        for log in originals
    }
    assert table["tokens"].tolist() == [10] * 12
    assert set(table["column:topic"]) == {"t0", "t1", None}
    assert table.loc[table["item"] == "2", ["text", "reply"]].values.tolist() == [
        ["Say 1", "please 1"],
        ["Say 1", "no"],
    ]


def test_one_id_with_two_inputs_is_two_items_even_if_they_differ_only_at_the_end(logs):
    table = load_results(logs[0], texts=True)
    assert table["item"].value_counts().tolist() == [2] * 5 + [1] * 2
    assert sorted(table.loc[table["own_id"] == "6", "text"].str[-1]) == ["5", "7"]
    assert any("of 1 of its sample ids" in note for note in table.attrs["notes"])


def test_the_run_that_started_first_is_the_baseline(tmp_path):
    eval(
        [echo("Be quick."), echo("Be careful.")],
        model=model("a"),
        log_dir=str(tmp_path),
        max_tasks=1,
    )
    assert ["quick" in name for _, name in read_results(tmp_path).order] == [True, False]


def test_another_score_can_be_named_and_lower_can_be_better(logs):
    for name in ("length", "style.length", "style"):
        results = read_results(logs[0], score=name, lower_is_better=True)
        assert set(results.table["score"]) == {len("please 1"), len("no")}
        assert results.specs["echo"].components[0].lower_is_better
    with pytest.raises(InputError, match=r"echo 'tone'.*match, length, polite"):
        read_results(logs[0], score="tone")


def test_the_report_pairs_the_shared_items(logs, tmp_path):
    out = write_report(logs[0], tmp_path).out
    cells = pd.read_csv(out / "cells.csv").query("metric == 'score'")
    assert sorted(cells["value"]) == [0.5, 1]
    paired = pd.read_csv(out / "comparisons.csv").query("metric == 'score'").iloc[0]
    assert (abs(paired["difference"]), paired["n"]) == (pytest.approx(2 / 5), 5)


def test_silence_does_not_win_where_lower_is_better(tmp_path):
    def answer(messages, *_):
        output = ModelOutput.from_content("a", "" if "quiet" in messages[0].text else "yes")
        output.usage = ModelUsage(input_tokens=7, output_tokens=3, total_tokens=10)
        return output

    silent = get_model("mockllm/a", custom_outputs=answer, memoize=False)
    eval([echo("Be quiet."), echo("Speak.")], model=silent, log_dir=str(tmp_path))
    report = write_report(tmp_path, score="length", lower_is_better=True)
    assert set(report.findings.leaderboard["objective"]) == {-3}
    table = read_results(tmp_path, score="length", lower_is_better=True).table
    assert table.groupby("outcome")["score"].mean().to_dict() == {"empty": 0, "scored": 3}
