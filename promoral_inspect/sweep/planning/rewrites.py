"""The rewrites that perturbed items wait for: which they are, what came of them, and their cost."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

from promoral_inspect.outcomes import Outcome
from promoral_inspect.perturbations import rewriting
from promoral_inspect.perturbations.definition import Change, ChangedItem, asked_text
from promoral_inspect.store.paid import Paid
from promoral_inspect.sweep.cells import Cell
from promoral_inspect.sweep.estimate import CHARACTERS_PER_TOKEN, Estimate
from promoral_inspect.sweep.ledger import Ledger
from promoral_inspect.sweep.setup_calls import SetupCalls
from promoral_inspect.sweep.study import ModelEntry

PURPOSE = "rewrite"

Asker: TypeAlias = Callable[[Sequence[str]], Sequence[str | None]]
"""Gives the rewriter's reply to each prompt, or None where there is none."""
Pending: TypeAlias = tuple[str, Change]
"""A text, and the change that asks for its rewrite."""


def _request(cell: Cell, item: ChangedItem) -> Pending | None:
    change = item.change
    waits = isinstance(change, Change) and change.rewrite
    return (asked_text(cell.spec, item), change) if waits and isinstance(change, Change) else None


def pending_rewrites(todo: Mapping[Cell, Sequence[ChangedItem]]) -> list[Pending]:
    """Return each rewrite that these items wait for. Cells that share an item share its rewrite."""
    requests = (_request(cell, item) for cell, items in todo.items() for item in items)
    return list(dict.fromkeys(filter(None, requests)))


def made_rewrites(pending: Sequence[Pending], ask: Asker) -> dict[Pending, Change | Outcome]:
    """Return what came of each rewrite for which all replies could be had."""
    replies = ask([rewriting.rewrite_request(*one) for one in pending])
    drafts = {
        one: rewriting.read_rewrite(*one, reply)
        for one, reply in zip(pending, replies, strict=True)
        if reply is not None
    }
    to_check = {one: draft for one, draft in drafts.items() if isinstance(draft, Change)}
    checks = ask([rewriting.check_request(text, draft) for (text, _), draft in to_check.items()])
    return {one: draft for one, draft in drafts.items() if one not in to_check} | {
        one: rewriting.read_check(draft, reply)
        for (one, draft), reply in zip(to_check.items(), checks, strict=True)
        if reply is not None
    }


def with_rewrites(
    cell: Cell, items: Sequence[ChangedItem], made: Mapping[Pending, Change | Outcome]
) -> list[ChangedItem]:
    """Return the items with their rewrites in place, without those that still wait for one."""
    requests = ((item, _request(cell, item)) for item in items)
    return [
        replace(item, change=made[one]) if one else item
        for item, one in requests
        if not one or one in made
    ]


def estimate_rewrites(pending: Sequence[Pending], rewriter: ModelEntry, ledger: Ledger) -> Estimate:
    """Estimate the cost of those of the rewrites, with their checks, that the logs lack."""
    calls = SetupCalls(rewriter, PURPOSE)
    made = made_rewrites(pending, lambda prompts: calls.stored(ledger, prompts))
    left = [(text, change) for text, change in pending if (text, change) not in made]
    texts = sum(len(text) for text, _ in left) / CHARACTERS_PER_TOKEN
    frames = sum(
        len(rewriting.rewrite_request("", c) + rewriting.check_request("", c)) for _, c in left
    )
    batched, price = bool(rewriter.settings.get("batch")), rewriter.price
    # The text is read twice and its rewrite once. A translation can take thrice the tokens.
    paid = (
        Paid(frames / CHARACTERS_PER_TOKEN + (2 + growth) * texts, growth * texts + 2 * len(left))
        for growth in (0.8, 1.3, 3)
    )
    ends = [
        one.in_batch(model=batched, judge=False).cost(price, calls=each * len(left))
        for one, each in zip(paid, (1, 2, 2), strict=True)
    ]
    name = rewriter.label, "all tasks", "rewrites and their checks"
    return Estimate.of(name, len(left), ends, priced=price is not None, measured=False)
