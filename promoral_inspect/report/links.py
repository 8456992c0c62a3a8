"""Text in which a count leads to its items. Outside the page it is plain text."""

from collections.abc import Iterable
from typing import NamedTuple, Self
from urllib.parse import urlencode

from promoral_inspect.analysis.comparison import RunResults


class Link(NamedTuple):
    """Words, and the place on the page that they lead to."""

    text: str
    address: str

    def __str__(self) -> str:
        return self.text


class LinkedText(str):
    """A string that remembers which of its `parts` are links."""

    parts: tuple[str | Link, ...]

    def __new__(cls, *parts: str | Link) -> Self:
        text = super().__new__(cls, "".join(map(str, parts)))
        text.parts = tuple(
            piece for part in parts for piece in getattr(part, "parts", (part,)) if piece
        )
        return text


def joined(separator: str, parts: Iterable[str | Link]) -> LinkedText:
    """Join texts as `str.join` does, and keep their links."""
    return LinkedText(*[piece for part in parts for piece in (separator, part)][1:])


def run_link(run: RunResults, text: str, outcome: str = "", **filters: str) -> Link:
    """Return a link to a run's items, or to those of them that ended in `outcome`."""
    filters |= {"strategy": run.strategy} | ({"outcome": outcome} if outcome else {})
    return items_link(text, run.spec.name, run.model, **filters)


def items_link(text: str, task: str, model: str, **filters: str) -> Link:
    """Return a link to the items view.

    Args:
        text: The link's words.
        task: The task's name.
        model: The model's name.
        filters: Any of `strategy`, `baseline`, `show`, `outcome`, `target`, `group`, `has` and
            `perturbation`, as `docs/report.md` lists them.
    """
    query = {"task": task, "model": model, **filters}
    return Link(text, f"#items?{urlencode(query, errors='replace')}")
