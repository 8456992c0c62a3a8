"""A study's items in three parts: to reflect on, to select on, and sealed for one test."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from scipy.cluster.hierarchy import DisjointSet

from promoral_inspect.datasets import Item
from promoral_inspect.errors import InputError
from promoral_inspect.kinds import targets_of
from promoral_inspect.measures.significance import resolvable_difference
from promoral_inspect.measures.units import key_of
from promoral_inspect.pick.race_items import RaceItems
from promoral_inspect.task_spec import Component, TaskSpec

Part = Mapping[str, Sequence[Item]]
"""Some items of each task, by the task's name."""
# Independent items, over all tasks. With fewer, hardly any gain could be shown.
FEWEST = {"reflection": 5, "selection": 5, "sealed": 20}
# The gate's one-sided z, squared. Identical replies on n prompts leave a rise of z²/(n + z²).
GATE_Z2 = 1.645**2


@dataclass(frozen=True)
class Split:
    """The three parts of a study's items.

    Attributes:
        reflection: A quarter. The proposer is shown those that a prompt fails.
        selection: A quarter, on which the finalist is chosen.
        sealed: The other half, on which the finalist meets the seed prompt.
        components: The rates of the objective that the items can measure.
    """

    specs: tuple[TaskSpec, ...]
    components: tuple[Component, ...]
    reflection: Part
    selection: Part
    sealed: Part

    @property
    def sizes(self) -> dict[str, int]:
        """The items of each part."""
        return {name: sum(map(len, getattr(self, name).values())) for name in FEWEST}

    def units(self, part: Part) -> dict[Component, int]:
        """Count a part's independent items for each component. A family or a pair is one."""
        targets = targets_of(self.specs)
        return {
            c: len({i.unit for i in part[c.task] if targets[c] in (None, i.label)})
            for c in self.components
        }

    def outlook(self, margin: float) -> Iterator[str]:
        """Say, before anything is spent, what a test on the sealed items can show."""
        sizes, sealed = self.sizes, self.units(self.sealed)
        yield (
            f"Of the items, {sizes['reflection']:,} are for the proposer to learn from, "
            f"{sizes['selection']:,} for choosing a finalist, and {sizes['sealed']:,} are sealed "
            "for the final test."
        )
        if all(component.is_share for component in self.components):
            least = resolvable_difference(list(sealed.values()))
            yield (
                f"That test can show a gain of about {least:.3f} "
                "or more, where the two prompts differ on a tenth of the items."
            )
        needed = int(GATE_Z2 * (1 - margin) / margin) + 1
        for component, count in sealed.items():
            if (target := targets_of(self.specs)[component]) and count < needed:
                yield (
                    f"Only {count} {target} prompts of {component.task} are "
                    f"sealed. It takes {needed} to show that an unchanged "
                    f"{component.metric.upper()} has not risen by {margin:g}, so only a prompt "
                    "that lowers it can pass. Add prompts, or widen --margin."
                )


def split_items(tasks: Mapping[TaskSpec, Sequence[Item]]) -> Split:
    """Divide items by a hash of their family, pair or text.

    The hash has no seed. So an item that one search saw is never sealed in another, and a file
    that grows moves none of its items. A text that two tasks share is in one part for both.

    Raises:
        InputError: If a part would hold too few items.
    """
    study = RaceItems(tasks)
    links = [
        (_group(item), " ".join(item.text.casefold().split()))
        for items in study.items.values()
        for item in items
    ]
    groups = DisjointSet(group for group, _ in links)
    first: dict[str, tuple[bool, str]] = {}
    for group, text in links:
        groups.merge(first.setdefault(text, group), group)
    quarters: dict[tuple[bool, str], int] = {}
    for members in groups.subsets():
        quarters |= dict.fromkeys(members, key_of("sealed", min(members)[1]) % 4)

    def part(*wanted: int) -> Part:
        return {
            task: [item for item in items if quarters[_group(item)] in wanted]
            for task, items in study.items.items()
        }

    split = Split(tuple(study.specs), tuple(study.ends), part(0), part(1), part(2, 3))
    _check(split)
    return split


def _group(item: Item) -> tuple[bool, str]:
    """Sorts families first, so that one which gains a row keeps its name."""
    return not (item.family or item.joined_to), item.unit


def _check(split: Split) -> None:
    for name, fewest in FEWEST.items():
        units = Counter(split.units(getattr(split, name)))
        lacking = next((c for c, count in units.items() if not count), None)
        if units.total() < fewest or lacking:
            has = (
                f"no item for {lacking.title.removeprefix('1 − ')}"
                if lacking and units.total() >= fewest
                else f"{units.total()} independent items, where it needs {fewest}"
            )
            raise InputError(
                f"There are too few items to improve a prompt on: of these "
                f"{sum(split.sizes.values()):,}, the {name} part would hold {has}. A family or a "
                "pair counts as one. Add items or raise --limit: it takes about 600 to show a "
                "gain of 5 points."
            )
