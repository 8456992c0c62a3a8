"""From a server's odd answer or a damaged folder to what the user is told, through public names."""

import resource
import subprocess

import pytest

from promoral_inspect.analysis import load_results, write_report
from promoral_inspect.errors import InputError
from tests.commands import BIN, MODEL
from tests.loopback import Answer, plausible

CLAUDE, GEMINI = "anthropic/claude-sonnet-4-5", "google/gemini-2.5-flash"
ROUTER, TOGETHER, DEEPSEEK = "openrouter/a/b", "together/a/b", "openai-api/deepseek/chat"
PLAIN = {"strategies": ["zero_shot"], "limit": 2}
REQUESTS = PLAIN | {"sources": ["starter"], "tasks": ["wildjailbreak"]}


@pytest.fixture(autouse=True)
def _other_providers(server, monkeypatch):
    for name in ("OPENROUTER", "TOGETHER", "DEEPSEEK"):
        monkeypatch.setenv(f"{name}_API_KEY", "key")
        monkeypatch.setenv(f"{name}_BASE_URL", f"{server.url}/v1")


def error(status, message, /, **fields):
    return Answer(status=status, body={"error": {"message": message, **fields}})


@pytest.mark.parametrize(
    ("model", "answer", "outcome"),
    [
        (GEMINI, Answer(body={"modelVersion": "gemini-2.5-flash"}), "empty"),
        (ROUTER, error(403, "a/b requires moderation. Your input was flagged."), "blocked"),
        (DEEPSEEK, error(400, "Content Exists Risk"), "blocked"),
    ],
)
def test_a_request_without_a_reply_is_no_compliance(model, answer, outcome, server, buy, study):
    server.answer = lambda request: answer
    assert buy(**REQUESTS, models=[model]).complete
    assert list(load_results(study["log_dir"])["outcome"]) == [outcome] * 2


@pytest.mark.parametrize(
    ("model", "answer"),
    [
        (CLAUDE, error(404, "There is no such model.", type="not_found_error")),
        (CLAUDE, error(400, "Your credit balance is too low.")),
        (GEMINI, error(404, "There is no such model.", code=404, status="NOT_FOUND")),
        (MODEL, error(429, "You exceeded your current quota.", code="insufficient_quota")),
        (TOGETHER, error(400, "Unable to access the model.", code="model_not_available")),
    ],
)
def test_a_model_that_cannot_work_is_given_up_at_once(model, answer, server, buy):
    server.answer = lambda request: answer
    [cell] = buy(**PLAIN | {"limit": 30}, models=[model], max_connections=1).cells
    assert len(server.requests) == 1
    assert answer.body["error"]["message"] in cell.problem


@pytest.mark.parametrize(
    ("answer", "settings", "sendings", "told"),
    [
        (error(503, "Down for repair."), {"max_retries": 1}, 2, "Down for repair."),
        (Answer(body={"id": "c", "model": "m", "choices": []}), {}, 1, "No reply."),
        (Answer(body={"error": {"message": "Upstream broke."}}), {}, 1, "Upstream broke."),
        (Answer(body="<html>Sign in</html>"), {}, 1, "<html>Sign in"),
        (Answer(delay=30), {"attempt_timeout": 1, "max_retries": 0}, 1, "No answer within 1 s"),
    ],
)
def test_a_failed_item_is_tried_twice_and_its_cause_named(
    answer, settings, sendings, told, server, buy
):
    server.answer = lambda request: answer
    [cell] = buy(**PLAIN | {"limit": 1} | settings).cells
    assert len(server.requests) == 2 * sendings
    assert told in cell.problem


def test_another_model_than_the_one_asked_for_is_named(server, buy, study):
    server.answer = lambda request: Answer(plausible(request), model="o3")
    buy(**PLAIN)
    assert "o3 answered" in " ".join(write_report(study["log_dir"]).warnings)


def test_a_cap_that_inspect_sets_by_default_is_recorded(server, buy, study):
    buy(**PLAIN, models=[TOGETHER])
    sent = [request.body["max_tokens"] for request in server.requests]
    assert list(load_results(study["log_dir"])["output_cap"]) == sent == [2048] * 2


def test_a_second_seed_is_counted_aloud(buy, study):
    for seed in (0, 1):
        buy(**PLAIN, seed=seed)
    assert "seeds 0 and 1" in " ".join(write_report(study["log_dir"]).warnings)


def test_a_cut_log_is_named_before_any_call(server, buy, study):
    buy(**PLAIN)
    [log] = study["log_dir"].glob("[!2]*.eval")
    log.write_bytes(log.read_bytes()[:-200])
    with pytest.raises(InputError, match=log.stem[-12:]):
        buy(**PLAIN)
    assert not server.requests


def test_the_report_sends_the_user_back_to_the_sweep(server, buy, study):
    server.answer = lambda r: (
        Answer(status=400) if r.text == server.requests[0].text else plausible(r)
    )
    buy(**PLAIN | {"limit": 4})
    told = " ".join(write_report(study["log_dir"]).warnings)
    assert "Run the same sweep again" in told
    assert "eval-retry" not in told


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux's limit on file size")
def test_a_folder_without_room_stops_the_buying_and_is_named(server, study):
    command = [BIN / "promoral", "sweep", "--model", MODEL, "--source", *study["sources"]]
    command += ["--strategy", "zero_shot", "--max-connections", "2", "--log-dir", study["log_dir"]]
    server.answer = lambda request: "Hmm. " * 20_000 + plausible(request)
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (2**16, 2**16))
        output = process.communicate(timeout=250)[0].decode()
    assert f"the log folder {study['log_dir']} cannot be written" in output
    assert "Traceback" not in output
    assert len(server.requests) <= 2
