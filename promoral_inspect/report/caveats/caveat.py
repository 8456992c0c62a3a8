"""A warning, and whether what it is about could change the answer."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from promoral_inspect.analysis.comparison import RunResults
from promoral_inspect.kinds import rates_of
from promoral_inspect.report.links import Link, LinkedText, run_link
from promoral_inspect.report.study_view import StudyView
from promoral_inspect.report.wording import counted


@dataclass(frozen=True)
class Caveat:
    """One warning.

    Attributes:
        cases: Where it applies, worst first.
        shown: How many cases the short form names.
        urgent: Whether it could change the answer.
    """

    title: str
    text: str
    cases: Sequence[str] = ()
    shown: int = 2
    urgent: bool = False

    def __str__(self) -> str:
        cases = [case.rstrip(".") for case in self.cases[: self.shown]]
        if cases and (more := len(self.cases) - len(cases)):
            cases.append(f"and {more} more in report.html")
        return f"{self.title}. {self.text}" + (f" {'; '.join(cases)}." if cases else "")


def could_change(study: StudyView, run: RunResults, share: float) -> bool:
    """Return whether moving a run's score by `share` could change its model's answer.

    It could if that is beyond the tolerance, and beyond the lead that is shown between the run's
    strategy and the best one, or between the best one and its closest rival.
    """
    leads = [
        -rival.gain.hi
        for choice in study.choices
        if choice.best and choice.best.model == run.model
        for rival in choice.against(choice.best)
        if run.strategy in (choice.best.strategy, rival.candidate.strategy)
    ]
    return run.ranked and share > max(min(leads, default=0), study.findings.tolerance)


def about_runs(
    title: str,
    text: str,
    severity: Callable[[RunResults], float],
    detail: Callable[[RunResults], str | Link],
    runs: Sequence[RunResults],
    *,
    remedy: str = "",
    shown: int = 1,
    urgent: Callable[[RunResults], bool] = lambda run: False,
) -> Iterator[Caveat]:
    """Yield a warning on the runs whose `severity` is above 0, if there are any.

    Args:
        title: What is wrong. The number of runs is added.
        text: Why it matters.
        severity: Sorts the runs.
        detail: Says how a run is affected.
        runs: The runs to look at.
        remedy: What the user can do, unless all the runs are imported.
        shown: How many runs the short form names.
        urgent: Says whether an affected run could change the answer.
    """
    found = [run for run in runs if severity(run) > 0]
    found.sort(key=lambda run: (not run.ranked, -severity(run)))
    if remedy and not all(run.logged.record.imported for run in found):
        text = f"{text} {remedy}"
    if found:
        cases = [LinkedText(f"{run}: ", detail(run)) for run in found]
        title = f"{title} in {counted(len(found), 'run')}"
        yield Caveat(title, text, cases, shown, any(map(urgent, found)))


def about_replies(
    study: StudyView,
    title: str,
    text: str,
    outcome: str,
    *,
    remedy: str = "",
    count: Callable[[RunResults], int] | None = None,
    told: Callable[[RunResults], bool] = lambda run: False,
) -> Iterator[Caveat]:
    """Yield a warning on the runs that have replies of some kind, with links to those replies.

    Args:
        study: The study.
        title: What is wrong.
        text: Why it matters.
        outcome: The replies' outcome, as the items view names it.
        remedy: What the user can do.
        count: Counts a run's replies, where its metric `n_OUTCOME` does not.
        told: Says whether another warning counts a run's replies too, so that this one can wait.
    """
    number = count or (lambda run: run.count(outcome))

    def share(run: RunResults) -> float:
        return number(run) / max(run.replies, 1)

    def urgent(run: RunResults) -> bool:
        # Where rates divide the items among them, the replies may all fall on one rate.
        parts = len({terms.target for terms in rates_of(run.spec).values()})
        return not told(run) and could_change(study, run, share(run) * parts)

    return about_runs(
        title,
        text,
        share,
        lambda run: run_link(run, f"{number(run):,} of {run.replies:,}", outcome),
        study.runs,
        remedy=remedy,
        urgent=urgent,
    )
