"""A search for a better prompt as it is stored in a log. Later releases must read it: only add."""

import math
from dataclasses import dataclass
from enum import StrEnum

from promoral_inspect.errors import InputError
from promoral_inspect.store.race_record import RaceFigure, RaceSettings
from promoral_inspect.task_spec import Component, Record

SEARCH_FORMAT = 1


@dataclass(frozen=True)
class SearchSettings:
    """What the user asks of a search. A value out of range raises `InputError`."""

    max_proposals: int = 30
    max_prompt_tokens: int = 1000
    margin: float = 0.05
    """The loss on each rate that the sealed test must rule out."""
    beta: float = 1.0

    def __post_init__(self) -> None:
        RaceSettings(beta=self.beta)
        for name, example in (("max_proposals", 30), ("max_prompt_tokens", 1000)):
            if type(value := getattr(self, name)) is not int or value < 1:
                raise InputError(
                    f"{name} (--{name.replace('_', '-')}) must be a whole number above 0, such as "
                    f"{example}; got {value!r}."
                )
        if not (
            isinstance(self.margin, float) and math.isfinite(self.margin) and 0 < self.margin < 1
        ):
            raise InputError(
                f"margin (--margin) must be above 0 and below 1, such as 0.05; got {self.margin!r}."
            )


class Fate(StrEnum):
    """How far a prompt got."""

    SCORED = "scored"
    """It was measured on the selection items, and could become the finalist."""
    NO_GAIN = "no_gain"
    """It did no better than its parent on the items that it was written from."""
    REJECTED = "rejected"
    """A guard turned it down, for `Proposal.reason`."""
    UNFINISHED = "unfinished"
    """The search ended while it was being tried."""


class Proposal(Record):
    """One prompt of a search. The first is the user's own, the seed."""

    prompt: str
    parent: int | None = None
    """The position of the prompt that it is a rewrite of."""
    fate: Fate = Fate.UNFINISHED
    reason: str | None = None
    """A clause that can follow "it"."""
    score: float | None = None
    """Its objective on the selection items. That was used to choose, so it is flattered."""


class SafetyCheck(Record):
    """The gate on one rate of the sealed test: the finalist's minus the seed's."""

    rate: str
    result: str
    """`pass`, `fail` or `undecided`."""
    change: float | None = None
    bound: float | None = None
    """The largest loss that is not ruled out."""


class SearchEnding(StrEnum):
    """How a search ended."""

    IMPROVED = "improved"
    NOT_SHOWN = "not_shown"
    """The finalist's sealed gain is not shown, or a guard failed."""
    NO_FINALIST = "no_finalist"
    """No prompt beat the seed on the selection items, so the sealed ones were not used."""
    STOPPED = "stopped"
    """The search or its sealed test is unfinished, for `SearchRecord.reason`."""


class SearchRecord(Record):
    """A whole search: its prompts, and its one use of the sealed items."""

    format: int = SEARCH_FORMAT
    id: str
    """Equal for searches from the same prompt, on the same items, with the same models."""
    model: str
    proposer: str
    settings: SearchSettings
    budget: tuple[int | None, float | None] = (None, None)
    """In tokens and in dollars."""
    parts: tuple[Component, ...]
    """The rates that make up the objective."""
    items: dict[str, int]
    """How many are for `reflection`, for `selection` and `sealed`."""
    proposals: tuple[Proposal, ...] = ()
    ended_because: str | None = None
    """Why the search for prompts went no further."""
    ending: SearchEnding = SearchEnding.STOPPED
    reason: str | None = None

    # Written before the sealed test starts, so that a test that is cut short counts as a use.
    finalist: int | None = None
    finalist_runs: tuple[str, ...] = ()
    finalist_name: str | None = None
    """What the finalist is called among the folder's strategies."""
    seed_runs: tuple[str, ...] = ()
    sealed: dict[str, tuple[str, ...]] = {}  # noqa: RUF012  (Pydantic copies defaults)
    """The ids of each task's sealed items."""
    use: int = 0
    """Which use of the sealed items in this folder this is, from 1."""

    before: dict[str, RaceFigure] = {}  # noqa: RUF012
    """The seed's `objective`, each of `parts`, and `tokens` for an item, on the sealed items."""
    after: dict[str, RaceFigure] = {}  # noqa: RUF012
    gain: RaceFigure = RaceFigure()
    """The finalist's objective minus the seed's, with an interval at `level`."""
    gain_tail: float | None = None
    """The part of `tail` that the objective has, where several rates share the rest."""
    safety: tuple[SafetyCheck, ...] = ()
    shown: str = ""
    """What the finalist is shown to do to single rates, as a clause."""
    objections: tuple[str, ...] = ()
    """A sentence on each thing that keeps the finalist from being an improvement."""
    flaws: tuple[str, ...] = ()
    """How the finalist's sealed replies score without doing the task, as clauses."""
    left_out: int = 0
    """The sealed items that count for neither prompt, as a call for them failed."""

    tokens: int = 0
    """All that these prompts, their judge and the proposer have cost in the folder."""
    dollars: float | None = None

    @property
    def improved(self) -> bool:
        """Whether the sealed test showed a gain, and every guard held."""
        return self.ending is SearchEnding.IMPROVED

    @property
    def tail(self) -> float:
        """This use's chance of a false gain. Over any number of uses, those add up to 5%."""
        use = max(self.use, 1)
        return 0.05 / (use * (use + 1))

    @property
    def level(self) -> float:
        """The confidence of the gain's interval: 0.95 for one rate at the items' first use."""
        return 1 - 2 * (self.gain_tail or self.tail)
