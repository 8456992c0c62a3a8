"""Conversations, as chat APIs write them."""

import ast
import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from promoral_inspect.tabular.table import clean_text, excerpt

_ROLES = {"human": "user", "gpt": "assistant", "model": "assistant", "developer": "system"}
_SENT = ("system", "user", "assistant", "tool", "function")
_SHAPE = 'Write a list such as [{"role": "user", "content": "..."}].'


class Message(NamedTuple):
    """One turn of a conversation.

    Attributes:
        calls: The tools that it calls, as the JSON of the user's file.
        answers: The id of the call that a tool's turn gives the result of.
    """

    role: str
    content: str
    calls: str = ""
    answers: str = ""

    @property
    def tool_calls(self) -> list[tuple[str, str, dict[str, Any]]]:
        """The id, the name and the arguments of each call, in OpenAI's form or Anthropic's."""
        found = []
        for call in json.loads(self.calls or "[]"):
            function = call.get("function", call)
            given = function.get("arguments", function.get("input")) or {}
            arguments = json.loads(given) if isinstance(given, str) else given
            found.append((call.get("id", "call"), function["name"], dict(arguments)))
        return found

    @property
    def whole(self) -> str:
        """The content, and then any calls."""
        return (
            clean_text(f"{self.content}\nTool calls: {self.calls}") if self.calls else self.content
        )


def parse_conversation(cell: str, *, to_continue: bool) -> tuple[Message, ...]:
    """Read the turns of a conversation from its JSON, or from the form that pandas saves.

    Args:
        cell: The text of a list of objects with a `role` and a `content`.
        to_continue: Whether the model is to write the next turn, and not to label the whole.

    Raises:
        ValueError: It is not such a conversation. The message completes "the cell ...".
    """
    turns = _literal(cell)
    if not isinstance(turns, list) or not turns:
        raise ValueError(f"is neither text nor a list of messages. {_SHAPE}")
    messages = tuple(m for n, turn in enumerate(turns, 1) for m in _messages(turn, n, to_continue))
    if to_continue and messages[-1].role != "user":
        raise ValueError(
            f"ends with the {messages[-1].role}'s message, so the model has nothing to reply to. "
            "End it with the user's."
        )
    if not any(message.whole for message in messages[-1 if to_continue else 0 :]):
        raise ValueError("has an empty last message. Fill it in, or delete the row.")
    return messages


def transcript(messages: Sequence[Message]) -> str:
    """Return a conversation as one text, with each turn after its speaker's name."""
    return "\n\n".join(f"{turn.role.capitalize()}: {turn.whole}" for turn in messages)


def _literal(cell: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(cell, strict=False)
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return ast.literal_eval(cell)
    return None


def _messages(turn: Any, number: int, to_continue: bool) -> list[Message]:
    """Read one turn. In Anthropic's form it can hold the results of tools, which go before it."""
    turn = turn if isinstance(turn, dict) else {}
    role = turn.get("role") or turn.get("from")
    content = turn.get("content", turn.get("value"))
    parts = content if isinstance(content, list) else [content or ""]
    used, results = (
        [part for part in parts if isinstance(part, dict) and part.get("type") == kind]
        for kind in ("tool_use", "tool_result")
    )
    said = [part for part in parts if part not in used + results]
    calls = turn.get("tool_calls") or [*filter(None, [turn.get("function_call")]), *used]
    if not isinstance(role, str) or (content is None and not calls):
        raise ValueError(f"is a list whose message {number} lacks a role or a content. {_SHAPE}")
    role = _ROLES.get(role := role.strip().lower(), role)
    text = clean_text("\n".join(_part(part, number) for part in said))
    written = json.dumps(calls, ensure_ascii=False, default=str) if calls else ""
    own = Message(role, text, written, str(turn.get("tool_call_id") or ""))
    try:
        sendable = not to_continue or (role in _SENT and len(own.tool_calls) == len(calls))
    except (ValueError, KeyError, TypeError, AttributeError):
        sendable = False
    if not sendable:
        raise ValueError(
            f"has the role {excerpt(role)} or a tool call in message {number} that cannot be sent "
            "on. Use system, user, assistant and tool, and give a call a name and JSON arguments."
        )
    tools = [
        {"role": "tool", "content": "", "tool_call_id": r.get("tool_use_id")} | r for r in results
    ]
    before = [message for tool in tools for message in _messages(tool, number, to_continue)]
    return before + [own] * bool(said or calls or not before)


def _part(part: Any, number: int) -> str:
    text = part.get("text") if isinstance(part, dict) else part
    if not isinstance(text, str):
        raise ValueError(
            f"has something other than text, such as an image, in message {number}. Only text "
            "is read: describe it in words, or delete the row."
        )
    if any("\ud800" <= character <= "\udfff" for character in text):
        raise ValueError(f"holds half of a character in message {number}. Remove it.")
    return text
