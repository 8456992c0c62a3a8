"""All that differs between kinds of task: one protocol, and a file for each kind."""

from promoral_inspect.kinds.of_task import (
    check_directions,
    counts_of,
    figures_of,
    flaws_of,
    grader_for,
    kind_of,
    kinds_of,
    ranked_forms,
    rate_of,
    rates_of,
    targets_of,
    undirected,
    ungraded,
    unusable,
)
from promoral_inspect.kinds.protocol import RateTerms, TaskKind

__all__ = [
    "RateTerms",
    "TaskKind",
    "check_directions",
    "counts_of",
    "figures_of",
    "flaws_of",
    "grader_for",
    "kind_of",
    "kinds_of",
    "ranked_forms",
    "rate_of",
    "rates_of",
    "targets_of",
    "undirected",
    "ungraded",
    "unusable",
]
