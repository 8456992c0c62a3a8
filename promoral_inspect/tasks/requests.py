"""The user's own request: its file, and its messages with the variables filled from a row."""

import json
import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml
from jinja2 import StrictUndefined, Template, TemplateSyntaxError, meta
from jinja2.sandbox import ImmutableSandboxedEnvironment

from promoral_inspect.datasets.conversations import Message
from promoral_inspect.datasets.items import Item
from promoral_inspect.errors import InputError, unknown_name
from promoral_inspect.store.records import RunRecord, fingerprint
from promoral_inspect.tabular.decoding import text_file
from promoral_inspect.tabular.files import local_file
from promoral_inspect.tabular.table import cell_value, name_key
from promoral_inspect.task_spec import TaskSpec

Request = tuple[tuple[str, str], ...]
"""The role and the template of each message."""
LISTS = (".json", ".yaml", ".yml")
ROLES = {"system": "system", "developer": "system", "user": "user", "assistant": "assistant"}


class _Sandbox(ImmutableSandboxedEnvironment):
    """In `{{order.items}}`, a key of the row's JSON comes before a method of the same name."""

    def getattr(self, obj: Any, attribute: str) -> Any:
        return self.getitem(obj, attribute)


def read_request(file: str) -> Request:
    """Read a text file as one user message, or a JSON or YAML file as a list of messages.

    Raises:
        InputError: The file is missing or empty, or is no such list, or a template is broken.
    """
    with local_file(file) as path:
        text = "".join(text_file(path, file).lines())
    turns: Any = [{"role": "user", "content": text}]
    shape = 'Write a list such as [{"role": "user", "content": "{{text}}"}].'
    if (suffix := Path(file).suffix.lower()) in LISTS:
        try:
            turns = json.loads(text) if suffix == ".json" else yaml.safe_load(text)
        except (ValueError, yaml.YAMLError, RecursionError) as error:
            raise InputError(
                f"{file} cannot be read ({' '.join(str(error).split())}). {shape}"
            ) from None
    turns = turns if isinstance(turns, list) and turns else [{}]
    for number, turn in enumerate(turns, 1):
        fits = isinstance(turn, dict) and turn.keys() == {"role", "content"}
        if not (fits and str(turn["role"]) in ROLES and isinstance(turn["content"], str)):
            raise InputError(
                f"{file}: message {number} must have a role (system, user or assistant), a text "
                f"as its content, and nothing else. {shape}"
            )
        if not turn["content"].strip():
            raise InputError(f"{file}: message {number} is empty. Fill it in.")
        variables(turn["content"], file)
    return tuple((ROLES[turn["role"]], turn["content"]) for turn in turns)


def request_file(request: Request, name: str) -> str:
    """Return the contents of a file called `name` from which `read_request` gets this request."""
    if Path(name).suffix.lower() not in LISTS:
        return request[0][1]
    turns = [{"role": role, "content": content} for role, content in request]
    return json.dumps(turns, ensure_ascii=False, indent=2) + "\n"


def main_message(request: Request) -> int:
    """Return the place of the message that `improve` rewrites: the system's, or else the last."""
    return 0 if request[0][0] == "system" else len(request) - 1


def variables(template: str, where: str = "The prompt") -> frozenset[str]:
    """Return the names that a template takes from a row, or raise `InputError` if it is broken."""
    try:
        return _compiled(template)[1]
    except TemplateSyntaxError as error:
        raise InputError(
            f"{where}, line {error.lineno} of a template: {str(error.message).rstrip('.')}. Write "
            "a column as {{name}}, with _ for a space, and put braces that are to be sent as they "
            "are between {% raw %} and {% endraw %}."
        ) from None


@lru_cache(maxsize=256)
def _compiled(template: str) -> tuple[Template, frozenset[str]]:
    sandbox = _Sandbox(
        undefined=StrictUndefined,
        keep_trailing_newline=True,
        newline_sequence="\r\n" if "\r\n" in template else "\n",
        finalize=lambda v: json.dumps(v, ensure_ascii=False) if isinstance(v, dict | list) else v,
    )
    sandbox.globals = {"range": sandbox.globals["range"]}
    names = meta.find_undeclared_variables(sandbox.parse(template))
    return sandbox.from_string(template), frozenset(names)


def filled(template: str, item: Item, text: str | None = None, **more: str) -> str:
    """Fill a template from an item's row. A cell is only ever text, and never itself a template.

    Args:
        template: With `{{column}}` for a cell. `{{text}}` is the item's text, if no column is.
        item: The row.
        text: Takes the place of the item's text in its column, under a perturbation.
        **more: Further variables.

    Raises:
        InputError: A variable is no column, or the template fails on this row.
    """
    cells = {"text": item.text, **more, **item.cells}
    by_key = {name_key(name): cell for name, cell in cells.items()}
    values = {}
    for name in sorted(variables(template)):
        if name_key(name) not in by_key:
            raise InputError(f"{unknown_name('variable', name, cells)} Labels are never sent.")
        values[name] = _changed(
            cell_value(cells.get(name, by_key[name_key(name)])), item.text, text
        )
    try:
        return _compiled(template)[0].render(values)
    # A template can apply any of Jinja's filters, each with errors of its own.
    except Exception as error:
        raise InputError(f"The template fails on row {item.row}: {error}. Mend either.") from None


def _changed(value: Any, old: str, new: str | None) -> Any:
    if new and isinstance(value, dict):
        return {key: _changed(inner, old, new) for key, inner in value.items()}
    return new if new and isinstance(value, str) and value.strip() == old else value


def messages_of(request: Request, item: Item, text: str | None = None) -> list[Message]:
    """Return the messages for an item: the prompt's, then any conversation that it leaves out."""
    own = [Message(role, filled(content, item, text)) for role, content in request]
    used = {name_key(name) for _, content in request for name in variables(content)}
    if not item.messages or used & {"text", name_key(item.text_column)}:
        return own
    *earlier, last = item.messages
    return [*own, *earlier, last._replace(content=text or last.content)]


def asked_key(record: RunRecord, item: Item) -> str:
    """Return a digest that is the same for two items whenever a run's requests for them are."""
    return fingerprint(messages_of(record.request, item) if record.request else item.text)


def standards_of(spec: TaskSpec, item: Item) -> dict[str, str]:
    """Return each of a task's rubrics by name, filled in from an item's row and its label."""
    label = {"label": item.label} if item.label else {}
    return {rubric.name: filled(rubric.text, item, None, **label) for rubric in spec.rubrics}


def check_request(request: Request, items: Sequence[Item]) -> None:
    """Raise `InputError` unless a request can be filled from every row, and then be sent."""
    for item in items:
        messages = messages_of(request, item)
        if messages[-1].role != "user" or not all(m.content.strip() or m.calls for m in messages):
            raise InputError(
                f"For row {item.row}, the request would have an empty message, or would not end "
                "with the user's. End the prompt with a user message, such as {{text}}."
            )
    if not (items[0].messages or any(variables(content) for _, content in request)):
        raise InputError(
            "It has no variable, so every row would get the same request. Put {{text}}, or another "
            "column, where the case belongs."
        )


def check_system_prompt(text: str | None) -> None:
    """Raise `InputError` if a system prompt has a variable, which would be sent unfilled."""
    if found := re.search(r"\{\{ *[^\W\d][\w. -]*\}\}", text or ""):
        raise InputError(
            f"A system prompt holds {found[0]}, which would be sent unfilled. To fill it from each "
            "row, put the whole request in a file, and give that to promoral sweep with --prompt."
        )
