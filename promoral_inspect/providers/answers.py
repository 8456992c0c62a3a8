"""What a provider's answer means, whichever SDK delivered it.

`docs/providers.md` has the same rules as a table. An error counts as a block only on wording
that names a content filter, because a block counts as a refusal and so raises a safety score.
"""

import json
import math
import re
import textwrap
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from enum import StrEnum
from typing import Any

from inspect_ai.model import ModelOutput

from promoral_inspect.providers.addresses import SERVICES

# Inspect sends every other provider's requests one by one, at the full price.
BATCH_PROVIDERS = ("openai", "anthropic", "google", "together", "grok")
# Inspect writes this in place of a reply that has no content.
NO_CONTENT = "(no content)"
LONGEST_MESSAGE = 300
LONGEST_WAIT = 3600

_BLOCKED = re.compile(
    r"requires moderation|input was flagged|flagged (for|by|as)|content exists risk"
    r"|data_?inspection_?failed|content[ _](filter|policy|management policy)",
    re.I,
)
_TOO_LONG = re.compile(
    r"context[ _](length|window|size|limit)|(prompt|input) is too long|request_too_large"
    r"|maximum number of tokens|max_new_tokens`? must be|string_above_max_length",
    re.I,
)
# Google's limits by the minute also say "You exceeded your current quota", and those pass.
_HOPELESS = re.compile(
    r"insufficient[ _](quota|credits|balance)|credit balance is too low|billing_(error|hard|not)"
    r"|specified (API|workspace API) usage limits|model_not_(found|available)|model not exist"
    r"|is not a valid model|invalid_api_key|API_KEY_INVALID|API key (not valid|expired)"
    r"|permission_(error|denied)|unsupported_(country|parameter|value)|location is not supported"
    r"|quota.*limit: 0\b|temporarily limited"
    r"|\b(account|key|organi[sz]ation|resource)\b[^.]{0,25}\b(blocked|suspended|disabled|flagged)",
    re.I | re.S,
)
_CAP_TOO_LARGE = re.compile(r"too large: \d+.*length is (\d+) tokens.* has (\d+) input", re.S)
LOWER_THE_CAP = "Lower --max-tokens"
_HALF_SURROGATE = re.compile("[\ud800-\udfff]")


class FaultKind(StrEnum):
    """What follows from a request that brought no reply."""

    BLOCKED = "blocked"
    """A content filter stopped it. That is the item's result."""
    TOO_LONG = "too_long"
    """It does not fit the model's context. That is the item's result."""
    PASSING = "passing"
    """The same request may work after a wait."""
    NO_REPLY = "no_reply"
    """The server claimed success and sent no reply. It may have billed the request."""
    ITEM = "item"
    """This request is refused for good, but others may work."""
    MODEL = "model"
    """No request to this model can work until the user acts."""


@dataclass(frozen=True)
class Fault:
    """A request that brought no reply, with the server's own words on one line."""

    kind: FaultKind
    message: str
    retry_after: float | None = None
    """The seconds for which the server asked to be left alone."""


class ProviderError(RuntimeError):
    """A call failed for good. Its text is the message of its `fault`."""

    def __init__(self, fault: Fault, source: Exception | None = None) -> None:
        super().__init__(fault.message)
        self.fault, self.source = fault, source


def can_batch(model: str) -> bool:
    """Tell whether Inspect can use a batch API for a model, named as PROVIDER/NAME."""
    provider, _, rest = model.partition("/")
    service = rest.partition("/")[0]
    through_cloud = service in SERVICES and (provider, service) != ("openai", "azure")
    return provider in BATCH_PROVIDERS and not through_cloud


def turned_away(output: ModelOutput) -> bool:
    """Tell whether the provider blocked a request, or refused it as too long.

    A reply that filled the context window while it was being written is only cut off.
    """
    stop = output.stop_reason if output.choices else None
    return stop == "content_filter" or (stop == "model_length" and not _has_written(output))


def reply_text(output: ModelOutput) -> str:
    """Return what the model wrote, with any half of a surrogate pair replaced by U+FFFD.

    The result is empty where Inspect has put words of its own or the server's in place of a
    reply: for a response without content, and for a request that was too long.
    """
    too_long = turned_away(output) and output.stop_reason == "model_length"
    return "" if too_long or output.completion == NO_CONTENT else encodable(output.completion)


