"""Which item a person labels next, and when to stop. The page and the sheet both go by this."""

import getpass
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from promoral_inspect.analysis.comparison import Comparison
from promoral_inspect.analysis.comparison.drawing import Draw
from promoral_inspect.analysis.gate import comparison_in
from promoral_inspect.analysis.marks import to_show, with_marks
from promoral_inspect.analysis.results import Results
from promoral_inspect.datasets.items import COLUMN_PREFIX
from promoral_inspect.errors import InputError, unknown_name
from promoral_inspect.kinds.protocol import PERSON_PREFIX
from promoral_inspect.measures.gate_rule import Standing
from promoral_inspect.store.log_reading import LogFolder
from promoral_inspect.store.log_writing import write_record
from promoral_inspect.store.records import MARKS_KEY, HumanLabel

READ_AHEAD = 300
"""The items of each stratum whose texts are read at once, so that the next one shows quickly."""


@dataclass(frozen=True)
class Shown:
    """One reply that is to be labelled, or one item without a label.

    Attributes:
        place: The item's place in its `draw`.
        sides: The sides that gave this reply: 0 for the baseline, and 1 for the candidate.
        mark: All that is stored of the label, but for itself and the person.
    """

    draw: Draw
    place: int
    sides: list[int]
    question: str
    text: str
    reply: str
    mark: HumanLabel

    @property
    def label(self) -> str:
        """The label that it has so far, or nothing."""
        return str(self.draw.labels[self.sides[0], self.place])


class Session:
    """The labelling of one comparison.

    Args:
        results: The log folder.
        baseline: As for `compare`. By default, the first candidate of the study.
        candidate: By default, the rival that is undecided and furthest ahead.
        margin: The loss that "no worse" rules out.
        rate: Label only the rate of this name.
        only: Go by this person's labels alone.

    Raises:
        InputError: A side is unknown, or there is nothing that a person could decide.
    """

    def __init__(
        self,
        results: Results,
        baseline: str | None,
        candidate: str | None,
        margin: float = 0.05,
        rate: str | None = None,
        only: str | None = None,
    ) -> None:
        if only is not None:
            own = [mark for mark in results.marks if mark.person == only]
            table = results.table.loc[:, ~results.table.columns.str.startswith(PERSON_PREFIX)]
            results = replace(results, table=with_marks(table, own, results.specs.values()))
        self.baseline, self.candidate, self.found = _sides(results, baseline, candidate, margin)
        made = (Draw.of(*pair, part.metric, always=True) for pair, part, _ in self.found.sides)
        self.draws = {at: draw for at, draw in enumerate(made) if draw}
        names = {at: self.found.rates[at].metric for at in self.draws}
        if rate and rate not in names.values():
            raise InputError(f"--rate: {unknown_name('rate', rate, names.values())}")
        self.draws = {at: draw for at, draw in self.draws.items() if rate in (None, names[at])}
        if not self.draws:
            raise InputError(
                "No rate of this comparison rests on a judge and has results on both sides. "
                "Labelling is for refusals, rubrics, another suite's pass-or-fail scores, and rows "
                "that were swept with --unlabelled."
            )
        self._texts: dict[tuple[Draw, int], list[Shown]] = {}
        self._looks: list[int] = []
        self._open: list[int] = []

    def next_item(self, *, to_the_end: bool = False) -> list[Shown]:
        """Return the replies of the item that tells most, or nothing once labels can do no more.

        With `to_the_end` the labels so far decide nothing, as they are a sheet's placeholders.
        """
        checked = {at: draw.checked() for at, draw in self.draws.items()}
        looks = [one.looks for one in checked.values()]
        if looks != self._looks and not (to_the_end and self._looks):
            self._looks, self._open = looks, self._unsettled(self.found.gated(checked))
        for at in sorted(self._open, key=lambda at: checked[at].used.sum()):
            if (place := checked[at].next_item()) is not None:
                return self._shown(self.draws[at], place)
        return []

    def note(self, shown: Shown, label: str) -> None:
        """Count a label, or take one back with an empty text. It is not stored by this."""
        shown.draw.labels[shown.sides, shown.place] = label
        shown.draw.drawn[shown.place] = True

    def upcoming(self) -> Iterator[list[Shown]]:
        """Yield the items that a person would be shown, if none were skipped and none decided."""
        while item := self.next_item(to_the_end=True):
            yield (waiting := [shown for shown in item if not shown.label])
            for shown in waiting:
                self.note(shown, shown.draw.question.choices[0])

    def _unsettled(self, gated: Sequence[Any]) -> list[int]:
        """The rates that still want labels: those that are open, and then any that is unchecked."""
        checked = [at for at in self.draws if gated[at].test == "people"]
        if any(gated[at].standing is Standing.WORSE for at in checked):
            return []
        undecided = [at for at in self.draws if gated[at].standing is Standing.UNDECIDED]
        # A grader is always worth checking. The built-in judge's doubt is allowed for already.
        trusted = [at for at in self.draws if checked and not self.found.rates[at].grader]
        return undecided or [at for at in self.draws if at not in checked + trusted]

    def _shown(self, draw: Draw, place: int) -> list[Shown]:
        if (draw, place) not in self._texts:
            waiting = ~draw.checked().done
            ahead = [
                np.flatnonzero(waiting & (draw.strata == own))[:READ_AHEAD] for own in range(3)
            ]
            places = np.concatenate(ahead)
            texts = [to_show(rows.iloc[places], draw.question) for rows in draw.sides]
            for at in places.tolist():
                self._texts[draw, at] = _replies(draw, at, [side.loc[at] for side in texts])
        return self._texts[draw, place]


