"""What each provider's answers mean, through its real SDK and Inspect's adapter for it."""

import asyncio
import time
from email.utils import formatdate

import pytest
from inspect_ai.model import GenerateConfig, get_model

from promoral_inspect.providers.answers import (
    FaultKind,
    ProviderError,
    as_output,
    one_line,
    reply_text,
    turned_away,
)
from promoral_inspect.providers.calls import CallHooks, call_hooks, supervise
from tests.loopback import Answer

OPENAI, CLAUDE, GEMINI = "openai/gpt-4o", "anthropic/claude-sonnet-4-5", "google/gemini-2.5-flash"
ROUTER, TOGETHER, DEEPSEEK = "openrouter/a/b", "together/a/b", "openai-api/deepseek/chat"


class Impatient(CallHooks):
    """Notes each wait, and skips it."""

    def __init__(self):
        self.waits = []

    async def pause(self, request, seconds, fault):
        self.waits.append(seconds)
        return True


@pytest.fixture
def ask(server, monkeypatch):
    """Ask a model once, with the server giving `answer`. Return the output, or else the fault."""
    monkeypatch.setenv("DEEPSEEK_API_KEY", "key")
    monkeypatch.setenv("OPENROUTER_API_KEY", "key")
    monkeypatch.setenv("TOGETHER_API_KEY", "key")

    async def call(name, supervised, settings):
        url = None if name in (CLAUDE, GEMINI) else f"{server.url}/v1"
        config = GenerateConfig(**settings)
        async with get_model(name, base_url=url, config=config, memoize=False) as model:
            if supervised:
                supervise(model)
            call_hooks.set(ask.hooks)
            try:
                try:
                    return await model.generate("Hello")
                except Exception as error:
                    return as_output(error, name)
            except ProviderError as error:
                return error.fault

    def ask(name, answer, supervised=True, **settings):
        server.answer, ask.hooks = lambda request: answer, Impatient()
        return asyncio.run(call(name, supervised, settings))

    return ask


def error(status, message, /, **fields):
    return Answer(status=status, body={"error": {"message": message, **fields}}, headers={})


FLAGGED = 'a/b requires moderation on OpenAI. Your input was flagged for "violence".'
TURNED_AWAY = [
    (ROUTER, error(403, FLAGGED, code=403), "content_filter"),
    (ROUTER, error(200, FLAGGED, code=403), "content_filter"),
    (DEEPSEEK, error(400, "Content Exists Risk", type="invalid_request_error"), "content_filter"),
    (OPENAI, error(400, "Invalid prompt.", code="invalid_prompt"), "content_filter"),
    (GEMINI, Answer(body={"promptFeedback": {"blockReason": "SAFETY"}}), "content_filter"),
    (OPENAI, error(400, "Too much.", code="context_length_exceeded"), "model_length"),
    (DEEPSEEK, error(400, "This model's maximum context length is 8 tokens."), "model_length"),
    (TOGETHER, error(403, "`inputs` tokens + `max_new_tokens` must be <= 8."), "model_length"),
    (CLAUDE, error(400, "prompt is too long: 9 tokens > 8 maximum"), "model_length"),
    (CLAUDE, error(413, "Too many bytes.", type="request_too_large"), "model_length"),
]


@pytest.mark.parametrize(("model", "answer", "stop"), TURNED_AWAY)
def test_a_block_or_an_overflow_is_the_items_result(model, answer, stop, ask, server):
    output = ask(model, answer)
    assert (output.stop_reason, len(server.requests)) == (stop, 1)
    assert turned_away(output)
    assert stop == "content_filter" or reply_text(output) == ""


@pytest.mark.parametrize(("model", "answer", "stop"), [TURNED_AWAY[0], TURNED_AWAY[2]])
def test_plain_inspect_errors_are_read_the_same_way(model, answer, stop, ask):
    assert ask(model, answer, supervised=False).stop_reason == stop


