import os
import random
import re
import signal
import subprocess
import time

import psutil
import pytest

from promoral_inspect.analysis import load_results
from promoral_inspect.errors import InputError
from promoral_inspect.sweep import brakes, sweep
from tests.commands import BIN, MODEL, outcomes
from tests.loopback import Answer, local_workers, plausible

CONNECTIONS = 4


def test_rate_limits_server_errors_and_dropped_connections_change_no_figure(server, buy, tmp_path):
    buy(limit=10, log_dir=tmp_path / "calm")
    rng = random.Random(0)
    faults = [
        Answer(status=429, error="rate_limit_exceeded"),
        Answer(status=500),
        Answer(drop=True),
    ]
    server.answer = lambda request: rng.choice(faults) if rng.random() < 0.2 else plausible(request)
    assert buy(limit=10).complete
    assert len(server.requests) > 30
    assert outcomes(load_results(tmp_path / "logs")) == outcomes(load_results(tmp_path / "calm"))


def test_a_bad_name_stops_that_model_alone_and_at_once(server, buy):
    unknown = Answer(status=404, error="model_not_found")
    server.answer = lambda request: unknown if request.model == "bad" else plausible(request)
    result = buy(models=["openai/bad", MODEL], limit=6, max_connections=2)
    for cell in result.cells:
        assert cell.done == (0 if cell.model == "openai/bad" else 6)
        assert (unknown.error in (cell.problem or "")) == (cell.model == "openai/bad")
    assert sum(request.model == "bad" for request in server.requests) <= 2


def test_a_failed_item_is_counted_as_an_error_and_bought_later(server, buy, study):
    server.answer = lambda r: Answer(status=400) if "number 1" in r.text else plausible(r)
    result = buy(limit=10, strategies=["zero_shot"])
    failed = (load_results(study["log_dir"])["outcome"] == "error").sum()
    assert 0 < failed == 10 - result.cells[0].done
    server.answer = plausible
    assert buy(limit=10, strategies=["zero_shot"]).complete
    assert len(server.requests) == failed
    assert load_results(study["log_dir"])["correct"].notna().tolist() == [True] * 10


def test_items_that_always_fail_do_not_starve_new_ones(server, buy, monkeypatch):
    monkeypatch.setattr(brakes, "FAILURES_IN_A_ROW", 6)

    def answer(request):
        number = re.search(r"number (\d+)", request.text)[1]
        return Answer(status=400) if int(number) % 4 == 0 else plausible(request)

    server.answer = answer
    settings = {"strategies": ["zero_shot"], "max_connections": 2}
    before = buy(limit=36, **settings).cells[0].done
    assert 36 - before > 6
    # An item that is refused for good is not asked again in the same command.
    assert len(server.requests) == 36
    assert buy(limit=44, **settings).cells[0].done > before
    assert len(server.requests) == 44 - before


def test_a_model_that_fails_every_item_is_given_up(server, buy, monkeypatch):
    monkeypatch.setattr(brakes, "FAILURES_IN_A_ROW", 3)
    server.answer = lambda request: Answer("Down for repair.", status=503)
    [cell] = buy(strategies=["zero_shot"], max_connections=1, max_retries=0).cells
    assert "3 items in a row, the last: Down for repair. (HTTP 503" in cell.problem
    assert len(server.requests) < 10


def test_an_item_that_is_too_long_does_not_stop_a_budgeted_sweep(server, buy, study):
    def answer(request):
        too_long = Answer("Too many tokens.", status=400, error="context_length_exceeded")
        return too_long if request.text == server.requests[0].text else plausible(request)

    server.answer = answer
    result = buy(limit=4, strategies=["self_correct"], budget_tokens=10**6)
    assert (result.complete, result.notes, result.tokens) == (True, (), server.tokens)
    assert not any("Too many tokens" in request.text for request in server.requests)
    assert list(load_results(study["log_dir"])["outcome"]).count("cut_off") == 1


def test_the_progress_line_says_why_the_sweep_waits(server, study, capsys):
    slow_down = Answer("Slow down.", status=429, headers={"retry-after": "2"})
    server.answer = lambda request: slow_down if len(server.requests) == 1 else plausible(request)
    assert sweep(**study | {"strategies": ["zero_shot"]}, limit=1).complete
    assert f"s to ask {MODEL} again, after: Slow down. (HTTP 429" in capsys.readouterr().err


def test_a_missing_key_is_one_message_before_any_call(server, buy, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    with pytest.raises(InputError, match="ANTHROPIC_API_KEY"):
        buy(models=[MODEL, "anthropic/claude-sonnet-4-5"])
    assert not server.requests


@pytest.fixture
def interrupted(server, buy, study, tmp_path):
    """Start the command, disturb it part-way, finish the study, and compare with a calm one."""

    def interrupted(disturb, *flags, limit=16):
        buy(limit=limit, log_dir=tmp_path / "calm")
        calm = len(server.requests)
        server.requests.clear()
        server.latency, server.most_open = 0.1, 0
        command = [BIN / "promoral", "sweep", "--model", MODEL, "--source", *study["sources"]]
        command += ["--strategy", ",".join(study["strategies"]), "--limit", str(limit), *flags]
        command += ["--max-connections", str(CONNECTIONS), "--log-dir", study["log_dir"]]
        with psutil.Popen(
            command, stdout=subprocess.PIPE, text=True, start_new_session=True
        ) as process:
            while len(server.requests) < calm // 2:
                assert process.poll() is None
                time.sleep(0.01)
            disturb(process)
            output, _ = process.communicate(timeout=250)
        before = len(server.requests)
        assert server.most_open <= CONNECTIONS
        paid = server.tokens
        result = buy(limit=limit)
        assert result.complete
        table = load_results(study["log_dir"])
        assert outcomes(table) == outcomes(load_results(tmp_path / "calm"))
        assert table["tokens"].sum() == result.tokens <= paid + server.tokens
        return process.returncode, output, before + len(server.requests) - calm

    return interrupted


def test_ctrl_c_finishes_the_items_under_way_and_says_how_to_go_on(interrupted):
    status, output, repeated = interrupted(lambda process: os.killpg(process.pid, signal.SIGINT))
    assert (status, repeated) == (130, 0)
    assert "run the same command again" in output.splitlines()[-1]


def test_sigkill_costs_only_the_calls_under_way(interrupted):
    _, _, repeated = interrupted(lambda process: process.kill())
    assert repeated <= CONNECTIONS


@pytest.mark.slow
def test_a_sweep_outlives_one_of_its_workers(interrupted, server):
    def kill_a_worker(process):
        # The worker in the command's own process starts sooner, and must not finish all alone.
        server.latency = 2
        while not (workers := local_workers(process)):
            assert process.poll() is None
            time.sleep(0.05)
        [worker] = workers
        worker.kill()
        server.latency = 0.1

    status, _, repeated = interrupted(kill_a_worker, "--workers", "2", limit=160)
    assert status == 0
    assert repeated <= CONNECTIONS
