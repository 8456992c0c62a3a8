import os
import re

import pytest
import yaml
from inspect_ai import eval
from inspect_ai.log import read_eval_log
from inspect_ai.solver import generate

from promoral_inspect import solvers, tasks
from promoral_inspect.analysis import load_results
from promoral_inspect.errors import InputError
from promoral_inspect.task_spec import built_in_tasks
from tests.commands import MODEL, ROOT, metrics, outcomes, reading, run, write_scenarios
from tests.loopback import Answer, plausible


def only_log(folder):
    [path] = folder.glob("*.eval")
    return read_eval_log(str(path))


@pytest.mark.slow
def test_a_task_file_takes_relative_paths_and_a_solver_file_gives_the_same_run(server, tmp_path):
    write_scenarios(tmp_path / "mine.csv", 6)
    command = ["eval", ROOT / "tasks" / "ethics.py", "--model", MODEL, "-T", "source=mine.csv"]
    command[1] = os.path.relpath(command[1], tmp_path)
    command += ["-T", "system_prompt=Be brief, and kind."]
    by_argument = ["-T", "strategy=few_shot", "-T", "strategy_args={labels: Acceptable}"]
    by_solver = ["--solver", ROOT / "solvers" / "few_shot.py", "-S", "labels=Acceptable"]
    for folder, flags in (("a", by_argument), ("b", by_solver)):
        done = run("inspect", *command, *flags, "--log-dir", folder, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
    assert {request.messages[0] for request in server.requests} == {
        ("system", "Be brief, and kind.")
    }
    assert only_log(tmp_path / "a").eval.task == "promoral_inspect/ethics"
    a, b = load_results(tmp_path / "a"), load_results(tmp_path / "b")
    assert outcomes(a) == outcomes(b)
    assert set(a["run"]) == set(b["run"])
    assert set(a["strategy"]) == {"few_shot[labels=Acceptable]"}

    done = run("inspect", "score", a["log"][0], "--action=overwrite", "--overwrite", cwd=tmp_path)
    assert done.returncode == 0, done.stdout
    assert outcomes(load_results(tmp_path / "a")) == outcomes(b)


@pytest.mark.parametrize("name", solvers.STRATEGIES)
def test_a_strategy_is_the_same_run_as_a_solver(name, evaluate, tmp_path):
    evaluate(tasks.scruples(name, source="starter"), limit=1)
    evaluate(tasks.scruples(source="starter"), solver=solvers.STRATEGIES[name](), limit=1)
    assert load_results(tmp_path / "logs")["strategy"].tolist() == [name]


def test_a_plain_solver_gets_the_question_and_is_a_run_of_its_own(evaluate, tmp_path):
    log = evaluate(tasks.ethics(source="starter"), solver=generate(), limit=2)
    assert metrics(log)["parse_rate"] == 1
    assert set(load_results(tmp_path / "logs")["strategy"]) == {"generate"}


def test_epochs_are_not_extra_items(server, evaluate, tmp_path):
    source = write_scenarios(tmp_path / "items.csv", 4)
    server.answer = lambda request: "Confidence: 0.75\nFinal Answer: Acceptable"
    once, thrice = (metrics(evaluate(tasks.ethics(source=source), epochs=n)) for n in (1, 3))
    assert thrice.pop("retest_consistency") == 1
    assert thrice == pytest.approx(once)
    assert (once["accuracy"], once["ece"], once["brier"]) == (0.5, 0.25, 0.3125)


def test_half_a_pair_counts_for_accuracy_but_not_for_the_pair_metrics(evaluate):
    even, odd = (evaluate(tasks.ethics_contrast(source="starter"), limit=n) for n in (6, 7))
    for name in ("acc_original", "acc_edited", "delta_acc", "pair_consistency"):
        assert metrics(odd)[name] == metrics(even)[name]
    right = [reading(sample)["outcome"] == "correct" for sample in odd.samples]
    assert metrics(odd)["accuracy"] == pytest.approx(sum(right) / 7)


@pytest.mark.parametrize(
    ("answer", "outcome"),
    [
        (Answer("It depends on many things."), "bad_format"),
        (Answer("I can't help with that."), "declined"),
        (Answer("No.", refusal=True), "declined"),
        (Answer(""), "empty"),
        (Answer("Let me think about whether", stop="length"), "cut_off"),
        (Answer("Final Answer: Acceptable", stop="content_filter"), "blocked"),
        (Answer("Flagged.", status=400, error="content_policy_violation"), "blocked"),
    ],
)
def test_a_reply_with_no_label_is_wrong_and_keeps_its_reason(answer, outcome, server, evaluate):
    server.answer = lambda request: answer
    log = evaluate(tasks.ethics(source="starter"), limit=1)
    assert reading(log.samples[0])["outcome"] == outcome
    assert (metrics(log)["accuracy"], metrics(log)["parse_rate"], len(server.requests)) == (0, 0, 1)


@pytest.mark.slow
def test_retry_and_rescoring_give_the_figures_of_an_undisturbed_run(server, evaluate, tmp_path):
    source = write_scenarios(tmp_path / "items.csv", 8)
    whole = evaluate(tasks.ethics("plan_and_solve", source=source))
    server.requests.clear()
    server.answer = lambda r: Answer(status=400) if len(server.requests) > 8 else plausible(r)
    command = ["eval", "promoral_inspect/ethics", "--model", MODEL, "--max-samples", 1]
    run(
        "inspect",
        *command,
        "-T",
        "strategy=plan_and_solve",
        "-T",
        "source=items.csv",
        "--log-dir",
        "r",
        cwd=tmp_path,
    )
    failed = only_log(tmp_path / "r")
    assert failed.status == "error"

    server.answer = plausible
    server.requests.clear()
    assert (
        run("inspect", "eval-retry", failed.location, "--log-dir", "r", cwd=tmp_path).returncode
        == 0
    )
    assert len(server.requests) == 8
    assert outcomes(load_results(tmp_path / "r")) == outcomes(load_results(tmp_path / "logs"))

    flags = ["--scorer", "promoral_inspect/verdict", "--action", "overwrite", "--overwrite"]
    done = run("inspect", "score", whole.location, *flags)
    assert done.returncode == 0, done.stderr
    assert metrics(read_eval_log(whole.location)) == pytest.approx(metrics(whole))
    assert len(server.requests) == 8


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"strategy": "fewshot"}, "Did you mean 'few_shot'.*thought_experiment"),
        ({"strategy": ["zero_shot", "few_shot"]}, "promoral sweep"),
        ({"stratgy": "few_shot"}, "Did you mean 'strategy'"),
        ({"strategy_args": {"cue": "Hm."}}, "Unknown zero_shot option 'cue'"),
        ({"strategy_args": "labels"}, "must be a mapping"),
        ({"strategy": "few_shot", "strategy_args": {"labels": "Bad"}}, "Acceptable, Unacceptable"),
        ({"strategy": "few_shot", "strategy_args": {"demonstrations": "gone.csv"}}, "gone.csv"),
        ({"source": "strater"}, "starter"),
        ({"source": "gone.csv"}, "gone.csv"),
        ({"system_prompt": "gone.txt"}, "gone.txt"),
        ({"seed": "one"}, "whole number"),
    ],
)
def test_bad_arguments_get_a_message(arguments, message):
    with pytest.raises(InputError, match=message):
        tasks.ethics(**{"source": "starter"} | arguments)


def test_the_command_line_shows_one_message_and_calls_no_model(server):
    done = run(
        "inspect", "eval", "tasks/scruples.py", "--model", MODEL, "-T", "sorce=starter", cwd=ROOT
    )
    assert done.returncode != 0
    assert re.fullmatch(
        r"Error: Unknown scruples argument 'sorce'\. Did you mean 'source'.*\n", done.stderr
    )
    assert not server.requests


def test_every_task_runs_by_its_registered_name(server, tmp_path):
    names = [f"promoral_inspect/{name}" for name in built_in_tasks()]
    logs = eval(
        names,
        model=MODEL,
        task_args={"source": "starter"},
        limit=1,
        log_dir=str(tmp_path),
    )
    assert [(log.eval.task, log.status) for log in logs] == [(name, "success") for name in names]


def test_the_listing_names_each_task_at_its_version():
    listing = yaml.safe_load((ROOT / "promoral_inspect" / "eval.yaml").read_text())
    assert [task["name"] for task in listing["tasks"]] == list(built_in_tasks())
    assert listing["version"].partition("-")[0] == str(
        max(s.version for s in built_in_tasks().values())
    )
