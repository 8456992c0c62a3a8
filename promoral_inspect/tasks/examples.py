"""Giving a task the demonstrations and development items that its strategies need."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from promoral_inspect.datasets import ItemSet, set_aside
from promoral_inspect.datasets.demonstrations import load_demonstrations
from promoral_inspect.solvers.borrowed import Borrowed
from promoral_inspect.solvers.strategy import Strategy
from promoral_inspect.task_spec import Example

SHOW_EXAMPLES = ("few_shot", "few_shot_cot")


def wants_demonstrations(strategy: Strategy | Borrowed) -> bool:
    """Return whether a strategy shows the task's demonstrations, having no file of its own."""
    ours = isinstance(strategy, Strategy) and strategy.name in SHOW_EXAMPLES
    return ours and not strategy.options.get("demonstrations")


def with_examples(
    items: ItemSet, strategies: Iterable[Strategy | Borrowed], file: str | None, **reading: Any
) -> ItemSet:
    """Return the items to score, under a description that holds their task's examples.

    The examples are those of `file`. Without one, a task with the user's own labels has rows set
    aside, if a strategy needs any. The fingerprint stays the whole source's, so that adding such
    a strategy to a study leaves its other runs as they are.

    Args:
        items: All of a source's items.
        strategies: Those that will be run on them.
        file: The user's demonstrations.
        **reading: The `columns`, `label_map` and `encoding` of the source.

    Raises:
        InputError: The file will not do, or the source has too few rows to spare any.
    """
    spec, strategies = items.spec, list(strategies)
    selects = any(isinstance(one, Strategy) and one.prepare for one in strategies)
    needed = selects or any(map(wants_demonstrations, strategies))
    if not (file or (needed and spec.labels and not spec.examples)):
        return items
    given = load_demonstrations(spec, file, **reading) if file else ()
    reserved = set_aside(items, given, development=selects)
    scored = {item.id for item in reserved.scored.items}
    examples = {
        "demonstrations": reserved.demonstrations,
        "development": tuple(
            Example(id=item.id, text=item.text, label=item.label) for item in reserved.development
        ),
        "set_aside": tuple(sorted(item.id for item in items.items if item.id not in scored)),
    }
    return replace(
        reserved.scored, spec=spec.model_copy(update=examples), fingerprint=items.fingerprint
    )
