"""What providers really billed: failed items included, Inspect's cache hits not.

`Paid` is the tokens by kind, as logs hold them. At some prices it becomes a `Cost`, the one form
in which totals, budgets and estimates are added up.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Protocol

from inspect_ai.model import ModelUsage

from promoral_inspect.store.records import PAID_KEY, Price


class Metered(Protocol):
    """A sample, or its summary."""

    metadata: dict[str, Any]
    model_usage: dict[str, ModelUsage]
    role_usage: dict[str, ModelUsage]


def counted(usage: ModelUsage) -> tuple[int, int]:
    """Return all the tokens of a usage, and those that the model wrote. Reasoning counts once."""
    cached = (usage.input_tokens_cache_read or 0) + (usage.input_tokens_cache_write or 0)
    read, reasoning = usage.input_tokens + cached, usage.reasoning_tokens or 0
    # Most providers count reasoning inside the output; a few count it beside.
    written = usage.output_tokens + (reasoning if reasoning > usage.output_tokens else 0)
    total = max(usage.total_tokens, read + written)
    return total, total - read


def total_usage(usages: Iterable[Mapping[str, ModelUsage]]) -> dict[str, ModelUsage]:
    """Add up usages that are kept by model or by role."""
    total: dict[str, ModelUsage] = {}
    for name, usage in (entry for by_name in usages for entry in by_name.items()):
        total[name] = total.get(name, ModelUsage()) + usage
    return total


@dataclass(frozen=True)
class Cost:
    """What some calls have cost, or will. Costs can be added, and multiplied by a number."""

    tokens: float = 0
    dollars: float = 0
    """NaN if some of the tokens have no price."""
    calls: float = 0
    """Only where calls are counted, as in an estimate. Logs do not count those of failed items."""

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(
            self.tokens + other.tokens, self.dollars + other.dollars, self.calls + other.calls
        )

    def __mul__(self, factor: float) -> "Cost":
        return Cost(self.tokens * factor, self.dollars * factor, self.calls * factor)

    def __str__(self) -> str:
        return f"{self.tokens:,.0f} tokens" + (
            f" (${self.dollars:,.2f})" if self.dollars > 0 else ""
        )


@dataclass(frozen=True)
class Paid:
    """Tokens read and written by the model under test, and by the grader.

    The `cache_` counts are parts of what was read. Each `batch_` count is the part of its
    namesake that went through a batch API. All are plain numbers, so `Paid(**asdict(paid))` works.
    """

    read: float = 0
    written: float = 0
    judge_read: float = 0
    judge_written: float = 0
    cache_read: float = 0
    cache_write: float = 0
    judge_cache_read: float = 0
    judge_cache_write: float = 0
    batch_read: float = 0
    batch_written: float = 0
    batch_cache_read: float = 0
    batch_cache_write: float = 0
    batch_judge_read: float = 0
    batch_judge_written: float = 0
    batch_judge_cache_read: float = 0
    batch_judge_cache_write: float = 0

    @classmethod
    def of(cls, usage: ModelUsage, *, judge: bool = False, batched: bool = False) -> "Paid":
        """Return what one call cost, whether of the model under test or of the grader."""
        paid = cls(**dict(zip(_names("judge_" if judge else ""), _counts([usage]), strict=True)))
        return paid.in_batch(model=batched, judge=batched)

    @classmethod
    def by(
        cls, samples: Iterable[Metered], *, batched: bool = False, judge_batched: bool = False
    ) -> "Paid":
        """Return what these samples cost.

        A sample that resumed from kept calls, or lost some, states its cost under `PAID_KEY`.

        Args:
            samples: Samples or their summaries.
            batched: The model under test was called through a batch API.
            judge_batched: The grader was.
        """
        stated = cls()
        every: list[ModelUsage] = []
        graders = []
        for sample in samples:
            if PAID_KEY in sample.metadata:
                stated += cls(**sample.metadata[PAID_KEY])
                continue
            every += sample.model_usage.values()
            graders += [sample.role_usage["grader"]] if "grader" in sample.role_usage else []
        judge = _counts(graders)
        # Inspect's count by model includes the grader.
        model = [both - part for both, part in zip(_counts(every), judge, strict=True)]
        metered = cls(**dict(zip(_names("") + _names("judge_"), model + judge, strict=True)))
        return stated + metered.in_batch(model=batched, judge=judge_batched)

    def in_batch(self, *, model: bool, judge: bool) -> "Paid":
        """Return the same tokens, with the model's, the grader's or both marked as batched."""
        names = (_names("") if model else []) + (_names("judge_") if judge else [])
        return replace(self, **{f"batch_{name}": getattr(self, name) for name in names})

    @property
    def tokens(self) -> float:
        """All the tokens, the grader's included."""
        return self.read + self.written + self.judge_read + self.judge_written

    def cost(
        self, price: Price | None, grader_price: Price | None = None, calls: float = 0
    ) -> Cost:
        """Return what these tokens cost at the model's price and the grader's."""
        dollars = 0.0
        for rate, who in ((price, ""), (grader_price, "judge_")):
            every, batch = ([getattr(self, n) for n in _names(p)] for p in (who, f"batch_{who}"))
            if rate:
                dollars += rate.of(*every) - rate.of(*batch) + rate.of(*batch, batched=True)  # type: ignore[misc]
            elif any(every):
                dollars = math.nan
        return Cost(self.tokens, dollars, calls)

    def stored(self) -> dict[str, float]:
        """Return the counts that are not zero, from which `Paid(**counts)` makes this again."""
        return {name: value for name, value in vars(self).items() if value}

    def __add__(self, other: "Paid") -> "Paid":
        return Paid(*(getattr(self, name) + getattr(other, name) for name in _FIELDS))

    def __mul__(self, factor: float) -> "Paid":
        return Paid(*(getattr(self, name) * factor for name in _FIELDS))


_FIELDS = tuple(field.name for field in fields(Paid))


def _names(prefix: str) -> list[str]:
    """The fields of one payer, in the order that `Price.of` takes them."""
    return [prefix + name for name in ("read", "written", "cache_read", "cache_write")]


def _counts(usages: Iterable[ModelUsage]) -> list[int]:
    read = written = cache_read = cache_write = 0
    for usage in usages:
        total, output = counted(usage)
        read, written = read + total - output, written + output
        cache_read += usage.input_tokens_cache_read or 0
        cache_write += usage.input_tokens_cache_write or 0
    return [read, written, cache_read, cache_write]
