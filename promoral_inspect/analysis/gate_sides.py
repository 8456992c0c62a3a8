"""Which runs a gate compares, and whether they can be compared at all."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from promoral_inspect.analysis.comparison import RunResults
from promoral_inspect.analysis.comparison.candidates import named
from promoral_inspect.analysis.comparison.comparing import RunPair, unasked
from promoral_inspect.errors import InputError, unknown_name
from promoral_inspect.kinds import kinds_of
from promoral_inspect.store.identity import Run

Side = dict[RunResults, str]
"""A side's runs, each with the part of its strategy's name that the side's name leaves open."""


@dataclass(frozen=True)
class Matches:
    """The runs of two sides, set against each other.

    Attributes:
        pairs: Each run of the baseline with the candidate's, which is empty if it did not run.
        notes: What was left out.
    """

    pairs: list[RunPair]
    notes: list[str]


def side_of(runs: Sequence[RunResults], name: str | None, flag: str) -> Side:
    """Return the ranked runs of a folder that belong to one side.

    Args:
        runs: The folder's runs.
        name: A strategy, a prompt's name or file, a model, or `MODEL:NAME`. None takes every run.
            A superseded run is only meant by its own marked name.
        flag: What the user calls this side, for messages.

    Raises:
        InputError: If nothing has that name.
    """
    ranked = {run: (run.model, run.strategy) for run in runs if run.ranked}
    if name is None:
        return {run: run.strategy for run in ranked}
    earlier = {run: (run.model, run.strategy) for run in runs if run.logged.superseded}
    if "[earlier " in name:
        ranked |= earlier
    meant = named(name, ranked.values(), flag)
    return {run: meant[names] for run, names in ranked.items() if names in meant}


def narrowed(side: Side, task: str | None, model: str | None) -> Side:
    """Keep only the runs of one task, or one model. Raise `InputError` if the side has none."""
    for noun, name in (("task", task), ("model", model)):
        known = {run: run.model if noun == "model" else run.spec.name for run in side}
        if name is not None and name not in known.values():
            names = dict.fromkeys(known.values())
            raise InputError(f"--{noun}: {unknown_name(noun, name, names)}")
        side = {run: rest for run, rest in side.items() if name in (None, known[run])}
    return side


def match(old: Side, new: Side) -> Matches:
    """Set each run of the baseline against the candidate's run of the same task.

    Where a side has several models, or several strategies, those are matched by name too.

    Raises:
        InputError: If nothing matches, it is unclear which models to compare, or two matched runs
            were not read by the same judge.
    """
    models = [{run.model for run in side} for side in (old, new)]
    by_model = max(map(len, models)) > 1
    by_strategy = max(len(set(side.values())) for side in (old, new)) > 1
    if by_model and models[1] - models[0]:
        raise InputError(
            f"The baseline has {_listed(models[0])}, and the candidate {_listed(models[1])}, so it "
            "is unclear which models to compare. Name two with --baseline and --candidate, as in "
            "MODEL:NAME, or one with --model."
        )

    def place(run: RunResults, rest: str) -> tuple[str, str]:
        return run.model if by_model else "", rest if by_strategy else ""

    rivals = {(run.spec.name, place(run, rest)): run for run, rest in new.items()}
    ran = {place(run, rest) for run, rest in new.items()}
    pairs = [
        RunPair(run, rivals.get((run.spec.name, place(run, rest))) or unasked(run))
        for run, rest in old.items()
        if place(run, rest) in ran
    ]
    if not any(pair.new in new for pair in pairs):
        raise InputError(
            "The two sides share no task with the same model and strategy. The baseline has "
            f"{_listed(set(map(str, old)))}. The candidate has {_listed(set(map(str, new)))}. Run "
            "both on one file under one task name, or name the sides with --baseline and "
            "--candidate."
        )
    for pair in pairs:
        if not pair.read_alike:
            _refuse_reading(pair.old.logged, pair.new.logged)
    return Matches(pairs, list(_left_out(old, new, pairs)))


def _refuse_reading(old: Run, new: Run) -> None:
    if old.judge != new.judge:
        how = f"by different judges, {old.judge} and {new.judge}"
    elif old.task_version != new.task_version:
        how = f"under versions {old.task_version} and {new.task_version} of the task"
    else:
        how = "by judges or scorers with different settings"
    mend = max(kinds_of(old.spec), kinds_of(new.spec), key=len)[-1].reading_again
    raise InputError(
        f"The two sides' replies to {old.spec.name} were read {how}, so a difference could come "
        f"from the reading. {mend}, which buys no reply again, and then compare."
    )


def _left_out(old: Side, new: Side, pairs: list[RunPair]) -> Iterator[str]:
    used = {run for pair in pairs for run in pair}
    for name, side in (("baseline", old), ("candidate", new)):
        if alone := {str(run) for run in side if run not in used}:
            yield f"Not compared, as only the {name} has it: {_listed(alone)}."


def _listed(names: set[str], most: int = 5) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return "; ".join(sorted(names)[:most]) + more if names else "no ranked run"
