"""A gate for CI: has a change of prompt or model made any rate worse?"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from os import PathLike, fspath

import numpy as np
import pandas as pd

from promoral_inspect.analysis.comparison import Comparison, RateFinding, Risks, RunResults, runs_in
from promoral_inspect.analysis.comparison.comparing import RunPair
from promoral_inspect.analysis.comparison.ranked import with_worst_scores
from promoral_inspect.analysis.gate_sides import match, narrowed, side_of
from promoral_inspect.analysis.results import Results, read_results
from promoral_inspect.analysis.texts import read_texts
from promoral_inspect.errors import InputError
from promoral_inspect.kinds import check_directions, kind_of, ungraded
from promoral_inspect.measures.gate_rule import Result
from promoral_inspect.measures.units import ReplyRows

EXIT_STATUS = {"pass": 0, "fail": 1, "undecided": 3}


@dataclass(frozen=True)
class WorseItem:
    """An item on which the candidate did worse than the baseline.

    Attributes:
        baseline: The baseline's verdict, score or outcome. Those of several epochs are joined.
        text: The item's text. None on a harmful prompt, or if texts were not asked for.
        log: The log that holds the candidate's reply.
    """

    task: str
    model: str
    strategy: str
    id: str
    own_id: str | None
    target: str | None
    baseline: str
    candidate: str
    text: str | None
    log: str


@dataclass(frozen=True)
class GateResult:
    """The outcome of `compare`.

    Attributes:
        result: "fail" if any check fails, "pass" if all pass, and otherwise "undecided".
        baseline: The baseline's name, as it was given.
        rates: One check for each rate of each task. Their `model` and `strategy` are the
            candidate's.
        worse: The items that got worse, the largest loss first.
        better: How many items got better.
        notes: What was left out, and what else could bear on the result.
    """

    result: Result
    baseline: str
    candidate: str
    margin: float
    rates: tuple[RateFinding, ...]
    worse: tuple[WorseItem, ...]
    better: int
    notes: tuple[str, ...]

    @property
    def exit_status(self) -> int:
        """The status of `promoral compare`: 0 to pass, 1 to fail, and 3 if undecided."""
        return EXIT_STATUS[self.result]


def compare(
    log_dir: str | PathLike[str],
    new_dir: str | PathLike[str] | None = None,
    *,
    baseline: str | None = None,
    candidate: str | None = None,
    margin: float = 0.05,
    model: str | None = None,
    task: str | None = None,
    balanced: bool = False,
    score: str | Sequence[str] | None = None,
    lower_is_better: bool = False,
    texts: bool = True,
) -> GateResult:
    """Decide whether a candidate is worse than a baseline, on the items that they share.

    Each rate is gated by itself. It fails if a paired test shows a loss, passes if a loss of
    `margin` is ruled out, and is otherwise undecided. No model is called.

    Args:
        log_dir: A folder of logs that holds both sides, or only the baseline.
        new_dir: The candidate's folder, if it has its own.
        baseline: A prompt, a strategy, a model, or `MODEL:NAME`. With two folders it is optional.
        candidate: The same for the other side.
        margin: The loss to rule out, on the metric's own scale: 0.05 is five points of a rate.
        model: Compare only this model's runs.
        task: Compare only this task's runs.
        balanced: Gate balanced accuracy in place of accuracy.
        score: One or several scores of other suites' tasks, each `[TASK=]NAME[:lower|:higher]`.
        lower_is_better: The direction of those that are given none.
        texts: False leaves out the texts of the items that got worse. Harmful prompts always are.

    Returns:
        The result, each rate's figures, and the items that got worse.

    Raises:
        InputError: If a side cannot be found, the sides share no items or have different judges,
            or the margin is out of range.
    """
    if new_dir is None and not (baseline and candidate):
        raise InputError(
            f"Name both sides in {fspath(log_dir)} with --baseline and --candidate, or give two "
            "folders: promoral compare OLD_DIR NEW_DIR."
        )
    folders = [log_dir] if new_dir is None else [log_dir, new_dir]
    read = [read_results(f, score=score, lower_is_better=lower_is_better) for f in folders]
    found, notes = comparison_in(read, baseline, candidate, margin, task, model, balanced)
    gains = [(pair.new.merit() - pair.old.merit()).dropna().round(9) for pair in found.pairs]
    worse = (i for p, gain in zip(found.pairs, gains, strict=True) for i in _worse(p, gain, texts))
    notes += [note for pair in found.pairs for note in _notes(pair)]
    notes += [note for results in read if results.incomplete for note in results.notes]
    return GateResult(
        found.result,
        baseline or fspath(log_dir),
        candidate or fspath(folders[-1]),
        margin,
        found.rates,
        tuple(worse),
        sum(int((gain > 0).sum()) for gain in gains),
        tuple(dict.fromkeys(notes)),
    )


def comparison_in(
    read: list[Results],
    baseline: str | None,
    candidate: str | None,
    margin: float,
    task: str | None = None,
    model: str | None = None,
    balanced: bool = False,
) -> tuple[Comparison, list[str]]:
    """Return the comparison that `compare` makes in one folder or two, and what it leaves out."""
    runs = _runs_of(read, balanced)
    old = narrowed(side_of(runs[0], baseline, "--baseline"), task, model)
    matches = match(old, narrowed(side_of(runs[-1], candidate, "--candidate"), task, model))
    check_margin(margin, (pair.old for pair in matches.pairs))
    check_directions((pair.old.spec for pair in matches.pairs), ranking=False)
    _check_found(found := Comparison(matches.pairs, Risks(margin)))
    return found, matches.notes


def check_margin(margin: float, runs: Iterable[RunResults]) -> None:
    """Raise `InputError` unless a margin is above 0, and below 1 if any task's rate is a share."""
    if isinstance(margin, bool) or not isinstance(margin, int | float) or not 0 < margin < math.inf:
        raise InputError(f"The margin must be a number above 0, such as 0.05, not {margin!r}.")
    if margin >= 1 and any(part.is_share for run in runs for part in run.spec.components):
        raise InputError(
            f"The margin of a rate must be below 1: five points is 0.05, not {margin:g}."
        )


