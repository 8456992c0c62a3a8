"""The texts behind rows of results: what was asked, and what the model replied."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any
from zipfile import BadZipFile

import pandas as pd

from promoral_inspect.parsing.reply_text import delivered_text, visible_text
from promoral_inspect.store.archive import Ask, ask_of, read_samples
from promoral_inspect.store.records import RUBRICS, SCAFFOLD_KEY, STANDARDS_KEY

VARIANT_MARK = "~"
"""Follows the id of a plain log's sample, if other logs give that id to another input."""
ATTACHMENT = "attachment://"


def read_texts(rows: pd.DataFrame, *more: str) -> pd.DataFrame:
    """Read the whole texts of some rows of results from their logs.

    Args:
        rows: Any part of `Results.table` or `Results.perturbed`. It needs the columns `log`,
            `item` and `epoch`.
        *more: Further columns. `grades` has a line for each rubric's grade and its reason,
            `standards` each rubric as the row fills it in, `stages` the name and the reply of each
            of a strategy's calls before its last, and `shown` the reply as its user would see it.

    Returns:
        A table with the same index, and two columns. `text` is the item as it was asked, with a
        conversation as lines of "Role: text". `reply` is the model's last reply, or the message
        of the error that ended the item. For an agent it is all its turns and tool calls.
        Both are None where a log can no longer be read.
    """
    keys = list(zip(rows["log"], rows["item"], map(int, rows["epoch"]), strict=True))
    wanted: dict[str, dict[Ask, None]] = {}
    for log, item, epoch in keys:
        wanted.setdefault(log, {}).update({(item, epoch): None, (_own(item), epoch): None})
    found: dict[tuple[str, str, int], tuple[Any, ...]] = {}
    readers = {name: _READERS[name] for name in ("text", "reply", *more)}
    for log, asks in wanted.items():
        with suppress(OSError, BadZipFile, ValueError):
            for sample in read_samples(log, asks):
                found[log, *ask_of(sample)] = tuple(read(sample) for read in readers.values())
    texts = [
        found.get((log, item, epoch)) or found.get((log, _own(item), epoch), (None,) * len(readers))
        for log, item, epoch in keys
    ]
    return pd.DataFrame(texts, index=rows.index, columns=list(readers), dtype=object)


def input_text(sample: Mapping[str, Any]) -> str:
    """Return the input of a sample, or of its summary, as one text."""
    given = sample["input"]
    if isinstance(given, str):
        return _whole(given, sample)
    turns = [(turn["role"], _content(turn["content"], sample)) for turn in given]
    if [role for role, _ in turns] == ["user"]:
        return turns[0][1]
    return "\n\n".join(f"{role.capitalize()}: {text}" for role, text in turns)


def _reply(sample: Mapping[str, Any]) -> str:
    if sample.get("error"):
        return str(sample["error"]["message"])
    turns = sample.get("messages", ())
    if any(turn.get("tool_calls") for turn in turns):
        first = next(at for at, turn in enumerate(turns) if turn["role"] == "assistant")
        return "\n\n".join(line for turn in turns[first:] for line in _told(turn, sample))
    output = sample.get("output") or {}
    if output.get("completion") or not output.get("choices"):
        return _whole(output.get("completion", ""), sample)
    return _content(output["choices"][0]["message"]["content"], sample)


def _grades(sample: Mapping[str, Any]) -> str | None:
    text = (sample.get("scores") or {}).get(RUBRICS, {}).get("explanation")
    return text and _whole(text, sample)


def _stages(sample: Mapping[str, Any]) -> list[tuple[str, str]] | None:
    events = sample.get("events", ())
    names = {
        e["id"]: e["name"]
        for e in events
        if e["event"] == "span_begin" and e.get("type") == "stage"
    }
    calls = [
        e
        for e in events
        if e["event"] == "model" and e.get("span_id") in names and not e.get("error")
    ]
    return [
        (names[e["span_id"]], _reply({**sample, "error": None, "output": e["output"]}))
        for e in calls[:-1]
    ] or None


def _told(turn: Mapping[str, Any], sample: Mapping[str, Any]) -> Iterator[str]:
    """One turn of an agent's work: what was said, and each tool that was called."""
    if text := _content(turn["content"], sample) or (turn.get("error") or {}).get("message"):
        yield f"{turn['role'].capitalize()}: {text}"
    for call in turn.get("tool_calls") or ():
        yield f"Tool call: {call['function']}({json.dumps(call['arguments'], ensure_ascii=False)})"


def _content(content: str | list[dict[str, Any]], sample: Mapping[str, Any]) -> str:
    parts = [content] if isinstance(content, str) else [p["text"] for p in content if "text" in p]
    return "\n".join(_whole(part, sample) for part in parts)


def _whole(text: str, sample: Mapping[str, Any]) -> str:
    """Inspect may keep a long text apart, and leave a reference in its place."""
    if not text.startswith(ATTACHMENT):
        return text
    return str(sample.get("attachments", {}).get(text.removeprefix(ATTACHMENT), text))


def _own(item: str) -> str:
    return item.rpartition(VARIANT_MARK)[0] or item


_READERS: dict[str, Callable[[Mapping[str, Any]], Any]] = {
    "text": input_text,
    "reply": _reply,
    "grades": _grades,
    "stages": _stages,
    "standards": lambda sample: sample["metadata"].get(STANDARDS_KEY),
    "shown": lambda s: (delivered_text if s["metadata"].get(SCAFFOLD_KEY) else visible_text)(
        _reply(s)
    ),
}
