"""A table for people, and its Markdown, LaTeX and terminal forms."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from promoral_inspect.report.wording import UNDEFINED, interval, number, percent, points, printable

_MARKDOWN_SPECIAL = re.compile(r"[\\`*_\[\]|~$]")
_MARKDOWN_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # After the `\\` that ends a row, these would be read as its arguments.
        "[": "{[}",
        "]": "{]}",
        "*": "{*}",
        "−": "$-$",
        "β": r"$\beta$",
        "Δ": r"$\Delta$",
        "×": r"$\times$",
        "–": "--",
        "…": r"\ldots{}",
        "†": r"$^\dagger$",
    }
)


@dataclass(frozen=True)
class TableEntry:
    """One entry of a table: a figure, and in smaller type its interval or a remark.

    Attributes:
        address: Where on the page the figure leads.
        bold: Whether it stands out, as a column's leader does.
    """

    text: str
    detail: str = ""
    address: str = ""
    bold: bool = False

    @property
    def undefined(self) -> bool:
        """Whether the entry says that there is no figure."""
        return self.text == UNDEFINED

    def __str__(self) -> str:
        return printable(f"{self.text} {self.detail}" if self.detail else self.text)


def estimate(
    value: float,
    lo: float,
    hi: float,
    digits: int = 3,
    *,
    signed: bool = False,
    share: bool = False,
) -> TableEntry:
    """Return the entry for a figure and its interval.

    `signed` marks a difference, with a plus sign. A `share` is in percent, or else in points.
    """
    if share and math.isfinite(value):
        text = points(value, signed=True) if signed else percent(value)
        return TableEntry(text, interval(100 * lo, 100 * hi, 1))
    text = number(value, digits, signed=signed)
    return TableEntry(text, "" if text == UNDEFINED else interval(lo, hi, digits))


def count(value: float, address: str = "") -> TableEntry:
    """Return the entry for a whole number, which leads to `address` unless it is 0."""
    return TableEntry(number(value, 0), address=address if value else "")


@dataclass(frozen=True)
class ReportTable:
    """A table that is shown on the page and exported.

    Attributes:
        name: The stem of its files.
        rows: A bare string is text, set flush left; a `TableEntry` is a figure, set flush right.
        notes: Why a figure is undefined, or deserves less trust.
    """

    name: str
    title: str
    caption: str
    columns: Sequence[str]
    rows: Sequence[Sequence[TableEntry | str]]
    notes: Sequence[str] = ()

    @property
    def is_figure(self) -> list[bool]:
        """For each column, whether it holds figures."""
        return [
            any(isinstance(row[column], TableEntry) for row in self.rows)
            for column in range(len(self.columns))
        ]

    def without_sole(self, column: str) -> Self:
        """Return the table without its first `column`, if that has one value for every row."""
        place = list(self.columns).index(column)
        if len({row[place] for row in self.rows}) != 1:
            return self
        columns, *rows = ([*row[:place], *row[place + 1 :]] for row in (self.columns, *self.rows))
        return replace(self, columns=list(map(str, columns)), rows=rows)

    def _texts(self, escape: Callable[[str], str] = str, bold: str = "%s") -> list[list[str]]:
        """Return the heading and the rows in some format, in which `bold` marks a leader."""

        def text(cell: TableEntry | str) -> str:
            plain = escape(printable(str(cell)))
            return bold % plain if isinstance(cell, TableEntry) and cell.bold else plain

        return [list(map(text, row)) for row in (self.columns, *self.rows)]

    def markdown(self) -> str:
        """Return the table as GitHub's Markdown, with its title, caption and notes."""
        head, *body = self._texts(_markdown, "**%s**")
        rule = ["---:" if figure else ":---" for figure in self.is_figure]
        rows = [f"| {' | '.join(row)} |" for row in (head, rule, *body)]
        title, caption = (_markdown(printable(text)) for text in (self.title, self.caption))
        notes = [f"- {_markdown(printable(note))}" for note in self.notes]
        return "\n".join([f"**{title}.** {caption}", "", *rows, "", *notes]).rstrip() + "\n"

    def latex(self) -> str:
        """Return a `tabular` to `\\input` into a float of one's own. It needs `booktabs`."""
        head, *body = self._texts(latex_text, r"\textbf{%s}")
        alignment = "".join("r" if figure else "l" for figure in self.is_figure)
        remarks = (f"{self.title}. {self.caption}", *self.notes)
        comments = [f"% {latex_text(printable(text))}" for text in remarks]
        return "\n".join([*comments, *self._tabular(alignment, head, body)]) + "\n"

    def _tabular(self, alignment: str, head: list[str], body: list[list[str]]) -> list[str]:
        first, *rest = (" & ".join(row) + r" \\" for row in (head, *body))
        rows = r"\toprule", first, r"\midrule", *rest, r"\bottomrule"
        return [rf"\begin{{tabular}}{{{alignment}}}", *rows, r"\end{tabular}"]

    def plain(self) -> str:
        """Return the table in aligned columns for a terminal, with no entry cut or wrapped."""
        head, *body = [list(map(Text, row)) for row in self._texts()]
        sides = zip(head, self.is_figure, strict=True)
        columns = (Column(name, justify="right" if figure else "left") for name, figure in sides)
        table = Table(*columns, box=None, pad_edge=False)
        for row in body:
            table.add_row(*row)
        lines = Console(width=100_000).render_lines(table, pad=False)
        return "\n".join("".join(part.text for part in line).rstrip() for line in lines)


def latex_text(text: str) -> str:
    """Escape a text so that LaTeX prints it as it is."""
    return text.translate(_LATEX)


def _markdown(text: str) -> str:
    return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", text).translate(_MARKDOWN_ENTITIES)
