"""When to stop asking a model that keeps failing."""

from collections import Counter

from promoral_inspect.providers.answers import Fault, FaultKind

FAILURES_IN_A_ROW = 24


class Faults:
    """Counts the errors of each model, which is named by its label or as "the grader"."""

    def __init__(self) -> None:
        self._hopeless: dict[str, str] = {}
        self._last: dict[str, str] = {}
        self._in_a_row: Counter[str] = Counter()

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

    def given_up(self, name: str) -> str | None:
        """Say why the named model is no longer asked, if that is so."""
        if name in self._hopeless:
            return f"{name} failed: {self._hopeless[name]}"
        if self._in_a_row[name] >= FAILURES_IN_A_ROW:
            return f"{name} failed {FAILURES_IN_A_ROW} items in a row, the last: {self._last[name]}"
        return None

    def last_error(self, name: str) -> str | None:
        """Give the named model's latest error, if there was one."""
        return f"{name} gave errors, the last: {self._last[name]}" if name in self._last else None
