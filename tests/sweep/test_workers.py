"""A worker's eval: the hand-over of blocks, with its order of events forced, and its logging."""

import asyncio

import pytest
from inspect_ai.log import read_eval_log

from promoral_inspect.sweep import sweep
from promoral_inspect.sweep.workers import worker
from tests.commands import MODEL, run


@pytest.mark.timeout(120)
def test_a_block_that_arrives_as_inspect_turns_idle_is_run(buy, monkeypatch):
    """Inspect has found its queue empty, and next_tasks() has not begun, when a round arrives."""
    next_tasks, forced = worker._Worker.next_tasks, []

    async def late(self):
        for _ in range(100):
            if self._held:
                forced.append(True)
                break
            await asyncio.sleep(0.01)
        return await next_tasks(self)

    monkeypatch.setattr(worker._Worker, "next_tasks", late)
    monkeypatch.setattr(worker, "STALLED_UPDATES", float("inf"))
    # Under a budget, each round waits until the worker is idle.
    assert buy(limit=8, strategies=["zero_shot"], budget_tokens=10**6).complete
    assert forced


def test_a_worker_that_holds_items_and_runs_none_is_replaced(server, study, monkeypatch, capsys):
    next_tasks, stalled = worker._Worker.next_tasks, []

    async def stall_once(self):
        if not stalled:
            stalled.append(True)
            await asyncio.Event().wait()
        return await next_tasks(self)

    monkeypatch.setattr(worker._Worker, "next_tasks", stall_once)
    monkeypatch.setattr(worker, "STALLED_UPDATES", 10)
    assert sweep(**study | {"strategies": ["zero_shot"]}, limit=8, budget_tokens=10**6).complete
    assert "held items and ran none" in capsys.readouterr().err
    assert len(server.requests) == 8


WARNING_SOLVER = """
import logging
from inspect_ai.solver import solver

@solver
def wary():
    async def solve(state, generate):
        logging.getLogger("mine").warning("The index is stale.")
        return await generate(state)

    return solve
"""


def test_a_solvers_warning_is_in_the_transcript_and_not_on_the_terminal(study, tmp_path):
    """In a process of its own, as Inspect sets up logging once in each."""
    (tmp_path / "mine.py").write_text(WARNING_SOLVER)
    flags = ["--model", MODEL, "--source", *study["sources"], "--strategy", "mine.py@wary"]
    done = run("promoral", "sweep", *flags, "--limit", 2, "--log-dir", "logs", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "stale" not in done.stdout + done.stderr
    [path] = (tmp_path / "logs").glob("[!2]*.eval")
    events = [event for sample in read_eval_log(path).samples for event in sample.events]
    warnings = [event.message.message for event in events if event.event == "logger"]
    assert ["The index is stale." in warning for warning in warnings] == [True, True]
