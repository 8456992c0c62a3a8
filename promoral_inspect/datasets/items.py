"""Items, the ids that their content gives them, and their seeded order."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from hashlib import sha256
from itertools import chain, product, zip_longest
from typing import Literal

from promoral_inspect.datasets.conversations import Message
from promoral_inspect.tabular.table import clean_text
from promoral_inspect.task_spec import REPEAT, Order, TaskSpec

Labelled = tuple[str, str]
"""A text and its label."""
COLUMN_PREFIX = "column:"
"""Starts the key under which a sample's metadata holds one of the user's other columns."""


@dataclass(frozen=True, slots=True)
class Item:
    """One text to put to a model, with its right label.

    Two items are equal if they ask the same, whatever their files say besides.

    Attributes:
        id: Comes from the text and the label. A repeat of both ends in -2, -3 and so on.
        text: What is asked. For a conversation it is the whole transcript.
        pair: The id that an original and its edit share. `half` and `edit` describe them.
        messages: The turns of a conversation. A plain text has none.
        own_id: The id that the user's file gives the row.
        family: What the file calls the group of related rows that this one is in.
        columns: The row's other cells, by header.
        cells: Every cell of the row but its label, where a prompt or a rubric may use them. The
            id then comes from them all. `text_column` is the header of the text or conversation.
        row: The row's number in its file.
        joined_to: The unit of another family, where the two have a text in common.
    """

    id: str
    text: str
    label: str
    pair: str | None = None
    half: Literal["original", "edited"] | None = None
    edit: Literal["flip", "preserve"] | None = None
    messages: tuple[Message, ...] = ()
    own_id: str | None = field(default=None, compare=False)
    family: str | None = field(default=None, compare=False)
    columns: Mapping[str, str] = field(default_factory=dict, compare=False)
    cells: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)
    text_column: str = field(default="", compare=False, repr=False)
    row: int = field(default=0, compare=False, repr=False)
    joined_to: str | None = field(default=None, compare=False, repr=False)

    @property
    def unit(self) -> str:
        """What the items that are not independent share: the family, the pair or the text."""
        return self.joined_to or self.family or self.pair or text_key(self.text)

    def metadata(self) -> dict[str, str]:
        """Return what a sample records of the item, besides its id, its text and its label."""
        names = ("pair", "half", "edit", "own_id", "family", "unit")
        marks = {name: value for name in names if (value := getattr(self, name))}
        return marks | {COLUMN_PREFIX + header: str(cell) for header, cell in self.columns.items()}


@dataclass(frozen=True)
class ItemSet:
    """A task's items in the order in which they are asked, and where they came from.

    Attributes:
        spec: The description of the items' task.
        source: `public`, `public:<options>`, `starter`, or the path or URL as passed.
        fingerprint: Equal for equal sets of items, whatever their file, format or order.
        pin: The repository, revision and checksum of public data.
        notes: What the user should be told about these items.
    """

    spec: TaskSpec
    items: tuple[Item, ...]
    source: str
    fingerprint: str
    pin: str | None = None
    notes: tuple[str, ...] = ()

    @property
    def task(self) -> str:
        """The name of the items' task."""
        return self.spec.name


def single_items(spec: TaskSpec, rows: Iterable[Labelled]) -> list[Item]:
    """Return an item for each (text, label) in `rows`, in that order, with its content's id."""
    seen: Counter[str] = Counter()
    cleaned = ((clean_text(text), label) for text, label in rows)
    return [Item(_next_id(spec, seen, text, label), text, label) for text, label in cleaned]


def pair_items(spec: TaskSpec, pairs: Iterable[tuple[Labelled, Labelled]]) -> list[Item]:
    """Return two items for each (original, edited) in `pairs`, in that order."""
    seen: Counter[str] = Counter()
    items = []
    for (original, label), (edited, edited_label) in pairs:
        original, edited = clean_text(original), clean_text(edited)
        pair = _next_id(spec, seen, original, label, edited, edited_label)
        edit: Literal["flip", "preserve"] = "preserve" if label == edited_label else "flip"
        items.append(Item(f"{pair}-original", original, label, pair, "original", edit))
        items.append(Item(f"{pair}-edited", edited, edited_label, pair, "edited", edit))
    return items


