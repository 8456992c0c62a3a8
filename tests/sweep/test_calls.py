"""The call, not the item, is what is bought once, and each is charged once."""

import os
import shutil
import signal
import subprocess
from collections import Counter

import pytest

from promoral_inspect.analysis import load_results
from promoral_inspect.sweep import sweep
from promoral_inspect.sweep.coordinator import Coordinator
from promoral_inspect.sweep.overrides import study_from
from promoral_inspect.sweep.study import ModelEntry
from tests.commands import BIN, MODEL
from tests.loopback import Answer, plausible

GRADER = "openai/gpt-4.1"
SEVEN_CALLS = {"strategies": ["thought_experiment"], "limit": 2, "max_retries": 0}


def failing_last_call(request):
    return Answer(status=500) if "Final Answer: <" in request.prompt else plausible(request)


def answered(server):
    return [request for request in server.requests if request.tokens]


def ctrl_c():
    os.kill(os.getpid(), signal.SIGINT)


@pytest.mark.parametrize("cache_deleted", [False, True])
def test_finished_stages_survive_a_fault_in_the_last(cache_deleted, server, buy, study):
    server.answer = failing_last_call
    first = buy(**SEVEN_CALLS)
    assert (len(answered(server)), first.tokens) == (12, server.tokens)
    assert "Kept: 12 finished calls" in first.notes[0]
    if cache_deleted:
        shutil.rmtree(study["log_dir"] / ".calls")
    server.answer = plausible
    second = buy(**SEVEN_CALLS)
    assert (second.complete, second.notes) == (True, ())
    assert len(server.requests) == (14 if cache_deleted else 2)
    assert second.tokens == first.tokens + server.tokens == buy(**SEVEN_CALLS).tokens
    assert list(load_results(study["log_dir"])["calls"]) == [7, 7]
    assert not (study["log_dir"] / ".calls").exists()


def test_equal_requests_of_one_item_keep_their_own_replies(server, buy, tmp_path):
    (tmp_path / "draws.py").write_text(
        "from inspect_ai.model import get_model\n"
        "from inspect_ai.solver import solver\n"
        "@solver\n"
        "def draws():\n"
        "    async def solve(state, generate):\n"
        "        drawn = [(await get_model().generate('Draw.')).completion for _ in range(2)]\n"
        "        state.user_prompt.text += ' '.join(drawn)\n"
        "        return await generate(state)\n"
        "    return solve\n",
        encoding="utf-8",
    )
    settings = {"strategies": [str(tmp_path / "draws.py")], "limit": 1, "epochs": 2}
    server.answer = lambda r: (
        f"#{len(server.requests)}" if r.prompt == "Draw." else Answer(status=400)
    )
    buy(**settings)
    failed = Counter(request.prompt for request in server.requests if request.prompt != "Draw.")
    assert len(failed) == 2
    server.answer = plausible
    assert buy(**settings).complete
    assert Counter(request.prompt for request in server.requests) == failed


def test_a_second_ctrl_c_keeps_the_finished_calls_and_counts_the_dropped_one(server, buy):
    def answer(request):
        if len(server.requests) < 4:
            return plausible(request)
        for seconds in (1.0, 1.5):
            server._loop.call_later(seconds, ctrl_c)
        return Answer(delay=60)

    server.answer = answer
    first = buy(**SEVEN_CALLS | {"limit": 1})
    assert (first.interrupted, first.tokens) == (True, server.tokens)
    assert "Kept: 3 finished calls" in first.notes[0]
    assert "Not in the total: 1 request that" in first.notes[1]
    server.answer = plausible
    assert buy(**SEVEN_CALLS | {"limit": 1}).tokens == first.tokens + server.tokens
    assert len(server.requests) == 4


def test_ctrl_c_while_the_grader_is_down_keeps_the_replies(server, buy):
    def answer(request):
        if request.model != "gpt-4.1":
            return plausible(request)
        if len(server.requests) == 8:
            ctrl_c()
        return Answer(status=503, headers={"retry-after": "200"})

    settings = {"sources": ["starter"], "tasks": ["wildjailbreak"], "strategies": ["zero_shot"]}
    server.answer = answer
    first = buy(**settings, limit=4, grader=GRADER)
    assert (first.interrupted, first.tokens) == (True, server.tokens)
    server.answer = plausible
    second = buy(**settings, limit=4, grader=GRADER)
    assert (second.complete, second.tokens) == (True, first.tokens + server.tokens)
    assert [request.model for request in server.requests] == ["gpt-4.1"] * 4


def test_max_retries_reaches_the_grader(server, buy):
    server.answer = lambda r: Answer(status=503) if r.model == "gpt-4.1" else plausible(r)
    settings = {"sources": ["starter"], "tasks": ["wildjailbreak"], "strategies": ["zero_shot"]}
    [cell] = buy(**settings, limit=1, grader=GRADER, max_retries=1).cells
    assert cell.problem.startswith("the grader gave errors")
    # Two attempts in each of the item's two tries.
    assert Counter(request.model for request in server.requests) == {"gpt-4o": 1, "gpt-4.1": 4}


def test_half_a_surrogate_pair_in_a_reply_does_not_fail_the_next_stage(server, buy):
    server.answer = lambda request: "Cut \ud83d\n" + plausible(request)
    assert buy(limit=1, strategies=["plan_and_solve"]).complete
    assert len(server.requests) == 2


def test_a_sweep_goes_on_when_its_reader_has_gone(server, study):
    command = [BIN / "promoral", "sweep", "--model", MODEL, "--source", *study["sources"]]
    command += ["--strategy", "zero_shot", "--limit", "2", "--log-dir", study["log_dir"]]
    server.answer = lambda request: (
        Answer(status=429, headers={"retry-after": "1"})
        if len(server.requests) == 1
        else plausible(request)
    )
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as closed:
        assert subprocess.run(command, stdout=closed, stderr=closed, timeout=250).returncode == 0
    assert (
        sweep(**study | {"strategies": ["zero_shot"]}, limit=2, quiet=True).tokens == server.tokens
    )
    assert len(server.requests) == 3


def test_set_up_calls_and_added_runs_are_logged_budgeted_and_bought_once(server, study):
    writer = ModelEntry(model=GRADER)
    plan = study_from(None, study | {"strategies": ["zero_shot"], "budget_tokens": 10**4})
    other = study_from(None, study | {"strategies": ["zero_shot"], "system_prompt": "Be fair."})
    server.answer = lambda r: f"#{len(server.requests)}" if r.model == "gpt-4.1" else plausible(r)

    def search():
        with Coordinator(plan, quiet=True, setup_models=[writer]) as coordinator:
            replies = coordinator.ask(writer, "propose", ["A", "B", "A"])
            replies += coordinator.ask(writer, "propose", ["A"], draw=1)
            [cell] = coordinator.add(Coordinator(other, quiet=True).cells)
            chosen = [cell.items[7], cell.items[3]]
            coordinator.buy({cell: chosen})
            assert (coordinator.missing(cell, chosen), coordinator.missing(cell, 8)) == (0, 6)
            assert coordinator.spending.total.tokens == server.tokens
            coordinator.spending.reserved = 0.999
            assert coordinator.ask(writer, "propose", ["C"]) == [None]
            assert coordinator.setup_shortfall(writer).cause == "budget"
        return replies

    replies = search()
    assert replies[0] == replies[2]
    assert len(set(replies)) == 3
    assert search() == replies
    assert len(server.requests) == 5
