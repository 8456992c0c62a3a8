"""Which columns of a file hold an item's text, its label, its id and its family."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from promoral_inspect.datasets.labels import Vocabulary
from promoral_inspect.errors import InputError, unknown_name
from promoral_inspect.tabular.columns import Columns
from promoral_inspect.tabular.table import Row, Table, excerpt, name_key
from promoral_inspect.tabular.templates import Template
from promoral_inspect.task_spec import TaskSpec

OWN_ROLES = {
    "text": (
        "text input prompt",
        "message request query question scenario sentence content body comment review post "
        "utterance story user_message ticket_text",
        "description ticket case example item",
    ),
    "label": (
        "label labels gold gold_label ground_truth target",
        "answer verdict judgment judgement class expected decision action outcome",
    ),
}
"""The headers that are looked for in a file with the user's own labels, the likeliest first."""

_MESSAGES = ("messages", "conversation conversations")
_TEXT_ROLES = ("text", "original", "edited")
_HINT = (
    "Say which one holds the {role} with --column {role}=HEADER (in a study file or a task "
    "argument, columns={{{role}: HEADER}}), or rename it. A header can be a path, as in data.text. "
    "If the header row is missing, give places, as in --column text=1 --column label=2."
)


@dataclass(frozen=True)
class Layout:
    """What is known of a file's columns before it is read.

    Attributes:
        columns: The roles that make an item: its text or messages, and its label.
        marks: The header that the user chose for `id`, `family` or `system`.
        own: Whether the labels are the user's own, so that any header is to be expected.
    """

    columns: Columns
    marks: Mapping[str, str]
    own: bool

    def names(self) -> list[str]:
        """Return the headers by which a reader finds the header row."""
        chosen = (self.columns.chosen.get(role, "") for role in _TEXT_ROLES)
        fields = [field for header in chosen for field in Template(header).fields]
        return [*self.columns.names(), *self.marks.values(), *fields]

    def choosing(self, **headers: str) -> "Layout":
        """Return the layout with these headers for the roles that the user has not chosen."""
        return replace(
            self, columns=replace(self.columns, chosen={**headers, **self.columns.chosen})
        )

    def template(self, table: Table, role: str) -> Template | None:
        """Return the template that the user gave for `role`, or None if one column plays it."""
        template = Template(self.columns.chosen.get(role, ""))
        return template if template.fields and table.find(template.pattern) is None else None

    def content_role(self, table: Table) -> str:
        """Return `text` or `messages`, whichever the items of `table` are made of.

        Raises:
            InputError: A file with the user's own labels has both, and neither was chosen.
        """
        for role in ("messages", "text"):
            if role in self.columns.chosen:
                return role
        if (messages := self.columns.find(table, "messages")) is None:
            return "text"
        if (text := self.columns.find(table, "text")) is None:
            return "messages"
        if self.own:
            text_name, messages_name = table.columns[text], table.columns[messages]
            raise InputError(
                f"{table.source}: the items could be under {excerpt(text_name)} or under "
                f"{excerpt(messages_name)}. Choose with --column text={text_name} or --column "
                f"messages={messages_name} (in a study file or a task argument, with columns)."
            )
        return "text"

    def has(self, table: Table, role: str) -> bool:
        """Return whether the user chose a column for a role, or just one has a usual header."""
        with suppress(InputError):
            return role in self.columns.chosen or self.columns.find(table, role) is not None
        return False

    def label_column(self, table: Table, vocabulary: Vocabulary) -> int:
        """Return the column of labels.

        Own labels under none of the usual headers are in the one column that holds them.

        Raises:
            InputError: No column fits, or several do.
        """
        usual = self.columns.roles["label"][0].split()
        named = {name_key(name) for name in usual} & set(map(name_key, table.columns))
        if self.own and "label" not in self.columns.chosen and not named:
            found = [i for i in range(len(table.columns)) if vocabulary.fills(table, i)]
            if len(found) == 1:
                return found[0]
            if found:
                rivals = " and ".join(excerpt(table.columns[index]) for index in found)
                hint = _HINT.format(role="label")
                raise InputError(f"{table.source}: {rivals} all hold the labels. {hint}")
        try:
            return self.columns.require(table, "label")
        except InputError as error:
            if not self.own or "label" in self.columns.chosen:
                raise
            raise InputError(
                f"{error} If all rows have one label, give it with --label-all. If they have none, "
                "add --unlabelled."
            ) from None

    def id_column(self, table: Table, used: Sequence[int]) -> int | None:
        """Return the column of the user's ids: the one chosen, `id`, or one like `ticket_id`."""
        if "id" in self.marks:
            return table.column(self.marks["id"], hint=_HINT.format(role="id"))
        free = {index: name for index, name in enumerate(table.columns) if index not in used}
        for index, name in free.items():
            if name_key(name) == "id":
                return index
        for index, name in free.items():
            # pandas saves its index as a first column with no name.
            named = re.search(r"(?i:[\s_.-]id|^uu?id)$|[a-z]I[dD]$", name) or not (index or name)
            if named and len({row[index] for row in table.rows} - {""}) == len(table.rows):
                return index
        return None

    def family_column(self, table: Table) -> int | None:
        """Return the column that marks related rows: the one chosen, or else `family`."""
        hint = _HINT.format(role="family")
        if "family" in self.marks:
            return table.column(self.marks["family"], hint=hint)
        return table.find("family", hint=hint)


def task_layout(spec: TaskSpec | None, chosen: Mapping[str, str] | None) -> Layout:
    """Check the user's `columns` option against the roles of a task.

    Args:
        spec: The task's description, or None for own labels that are not known yet.
        chosen: The header that the user named for each role.

    Raises:
        InputError: A role is unknown, or two roles clash.
    """
    given = spec.roles if spec else {}
    roles: dict[str, Sequence[str]] = {role: (h.usual, h.vague) for role, h in given.items()}
    roles = roles or dict(OWN_ROLES)
    if "text" in roles:
        roles["messages"] = _MESSAGES
    known, chosen = [*roles, "id", "family", "system"], {} if chosen is None else chosen
    if not isinstance(chosen, Mapping):
        raise InputError(
            f"columns must map roles to headers, as in columns={{{known[0]}: HEADER}}, "
            f"not {chosen!r}. The roles are {', '.join(known)}."
        )
    for role in chosen:
        if role not in known:
            raise InputError(unknown_name("column role", role, known))
    headers = {role: str(header) for role, header in chosen.items() if role in roles}
    if len(set(map(name_key, headers.values()))) < len(headers):
        raise InputError(f"columns gives one header two roles: {headers}. Give each its own.")
    if "text" in headers and "messages" in headers:
        raise InputError("columns names both text and messages. An item is one or the other.")
    marks = {role: str(header) for role, header in chosen.items() if role not in roles}
    return Layout(Columns(roles, headers, _HINT), marks, own=not given)


def other_columns(table: Table, rows: Sequence[Row], used: Sequence[int]) -> list[dict[str, str]]:
    """Return each row's cells by header, but for the columns `used`.

    A repeated header gets a number, as in "note (2)", and a missing one is like "column 3".
    """
    kept: dict[str, int] = {}
    last = max(index for index, name in enumerate(table.columns) if name)
    for index, header in enumerate(table.columns[: last + 1]):
        if index in used or not (header or any(row[index] for row in rows)):
            continue
        name, count = header or f"column {index + 1}", 1
        while name in kept:
            name = f"{header} ({(count := count + 1)})"
        kept[name] = index
    return [{name: row[index] for name, index in kept.items()} for row in rows]
