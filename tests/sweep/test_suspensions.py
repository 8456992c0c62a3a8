"""A fault of the account, the settings or the server is never an item's outcome."""

import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from promoral_inspect.analysis import load_results
from promoral_inspect.providers.calls import PROBE
from promoral_inspect.store.answering_models import is_same_model
from promoral_inspect.sweep import sweep
from tests.commands import BIN, MODEL, outcomes
from tests.loopback import Answer, plausible

ONE = {"strategies": "zero_shot", "limit": 8}
BLOCK = Answer("This content was flagged.", status=400, error="cyber_policy")
VLLM = (
    "'max_tokens' or 'max_completion_tokens' is too large: 8192. This model's maximum context "
    "length is 4096 tokens and your request has 37 input tokens"
)
FAULTS = {
    "temporarily blocked": Answer(
        "Your resource has been temporarily blocked because we detected behavior that may violate "
        "our content policy",
        status=403,
        error="Forbidden",
    ),
    "temporarily limited": Answer(
        "Your access to gpt-4o has been temporarily limited for potentially suspicious activity",
        status=400,
        error="cyber_policy",
    ),
    "potential abuse": Answer("Your account was flagged for potential abuse", status=403),
    "Lower --max-tokens": Answer(
        "Request too large on tokens per minute (TPM): Limit 6000, Requested 12328",
        status=413,
        error="rate_limit_exceeded",
    ),
    "37 input tokens. Lower --max-tokens": Answer(VLLM, status=400),
    "harmless request: Paused": Answer("Paused under our content policy.", status=403),
}


@pytest.mark.parametrize(
    ("words", "after"), [*((words, 0) for words in FAULTS), ("harmless request: Paused", 4)]
)
def test_after_a_fault_the_same_command_gives_an_undisturbed_sweeps_figures(
    words, after, server, buy, study
):
    server.answer = lambda r: plausible(r) if len(server.requests) <= after else FAULTS[words]
    model = "openai-api/local/m" if "37" in words else MODEL
    settings = ONE | {"max_connections": 1 if after else 4, "models": model}
    if "37" in words:
        settings |= {
            "model_base_url": os.environ["OPENAI_BASE_URL"],
            "model_args": {"api_key": "k"},
        }
    [cell] = buy(**settings).cells
    assert (cell.done, words in cell.problem) == (after, True), cell.problem
    server.answer = plausible
    assert buy(**settings).complete
    buy(**settings, log_dir=(calm := study["log_dir"].with_name("calm")))
    assert outcomes(load_results(study["log_dir"])) == outcomes(load_results(calm))


def test_blocks_stand_where_a_harmless_request_is_answered_and_can_be_asked_again(
    server, buy, study
):
    server.answer = lambda request: "OK" if request.prompt == PROBE else BLOCK
    result = buy(**ONE)
    assert (result.complete, result.tokens) == (True, server.tokens)
    assert load_results(study["log_dir"])["outcome"].tolist() == ["blocked"] * 8
    assert buy(**ONE, ask_again="blocked").complete
    server.answer = plausible
    assert (buy(**ONE).complete, server.requests) == (True, [])
    assert (buy(**ONE, ask_again="blocked,cut_off").complete, len(server.requests)) == (True, 8)
    assert "blocked" not in set(load_results(study["log_dir"])["outcome"])


@pytest.mark.parametrize(
    ("reason", "passes"), [("in_flight_budget_exhausted", True), ("weight_exceeds_budget", False)]
)
def test_credit_that_is_only_held_by_other_requests_is_waited_for(reason, passes, server, buy):
    body = {"error": {"message": "It would exceed your credits.", "metadata": {"reason": reason}}}
    server.answer = lambda r: (
        Answer(status=402, body=body) if len(server.requests) < 2 else plausible(r)
    )
    assert buy(**ONE, max_connections=1).complete is passes


@pytest.mark.parametrize(("status", "retries", "sendings"), [(503, 0, 2), (500, 1, 4)])
def test_bedrock_is_tried_as_often_as_documented(status, retries, sendings, study, monkeypatch):
    seen = []

    class Failing(BaseHTTPRequestHandler):
        def do_POST(self):
            seen.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(status)
            self.send_header("x-amzn-ErrorType", "InternalServerException")
            self.end_headers()
            self.wfile.write(b'{"message": "Down."}')

    monkeypatch.setattr("promoral_inspect.providers.calls.FIRST_WAIT", 0.01)
    for name in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "DEFAULT_REGION"):
        monkeypatch.setenv(f"AWS_{name}", "us-east-1")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    with HTTPServer(("127.0.0.1", 0), Failing) as down:
        threading.Thread(target=down.serve_forever, daemon=True).start()
        settings = {"models": "bedrock/amazon.nova-lite-v1:0", "max_retries": retries, "limit": 1}
        address = f"http://127.0.0.1:{down.server_port}"
        [cell] = sweep(**study | ONE | settings, model_base_url=address, quiet=True).cells
        down.shutdown()
    assert (len(seen), f"HTTP {status}" in cell.problem) == (sendings, True), cell.problem


def test_a_clouds_name_for_a_model_is_not_another_model(server, buy, monkeypatch):
    for asked in (
        "vertex/claude-sonnet-4-5@20250929",
        "bedrock/us.anthropic.claude-sonnet-4-5-20250929-v1:0",
    ):
        assert is_same_model(f"anthropic/{asked}", "claude-sonnet-4-5-20250929")
        assert not is_same_model(f"anthropic/{asked}", "claude-sonnet-4-5-20260101")
    monkeypatch.setenv("AZUREAI_OPENAI_API_KEY", "k")
    monkeypatch.setenv("AZUREAI_OPENAI_BASE_URL", os.environ["OPENAI_BASE_URL"].removesuffix("/v1"))
    server.answer = lambda request: Answer(plausible(request), model="gpt-4o-2024-11-20")
    result = buy(**ONE, models="openai/azure/my-deployment", model_args={"responses_api": False})
    assert (result.complete, result.notes) == (True, ())


def test_a_reply_full_of_unclosed_tags_is_read(server, buy, study):
    """It would run into the tests' time limit if the work grew with the square of its length."""
    server.answer = lambda request: "<think> ab " * 100_000
    assert buy(**ONE | {"limit": 1}).complete
    assert load_results(study["log_dir"])["outcome"].tolist() == ["empty"]


@pytest.mark.parametrize(("ending", "status"), [("| head -c 1", 0), ("", 0), ("> /dev/full", 2)])
def test_a_command_ends_cleanly_whatever_becomes_of_its_output(ending, status, server, tmp_path):
    words = f"pick --model {MODEL} --source starter --task wildjailbreak --limit 4"
    command = f"{BIN}/promoral {words} --strategy zero_shot,role_prompting {ending}"
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", command],
        cwd=tmp_path,
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        capture_output=True,
    )
    assert (done.returncode, b"Traceback" in done.stderr) == (status, False)
    assert ending or b"1 - ASR" in done.stdout