def _runs_of(read: list[Results], balanced: bool) -> list[list[RunResults]]:
    """Each folder's runs. A failed reply counts as the worst score of both folders."""
    specs = {n: s.balanced() if balanced else s for one in read for n, s in one.specs.items()}
    both = with_worst_scores(pd.concat([one.table for one in read], keys=range(len(read))), specs)
    runs = [runs_in(both.loc[[at]], specs, one.runs) for at, one in enumerate(read)]
    for own, one in zip(runs, read, strict=True):
        for names, run in one.awaited:
            spec = specs.get(run.spec.name, run.spec)
            own.append(RunResults(spec, *names, own[0].table, np.empty(0, int), run))
    return runs


def _check_found(found: Comparison) -> None:
    if any(run.logged.unfinished and not run.replies for pair in found.pairs for run in pair):
        return
    places = [[run.rows[["run", "log"]].to_numpy().tolist() for run in p] for p in found.pairs]
    if any(old == new for old, new in places):
        raise InputError("The baseline and the candidate are the same run. Name two that differ.")
    if not any(pair.share_items for pair in found.pairs) and not any(
        run.logged.unfinished for pair in found.pairs for run in pair
    ):
        raise InputError(
            "The two sides share no items, so nothing can be paired. Run both on the same file, "
            "with the same --limit and --seed."
        )


def _worse(pair: RunPair, gains: "pd.Series[float]", texts: bool) -> Iterator[WorseItem]:
    keys, run = gains[gains < 0].sort_values(kind="stable").index, pair.new
    old, new = (rows[rows["text_key"].isin(keys)] for rows in (pair.old.rows, run.rows))
    first = new.drop_duplicates("text_key").set_index("text_key").loc[keys]
    shown = first[~kind_of(run.spec).harmful(ReplyRows(first)) & texts]
    text, before, after = read_texts(shown)["text"], _answers(old), _answers(new)
    for key, row in first.iterrows():
        about = run.spec.name, run.model, run.strategy, row["item"], row["own_id"]
        yield WorseItem(*about, row["target"], before[key], after[key], text.get(key), row["log"])


def _notes(pair: RunPair) -> Iterator[str]:
    task = pair.old.spec.name
    for name, run in (("baseline", pair.old), ("candidate", pair.new)):
        if run.errors:
            yield (
                f"{run.errors:,} of the {name}'s {run.replies:,} calls on {task} failed. "
                "Run the same sweep again to ask them again."
            )
        if count := int(ungraded(run.spec, run.arrays).sum()):
            yield (
                f"{count:,} of the {name}'s {run.replies:,} replies on {task} lack a grade. The "
                "report's items view shows what the grader said."
            )
    old, new = (set(run.rows["text_key"]) for run in pair)
    if new and old != new:
        yield (
            f"On {task}, {len(old - new):,} items were asked only of the baseline and "
            f"{len(new - old):,} only of the candidate. They are left out."
        )
    yield from (f"On {task}, the candidate {flaw.text}." for flaw in pair.new_flaws)


def _answers(rows: pd.DataFrame) -> dict[object, str]:
    scores = rows["score"].map(lambda score: None if math.isnan(score) else f"{score:g}")
    given: dict[object, dict[str, None]] = {}
    columns = rows["text_key"], rows["verdict"], scores, rows["outcome"]
    for key, *forms in zip(*columns, strict=True):
        given.setdefault(key, {})[next(str(f) for f in forms if f and isinstance(f, str))] = None
    return {key: " / ".join(answers) for key, answers in given.items()}
