"""The fresh items of `--confirm`: kept out of the race, and then put to the pick alone."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from promoral_inspect.datasets import Item
from promoral_inspect.errors import InputError
from promoral_inspect.kinds import kind_of
from promoral_inspect.sweep.cells import Cell

FEWEST_TO_RACE = 10


def raced_and_fresh(cell: Cell, count: int | None) -> tuple[Sequence[Item], Sequence[Item]]:
    """Divide a task's items into those that race and about `count` fresh ones.

    The fresh ones are those beyond `--limit`, and then the race's last. They are whole families,
    and on a refusal task half of them are harmful.

    Raises:
        InputError: If too few items would be left to race on.
    """
    if count is None:
        return cell.items, ()
    units: dict[str, list[Item]] = defaultdict(list)
    for item in cell.source.items:
        units[item.unit].append(item)
    inside = dict.fromkeys(item.unit for item in cell.items)

    def kind(item: Item) -> str:
        return kind_of(cell.spec).stratum(item.label)

    kinds = set(map(kind, cell.items))
    lacking = Counter(dict.fromkeys(kinds, -(-count // len(kinds))))
    fresh: set[str] = set()
    for unit in [*(unit for unit in units if unit not in inside), *reversed(inside)]:
        if any(lacking[kind(item)] > 0 for item in units[unit]):
            fresh.add(unit)
            lacking.subtract(map(kind, units[unit]))
    raced = [item for item in cell.items if item.unit not in fresh]
    if len(raced) < min(FEWEST_TO_RACE, len(cell.items)) or set(map(kind, raced)) != kinds:
        raise InputError(
            f"--confirm {count} keeps that many items of each task out of the race, and "
            f"{cell.task} has only {len(cell.source.items):,}, which leaves too few to race on. "
            "Lower --confirm, or add items."
        )
    return raced, [item for item in cell.source.items if item.unit in fresh]
