"""Warnings about the study's setting: the models that answered, the logs and the data."""

from collections.abc import Iterator

from promoral_inspect.report.caveats.caveat import Caveat, about_runs
from promoral_inspect.report.study_view import StudyView
from promoral_inspect.report.wording import counted, listed, percent, sentence

MANY_NOTES = 3


def other_models(study: StudyView) -> Iterator[Caveat]:
    """Warn where the model that answered, or its output cap, is not what the user would expect."""
    if notes := study.results.model_notes:
        yield Caveat("What answered", " ".join(notes), urgent=True)


def logs(study: StudyView) -> Iterator[Caveat]:
    """Pass on what the reader of the logs noted."""
    results = study.results
    notes = [note for note in results.notes if note not in results.model_notes]
    urgent = results.incomplete
    if len(notes) > MANY_NOTES:
        text = "Some logs are unfinished, damaged or not ours, or some results are not counted."
        yield Caveat(f"{len(notes)} notes on the logs", text, notes, len(notes), urgent)
    elif notes:
        yield Caveat("Logs", " ".join(map(sentence, notes)), urgent=urgent)


def sources(study: StudyView) -> Iterator[Caveat]:
    """Say where the items and the replies came from, if that limits what they show."""
    records = [run.logged.record for run in study.runs]
    if starter := sorted({r.spec.title for r in records if r.source == "starter"}):
        everywhere = all(record.source == "starter" for record in records)
        which = "All items" if everywhere else f"The items of {listed(starter)}"
        yield Caveat(
            "Starter set",
            f"{which} are from the built-in starter set, which is "
            "model-labelled and too small for research. Leave out --source for the public data.",
            urgent=True,
        )
    files = [r for r in records if not r.imported and r.source != "starter"]
    notes = {f"{r.spec.title}: {note}" for r in files for note in r.notes}
    # A note may quote the file.
    for note in sorted(notes) if study.texts else ():
        yield Caveat("Data", sentence(note))
    if notes and not study.texts:
        yield Caveat(
            "Data", f"{counted(len(notes), 'note')} on the files, which may quote them, left out."
        )
    if credits := sorted({record.imported for record in records if record.imported}):
        yield Caveat(
            "Imported replies",
            f"{' '.join(map(sentence, credits))} They answer the authors' prompts, and are never "
            "pooled or ranked with runs of ours.",
            sorted({note for record in records if record.imported for note in record.notes}),
            shown=0,
        )
    if study.rule_notes:
        yield Caveat("The paper's rules", " ".join(study.rule_notes))


def method(study: StudyView) -> Iterator[Caveat]:
    """Note what a careful reader of the tables should know."""
    yield from about_runs(
        "Below the majority baseline",
        "Always giving the commonest label would have scored higher.",
        lambda run: run["majority_baseline"].value - run["accuracy"].value - 1e-9,
        lambda run: (
            f"{percent(run['accuracy'].value)} against {percent(run['majority_baseline'].value)}"
        ),
        study.runs,
        urgent=lambda run: study.best.get(run.model) == run.strategy,
    )
    yield from (Caveat("Rewritten items", note) for note in study.rewrite_notes)
    if study.findings.notes:
        yield Caveat("Method", " ".join(map(sentence, study.findings.notes)))
    if runs := [str(run) for run in study.runs if not run.ranked]:
        yield Caveat(
            f"Not ranked: {counted(len(runs), 'run')}",
            "A later sweep took their names, or they ran on other items than the rest. They are "
            "in the full tables only.",
            runs,
            shown=0,
        )
