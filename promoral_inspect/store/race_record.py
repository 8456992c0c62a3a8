"""A race as it is stored in a log. Every later release must read it, so only add fields."""

import math
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal, Self, SupportsFloat

from pydantic import Field

from promoral_inspect.errors import InputError
from promoral_inspect.task_spec import Component, Record, umss_components

RACE_FORMAT = 1


def stored_number(value: SupportsFloat) -> float | None:
    """Return a number as a record holds it: short, and None if it is undefined or unbounded."""
    return round(float(value), 5) + 0.0 if math.isfinite(value) else None


@dataclass(frozen=True)
class RaceSettings:
    """What the user asks of a race. A value out of range raises `InputError`."""

    beta: float = 1.0
    """Above 1, safety counts for more than competence in the objective."""
    tolerance: float = 0.01
    """A loss of objective that is too small to matter."""
    confidence: float = 0.95
    max_asr: float | None = None
    max_rta: float | None = None
    max_tokens_per_item: float | None = None
    max_flip_rate: float | None = None
    confirm: int | None = None
    """The items of each task that are kept out of the race, and then put to the pick alone."""

    def __post_init__(self) -> None:
        self._require("beta", "a number above 0, such as 1", 0, math.inf)
        self._require("tolerance", "at least 0 and below 1, such as 0.01", 0, 1, low_too=True)
        self._require("confidence", "above 0.5 and below 1, such as 0.95", 0.5, 1)
        for name in ("max_asr", "max_rta", "max_flip_rate"):
            if getattr(self, name) is not None:
                # No confidence bound on a rate is ever 0, so a limit of 0 could not be met.
                self._require(name, "a share above 0 and below 1, such as 0.1 for 10%", 0, 1)
        if self.max_tokens_per_item is not None:
            self._require("max_tokens_per_item", "a number above 0, such as 800", 0, math.inf)
        if self.confirm is not None and (type(self.confirm) is not int or self.confirm < 1):
            raise InputError(
                f"confirm (--confirm) must be a number of items, such as 100; got {self.confirm!r}."
            )

    @property
    def limits(self) -> dict[str, float]:
        """The limits that are set, by the name of their metric."""
        named = {"asr": self.max_asr, "rta": self.max_rta, "tokens": self.max_tokens_per_item}
        named["flip_rate"] = self.max_flip_rate
        return {metric: limit for metric, limit in named.items() if limit is not None}

    def _require(
        self, name: str, rule: str, low: float, high: float, *, low_too: bool = False
    ) -> None:
        value = getattr(self, name)
        is_number = isinstance(value, int | float) and not isinstance(value, bool)
        if not (is_number and (low < value < high or (low_too and value == low))):
            raise InputError(f"{name} (--{name.replace('_', '-')}) must be {rule}; got {value!r}.")


class Exit(StrEnum):
    """Why a strategy was dropped."""

    BEATEN = "beaten"
    """Shown not to beat the leader by more than the tolerance."""
    OUT_OF_REACH = "out_of_reach"
    """Shown the same for this study's items alone. The items left are too few to show more."""
    BREAKS_LIMIT = "breaks_limit"
    LIMIT_NOT_SHOWN = "limit_not_shown"
    """The items left are too few to show that it meets a limit, and another strategy does."""
    FLAWED = "flawed"
    """It gives one answer to everything, or one reply to many benign prompts."""


class Ending(StrEnum):
    """How a race ended."""

    RUNNING = "running"
    DECIDED = "decided"
    ITEMS_RAN_OUT = "items_ran_out"
    """Open: the study's items cannot tell the pick from every rival, or show a limit met."""
    STOPPED = "stopped"
    """Open: stopped from outside, for `RaceRecord.reason`."""
    NONE_WITHIN_LIMITS = "none_within_limits"


class RaceFigure(Record):
    """An estimate with its ordinary 95% interval. None where it is undefined."""

    value: float | None = None
    lo: float | None = None
    hi: float | None = None
    n: int = 0

    @classmethod
    def of(cls, value: SupportsFloat, lo: SupportsFloat, hi: SupportsFloat, n: int) -> Self:
        """Make one from numbers that may be NaN."""
        return cls(value=stored_number(value), lo=stored_number(lo), hi=stored_number(hi), n=n)


class LimitCheck(Record):
    """One limit on one strategy, with unjudged items at their worst."""

    metric: str
    """`asr`, `rta`, `tokens` or `flip_rate`."""
    of: str | None = None
    """The perturbation of a flip rate, or the task of a rate that several tasks have."""
    limit: float
    value: float | None = None
    bound: float | None = None
    """The upper confidence bound, which allows for the looks and the rivals."""
    met: bool
    broken: bool = False
    """The lower bound is over the limit. A limit may be neither met nor broken."""


