"""`--batch`, through the real SDKs against loopback batch APIs."""

import multiprocessing
import os
import re
import shutil
import signal

import pytest
from aiohttp import web

from promoral_inspect.errors import InputError
from promoral_inspect.sweep import sweep
from promoral_inspect.sweep.coordinator import Coordinator
from promoral_inspect.sweep.overrides import study_from
from tests.commands import MODEL
from tests.loopback import Answer, plausible

# So eager that a stage whose requests did not arrive together would be split.
QUICK = {"tick": 0.01, "send_delay": 0.01}


@pytest.mark.parametrize(
    "model", [MODEL, "openai/gpt-5", "anthropic/claude-sonnet-4-5", "google/gemini-2.5-flash"]
)
def test_each_stage_is_one_batch_at_half_the_price(model, server, buy):
    prices = {model: {"input": 2, "output": 2}}
    result = buy(models=[model], limit=6, batch=QUICK, max_connections=2, prices=prices)
    assert result.complete
    assert server.batches.sizes == [12, 6]
    assert result.tokens == server.tokens
    assert result.dollars == pytest.approx(server.tokens / 1e6)


def test_a_request_that_fails_in_a_batch_goes_into_the_next(server, buy):
    server.answer = lambda r: Answer(status=500) if len(server.requests) == 1 else plausible(r)
    result = buy(limit=4, strategies=["zero_shot"], batch=QUICK)
    assert (result.complete, result.tokens) == (True, server.tokens)
    assert server.batches.sizes == [4, 1]


def test_a_request_that_is_refused_in_a_batch_is_not_sent_again(server, buy):
    refused = Answer("Bad text.", status=400, error="invalid_request_error")
    server.answer = lambda r: refused if len(server.requests) == 1 else plausible(r)
    model = "anthropic/claude-sonnet-4-5"
    [cell] = buy(models=[model], limit=2, strategies=["zero_shot"], batch=QUICK).cells
    assert (cell.done, server.batches.sizes) == (1, [2])
    assert "Bad text. (HTTP 400)" in cell.problem


def test_set_up_calls_in_batches_stay_within_the_budget(server, study):
    plan = study_from(None, study | {"batch": QUICK, "budget_tokens": 3000})
    server.answer = lambda request: "word " * 500
    with Coordinator(plan, quiet=True) as coordinator:
        replies = coordinator.ask(plan.models[0], "rewrite", [f"Text {n}" for n in range(20)])
        assert coordinator.setup_shortfall(plan.models[0]).cause == "budget"
    assert replies.count(None) == 16
    assert server.tokens <= 3000


def test_batches_are_sized_to_stay_within_the_budget(server, buy):
    result = buy(strategies=["zero_shot"], batch=QUICK, budget_tokens=3000)
    assert 2500 < result.tokens == server.tokens <= 3000
    assert len(server.batches.sizes) <= 4
    assert result.cells[0].cause == "budget"


def test_one_ctrl_c_leaves_at_once_and_the_same_command_collects(server, buy):
    def held(number):
        if number == 1 and presses:
            os.kill(os.getpid(), presses.pop())
        return number == 1

    presses, server.batches.held = [signal.SIGINT], held
    settings = {"limit": 4, "strategies": ["plan_and_solve"], "batch": QUICK}
    first = buy(**settings)
    billed = server.tokens
    assert first.interrupted
    assert "Open: the batch 1," in first.notes[1]
    assert first.tokens == pytest.approx(billed, rel=0.25)
    server.batches.held = lambda number: False
    second = buy(**settings)
    assert (second.complete, second.notes, second.tokens) == (True, (), billed)
    assert server.batches.sizes == [4, 4]


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("model", [MODEL, "anthropic/claude-sonnet-4-5", "google/gemini-2.5-flash"])
def test_kills_with_a_batch_open_and_while_downloading_buy_nothing_twice(model, server, study):
    settings = study | {"models": model, "limit": 3, "strategies": "plan_and_solve", "batch": QUICK}
    for moment, batch in (("held", 0), ("downloadable", 1)):
        victim = multiprocessing.get_context("fork").Process(target=sweep, kwargs=settings)
        usual = getattr(server.batches, moment)

        def kill(number, victim=victim, batch=batch, usual=usual):
            if number == batch:
                victim.kill()
            return usual(number)

        setattr(server.batches, moment, kill)
        victim.start()
        victim.join()
        assert victim.exitcode == -signal.SIGKILL
        setattr(server.batches, moment, usual)
    moved = shutil.copytree(study["log_dir"], study["log_dir"].with_name("elsewhere"))
    result = sweep(**settings | {"log_dir": moved}, quiet=True)
    assert (result.complete, result.tokens, server.batches.sizes) == (True, server.tokens, [3, 3])


def test_a_failed_download_is_tried_again_and_its_batch_is_in_the_total(server, buy):
    settings = {"limit": 2, "strategies": ["zero_shot"], "batch": QUICK}
    server.batches.downloadable = lambda number: False
    first, billed = buy(**settings), server.tokens
    assert "The finished batch 0 cannot be downloaded" in first.cells[0].problem
    assert (first.tokens > 0, "Open: the batch 0" in first.notes[0]) == (True, True)
    answers = [True, False]
    server.batches.downloadable = lambda number: answers.pop()
    second = buy(**settings)
    assert (second.complete, second.tokens, server.batches.sizes) == (True, billed, [2])


def test_a_batch_that_fails_as_a_whole_is_quoted_with_the_way_on(server, buy):
    settings = {"limit": 2, "strategies": ["zero_shot"], "batch": QUICK}
    server.batches.errors = [{"code": "token_limit_exceeded", "message": "Enqueued token limit"}]
    [cell] = buy(**settings).cells
    assert re.search("Enqueued token limit.*max_batches: 1", cell.problem)
    server.batches.errors = None
    assert buy(**settings).complete


def test_a_refused_batch_ends_the_sweep_with_the_servers_words(server, buy):
    server.batches.refusal = web.HTTPUnauthorized
    [cell] = buy(limit=2, strategies=["zero_shot"], batch=QUICK).cells
    assert "No batches today. (HTTP 401)" in cell.problem


@pytest.mark.parametrize("model", ["openrouter/a/b", "anthropic/bedrock/c", "google/vertex/g"])
def test_a_provider_without_batches_is_refused(model, buy):
    with pytest.raises(InputError, match="has no batch API"):
        buy(models=[model], batch=True)