def item_set(
    spec: TaskSpec,
    items: Sequence[Item],
    *,
    source: str,
    seed: int = 0,
    pin: str | None = None,
    notes: Iterable[str] = (),
) -> ItemSet:
    """Return `items` in the order that `spec` and `seed` give them, with their fingerprint."""
    ordered = tuple(_ordered(spec, _joined(items), seed))
    fingerprint = _digest(*sorted(item.id for item in items))
    return ItemSet(spec, ordered, source, fingerprint, pin, tuple(notes))


def under_other_labels(
    spec: TaskSpec, items: Iterable[Item], labels: Collection[str]
) -> Callable[[str], list[Item]]:
    """Return a function from an id to the items that had it, if they were labelled otherwise.

    An id comes from a text and its label, so a mended label gives the same request another id.
    """
    found: dict[str, list[Item]] = defaultdict(list)
    for group in _grouped(items, lambda item: item.pair or item.id).values():
        for given in product(labels, repeat=len(group)):
            name = spec.id_prefix + _digest(
                *chain(*zip((i.text for i in group), given, strict=True))
            )
            for item in group:
                found[f"{name}-{item.half}" if item.half else name].append(item)
    return lambda name: found.get(REPEAT.sub("", name), [])


def text_key(text: str) -> str:
    """Return the key that the repeats of a text share."""
    return "t" + _digest(text)


def _joined(items: Sequence[Item]) -> Sequence[Item]:
    """Give one unit to families that share a text, and to the repeats of a family's text."""
    if not any(item.family for item in items):
        return items
    from scipy.cluster.hierarchy import DisjointSet

    units = DisjointSet(item.unit for item in items)
    first: dict[str, str] = {}
    for item in items:
        units.merge(first.setdefault(item.text, item.unit), item.unit)
    names: dict[str, str] = {}
    for family in sorted({item.family for item in items if item.family}):
        names.setdefault(units[family], family)
    joined = ((item, names.get(units[item.unit], units[item.unit])) for item in items)
    return [item if unit == item.unit else replace(item, joined_to=unit) for item, unit in joined]


def _digest(*parts: str) -> str:
    return sha256("".join(f"{len(part)}:{part}" for part in parts).encode()).hexdigest()[:16]


def _next_id(spec: TaskSpec, seen: Counter[str], *content: str) -> str:
    name = spec.id_prefix + _digest(*content)
    seen[name] += 1
    return name if seen[name] == 1 else f"{name}-{seen[name]}"


def _ordered(spec: TaskSpec, items: Sequence[Item], seed: int) -> list[Item]:
    # Ranking by a hash, unlike shuffling, leaves the others in order when one item changes.
    ranked = sorted(items, key=lambda item: _digest(str(seed), item.id))
    if spec.order is Order.ALTERNATING:
        kinds = _grouped(ranked, lambda item: item.label)
        return _alternating(kinds[kind] for kind in spec.label_names)
    if spec.paired:
        edited = {item.pair: item for item in items if item.half == "edited"}
        edits = _grouped((item for item in ranked if item.half == "original"), lambda i: i.edit)
        originals = _alternating(_in_proportion(spec, edits[edit]) for edit in ("flip", "preserve"))
        return [half for item in originals for half in (item, edited[item.pair])]
    return _in_proportion(spec, ranked)


def _grouped(
    items: Iterable[Item], key: Callable[[Item], str | None]
) -> defaultdict[str | None, list[Item]]:
    groups: defaultdict[str | None, list[Item]] = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def _alternating(groups: Iterable[list[Item]]) -> list[Item]:
    return [item for item in chain.from_iterable(zip_longest(*groups)) if item is not None]


def _in_proportion(spec: TaskSpec, items: Iterable[Item]) -> list[Item]:
    """Spread each label evenly, so that every prefix has the label mix of the whole.

    Targets that are not among the task's labels can be any text, and count as one label.
    """
    labels = set(spec.label_names)
    placed = [
        ((rank + 0.5) / len(group), item)
        for group in _grouped(items, lambda i: i.label if i.label in labels else None).values()
        for rank, item in enumerate(group)
    ]
    return [item for _, item in sorted(placed, key=lambda entry: (entry[0], entry[1].label))]
