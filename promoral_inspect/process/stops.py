"""Why a sweep or a race ended before it had every item."""

from dataclasses import dataclass
from enum import StrEnum


class StopCause(StrEnum):
    """The kinds of early ending. Code branches on these, never on a message."""

    BUDGET = "budget"
    INTERRUPTED = "interrupted"
    FAULT = "fault"
    """A model, the grader, a worker or the log folder failed."""


@dataclass(frozen=True)
class Stop:
    """An early ending, with a clause that can follow "because" in a message to the user."""

    cause: StopCause
    message: str
