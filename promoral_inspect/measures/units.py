"""Which rows of a run are one item, which are paired with other runs, and which are resampled.

Rows that are not independent must not be counted as if they were. There are three levels:

- An *item* is one text. Its epochs and its repeats in the file share a weight of 1.
- A *unit* is what two runs are paired on: an item, or an original with its edit.
- A *family* is what is resampled: the units that the user marked as related, else one unit.
"""

import hashlib
from collections.abc import Hashable, Iterable
from functools import cached_property, lru_cache
from typing import Any, Protocol

import numpy as np

from promoral_inspect.measures.arrays import Flags, Floats, Integers, Texts


class TableColumns(Protocol):
    """Columns by name, such as a dict of lists or a DataFrame."""

    def __getitem__(self, name: str, /) -> Any: ...

    def __contains__(self, name: object, /) -> bool: ...


class ReplyRows:
    """Some rows of the tidy table, read a column at a time.

    Args:
        columns: Named as in the tidy table, which will do as it is. It needs `item`. None and NaN
            mean absent.
        kept: The rows to read. By default, all.
    """

    def __init__(self, columns: TableColumns, kept: Flags | None = None) -> None:
        self._columns = columns
        self._kept: Flags = np.ones(len(columns["item"]), dtype=bool) if kept is None else kept
        self.every: Flags = np.ones(int(self._kept.sum()), dtype=bool)

    def text(self, name: str) -> Texts:
        """Return a column of text, with "" for what is absent."""
        if name not in self._columns:
            return np.full(len(self.every), "")
        return as_texts(np.asarray(self._columns[name], dtype=object)[self._kept])

    def number(self, name: str) -> Floats:
        """Return a column of numbers, with NaN for what is absent."""
        if name not in self._columns:
            return np.full(len(self.every), np.nan)
        return np.asarray(self._columns[name], dtype=float)[self._kept]

    def has_text(self, name: str) -> Flags:
        """Flag the rows that have a text in this column, be it an empty one."""
        if name not in self._columns:
            return ~self.every
        return np.array([isinstance(v, str) for v in self._columns[name]], dtype=bool)[self._kept]

    @cached_property
    def _outcomes(self) -> tuple[Texts, Integers]:
        return np.unique(self.text("outcome"), return_inverse=True)

    def ended_as(self, *outcomes: str) -> Flags:
        """Flag the rows that have one of these outcomes."""
        names, index = self._outcomes
        return np.isin(names, [str(outcome) for outcome in outcomes])[index]


class Grouping(ReplyRows):
    """Groups one run's rows into items, units and families.

    Args:
        task: The task's name, which is part of every key.
        columns: Named as in the tidy table, which will do as it is. It needs `item`, and uses
            `text_key`, `pair` and `family` where they are there. None and NaN mean absent.
        kept: The rows to group. By default, all.

    Attributes:
        ids: The items' names, sorted. Repeats of a text have one name.
        item: Each row's position in `ids`.
        weight: Each row's share of its item.
        units: The units' keys, sorted. A unit has the same key in every run.
        unit: Each row's position in `units`.
        families: Each unit's family key, or None if no row names a family.
    """

    def __init__(self, task: str, columns: TableColumns, kept: Flags | None = None) -> None:
        super().__init__(columns, kept)
        self.row_ids = np.array([str(item) for item in columns["item"]], dtype=str)[self._kept]
        texts, pairs = self.text("text_key"), self.text("pair")
        names = np.where(texts == "", self.row_ids, texts)
        self.ids, first_row, self.item = np.unique(names, return_index=True, return_inverse=True)
        self.items = len(self.ids)
        self.weight: Floats = 1 / np.bincount(self.item)[self.item]
        unit_keys = _pair_keys(_keys(self.ids, task), pairs[first_row])
        self.units, self.unit_of_item = np.unique(unit_keys, return_inverse=True)
        self.unit: Integers = self.unit_of_item[self.item]
        self.families = self._families(task)

    def _families(self, task: str) -> Integers | None:
        names, family = np.unique(self.text("family"), return_inverse=True)
        if not (names != "").any():
            return None
        # A text that is repeated in several families goes to the last of them by name.
        chosen = np.zeros(len(self.units), dtype=int)
        np.maximum.at(chosen, self.unit, family)
        return np.where(names[chosen] == "", self.units, _keys(names, task, "family")[chosen])

    def total(self, values: Floats | Flags, among: Flags) -> Floats:
        """Return for each unit the weighted sum of `values` over the rows in `among`."""
        weights = np.where(among, values * self.weight, 0)
        return np.bincount(self.unit, weights, minlength=len(self.units)).astype(float)

    def sizes(self, among: Flags) -> Integers:
        """Return for each unit how many of its items have a row in `among`."""
        present = np.bincount(self.item[among], minlength=self.items) > 0
        return np.bincount(self.unit_of_item[present], minlength=len(self.units))


@lru_cache(maxsize=1 << 16)
def key_of(*parts: Hashable) -> int:
    """Return a 64-bit key for these parts that is the same in every process."""
    digest = hashlib.blake2b(repr(parts).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little")


def as_texts(values: Iterable[Any]) -> Texts:
    """Return an array of text, with "" for each value that is not text."""
    return np.array([v if isinstance(v, str) else "" for v in values], dtype=str)


def _keys(names: Texts, *scope: str) -> Integers:
    return np.array([key_of(*scope, name) for name in names.tolist()], dtype=np.uint64)


def _pair_keys(keys: Integers, pairs: Texts) -> Integers:
    # A pair's key comes from its halves, so two runs share it only if they share both.
    names, pair = np.unique(pairs, return_inverse=True)
    merged = np.zeros(len(names), dtype=np.uint64)
    np.bitwise_xor.at(merged, pair, keys)
    return np.where(pairs == "", keys, merged[pair])
