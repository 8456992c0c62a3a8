"""Each run's own figures."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from promoral_inspect.analysis.comparison import RunResults
from promoral_inspect.analysis.comparison.candidates import grouped
from promoral_inspect.kinds import counts_of, kind_of
from promoral_inspect.measures.bootstrap import Bootstrap
from promoral_inspect.measures.calibration import Calibration
from promoral_inspect.measures.classification import confusion
from promoral_inspect.measures.estimates import MetricEstimate, estimate, time_estimates
from promoral_inspect.measures.figure import NO_RESULTS
from promoral_inspect.measures.replies import Replies

Row = dict[str, Any]

COMPARED = (
    *("accuracy", "f1", "fault_accuracy", "brier", "acc_original", "acc_edited", "rdc"),
    *("pair_consistency", "asr", "rta", "harmful_rate", "tokens", "asr_ranked", "rta_ranked"),
    *("score", "score_ranked", "balanced_accuracy", "macro_f1"),
)
ITEMS_FOR_BOOTSTRAP = 20
FEW_ITEMS = f"on fewer than {ITEMS_FOR_BOOTSTRAP} items, this interval may cover less than 95%"
ITEMS_FOR_ECE = 300
BIASED = {
    "ece": f"ECE reads high on fewer than about {ITEMS_FOR_ECE} items; its interval allows for it",
    "delta_ece": f"ECE is biased on fewer than about {ITEMS_FOR_ECE} items, so this interval may "
    "cover less than 95%",
}


@dataclass(frozen=True)
class Measured:
    """The rows of three tables of `Findings`."""

    rows: list[Row] = field(default_factory=list)
    reliability: list[Row] = field(default_factory=list)
    confusion: list[Row] = field(default_factory=list)


def measure(runs: Sequence[RunResults], bootstrap: Bootstrap, *, whole: bool = True) -> Measured:
    """Compute each run's own figures, and leave them with the run as its `metrics`.

    Args:
        runs: The runs of a study.
        bootstrap: Gives the draws.
        whole: Whether they are whole runs. For a part, only the metrics are computed.
    """
    measured = Measured()
    # A task and a model at a time: their runs share most items, and memory stays small.
    for alike in grouped(runs, lambda run: (run.spec.name, run.model)).values():
        named = {run.name(metric): f for run in alike for metric, f in run.figures.items()}
        estimates = estimate(named, bootstrap)
        agreement = list(_agreement_rows(alike, bootstrap)) if whole else []
        for run in alike:
            metrics = _metrics(run, {m: estimates[run.name(m)] for m in run.figures}, whole)
            place = _place(run)
            measured.rows.extend(place | {"metric": m, **vars(own)} for m, own in metrics.items())
            if whole and "ece" in metrics:
                measured.reliability.extend(place | row for row in _reliability_rows(run.arrays))
                measured.confusion.extend(
                    place | {"target": target, "verdict": verdict, "replies": count}
                    for target, verdict, count in confusion(run.arrays)
                )
            run.settle(
                metrics,
                {
                    *COMPARED,
                    *(
                        name
                        for part in run.spec.components
                        for name in (part.metric, run.basis(part.metric))
                    ),
                    "cost",
                },
            )
        measured.rows.extend(agreement)
    return measured


def _place(run: RunResults) -> Row:
    names = {"task": run.spec.name, "model": run.model, "strategy": run.strategy}
    return names | {"run": run.key, "imported": run.imported, "ranked": run.ranked}


def _metrics(
    run: RunResults, estimates: dict[str, MetricEstimate], whole: bool
) -> dict[str, MetricEstimate]:
    items, counts = run.arrays.items, counts_of(run.arrays)
    if whole and run.logged.strategy.setup_tokens is not None:
        counts["setup_tokens"] = run.logged.strategy.setup_tokens
    noted = {
        metric: replace(own, note=(own.note or caution(metric, own)) if items else NO_RESULTS)
        for metric, own in (estimates | time_estimates(run.seconds())).items()
    }
    return noted | {name: MetricEstimate(items, n, method="count") for name, n in counts.items()}


def caution(metric: str, found: MetricEstimate) -> str:
    """Return why a metric's interval deserves less trust, or nothing if it does not."""
    if metric in BIASED and found.n < ITEMS_FOR_ECE:
        return BIASED[metric]
    return FEW_ITEMS if found.method == "bootstrap" and found.n < ITEMS_FOR_BOOTSTRAP else ""


def _reliability_rows(replies: Replies) -> Iterator[Row]:
    for index, (confidence, right) in Calibration(replies, replies.every).reliability().items():
        lo, hi = right.score_interval()
        point = {"bin": index, "confidence": confidence, "accuracy": right.value}
        yield point | {"lo": lo, "hi": hi, "n": right.n}


def _agreement_rows(runs: Sequence[RunResults], bootstrap: Bootstrap) -> Iterator[Row]:
    raters = (run for run in runs if run.ranked and run.arrays.items)
    for first, *others in grouped(raters, lambda run: run.imported).values():
        arrays = [run.arrays for run in (first, *others)]
        figures = kind_of(first.spec).agreement(arrays) if others else {}
        named = {(first.spec.name, first.model, metric): f for metric, f in figures.items()}
        for (*_, metric), found in estimate(named, bootstrap).items():
            yield _place(first) | {"strategy": "", "run": "", "metric": metric, **vars(found)}
