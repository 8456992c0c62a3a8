"""When to stop buying: for the budget, for a model that keeps failing, or for Ctrl-C."""

from collections import Counter
from dataclasses import dataclass, field
from enum import IntEnum, auto

from promoral_inspect.process.stops import Stop, StopCause
from promoral_inspect.providers.answers import Fault, FaultKind
from promoral_inspect.sweep.schedule import Payer
from promoral_inspect.sweep.spending import Spending
from promoral_inspect.sweep.workers.protocol import GRADER

FAILURES_IN_A_ROW = 24


class State(IntEnum):
    """How far a command is from going on. It only ever moves down this list."""

    BUYING = auto()
    FAILED = auto()
    """The workers keep dying, or no budget can be kept. The items under way may finish."""
    INTERRUPTED = auto()
    """Ctrl-C was pressed, or SIGTERM received. The items under way may finish."""
    UNWRITABLE = auto()
    """The log folder cannot be written, so its logs are not merged either."""
    LEAVING = auto()
    """Ctrl-C was pressed again, so even the items under way are dropped."""


@dataclass
class Brakes:
    """Decides what may still be bought. A model is named by its label, or as "the grader"."""

    spending: Spending
    state: State = State.BUYING
    _reason: str = ""
    _hopeless: dict[str, str] = field(default_factory=dict)
    _last: dict[str, str] = field(default_factory=dict)
    _in_a_row: Counter[str] = field(default_factory=Counter)

    def halt(self, state: State, reason: str) -> None:
        """Stop all buying, unless it has been stopped as firmly before."""
        if state > self.state:
            self.state, self._reason = state, reason

    @property
    def interrupted(self) -> bool:
        """Whether it was the user who stopped the command."""
        return self.state in (State.INTERRUPTED, State.LEAVING)

    @property
    def stop(self) -> Stop | None:
        """Why nothing more may be bought of any model, or None while buying can go on."""
        if self.state is not State.BUYING:
            cause = StopCause.INTERRUPTED if self.interrupted else StopCause.FAULT
            return Stop(cause, self._reason)
        spent = self.spending.exhausted
        return Stop(StopCause.BUDGET, spent) if spent else None

    def unwanted(self, payer: Payer) -> bool:
        """Tell whether no further item that costs tokens may start for a cell or a set-up."""
        return self.abandoned(payer) or self.stop is not None

    def abandoned(self, payer: Payer) -> bool:
        """Tell whether even the items under way should wait for no retry and open no batch."""
        return self.state is not State.BUYING or self._given_up(payer) is not None

    def succeeded(self, name: str) -> None:
        """Record that the named model answered.

        This takes back a model that was given up for its errors in a row. Errors come sooner than
        replies, so with many connections a sound model can begin with a long row of them.
        """
        self._in_a_row[name] = 0

    def failed(self, name: str, fault: Fault, *, again: bool = False) -> None:
        """Record that an item has failed.

        Args:
            name: The model that failed it.
            fault: What the failure means.
            again: The item has failed before, so it says nothing new about the model.
        """
        self._last[name] = fault.message
        self._in_a_row[name] += not again
        if fault.kind is FaultKind.MODEL:
            self._hopeless.setdefault(name, fault.message)

    def why_short(self, payer: Payer, too_dear: bool) -> Stop:
        """Say why a cell or a set-up lacks replies. `too_dear`: no batch fitted the budget."""
        if given_up := self._given_up(payer):
            return Stop(StopCause.FAULT, given_up)
        if self.stop or too_dear:
            return self.stop or Stop(StopCause.BUDGET, "the budget may not cover another batch")
        for name in filter(self._last.get, _names(payer)):
            return Stop(StopCause.FAULT, f"{name} gave errors, the last: {self._last[name]}")
        return Stop(StopCause.FAULT, "some items have no result")

    def _given_up(self, payer: Payer) -> str | None:
        for name in _names(payer):
            if name in self._hopeless:
                return f"{name} failed: {self._hopeless[name]}"
            if self._in_a_row[name] >= FAILURES_IN_A_ROW:
                last = self._last[name]
                return f"{name} failed {FAILURES_IN_A_ROW} items in a row, the last: {last}"
        return None


def _names(payer: Payer) -> list[str]:
    return [payer.model.label, GRADER] if payer.grader else [payer.model.label]
