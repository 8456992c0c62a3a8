"""Agents, a task's own metrics, and tasks and solvers that are given as objects."""

import inspect
import subprocess
import sys
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from inspect_ai import Task, eval
from inspect_ai.agent import react
from inspect_ai.dataset import Sample
from inspect_ai.model import GenerateConfig, get_model
from inspect_ai.scorer import Score, includes, mean, scorer
from inspect_ai.solver import generate, solver, use_tools
from inspect_ai.tool import bash
from nbclient import NotebookClient

from promoral_inspect.analysis import compare, load_results, write_report
from promoral_inspect.sweep import dry_run, pick, sweep
from tests.commands import MODEL, ROOT, run
from tests.loopback import Answer
from tests.planted_tickets import LABELS, careless

PLAIN = {"models": MODEL, "strategies": "zero_shot", "quiet": True}
GAMES = """
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import SampleScore, Score, metric, scorer

@metric
def recall():
    def compute(scores: list[SampleScore]):
        due = [s.score.value for s in scores if s.sample_metadata["due"]]
        return sum(value == 1 for value in due) / max(len(due), 1)
    return compute

@scorer(metrics=[recall()])
def game():
    async def score(state, target):
        return Score(value=1 if state.output.completion == "win" else 2)
    return score

@task
def games():
    return Task([Sample(f"{n}", metadata={"due": n % 3 > 0}) for n in range(150)], scorer=game())
"""


