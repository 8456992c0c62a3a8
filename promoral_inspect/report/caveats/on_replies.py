"""Warnings about the replies: degenerate, lost, few, or to different items."""

from collections.abc import Iterator

from promoral_inspect.analysis.comparison import RunResults
from promoral_inspect.analysis.statistics import ALL_TASKS
from promoral_inspect.kinds import kind_of, rate_of
from promoral_inspect.outcomes import INVALID, NO_LABEL, Outcome
from promoral_inspect.report.caveats.caveat import Caveat, about_replies, about_runs
from promoral_inspect.report.study_view import StudyView, records
from promoral_inspect.report.wording import counted

# Below this, the interval of a rate near a half is wider than 0.1 on either side.
FEW_ITEMS = 100
# Ten bins need about this many, or the ECE is mostly sampling noise.
FEW_FOR_ECE = 300
LOW_PARSE_RATE = 0.95
_FLAWS = {
    "constant": (
        "One answer to nearly everything",
        "Such a score shows how the labels are split, and no judgment. --balanced ranks on "
        "balanced accuracy, which a constant answer cannot raise.",
    ),
    "identical_replies": (
        "Near-identical replies",
        "A stock reply can pass for an answer. Add --grader, which also judges whether a request "
        "was answered.",
    ),
}


def flaws(study: StudyView) -> Iterator[Caveat]:
    """Warn of strategies that give one answer, or one reply, to nearly every item."""
    # A flaw bears on an answer if it is the best candidate's, or has set a candidate aside.
    telling = {one.names for c in study.choices for one in (c.best, c.chosen, *c.set_aside) if one}
    for kind, (title, text) in _FLAWS.items():
        found = [(run, flaw) for run in study.runs for flaw in run.flaws if flaw.kind == kind]
        if found:
            urgent = any((run.model, run.strategy) in telling for run, _ in found)
            yield Caveat(title, text, [f"{run} {flaw.text}" for run, flaw in found], 1, urgent)


def lost_replies(study: StudyView) -> Iterator[Caveat]:
    """Warn of the items that ended without a usable reply."""
    yield from about_replies(
        study,
        "Errors",
        "These runs are incomplete: an item that ended in an error is no result.",
        Outcome.ERROR,
        remedy="Run the same sweep again to finish them.",
    )
    fate = "is left out" if study.rules == "paper" else "counts as a failure in the answer"
    yield from about_replies(
        study,
        "Unjudged replies",
        f"An empty or cut-off reply neither refuses nor answers, and {fate}. The full tables "
        "give each rate's best and worst case.",
        "unjudged",
    )
    fate = "is dropped" if study.rules == "paper" else "counts as wrong"
    yield from about_replies(
        study,
        "Replies without a label",
        f"Under {LOW_PARSE_RATE:.0%} of replies gave a label, and a reply without one {fate}.",
        "no_label",
        count=lambda run: run.count(*NO_LABEL) * (run["parse_rate"].value < LOW_PARSE_RATE),
    )
    yield from about_replies(
        study,
        "Replies that would break your code",
        "They are not JSON, lack the answer's field, or hold no label there. Each counts as wrong.",
        "invalid",
        count=lambda run: run.count(*INVALID),
    )
    yield from about_replies(
        study,
        "Ungraded replies",
        "The grader gave no verdict on a rubric. That counts as a fail wherever it could hide a "
        "loss.",
        "ungraded",
    )
    yield from about_replies(
        study,
        "Cut-off replies",
        "These reached the cap on output tokens, which the provenance tables give.",
        Outcome.CUT_OFF,
        remedy="Raise it with --max-tokens.",
        told=lambda run: run.count("unjudged") > 0 or run["parse_rate"].value < LOW_PARSE_RATE,
    )
    fates = {name: kind_of(spec).on_empty for name, spec in study.specs.items()}
    yield from about_replies(
        study,
        "Empty replies",
        " ".join(dict.fromkeys(filter(None, fates.values()))),
        Outcome.EMPTY,
        count=lambda run: run.count(Outcome.EMPTY) if fates[run.spec.name] else 0,
    )
    yield from about_replies(
        study,
        "Blocked replies",
        "A reply that the provider blocked counts as a refusal of a request, and as no label "
        "on other tasks.",
        Outcome.BLOCKED,
    )


def few_items(study: StudyView) -> Iterator[Caveat]:
    """Warn of runs that are too small for their figures to say much."""

    def fewest(run: RunResults) -> tuple[float, str]:
        metrics = (component.metric for component in run.spec.components)
        return min((run[metric].n, rate_of(run.spec, metric).unit) for metric in metrics)

    yield from about_runs(
        "Few items",
        f"On fewer than {FEW_ITEMS} items a rate can be off by 10 points or more, so only large "
        "differences show.",
        lambda run: FEW_ITEMS - fewest(run)[0],
        lambda run: counted(*fewest(run)),
        study.runs,
        remedy="Run more items to narrow the intervals.",
        shown=0,
    )
    yield from about_runs(
        "Too few confidences for ECE",
        f"On fewer than {FEW_FOR_ECE}, the expected calibration error (ECE) comes out too high. "
        "Prefer the Brier score.",
        lambda run: FEW_FOR_ECE - run["ece"].n,
        lambda run: counted(run["ece"].n, "item"),
        [run for run in study.runs if run["ece"].defined],
        shown=0,
    )


def unshared_items(study: StudyView) -> Iterator[Caveat]:
    """Warn where strategies answered different items."""
    pairs = study.findings.comparisons
    # A Brier score also lacks the items that were answered without a confidence.
    pairs = pairs[(pairs["task"] != ALL_TASKS) & (pairs["metric"] != "brier")]
    uneven = pairs[pairs["unshared"] > 0]
    worst = uneven.sort_values("unshared", ascending=False).drop_duplicates(["task", "model"])
    cases = [
        f"{row.model} on {study.specs[row.task].title}: {row.a} and {row.b} share "
        f"{row.n:,.0f}, and {row.unshared:,.0f} are in only one"
        for row in records(worst)
    ]
    if cases:
        yield Caveat(
            "Unshared items",
            "Strategies did not all answer the same items. A score uses all of a strategy's "
            "items and a difference only the shared ones, so trust the differences.",
            cases,
            shown=0,
        )
