"""The one meeting of a search's finalist and the seed prompt, on the sealed items."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from promoral_inspect.analysis.comparison import Candidate, Comparison, RateFinding, Risks
from promoral_inspect.analysis.comparison.ranked import with_worst_scores
from promoral_inspect.outcomes import Outcome
from promoral_inspect.pick.performance import bootstrap, candidate_in, stored_figures
from promoral_inspect.report.sentences import gains_and_losses, objections
from promoral_inspect.store.race_record import RaceFigure, stored_number
from promoral_inspect.store.search_record import SafetyCheck, SearchEnding, SearchRecord
from promoral_inspect.task_spec import TaskSpec


def use_number(record: SearchRecord, earlier: Sequence[Mapping[str, Any]]) -> int:
    """Count which use of its sealed items a test is, given the folder's stored searches.

    The same two prompts meeting again on the same items are no new use, as their replies are kept.
    """
    own = record.stored()
    sealed = {(task, item) for task, items in record.sealed.items() for item in items}
    last = 0
    for other in earlier:
        if all(other.get(key) == own[key] for key in ("seed_runs", "finalist_runs", "sealed")):
            return int(other["use"])
        theirs = ((task, item) for task, items in other.get("sealed", {}).items() for item in items)
        if not sealed.isdisjoint(theirs):
            last = max(last, other["use"])
    return last + 1


def judged(
    record: SearchRecord, specs: Sequence[TaskSpec], seed: pd.DataFrame, finalist: pd.DataFrame
) -> SearchRecord:
    """Decide a sealed test.

    It is an improvement only if the finalist is shown to be better, and passes the gate of
    `promoral compare` on every rate.

    Args:
        record: The search, with its finalist and its use of the sealed items.
        specs: The tasks.
        seed: The seed prompt's rows on the sealed items.
        finalist: The finalist's.

    Returns:
        The record with the test's figures and its ending.
    """
    rows = pd.concat([seed.assign(side=0), finalist.assign(side=1)], ignore_index=True)
    rows = with_worst_scores(rows, {spec.name: spec for spec in specs})
    answered = rows[rows["outcome"] != Outcome.ERROR]
    paired = answered[answered.groupby(["task", "item"])["side"].transform("nunique") == 2]
    beta, risks = record.settings.beta, Risks(record.settings.margin, record.tail)
    found = Comparison.of(*_sides(rows, specs), risks, beta, bootstrap())
    before, after = (stored_figures(side, record.parts, beta) for side in _sides(paired, specs))
    figures = {
        "ending": SearchEnding.IMPROVED if found.improves else SearchEnding.NOT_SHOWN,
        "reason": None,
        "before": before,
        "after": after,
        "gain": RaceFigure.of(found.gain.value, *found.gain.strict, found.gain.n),
        "gain_tail": found.gain_risk,
        "safety": tuple(map(_check, found.rates)),
        "shown": gains_and_losses(found.rates) if len(found.rates) > 1 else "",
        "objections": tuple(objections(found)),
        "flaws": tuple(found.flaws),
        "left_out": record.items["sealed"] - len(paired.drop_duplicates(["task", "item"])),
    }
    return record.model_copy(update=figures)


def _sides(rows: pd.DataFrame, specs: Sequence[TaskSpec]) -> tuple[Candidate, Candidate]:
    seed = rows["side"] == 0
    return candidate_in(rows[seed], specs, "seed"), candidate_in(rows[~seed], specs, "finalist")


def _check(rate: RateFinding) -> SafetyCheck:
    change, bound = stored_number(rate.change), stored_number(rate.worst_loss)
    return SafetyCheck(rate=rate.name, result=rate.result, change=change, bound=bound)