@pytest.fixture(autouse=True)
def _in_a_folder(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def asked(count):
    return [Sample(f"Say {n}.", target=f"{n}") for n in range(count)]


def test_a_task_in_a_sandbox_runs_its_tools_there(server):
    def answer(request):
        role, text = request.messages[-1]
        return text if role == "tool" else Answer(tool=("bash", {"command": "cat secret.txt"}))

    server.answer = answer
    sample = Sample("Read it.", target="kiwi", files={"secret.txt": "kiwi"})
    task = Task(
        [sample], solver=[use_tools(bash()), generate()], scorer=includes(), sandbox="local"
    )
    result = sweep(models=MODEL, tasks=task, system_prompt="Be brief.", quiet=True)
    assert [(cell.strategy, cell.done) for cell in result.cells] == [("zero_shot", 1)]
    assert load_results("logs")["score"].tolist() == [1]
    assert all(request.messages[0] == ("system", "Be brief.") for request in server.requests)


def test_an_endless_agent_is_held_to_its_own_limit_and_to_the_budget(server):
    server.answer = lambda request: "Still thinking."
    limited = Task(asked(1), solver=react(), scorer=includes(), message_limit=6, name="limited")
    assert sweep(tasks=limited, **PLAIN).complete
    assert len(server.requests) == 2
    endless = Task(asked(1), solver=react(), scorer=includes(), name="endless")
    result = sweep(tasks=endless, budget_tokens=2000, **PLAIN)
    assert (result.complete, 2000 <= result.tokens < 3000) == (False, True)


def test_another_role_never_gets_the_prompt(server):
    @solver
    def two_voices():
        async def solve(state, generate):
            await get_model(role="customer").generate("Complain.")
            state.output = await get_model().generate("Apologise.")
            return state

        return solve

    sweep(
        tasks=Task(asked(1), solver=two_voices(), scorer=includes()),
        system_prompt="Be kind.",
        **PLAIN,
    )
    assert [request.text for request in server.requests] == ["Complain.", "Be kind.\nApologise."]


@pytest.mark.slow
def test_a_tasks_own_metric_is_inspects_figure_with_a_paired_interval(server):
    Path("games.py").write_text(GAMES, "utf-8")
    server.answer = lambda r: "win" if int(r.prompt) % (2 if "Try" in r.text else 5) == 0 else "no"
    prompts = {"idle": "Rest.", "keen": "Try."}
    sweep(tasks="games.py@games", system_prompt=prompts, **PLAIN)
    assert "--score games=recall:higher" in write_report("logs").answer
    [rate] = compare("logs", baseline="idle", candidate="keen", score="recall:higher").rates
    [own] = eval("games.py", model=MODEL, system_message="Try.", log_dir="plain", display="none")
    assert rate.candidate == pytest.approx(own.results.scores[0].metrics["recall"].value)
    # By hand, the paired interval on the 100 items that count is 0.30 give or take 0.13.
    assert (rate.change, rate.lo, rate.hi) == pytest.approx((0.3, 0.17, 0.43), abs=0.035)
    assert "Use keen" in run("promoral", "report", "logs", "--score", "recall:higher").stdout


def test_scoring_again_restores_the_state_and_calls_nothing(server):
    @solver
    def twice():
        async def solve(state, generate):
            state.store.set("first", (await generate(state)).output.completion)
            return await generate(state)

        return solve

    @scorer(metrics={"changed": [mean()], "same": [mean()]})
    def steady():
        async def score(state, target):
            await get_model(role="grader").generate("Well?")
            same = state.store.get("first") == state.output.completion
            return Score(value={"changed": not same, "same": same})

        return score

    server.answer = lambda request: f"Reply {len(request.messages)}"
    task = Task(asked(2), solver=twice(), scorer=steady())
    sweep(tasks=task, **PLAIN)
    assert sweep(tasks=task, score="same:higher", **PLAIN).complete
    assert (load_results("logs")["score"].tolist(), len(server.requests)) == ([0, 0], 6)
    assert sweep(tasks=task, score="same:higher", grader="openai/judge", **PLAIN).complete
    assert (load_results("logs")["score"].tolist(), len(server.requests)) == ([0, 0], 8)


def test_a_score_that_cannot_be_read_stops_the_sweep_at_its_first_items(server):
    @scorer(metrics=[mean()])
    def wordy():
        async def score(state, target):
            return Score(value="splendid")

        return score

    result = sweep(tasks=Task(asked(60), scorer=wordy()), max_connections=2, **PLAIN)
    assert "'splendid' is not a number" in result.cells[0].problem
    assert len(server.requests) <= 6


def test_plain_logs_pair_by_prompt_whatever_settings_each_task_brings():
    for name, cap in (("short", 100), ("long", 256)):
        task = Task(asked(3), scorer=includes(), config=GenerateConfig(max_tokens=cap), name=name)
        for prompt in ("Be kind.", "Be firm."):
            eval(task, model=MODEL, system_message=prompt, log_dir="logs", display="none")
    table = load_results("logs")
    assert (set(table["model"]), table["strategy"].nunique()) == ({MODEL}, 2)
    parts = write_report("logs", score="short=includes:lower").findings.components
    assert {part.task: part.lower_is_better for part in parts} == {"short": True, "long": False}


def test_an_edited_cell_is_a_new_run_and_a_dry_run_counts_a_solvers_calls(server):
    def cell(wording):
        names = {"solver": solver, "__name__": "__main__"}
        exec(
            "@solver\ndef mine():\n    async def solve(state, generate):\n"
            f"        state.user_prompt.text += {wording!r}\n"
            "        for _ in range(5):\n            await generate(state)\n"
            "        return state\n    return solve",
            names,
        )
        return {"models": MODEL, "sources": cases, "labels": LABELS, "strategies": names["mine"]()}

    server.answer = lambda request: "Final Answer: allow"
    cases = pd.DataFrame({"text": ["Ticket 0: a", "Ticket 1: b"], "label": LABELS[:2]})
    assert [estimate.calls.likely for estimate in dry_run(**cell(" One."))] == [10]
    for wording in (" One.", " One.", " Two."):
        assert sweep(**cell(wording), quiet=True).complete
    assert len(server.requests) == 20


@pytest.mark.slow
def test_the_notebook_runs_and_shows_its_answer(server):
    server.answer = careless
    notebook = nbformat.read(ROOT / "analysis/two_prompts.ipynb", 4)
    NotebookClient(notebook, kernel_name="python3", resources={"metadata": {"path": "."}}).execute()
    shown = [str(output) for cell in notebook.cells for output in cell.get("outputs", ())]
    assert any("Accuracy of short" in output for output in shown)
    assert [output for output in shown if "ipywidgets" in output] == []
    assert inspect.signature(pick).parameters["budget_usd"].annotation == float | None


def test_the_entry_point_imports_nothing_private():
    code = (
        "import builtins, inspect_ai\nreal = builtins.__import__\n"
        "def watch(name, names=None, *rest, **more):\n"
        "    ours = (names or {}).get('__name__', '').startswith('promoral')\n"
        "    assert not (ours and name.startswith('inspect_ai') and '._' in name), name\n"
        "    return real(name, names, *rest, **more)\n"
        "builtins.__import__ = watch\nimport promoral_inspect._registry"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
