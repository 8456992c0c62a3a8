import re

import pytest

from promoral_inspect.analysis import load_results, write_report
from promoral_inspect.errors import InputError
from promoral_inspect.sweep import sweep
from promoral_inspect.sweep.overrides import study_from
from promoral_inspect.sweep.planning.grid import cells_of
from tests.commands import MODEL

TASKS = """
import random

from inspect_ai import Task, task
from inspect_ai.agent import react
from inspect_ai.dataset import MemoryDataset, Sample
from inspect_ai.model import get_model
from inspect_ai.scorer import Score, choice, match, mean, scorer
from inspect_ai.solver import generate, multiple_choice, use_tools
from inspect_ai.tool import think

def sums(size=40):
    return [
        Sample(f"What is {n} + 1?", choices=[f"{n + 1}", "none", "all"], target="A", id=n,
               metadata={"topic": "small" if n < 20 else "large"})
        for n in range(size)
    ]

@scorer(metrics={"long": [mean()], "errors": [mean()]})
def style():
    async def score(state, target):
        reply = state.output.completion
        return Score(value={"long": len(reply) > 3, "errors": reply.count("!") * 10})
    return score

@task
def mc(size=40):
    dataset = MemoryDataset(sums(size))
    dataset.shuffle_choices()
    return Task(dataset, solver=multiple_choice(), scorer=choice())

@task
def styled():
    return Task(sums(4), scorer=style())

@scorer(metrics=[mean()])
def second_opinion():
    async def score(state, target):
        said = await get_model(role="grader", default="openai/gpt-4.1").generate("Is it right?")
        return Score(value=len(said.completion) % 2)
    return score

@task
def graded():
    return Task(sums(), scorer=second_opinion())

@task
def boxed():
    return Task(sums(), scorer=match(), sandbox="local")

@task
def agent():
    return Task(sums(), solver=react(), scorer=match())

@task
def tools():
    return Task(sums(), solver=[use_tools(think()), generate()], scorer=match())

@task
def drawn():
    return Task(random.sample(sums(1000), 20), scorer=match())
"""


@pytest.fixture(autouse=True)
def _in_a_folder_with_tasks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(TASKS)


def grid(task, **settings):
    return cells_of(study_from(None, {"models": MODEL, "tasks": task} | settings))


def test_a_task_that_shuffles_its_options_is_swept_in_a_seeded_order_and_resumes(server):
    def right(request):
        letter = re.search(r"(?m)^(\w)\) \d+$", request.text)[1]
        return (
            f"Not B.\nFinal Response:\nANSWER: {letter}"
            if "step by" in request.prompt
            else "ANSWER: D"
        )

    server.answer = right
    study = {"models": MODEL, "tasks": "mine.py@mc", "strategies": ["zero_shot", "zero_shot_cot"]}
    assert sweep(**study, limit=6, quiet=True).complete
    assert sweep(**study, limit=8, quiet=True).complete
    assert len(server.requests) == 16
    table = load_results("logs")
    assert table.groupby("strategy")["score"].mean().to_dict() == {
        "zero_shot": 0,
        "zero_shot_cot": 1,
    }
    assert set(table["column:topic"]) == {"small", "large"}
    assert table["tokens"].sum() == server.tokens


def test_another_key_of_a_score_is_read_from_the_stored_replies(server):
    server.answer = lambda request: "Yes!" if request.messages[0][0] == "system" else "Yes!!!"
    calm = {"name": "calm", "strategy": "zero_shot", "system_prompt": "Be calm."}
    study = {"models": MODEL, "tasks": "mine.py@styled", "strategies": ["zero_shot", calm]}
    sweep(**study, quiet=True)
    assert set(load_results("logs")["score"]) == {1}
    assert sweep(**study, score="errors", lower_is_better=True, quiet=True).complete
    assert len(server.requests) == 8
    scores = load_results("logs").groupby("strategy")["score"].mean()
    assert scores.to_dict() == {"calm": 10, "zero_shot": 30}
    assert write_report("logs").findings.leaderboard["strategy"].iloc[0] == "calm"


def test_a_grader_that_the_task_names_counts_towards_a_budget_in_dollars(server):
    study = {"models": MODEL, "tasks": "mine.py@graded", "strategies": "zero_shot", "quiet": True}
    study["prices"] = {MODEL: {"input": 1000, "output": 1000}}
    spent = sweep(**study, limit=2).dollars
    assert spent == pytest.approx(server.tokens / 1000)
    assert not sweep(**study, budget_usd=spent / 2).complete
    assert len(server.requests) == 4


@pytest.mark.parametrize(
    ("task", "settings", "message"),
    [
        ("mine.py@boxed", {"strategies": "self_correct"}, "because it runs in a sandbox"),
        ("mine.py@agent", {"strategies": "self_correct"}, "calls the model by itself"),
        ("mine.py@tools", {"strategies": "self_correct"}, "because its model uses tools"),
        ("mine.py@mc", {"score": "other=choice"}, "Unknown task 'other'"),
        ("mine.py@drawn", {}, "change each time"),
        ("mine.py@absent", {}, "absent"),
        ("mine.py", {}, "names 7 Inspect tasks"),
        ("other.py@mc", {}, "does not exist"),
        ("nobody/nothing", {}, "package is installed"),
        ("mine.py@mc", {"args": {"sise": 3}}, "Did you mean 'size'"),
        ("mine.py@styled", {"score": "error"}, "Did you mean 'errors'"),
        ("mine.py@mc", {"strategies": "few_shot"}, "--demonstrations"),
        ("mine.py@mc", {"perturb": "typos"}, "cannot be perturbed"),
    ],
)
def test_a_task_that_cannot_be_driven_is_refused_before_any_call(task, settings, message):
    with pytest.raises(InputError, match=message):
        grid(task, **settings)


def test_few_shot_is_left_out_of_the_default_strategies_with_a_note():
    cells = grid("mine.py@mc", args={"size": 3})
    assert (len(cells), len(cells[0].items)) == (9, 3)
    assert "without few_shot and few_shot_cot" in cells[0].source.notes[-1]
