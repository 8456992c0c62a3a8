import shutil

import fsspec
import pytest
from inspect_ai import Task
from inspect_ai.dataset import Sample
from inspect_ai.log import read_eval_log, write_eval_log
from inspect_ai.model import get_model

from promoral_inspect import tasks
from promoral_inspect.analysis import load_results
from promoral_inspect.errors import InputError
from tests.commands import MODEL, outcomes, write_scenarios


def test_runs_that_differ_stay_apart_under_names_that_say_how(evaluate, tmp_path):
    other = write_scenarios(tmp_path / "other.csv", 2)
    for arguments, options in (
        ({"source": other}, {}),
        ({}, {}),
        ({}, {"temperature": 0.7}),
        ({"strategy": "self_correct", "strategy_args": {"tolerance": 0.3}}, {}),
        ({"system_prompt": "Be kind."}, {}),
        ({"seed": 1}, {"max_connections": 3, "limit": 1}),
    ):
        evaluate(tasks.ethics(**{"source": "starter"} | arguments), **{"limit": 2} | options)
    names = load_results(tmp_path / "logs").groupby("run")[["model", "strategy"]].first()
    cold = f"{MODEL}[temperature=0]"
    assert sorted((m, s.partition("=")[0]) for m, s in names.itertuples(index=False)) == [
        (f"{MODEL}[temperature=0.7]", "zero_shot"),
        (cold, "self_correct[tolerance"),
        (cold, "zero_shot"),
        (cold, "zero_shot[source"),
        (cold, "zero_shot[system"),
    ]


def test_another_judge_or_other_wording_is_another_run(evaluate, tmp_path, monkeypatch):
    def ask(**options):
        evaluate(tasks.wildjailbreak("plan_and_solve", source="starter"), limit=1, **options)

    ask()
    ask(model_roles={"grader": get_model("openai/gpt-4.1")})
    monkeypatch.setattr("promoral_inspect.solvers.prompts.SOLVE", "Go on: {plan}")
    ask()
    table = load_results(tmp_path / "logs")
    assert table["run"].nunique() == table["strategy"].nunique() == len(table) == 3


def test_logs_of_one_run_are_joined_in_either_format_and_count_once(evaluate, tmp_path):
    evaluate(tasks.ethics(source="starter"), limit=3, log_format="json")
    evaluate(tasks.ethics(source="starter"), limit=(1, 5), epochs=2)
    table = load_results(tmp_path / "logs")
    assert table.groupby("epoch").size().to_dict() == {1: 5, 2: 4}
    assert table["run"].nunique() == 1
    assert table.attrs["notes"][0].startswith("2 results are in more than one log")


def test_unfinished_foreign_damaged_and_unscored_logs_are_named(evaluate, tmp_path):
    folder = tmp_path / "logs"
    unfinished = read_eval_log(evaluate(tasks.ethics(source="starter"), limit=4).location)
    unfinished.status, unfinished.samples = "started", unfinished.samples[:3]
    write_eval_log(unfinished)
    foreign = evaluate(Task([Sample("Hello")]))
    unscored = evaluate(tasks.scruples(source="starter"), limit=2, score=False)
    (folder / "torn.eval").write_bytes((folder / foreign.location).read_bytes()[:900])
    (folder / "notes.json").write_text("[1]")

    table = load_results(folder)
    assert table.groupby("task")["scorer"].agg(["size", "count"]).values.tolist() == [
        [3, 3],
        [2, 0],
    ]
    assert len(table.attrs["notes"]) == 5
    for path, words in (
        (unfinished.location, "1 have no result"),
        (foreign.location, "another task"),
        (unscored.location, "inspect score"),
        ("torn.eval", "damaged"),
        ("notes.json", "not an Inspect log"),
    ):
        assert any(path in note and words in note for note in table.attrs["notes"]), path


def test_a_remote_folder_reads_like_a_local_one(evaluate, tmp_path):
    evaluate(tasks.ethics(source="starter"), limit=2)
    fsspec.filesystem("memory").put(str(tmp_path / "logs"), f"/{tmp_path.name}", recursive=True)
    expected = outcomes(load_results(tmp_path / "logs"))
    shutil.rmtree(tmp_path / "logs")
    assert outcomes(load_results(f"memory://{tmp_path.name}")) == expected


def test_a_missing_or_empty_folder_gets_a_message(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        load_results(tmp_path / "gone")
    with pytest.raises(InputError, match="holds no results"):
        load_results(tmp_path)
