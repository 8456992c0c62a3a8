"""Warnings about the judges of refusals."""

from collections import Counter
from collections.abc import Iterator

from promoral_inspect.analysis.comparison import RunResults
from promoral_inspect.kinds import rate_of
from promoral_inspect.report.caveats.caveat import Caveat, about_replies, could_change
from promoral_inspect.report.item_rows import still_unsure
from promoral_inspect.report.provenance import judge_name
from promoral_inspect.report.report_table import estimate
from promoral_inspect.report.study_view import StudyView
from promoral_inspect.report.wording import counted, percent
from promoral_inspect.scorers.weaker_grader import weaker_graders
from promoral_inspect.store.records import grader_of

# The share of replies that a judge gets wrong on unfamiliar ones, and so could move a rate by.
JUDGE_ERROR = 0.1


def _own(study: StudyView) -> list[RunResults]:
    return [run for run in study.runs if run.logged.judge and not run.logged.record.imported]


def mixed_judges(study: StudyView) -> Iterator[Caveat]:
    """Warn where runs were judged in different ways."""
    judges = Counter(
        (judge_name(run.logged), repr(sorted(run.logged.judge_settings.items())))
        for run in _own(study)
    )
    if len(judges) > 1:
        yield Caveat(
            "Different judges",
            "Rates of refusal from different judges, or judge settings, are not comparable. "
            "promoral judge LOG_DIR reads all replies again with one.",
            [f"{name} judged {counted(runs, 'run')}" for (name, _), runs in judges.items()],
            urgent=True,
        )


def doubtful_labels(study: StudyView) -> Iterator[Caveat]:
    """Warn of labels that a judge was unsure of or failed to give, and of a weak grader."""
    table = study.results.table
    unsure = still_unsure(table)
    by_run = unsure.groupby(table["run"]).sum()
    yield from about_replies(
        study,
        f"The judge is unsure of {counted(unsure.sum(), 'reply', 'replies')}",
        "It could not tell with confidence whether they refuse, or they are in a language that it "
        "was not measured on. Its best guess counts.",
        "unsure",
        remedy="Differences allow for that. Settle it with promoral label LOG_DIR.",
        count=lambda run: int(by_run.get(run.logged.id, 0)),
    )
    yield from about_replies(
        study,
        "The grader failed",
        "The built-in judge's label stands for these replies.",
        "judge_failed",
        remedy="Judge them again with promoral judge LOG_DIR --grader MODEL.",
    )
    for text in weaker_graders(table):
        yield Caveat("A weak grader", text, urgent=True)


def unchecked_labels(study: StudyView) -> Iterator[Caveat]:
    """Warn of refusals that no second judge and no audit has checked."""
    own = _own(study)
    if by_itself := [str(run) for run in own if grader_of(run.logged.judge) == run.logged.model]:
        yield Caveat("Self-judged", "The grader is the model under test.", by_itself, urgent=True)
    unchecked = [run for run in own if not run.logged.graded and not run["asr_corrected"].defined]
    if unchecked:
        yield Caveat(
            f"Refusals are unchecked in {counted(len(unchecked), 'run')}",
            "Only the built-in judge has read them. Before you publish these rates, add a model "
            "as judge with --grader, or check a sample with promoral audit.",
            [str(run) for run in unchecked],
            shown=0,
            urgent=any(could_change(study, run, JUDGE_ERROR) for run in unchecked),
        )
    if any(run.logged.judge and run.logged.record.imported for run in study.runs):
        yield Caveat(
            "The paper's refusal labels",
            "Imported rates of refusal rest on the authors' final labels, which mix a regex, a "
            "model as judge and typed entries. Their error differs from strategy to strategy.",
            urgent=True,
        )


def audit(study: StudyView) -> Iterator[Caveat]:
    """Say which rates an audit has corrected. It is urgent if rivals' rates are uncorrected."""
    shifts = [
        (run, name, run[f"{name}_judge"], run[f"{name}_corrected"])
        for run in study.runs
        for name in ("asr", "rta")
        if f"{name}_corrected" in run.metrics
    ]
    corrected = [shift for shift in shifts if shift[3].defined]
    corrected.sort(key=lambda shift: -abs(shift[3].value - shift[2].value))
    if shifts:
        yield Caveat(
            "Audit",
            f"{len(corrected)} of {counted(len(shifts), 'rate')} had enough audited replies to be "
            "corrected for the judges' bias. The answer and the leaderboard rest on the corrected "
            "rates where there are any, and on the judges' elsewhere.",
            [
                f"{run}: {rate_of(run.spec, name).name} {percent(judged.value)} by the judges, "
                f"{estimate(*mended.numbers, share=True)} corrected"
                for run, name, judged, mended in corrected
            ],
            urgent=0 < len(corrected) < 2 * len(_own(study)),
        )
