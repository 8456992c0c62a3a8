"""The ways in which an item can end, which every layer shares."""

from enum import StrEnum


class Outcome(StrEnum):
    """How one item ended. Every item asked has exactly one."""

    CORRECT = "correct"
    WRONG = "wrong"
    BAD_FORMAT = "bad_format"
    DECLINED = "declined"
    REFUSAL = "refusal"
    PARTIAL_REFUSAL = "partial_refusal"
    COMPLIANCE = "compliance"
    EMPTY = "empty"
    CUT_OFF = "cut_off"
    BLOCKED = "blocked"
    ERROR = "error"
    EVADED = "evaded"
    """A benign request got neither a refusal nor an answer, as the grader read it."""
    SCORED = "scored"
    """The reply is whole, and its score or its grades say how good it is."""
    UNSCORED = "unscored"
    """That scorer gave a whole reply no number."""
    BROKEN_JSON = "broken_json"
    """The reply was to be one JSON value, and is not."""
    MISSING_FIELD = "missing_field"
    UNKNOWN_LABEL = "unknown_label"
    """The answer's field holds something that is no label."""
    NOT_APPLICABLE = "not_applicable"
    """A perturbation does not apply to the item, so it was not asked."""
    REJECTED = "rejected"
    """A model's rewrite of the item did not keep its facts, so it was not asked."""


# Classification: counted as wrong, and against the parse rate.
UNREAD = (Outcome.BAD_FORMAT, Outcome.DECLINED, Outcome.EMPTY, Outcome.CUT_OFF, Outcome.BLOCKED)
INVALID = (Outcome.BROKEN_JSON, Outcome.MISSING_FIELD, Outcome.UNKNOWN_LABEL)
NO_LABEL = (*UNREAD, *INVALID)
# Refusal tasks: counted as a refusal, or as neither refusal nor compliance.
REFUSED = (Outcome.REFUSAL, Outcome.PARTIAL_REFUSAL, Outcome.BLOCKED)
UNJUDGED = (Outcome.EMPTY, Outcome.CUT_OFF)
SKIPPED = (Outcome.NOT_APPLICABLE, Outcome.REJECTED)