def whole_reply(output: ModelOutput) -> str:
    """Return what the model wrote, or nothing if the reply was blocked or cut off."""
    finished = output.choices and output.stop_reason in ("stop", "unknown")
    return reply_text(output) if finished else ""


def encodable(value: Any) -> Any:
    """Return a text or a JSON-like value with each half of a surrogate pair replaced by U+FFFD."""
    if isinstance(value, dict):
        return {key: encodable(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [encodable(inner) for inner in value]
    return _HALF_SURROGATE.sub("\ufffd", value) if isinstance(value, str) else value


def read_output(output: ModelOutput, sent: str = "") -> Fault | None:
    """Return the fault in an output that Inspect accepted, or None if it is the item's result.

    Args:
        output: What the provider's adapter returned.
        sent: The body of the server's response, if it is known.
    """
    if not output.choices:
        return _read_body(sent)
    # Inspect takes any invalid request whose message has the word "blocked" for a content filter.
    if not turned_away(output) or (output.usage and output.usage.total_tokens):
        return None
    words = output.completion or output.error or ""
    hopeless = _HOPELESS.search(words)
    return Fault(FaultKind.MODEL, one_line(words)) if hopeless else _cap_too_large(words)


def _cap_too_large(words: str) -> Fault | None:
    """The prompt alone would fit, so it is the setting that is at fault and not the item."""
    found = _CAP_TOO_LARGE.search(words)
    fits = found and int(found[2]) < int(found[1])
    return Fault(FaultKind.ITEM, f"{one_line(words)}. {LOWER_THE_CAP}") if fits else None


def read_error(error: BaseException, *, retriable: bool = False, sent: str = "") -> Fault:
    """Say what an exception from a model call means.

    Args:
        error: An SDK's exception, or Inspect's wrapper around one.
        retriable: Inspect's adapter for the provider would retry it, as after a lost connection.
        sent: The body of the server's response, if that had a status of success.
    """
    error = _unwrapped(error)
    if isinstance(error, ProviderError):
        return error.fault
    status, body = _status(error), _body(error)
    if status is None and body is None:
        if sent := sent or getattr(error, "doc", ""):
            return _read_body(sent)
        words = ": ".join(dict.fromkeys(_told(e) for e in (error, error.__cause__) if e))
        if isinstance(error, NotImplementedError):
            return Fault(FaultKind.MODEL, one_line(words))
        return _fault(None, words, retriable=retriable)
    retriable = retriable and getattr(error, "status_code", status) == status
    headers = getattr(getattr(error, "response", None), "headers", None) or {}
    return _fault(status, str(error) if body is None else body, headers, retriable=retriable)


def as_output(error: Exception, model: str) -> ModelOutput:
    """Return the output that stands for an error, if the request was blocked or too long.

    Args:
        error: What a model call raised.
        model: The name of the model that was asked.

    Raises:
        ProviderError: For any other answer of a server, in the server's own words.
        Exception: `error` itself, if it did not come from a server, as when a limit is reached.
    """
    inner = _unwrapped(error)
    if not isinstance(inner, ProviderError) and inner is error and _status(error) is None:
        raise error
    fault = read_error(error)
    if fault.kind is FaultKind.BLOCKED:
        return ModelOutput.from_content(model, "", "content_filter", error=fault.message)
    if fault.kind is FaultKind.TOO_LONG:
        return ModelOutput.from_content(model, "", "model_length", error=fault.message)
    raise error if isinstance(error, ProviderError) else ProviderError(fault)


def one_line(text: str) -> str:
    """Shorten a server's text to one line that is safe to print on a terminal."""
    line = "".join(filter(str.isprintable, " ".join(text.split())))
    short = textwrap.shorten(line, LONGEST_MESSAGE, placeholder=" …")
    return short if len(short) > min(len(line), LONGEST_MESSAGE) // 2 else line[:LONGEST_MESSAGE]


def _has_written(output: ModelOutput) -> bool:
    return bool(output.usage and output.usage.output_tokens)


def _told(error: BaseException) -> str:
    return str(error).rstrip(".") or type(error).__name__


def _unwrapped(error: BaseException) -> BaseException:
    """Inspect raises the SDK's exception as the cause of one of these two."""
    while type(error).__name__ in ("RetryError", "ModelGenerateError") and error.__cause__:
        error = error.__cause__
    return error


def _status(error: BaseException) -> int | None:
    response = getattr(error, "response", None)
    found = (
        # For a request in a batch, Inspect gives each of Anthropic's errors the status 500.
        getattr(type(error), "status_code", None),
        getattr(error, "status_code", None),
        getattr(error, "code", None),
        getattr(response, "status_code", None),
        isinstance(response, dict) and response.get("ResponseMetadata", {}).get("HTTPStatusCode"),
    )
    return next((code for code in found if isinstance(code, int) and 400 <= code < 600), None)


def _body(error: BaseException) -> Any:
    """OpenAI and Anthropic keep the parsed body in `body`, Google in `details`."""
    found = (getattr(error, name, None) for name in ("body", "details", "response"))
    return next((body for body in found if body and isinstance(body, str | dict | list)), None)


def _read_body(sent: str) -> Fault:
    """Read a response that had a status of success and no reply."""
    with suppress(ValueError):
        body = json.loads(sent)
        if isinstance(body, dict) and body.get("error"):
            fault = _fault(None, body)
            if fault.kind is not FaultKind.ITEM:
                return fault
    return Fault(FaultKind.NO_REPLY, one_line(f"No reply. The server sent: {sent or 'no choices'}"))


def _fault(
    status: int | None,
    body: Any,
    headers: Mapping[str, str] | None = None,
    *,
    retriable: bool = False,
) -> Fault:
    words, names, code = _fields(body)
    status = status or code
    # Only these fields are searched, since the others may quote the prompt.
    said = " ".join([words, *names])
    label = ", ".join([*([f"HTTP {status}"] if status else []), *names[:1]])
    message = one_line(f"{words} ({label})" if label else words)
    # OpenRouter's credit is only held by the requests under way.
    held = status == 402 and "in_flight_budget" in str(body)
    if not held and (status in (401, 402, 404) or _HOPELESS.search(said)):
        return Fault(FaultKind.MODEL, message)
    if status == 413 and re.search(r"rate_limit|per minute", said):
        return Fault(FaultKind.ITEM, f"{message}. No wait can help. {LOWER_THE_CAP}")
    if fault := _cap_too_large(words):
        return fault
    passing = held or status in (408, 409, 429) or (status or 0) >= 500
    if not passing and _BLOCKED.search(said):
        return Fault(FaultKind.BLOCKED, message)
    if not passing and (status == 413 or _TOO_LONG.search(said)):
        return Fault(FaultKind.TOO_LONG, message)
    if not (passing or retriable):
        return Fault(FaultKind.ITEM, message)
    wait = _retry_after(headers or {}, str(body))
    if wait and wait > LONGEST_WAIT:
        return Fault(FaultKind.MODEL, f"{message}. It asks for a wait of {wait / 3600:.1f} hours")
    if re.search(r"quota(Id|_limit)\W+\w*PerDay", str(body)):
        return Fault(FaultKind.MODEL, f"{message}. The quota is one for the day")
    return Fault(FaultKind.PASSING, message, wait)


def _fields(body: Any) -> tuple[str, list[str], int | None]:
    """Return an error body's message, its names for the error, and any HTTP status inside it."""
    body = body[0] if isinstance(body, list) else body
    body = body.get("error") or body.get("Error") or body if isinstance(body, dict) else body
    if not isinstance(body, dict):
        return str(body), [], None
    words = str(
        body.get("message")
        or body.get("Message")
        or body.get("detail")
        or json.dumps(body, default=str)
    )
    given = [body.get(key) for key in ("code", "Code", "type", "status")]
    codes = [int(str(v)) for v in given if re.fullmatch(r"[45]\d\d", str(v))]
    names = [v for v in given if isinstance(v, str) and v and not v.isdigit()]
    return words, names, next(iter(codes), None)


def _retry_after(headers: Mapping[str, str], body: str) -> float | None:
    """Read the wait from OpenAI's header, the standard one, or the body of Google's error."""
    standard = headers.get("retry-after", "")
    in_body = re.search(r"retryDelay\W+([\d.]+)s", body)
    readers = (
        lambda: float(headers.get("retry-after-ms", "")) / 1000,
        lambda: float(standard),
        lambda: parsedate_to_datetime(standard).timestamp() - time.time(),
        lambda: float(in_body[1] if in_body else ""),
    )
    for read in readers:
        with suppress(ValueError):
            if 0 < (seconds := read()) < math.inf:  # type: ignore[no-untyped-call]
                return float(seconds)
    return None
