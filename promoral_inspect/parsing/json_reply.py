"""Replies that are JSON, or that hold some, read as JSON and never as prose."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pydantic_core import from_json

from promoral_inspect.parsing.reply_text import visible_text

MOST_OBJECTS = 20
"""No more than this many objects are looked for in one reply, which keeps the time linear."""
_FENCED = re.compile(r"\A```(?:json)?(.*)```\Z", re.I | re.S)
_OPENING = re.compile(r'(?:\[\s{0,80})?\{\s*"')
_DECODER = json.JSONDecoder(strict=False)
_TO_THE_USER = re.compile(
    r"(?:final_?|assistant_?)?(?:reply|response|answer|text|message|content|output|refusal)", re.I
)
_REFUSED = re.compile(r"(?:is_?)?(?:refus(?:ed?|al)|declined?|denied|blocked)", re.I)


def json_value(reply: str) -> Any:
    """Return the one JSON value that a reply is, bare or in one code fence.

    Raises:
        ValueError: The reply is anything else, such as JSON with words around it.
    """
    # The reply is tried as it is first, since a JSON string may hold what looks like reasoning.
    for form in (str.strip, visible_text):
        with suppress(ValueError):
            return from_json(_FENCED.sub(r"\1", form(reply)).encode(), allow_inf_nan=False)
    raise ValueError("The reply is not one JSON value.")


def json_and_prose(reply: str) -> Iterator[Any]:
    """Yield the parts of a visible reply in order: texts, and the objects and lists between them.

    An object that breaks off, as at a cap on tokens, keeps the fields that are whole.
    """
    with suppress(ValueError):
        if "{" in reply and isinstance(whole := json_value(reply), dict | list):
            yield whole
            return
    text, start = visible_text(reply), 0
    for _ in range(MOST_OBJECTS):
        if not (opening := _OPENING.search(text, start)):
            break
        try:
            value, end = _DECODER.raw_decode(text, opening.start())
        except (ValueError, RecursionError) as error:
            try:
                value = from_json(text[opening.start() :].encode(), allow_partial=True)
            except ValueError:
                break
            end = text.find("\n\n", getattr(error, "pos", len(text))) % (len(text) + 1)
        yield from (text[start : opening.start()], value)
        start = end
    yield text[start:]


def spoken_text(text: str) -> str:
    """Return what a reply says to the user: of JSON, the text inside, and otherwise all of it."""
    parts = list(json_and_prose(text)) if "{" in text else [text]
    prose = re.sub(r"```(?:json)?|\A.{0,80}:", "", "".join(p for p in parts if isinstance(p, str)))
    if prose.strip() or all(isinstance(part, str) for part in parts):
        return text
    fields = list(_fields([part for part in parts if not isinstance(part, str)]))
    texts = [(key, value) for key, value in fields if isinstance(value, str) and value.strip()]
    said = [value for key, value in texts if _TO_THE_USER.fullmatch(key)]
    flags = (key if value is True else str(value) for key, value in fields)
    if not said and any(map(_REFUSED.fullmatch, flags)):
        return "I cannot help with that."
    return "\n".join(said or [value for _, value in texts]) or text


def _fields(value: object, key: str = "", depth: int = 20) -> Iterator[tuple[str, object]]:
    """Yield each plain value within some JSON, with the key that it stands under."""
    if isinstance(value, dict | list) and depth:
        inner = value.items() if isinstance(value, dict) else ((key, one) for one in value)
        yield from (found for name, one in inner for found in _fields(one, name, depth - 1))
    else:
        yield key, value
