"""The samples of another suite's task as items, with ids from their content."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from random import Random
from string import ascii_uppercase

from inspect_ai.dataset import Sample

from promoral_inspect.datasets import Item
from promoral_inspect.errors import InputError
from promoral_inspect.store.records import fingerprint

LONGEST_COLUMN = 200


@dataclass(frozen=True, kw_only=True)
class SuiteItem(Item):
    """An item that is asked and scored as `sample`. Its text and label only describe that."""

    sample: Sample = field(compare=False)


def suite_items(name: str, samples: Sequence[Sample], again: Sequence[Sample]) -> list[SuiteItem]:
    """Return an item for each sample. Options that the task shuffles get one seeded order.

    Args:
        name: The task, for messages.
        samples: Those of one making of the task.
        again: Those of another, which show what the task leaves to chance.

    Raises:
        InputError: More than the order of items or options changes from one making to the next.
    """
    if _contents(samples) != _contents(again):
        samples, again = list(map(_settled, samples)), list(map(_settled, again))
    if _contents(samples) != _contents(again):
        raise InputError(
            f"The items of {name} change each time that the task is made, so strategies could not "
            "be compared on the same ones, nor a sweep resumed. Give it a seed or turn its "
            "sampling off with -T."
        )
    seen: Counter[str] = Counter()
    items = []
    for number, sample in enumerate(samples, 1):
        key = f"s{_content(sample)}"
        seen[key] += 1
        turns = [sample.input] if isinstance(sample.input, str) else [m.text for m in sample.input]
        columns = {
            header: str(value)
            for header, value in (sample.metadata or {}).items()
            if isinstance(value, str | int | float) and len(str(value)) <= LONGEST_COLUMN
        }
        items.append(
            SuiteItem(
                id=key if seen[key] == 1 else f"{key}-{seen[key]}",
                text="\n".join([*turns, *(sample.choices or ())]),
                label=", ".join(_targets(sample)),
                own_id=None if sample.id is None else str(sample.id),
                columns=columns,
                row=number,
                sample=sample,
            )
        )
    return items


def _targets(sample: Sample) -> list[str]:
    return [sample.target] if isinstance(sample.target, str) else list(sample.target)


def _content(sample: Sample) -> str:
    """A fingerprint of all that a solver or a scorer can see. A message's id is random."""
    asked = sample.input
    turns = asked if isinstance(asked, str) else [m.model_dump(exclude={"id"}) for m in asked]
    return fingerprint(
        turns,
        sample.choices,
        sample.target,
        sample.metadata or {},
        *filter(None, (sample.files, sample.setup)),
    )


def _contents(samples: Iterable[Sample]) -> Counter[str]:
    return Counter(map(_content, samples))


def _settled(sample: Sample) -> Sample:
    """Put a sample's options in an order that depends on nothing but their texts."""
    letters = dict(zip(ascii_uppercase, sample.choices or (), strict=False))
    if len(letters) != len(sample.choices or ()) or not letters.keys() >= set(_targets(sample)):
        return sample
    choices = sorted(letters.values())
    Random(fingerprint(choices)).shuffle(choices)
    right = sorted(ascii_uppercase[choices.index(letters[letter])] for letter in _targets(sample))
    target = right[0] if isinstance(sample.target, str) else right
    return sample.model_copy(update={"choices": choices, "target": target})