def _replies(draw: Draw, place: int, texts: Sequence[Any]) -> list[Shown]:
    """Each different reply once, in the order of their fingerprints, which tells nothing."""
    row: Any = draw.sides[0].loc[place]
    sides = np.flatnonzero(draw.to_read[:, place]).tolist()
    found = []
    for about, own in sorted({texts[side]["about"]: texts[side] for side in sides}.items()):
        if own["text"] is None:
            raise InputError(f"The log of the item {row['item']} cannot be read. Restore it.")
        ids = {"item": row["item"], "unit": row["unit"] or ""}
        mark = HumanLabel(question=draw.question.key, about=about, drawn=draw.key, **ids)
        same = [side for side in sides if texts[side]["about"] == about]
        text = own["text"]
        if draw.question.of_item:
            cells = row[row.index.str.startswith(COLUMN_PREFIX)].dropna()
            text += "".join(
                f"\n{name.removeprefix(COLUMN_PREFIX)}: {cell}"
                for name, cell in cells.items()
                if cell not in text
            )
        elif row["target"] and row["target"] not in draw.kind.spec.label_names:
            text += f"\n\nExpected: {row['target']}"
        found.append(Shown(draw, place, same, own["question"], text, own["shown"], mark))
    return found


def _sides(
    results: Results, baseline: str | None, candidate: str | None, margin: float
) -> tuple[str, str, Comparison]:
    several = len({model for model, _ in results.order}) > 1
    names = [":".join(own[not several :]) for own in results.order]
    baseline = baseline or next(name for name in [*names, ""] if name != candidate)
    found = {}
    for name in [candidate] if candidate else [name for name in names if name != baseline]:
        found[name] = comparison_in([results], baseline, name, margin)[0]
    if not found:
        raise InputError("The folder holds nothing to compare. Sweep a second prompt into it.")
    best = max(found, key=lambda n: (found[n].result == "undecided", found[n].gain.value))
    return baseline, best, found[best]


class Saver:
    """Keeps one sitting's labels in a log of their own, which each change replaces whole."""

    def __init__(self, folder: LogFolder) -> None:
        self._folder = folder
        self._update: Callable[[Mapping[str, Any]], None] | None = None

    def save(self, marks: Sequence[HumanLabel]) -> None:
        """Store all the labels of the sitting, or raise `OSError`."""
        stored = {"format": 1, "marks": [mark.model_dump(exclude_defaults=True) for mark in marks]}
        if self._update:
            self._update(stored)
        else:
            self._update = write_record("labels", MARKS_KEY, stored, "none/none", self._folder)


def login() -> str:
    """Return the name of the person at this machine."""
    with suppress(KeyError, OSError):
        return getpass.getuser()
    return "unknown"