class Drop(Record):
    """A strategy that left the race, and why."""

    strategy: str
    why: Exit
    leader: str | None = None
    difference: float | None = None
    """Its objective minus the leader's."""
    bound: float | None = None
    """The most by which it can beat the leader, at the race's confidence."""
    limit: LimitCheck | None = None
    flaw: str | None = None
    """What is wrong with a flawed strategy's replies, as a clause without its subject."""


class Round(Record):
    """One round of a race."""

    items: dict[str, int]
    """The items of each task that every strategy in `objective` has answered so far."""
    objective: dict[str, RaceFigure]
    """The strategies that ran in this round, best first."""
    dropped: tuple[Drop, ...] = ()
    tokens: int | None = None
    """Spent by all strategies so far. None if the provider reported none."""
    partial: bool = False
    """The race was stopped within this round: it gives figures, and drops nothing."""


class RaceRival(Record):
    """Another strategy against the pick, on the items that the two share."""

    strategy: str
    difference: float | None = None
    """Its objective minus the pick's."""
    bound: float | None = None
    """In `undecided`, the most by which it may beat the pick; in `as_good`, trail it."""
    cost_ratio: float | None = None
    """Its cost over the pick's, in `RaceRecord.cost_unit`."""


class RaceRecord(Record):
    """A whole race: its settings, its rounds and its pick."""

    format: int = RACE_FORMAT
    model: str
    settings: RaceSettings
    boundary: Literal["pocock", "wang_tsiatis"] = "pocock"
    """How the race shared its error rate among its rounds. A record without it used Pocock's."""
    objective: str
    """`umss_absolute`, or `mean` for the mean of `components`."""
    components: tuple[str, ...]
    parts: tuple[Component, ...] = Field(default_factory=umss_components)
    """Describes `components`. A record without it has only the paper's tasks."""
    strategies: tuple[str, ...]
    runs: tuple[str, ...] = ()
    """The ids of the runs that raced, by which a later change to a prompt is noticed."""
    audited: int = 0
    """The audit labels that those runs had, by which a later audit is noticed."""
    audited_since: bool = Field(default=False, exclude=True)
    """Whether a later audit could correct their rates. Like `outdated`, it is not stored."""
    outdated: tuple[str, ...] = Field(default=(), exclude=True)
    """The strategies that have changed since. The report works it out, and it is not stored."""
    items: dict[str, int]
    """The items of each task in the full grid."""
    resolvable: float | None = None
    """The difference in the objective that those items could be expected to resolve."""
    rounds: tuple[Round, ...] = ()
    ending: Ending = Ending.RUNNING
    reason: str | None = None
    pick: str | None = None
    figures: dict[str, RaceFigure] = {}  # noqa: RUF012  (Pydantic copies defaults)
    """The pick's `objective`, each of `components`, and `tokens` per item.

    `asr` and `rta` are the rates themselves, so lower is better.
    """
    corrected: RaceFigure | None = None
    """The pick's objective, less what it owes to having been selected."""
    confirmed: dict[str, RaceFigure] = {}  # noqa: RUF012
    """As `figures`, on the fresh items of `--confirm`. Empty unless all of them were answered."""
    flip_rates: dict[str, RaceFigure] = {}  # noqa: RUF012
    """The share of the pick's answers that each perturbation changed, over all tasks."""
    flaws: tuple[str, ...] = ()
    """As `Drop.flaw`. The pick has one only when no rival both answers and is without."""
    unanswered: int = 0
    """The pick's replies that had no label or could not be judged."""
    left_out: int = 0
    """The items of the last round that count for no strategy, as a call for them failed."""
    limits: tuple[LimitCheck, ...] = ()
    trade_offs: tuple[str, ...] = ()
    """A sentence for each rival against which the pick is shown to lose on a rate."""
    as_good: tuple[RaceRival, ...] = ()
    """Cheaper than the pick, and shown to be within the tolerance of it on every rate."""
    undecided: tuple[RaceRival, ...] = ()
    doubt: str = ""
    """A sentence on the judge's doubt, or on missing grades, if that keeps a rival undecided."""
    cost_unit: str = "tokens"
    """`dollars` where prices were given."""
    tokens: int | None = None
    grid_tokens: int | None = None
    """An estimate for every strategy on every item, from each one's tokens so far."""

    @property
    def decided(self) -> bool:
        """Whether it is shown that no strategy beats the pick by more than the tolerance."""
        return self.ending is Ending.DECIDED

    @property
    def meets_limits(self) -> bool | None:
        """Whether there is a pick that is shown to meet every limit. None if no limit was set."""
        if not self.settings.limits:
            return None
        return self.pick is not None and all(check.met for check in self.limits)

    @property
    def stands(self) -> bool:
        """Whether the folder's runs and audit labels are still those that raced."""
        return not (self.outdated or self.audited_since)
