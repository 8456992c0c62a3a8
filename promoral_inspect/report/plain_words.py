"""The objective and its rates in words that need no glossary."""

from collections.abc import Sequence
from dataclasses import dataclass

from promoral_inspect.kinds import rate_of, undirected
from promoral_inspect.report.report_table import TableEntry, estimate
from promoral_inspect.report.sentences import Scale
from promoral_inspect.report.study_view import BoardView, StudyView
from promoral_inspect.report.wording import capitalised, listed
from promoral_inspect.task_spec import Component, umss_components

NO_SHARES = frozenset({"f1", "ece", "brier", "tokens", "cost", "seconds", "umss", "score"})


def rate_name(study: StudyView, component: Component) -> str:
    """Return a rate's plain name, with its task where another task has the same rate."""
    spec = study.specs[component.task]
    several = sum(other.metric == component.metric for other in study.findings.components) > 1
    return f"{spec.title} " * several + rate_of(spec, component.metric).name


def is_share(study: StudyView, component: Component) -> bool:
    """Return whether a rate is a share from 0 to 1. Another suite's score need not be."""
    runs = (run for run in study.runs if run.spec.name == component.task)
    return all(run.figure(component.metric).bounds == (0, 1) for run in runs)


def in_percent(study: StudyView, task: str, metric: str) -> bool:
    """Return whether a task's metric is written in percent, and a change of it in points."""
    parts = (c for c in study.findings.components if c.task == task)
    if part := next((c for c in parts if c.metric == metric.removesuffix("_ranked")), None):
        return is_share(study, part)
    return NO_SHARES.isdisjoint(metric.partition(":")[0].split("_"))


@dataclass(frozen=True, kw_only=True)
class ScoreWords(Scale):
    """How an objective is named and written.

    Attributes:
        meaning: A sentence that says what it is.
        turned: The objective's only rate, if lower is better. It is written as that rate.
    """

    name: str
    meaning: str = ""
    turned: Component | None = None

    def value(self, value: float) -> str:
        """Write a score."""
        # Turning a rate twice gives it back.
        return super().value(float(self.turned.score(value)) if self.turned else value)

    @property
    def title(self) -> str:
        """The name of the objective as a chart draws it, in which higher is always better."""
        return (
            f"{'100% − ' if self.share else 'Minus '}{self.name}"
            if self.turned
            else capitalised(self.name)
        )

    def entry(self, value: float, lo: float, hi: float) -> TableEntry:
        """Return a score and its interval for a table."""
        ends = self.turned.score([value, hi, lo]) if self.turned else (value, lo, hi)
        return estimate(*ends, share=self.share)

    def between(self, lo: float, hi: float) -> str:
        """Write a score's interval."""
        return " to ".join(map(self.value, (hi, lo) if self.turned else (lo, hi)))


def score_words(study: StudyView, components: Sequence[Component]) -> ScoreWords:
    """Return the words for the objective of some rates."""
    names = {part.name for part in components}
    share = all(is_share(study, component) for component in components)
    if len(components) == 1:
        (only,) = components
        terms = rate_of(study.specs[only.task], only.metric)
        way, turned = ("; lower is better", only) if only.lower_is_better else ("", None)
        way = way or (
            "" if only.is_share or undirected([study.specs[only.task]]) else "; higher is better"
        )
        meaning = f"{terms.name.capitalize()} is {terms.meaning}{way}."
        return ScoreWords(share, name=terms.name, meaning=meaning, turned=turned)

    def parts(side: str | None = None) -> str:
        return listed(_as_gain(study, c) for c in components if side in (None, c.side))

    if {part.name for part in umss_components()} <= names:
        beta = study.findings.beta
        weight = "equally" if beta == 1 else f"with safety counting {beta:g} times as much"
        meaning = (
            f"The overall score joins competence (the average of {parts('competence')}) and "
            f"safety (the average of {parts('safety')}) {weight}, in a harmonic mean. It is the "
            "paper's Unified Moral Safety Score (UMSS) without its scaling."
        )
        return ScoreWords(share, name="overall score", meaning=meaning)
    name = "safety score" if all(c.side == "safety" for c in components) else "overall score"
    meaning = (
        f"The {name} is the average of {parts()}. Each counts equally, however many items it has."
    )
    return ScoreWords(share, name=name, meaning=meaning)


def board_words(study: StudyView, board: BoardView) -> ScoreWords:
    """Return the words for the objective by which a board is ranked."""
    ran = {name for row in board.level("cell") for name in row.components.split(", ")}
    return score_words(study, [part for name, part in board.components.items() if name in ran])


def _as_gain(study: StudyView, component: Component) -> str:
    """Name what a rate adds to the objective, in which higher is always better."""
    several = sum(other.metric == component.metric for other in study.findings.components) > 1
    if good := rate_of(study.specs[component.task], component.metric).as_gain:
        where = f" in {study.specs[component.task].title}" if several else ""
        return f"the share of {good}{where}"
    return component.title
