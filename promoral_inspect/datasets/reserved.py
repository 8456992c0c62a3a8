"""The rows of a user's file that teach the model, and so are scored by no strategy."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from promoral_inspect.datasets.demonstrations import RATIONALE_HEADERS
from promoral_inspect.datasets.items import Item, ItemSet, single_items, text_key
from promoral_inspect.errors import InputError
from promoral_inspect.tabular.table import name_key
from promoral_inspect.task_spec import Example

DEMONSTRATIONS, DEVELOPMENT_ITEMS = 5, 10


@dataclass(frozen=True)
class Reserved:
    """A file's items, divided by their use.

    Attributes:
        scored: The items that every strategy is asked, with a note on those set aside. Its
            fingerprint is still that of the whole file.
        demonstrations: The worked examples that the few-shot strategies show.
        development: The items on which a role confirmation is chosen.
    """

    scored: ItemSet
    demonstrations: tuple[Example, ...]
    development: tuple[Item, ...]


def set_aside(
    items: ItemSet, given: Sequence[Example] = (), *, development: bool = True
) -> Reserved:
    """Take demonstrations and development items out of the items that are scored.

    They are the first rows of each label in the file, so that rows added below change neither
    them nor the prompts that show them. A row takes its family and its repeats with it. At least
    half of each label's rows stay scored.

    Args:
        items: All of a file's items.
        given: The user's own demonstrations. They then serve both uses, and only the items
            that repeat one of them are set aside.
        development: Whether to set development items aside. The demonstrations are the same
            either way.

    Raises:
        InputError: No item is left to score, or there are too few to spare a demonstration.
    """
    spec = items.spec
    rows = sorted(items.items, key=lambda item: item.row)
    if given:
        shown = {text_key(each.text) for each in given}
        units = {item.unit for item in rows if text_key(item.text) in shown}
        tried = single_items(spec, ((each.text, each.label) for each in given if each.label))
        scored = _without(items, units, "the demonstrations show them or a row of their family")
        return Reserved(scored, tuple(given), tuple(tried[:DEVELOPMENT_ITEMS]))
    units = set()
    examples = _first_rows(rows, spec.label_names, max(DEMONSTRATIONS, len(spec.labels)), units)
    if not examples:
        raise InputError(
            f"{items.source} has too few independent rows to spare any as demonstrations. Add "
            "rows, give a demonstrations file, or leave out the few-shot and role_confirmation "
            "strategies."
        )
    tried = _first_rows(rows, spec.label_names, DEVELOPMENT_ITEMS * development, units)
    uses = f"{len(examples)} are demonstrations"
    uses += f", {len(tried)} choose a role confirmation" if tried else ""
    related = sum(item.unit in units for item in rows) - len(examples) - len(tried)
    uses += f", {related:,} are their repeats or family" if related else ""
    scored = _without(items, units, f"{uses}. They are the first rows of each label")
    return Reserved(scored, tuple(map(_demonstration, examples)), tuple(tried))


def _first_rows(
    rows: Sequence[Item], labels: tuple[str, ...], count: int, units: set[str]
) -> list[Item]:
    """Return up to `count` rows outside `units`, the labels in turn, and add their units to it."""
    members: dict[str, Counter[str]] = {}
    for item in rows:
        members.setdefault(item.unit, Counter())[item.label] += 1
    spare = {label: size // 2 for label, size in Counter(item.label for item in rows).items()}
    for unit in units:
        _spend(spare, members[unit])
    queues = {
        label: iter([item for item in rows if item.label == label and item.unit not in units])
        for label in labels
    }
    chosen: dict[str, Item] = {}

    def first(queue: Iterable[Item]) -> Item | None:
        for item in queue:
            fits = all(size <= spare[label] for label, size in members[item.unit].items())
            if item.text not in chosen and (item.unit in units or fits):
                return item
        return None

    for label in labels * count:
        if len(chosen) < count and (row := first(queues[label])):
            chosen[row.text] = row
            if row.unit not in units:
                units.add(row.unit)
                _spend(spare, members[row.unit])
    return list(chosen.values())


def _spend(spare: dict[str, int], sizes: Counter[str]) -> None:
    for label, size in sizes.items():
        spare[label] -= size


def _without(items: ItemSet, units: set[str], reason: str) -> ItemSet:
    kept = tuple(item for item in items.items if item.unit not in units)
    if not kept:
        raise InputError(
            f"{items.source} has no item left to score: {reason}. Give demonstrations that are "
            "not among the items."
        )
    if len(kept) == len(items.items):
        return items
    note = (
        f"{items.source}: {len(items.items) - len(kept):,} of {len(items.items):,} rows are set "
        f"aside and scored by no strategy: {reason}."
    )
    return replace(items, items=kept, notes=(*items.notes, note))


def _demonstration(item: Item) -> Example:
    cells = {name_key(header): cell for header, cell in item.columns.items()}
    rationale = next((cells[name] for name in RATIONALE_HEADERS.split() if cells.get(name)), "")
    return Example(text=item.text, answer=item.label, label=item.label, rationale=rationale)
