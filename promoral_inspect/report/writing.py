"""From a log folder to a report."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from promoral_inspect.analysis.comparison import ChoiceRules
from promoral_inspect.analysis.gate import check_margin
from promoral_inspect.analysis.paper_rules import paper_rules
from promoral_inspect.analysis.results import read_results
from promoral_inspect.analysis.statistics import Findings, analyse
from promoral_inspect.analysis.statistics.groups import group_columns, with_one_spelling
from promoral_inspect.errors import InputError, unknown_name
from promoral_inspect.report.caveats import caveats
from promoral_inspect.report.discretion import discreet_name, without_words
from promoral_inspect.report.precedents import precedents_of
from promoral_inspect.report.races import races_of
from promoral_inspect.report.study_view import StudyView
from promoral_inspect.report.summary import summary
from promoral_inspect.report.terminal import answer_text, terminal_text
from promoral_inspect.report.wording import printable
from promoral_inspect.store.race_record import RaceSettings

RULES = ("ours", "paper")
FIGURE_FORMATS = ("svg", "pdf", "png")


@dataclass(frozen=True, repr=False)
class Report:
    """What the logs show. Printing it gives the text that `promoral report` prints."""

    _study: StudyView
    out: Path | None = None
    """The folder that the files were written to, if any were."""
    _files: Sequence[str] = ()

    @property
    def findings(self) -> Findings:
        """Every number, in DataFrames, and the choice."""
        return self._study.findings

    @property
    def answer(self) -> str:
        """The answer in plain words."""
        return answer_text(self._study)

    @property
    def warnings(self) -> tuple[str, ...]:
        """Every reason to trust a figure less, those that could change the answer first."""
        return tuple(printable(str(caveat)) for caveat in caveats(self._study))

    def text(self, width: int = 100) -> str:
        """Return the answer, warnings and leaderboard, with sentences wrapped at `width`."""
        return terminal_text(self._study, self.out, self._files, width)

    def summary(self) -> dict[str, Any]:
        """Return the choice, the answers and the rest, as `promoral report --json` does."""
        return summary(self._study, self.out, self._files)

    def __repr__(self) -> str:
        return self.text()


def write_report(
    log_dir: str | PathLike[str],
    out: str | PathLike[str] | None = None,
    *,
    rules: Literal["ours", "paper"] = "ours",
    baseline: str | None = None,
    beta: float = 1.0,
    tolerance: float = 0.01,
    margin: float = 0.05,
    figures: str | Sequence[str] = "svg",
    seed: int = 0,
    by: str | Sequence[str] = (),
    balanced: bool = False,
    texts: bool = True,
    harmful_texts: bool = False,
    score: str | Sequence[str] | None = None,
    lower_is_better: bool = False,
) -> Report:
    """Say which prompt and model to use, and write report.html, figures and tables.

    Args:
        log_dir: A local or remote folder of Inspect logs.
        out: The local folder for the files. The command's is report; Python writes none without it.
        rules: "paper" computes the figures as the paper's code did.
        baseline: What you have now: a prompt, a strategy, a model or `MODEL:NAME`. By default, the
            first that was given to the sweep.
        beta: Above 1, safety counts for more than competence.
        tolerance: The loss on each rate that a cheaper candidate may have.
        margin: The loss on each rate that must be ruled out for a better one, as in `compare`.
        figures: The exported figures' formats, from "svg", "pdf" and "png".
        seed: Fixes the bootstrap.
        by: Columns of the items' file. Each of their values gets its own figures.
        balanced: Rank on balanced accuracy, for labels of which some are rare.
        texts: False leaves the items' texts, the replies and the prompts out of every file.
        harmful_texts: Put harmful prompts, and the replies to them, in the CSV files too.
        score: One or several scores of other suites' tasks, each `[TASK=]NAME[:lower|:higher]`.
        lower_is_better: The direction of those that are given none.

    Returns:
        The findings. Printing them gives the text that `promoral report` prints.

    Raises:
        InputError: For a bad option, a folder without results, or an `out` that cannot be written.
    """
    formats, columns = _each_once(figures), _each_once(by)
    _check_options(rules, beta, tolerance, formats, seed)
    folder = None if out is None else _local_folder(out)
    results = read_results(log_dir, score=score, lower_is_better=lower_is_better)
    races, notes = races_of(results)
    if not texts:
        results, baseline = without_words(results), baseline and discreet_name(baseline)
        standing = (
            {"outdated": tuple(map(discreet_name, r.outdated)), "audited_since": r.audited_since}
            for r in races
        )
        races = tuple(
            race.model_copy(update=own)
            for race, own in zip(races_of(results)[0], standing, strict=True)
        )
    results = replace(results, table=with_one_spelling(results.table))
    results = replace(results, notes=(*results.notes, *notes))
    scored = paper_rules(results) if rules == "paper" else results
    settings: dict[str, Any] = {"by": columns, "balanced": balanced, "as_judged": rules == "paper"}
    asked = ChoiceRules(beta, tolerance, margin, precedents_of(results, races))
    findings = analyse(scored, rules=asked, baseline=baseline, seed=seed, **settings)
    check_margin(margin, findings.runs)
    rule_notes = scored.notes[len(results.notes) :]
    groups = group_columns(scored.table, columns)
    study = StudyView(
        replace(scored, notes=results.notes),
        findings,
        rules,
        rule_notes,
        races,
        groups,
        texts,
        harmful_texts,
    )
    return Report(study, folder, _write(study, folder, formats) if folder else ())


def _each_once(names: str | Sequence[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(dict.fromkeys(names))


def _check_options(
    rules: str, beta: float, tolerance: float, formats: Sequence[str], seed: int
) -> None:
    if rules not in RULES:
        raise InputError(unknown_name("rules", rules, RULES))
    for name in formats:
        if name not in FIGURE_FORMATS:
            raise InputError(unknown_name("figure format", name, FIGURE_FORMATS))
    # They mean here what they mean in a race, and have the same bounds.
    RaceSettings(beta=beta, tolerance=tolerance)
    if not isinstance(seed, int) or seed < 0:
        raise InputError(f"seed (--seed) must be a whole number, 0 or more; got {seed!r}.")


def _local_folder(out: str | PathLike[str]) -> Path:
    if "://" in str(out):
        raise InputError(f"--out must be a local folder, not {out}. Copy the files afterwards.")
    folder = Path(out).expanduser()
    if folder.is_file():
        raise InputError(f"--out must be a folder, and {folder} is a file. Name another.")
    return folder


def _write(study: StudyView, out: Path, formats: Sequence[str]) -> list[str]:
    # The chart library is slow to load, and a report without files has no use for it.
    from promoral_inspect.report.exports import write_files

    try:
        return write_files(study, out, formats)
    except OSError as error:
        raise InputError(
            f"Cannot write {error.filename or out}: {error.strerror or error}. Close the file if "
            "it is open, or name another folder with --out."
        ) from None