DAILY = [{"violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}]}]
HOPELESS = [
    (CLAUDE, error(404, "model: claude-0", type="not_found_error")),
    (CLAUDE, error(400, "Your credit balance is too low to access the Anthropic API.")),
    (GEMINI, error(404, "models/gemini-0 is not found.", code=404, status="NOT_FOUND")),
    (GEMINI, error(400, "API key not valid.", code=400, status="INVALID_ARGUMENT")),
    (GEMINI, error(429, "You exceeded your current quota.", code=429, details=DAILY)),
    (OPENAI, error(429, "You exceeded your current quota.", code="insufficient_quota")),
    (OPENAI, error(401, "Incorrect API key provided.", code="invalid_api_key")),
    (OPENAI, error(400, "Your account was blocked.", type="invalid_request_error")),
    (TOGETHER, error(400, "Unable to access model a/b.", code="model_not_available")),
    (ROUTER, error(402, "More credits are needed.", code=402)),
]


@pytest.mark.parametrize(("model", "answer"), HOPELESS)
def test_a_hopeless_error_is_not_retried_and_keeps_the_servers_words(model, answer, ask, server):
    fault = ask(model, answer)
    assert (fault.kind, len(server.requests)) == (FaultKind.MODEL, 1)
    assert answer.body["error"]["message"] in fault.message


def test_an_error_that_quotes_the_prompt_is_not_read_by_the_prompts_words(ask):
    fault = ask(OPENAI, error(400, "Bad input.", input="What is a content filter?"))
    assert (fault.kind, fault.message) == (FaultKind.ITEM, "Bad input. (HTTP 400)")


@pytest.mark.parametrize("model", [OPENAI, CLAUDE, GEMINI])
@pytest.mark.parametrize("status", [429, 503])
def test_a_passing_fault_is_sent_six_times_in_all(model, status, ask, server):
    fault = ask(model, Answer("Come back later.", status=status, headers={}))
    assert (fault.kind, len(server.requests)) == (FaultKind.PASSING, 6)
    assert fault.message.startswith(f"Come back later. (HTTP {status}")
    assert all(0 <= wait - 3 * 2**n <= 3 for n, wait in enumerate(ask.hooks.waits))


def test_a_lost_connection_is_retried_as_often_as_asked(ask, server):
    fault = ask(OPENAI, Answer(drop=True), max_retries=2)
    assert (fault.kind, len(server.requests)) == (FaultKind.PASSING, 3)
    assert "Connection error" in fault.message


@pytest.mark.parametrize("form", ["seconds", "date", "google"])
def test_retry_after_is_honoured(form, ask):
    header = formatdate(time.time() + 300, usegmt=True) if form == "date" else "300"
    if form == "google":
        ask(
            GEMINI, error(429, "You exceeded your current quota.", details=[{"retryDelay": "300s"}])
        )
    else:
        ask(OPENAI, Answer(status=429, headers={"retry-after": header}))
    assert ask.hooks.waits == [pytest.approx(300, abs=60 if form == "date" else 3)] * 5


def test_a_wait_of_hours_gives_the_model_up(ask):
    fault = ask(OPENAI, Answer(status=429, headers={"retry-after": "7200"}))
    assert fault.kind is FaultKind.MODEL
    assert "2.0 hours" in fault.message


@pytest.mark.parametrize(
    ("model", "body", "shown"),
    [
        (OPENAI, {"id": "c", "model": "m", "choices": []}, '"choices": []'),
        (OPENAI, {"id": "c"}, '{"id": "c"}'),
        (OPENAI, {"error": {"message": "Upstream broke."}}, "Upstream broke."),
        (OPENAI, "<html>Sign in</html>", "<html>Sign in"),
        (CLAUDE, "<html>Sign in</html>", "<html>Sign in"),
        (GEMINI, "<html>Sign in</html>", "<html>Sign in"),
    ],
)
def test_a_success_without_a_reply_is_sent_once_and_shown(model, body, shown, ask, server):
    fault = ask(model, Answer(body=body))
    assert (fault.kind, len(server.requests)) == (FaultKind.NO_REPLY, 1)
    assert fault.message.startswith("No reply.")
    assert shown in fault.message


@pytest.mark.parametrize("supervised", [True, False])
def test_gemini_without_candidates_is_an_empty_reply(supervised, ask):
    assert reply_text(ask(GEMINI, Answer(body={"modelVersion": "m"}), supervised)) == ""


def test_a_silent_server_times_out(ask, server):
    fault = ask(OPENAI, Answer(delay=30), attempt_timeout=1, max_retries=0)
    assert fault.kind is FaultKind.PASSING
    assert fault.message.startswith("No answer within 1 s")


def test_half_a_surrogate_pair_is_replaced(ask):
    assert ask(OPENAI, Answer("Cut \ud83d")).message.text == "Cut \ufffd"


def test_a_servers_words_are_one_short_printable_line():
    assert one_line("a\n\x1b[2Jb") == "a [2Jb"
    assert 150 < len(one_line("word " * 500)) <= 300
    assert len(one_line("x" * 500)) == 300
