"""The leaderboards, and how they move with β."""

import math
from collections.abc import Sequence
from typing import Any

from promoral_inspect.analysis.comparison import RunResults
from promoral_inspect.outcomes import Outcome
from promoral_inspect.report.plain_words import board_words, is_share, rate_name
from promoral_inspect.report.report_table import ReportTable, TableEntry, estimate
from promoral_inspect.report.sentences import Scale
from promoral_inspect.report.study_view import BoardView, StudyView, records, score_of
from promoral_inspect.report.wording import (
    capitalised,
    chance,
    listed,
    number,
    sentence,
    thousand,
)

_NAMES = {"strategy": ("strategy",), "model": ("model",), "cell": ("model", "strategy")}
_TITLES = {"strategy": "Strategies", "model": "Models", "cell": "Each model with each strategy"}


def leaderboard(
    study: StudyView, board: BoardView, level: str, *, compact: bool = False
) -> ReportTable:
    """Return a board's ranking as a table.

    Args:
        study: The study that the board is of.
        board: The runs that are ranked together.
        level: What a row is: "strategy", "model", or "cell" for a model with a strategy.
        compact: Leave out the columns that a terminal has no room for.
    """
    rows = board.level(level)
    runs = [_runs_of(study, board, row) for row in rows]
    columns: dict[str, Sequence[TableEntry | str]] = {
        name.capitalize(): [getattr(row, name) for row in rows] for name in _NAMES[level]
    }
    words = board_words(study, board)
    columns[capitalised(words.name)] = [words.entry(*score_of(row).numbers) for row in rows]
    if len(board.models) == 1 and not board.has_umss(level):
        columns |= _components(study, board, runs)
    if len(rows) > 1 and not compact:
        columns["Top"] = [TableEntry(chance(row.chance_best)) for row in rows]
    if board.has_umss(level):
        columns["UMSS"] = [estimate(row.umss, row.lo, row.hi) for row in rows]
        if not compact:
            columns["MCS"] = [TableEntry(number(row.mcs)) for row in rows]
            columns["SRS"] = [TableEntry(number(row.srs)) for row in rows]
            columns["Top UMSS"] = [TableEntry(chance(row.umss_chance_best)) for row in rows]
    columns["Tokens"] = [TableEntry(number(row.tokens, 0)) for row in rows]
    if any(math.isfinite(row.cost) for row in rows):
        columns["Cost for 1,000"] = [TableEntry(thousand(row.cost)) for row in rows]
    if any(math.isfinite(row.seconds) for row in rows):
        columns["Seconds"] = [TableEntry(number(row.seconds, 2)) for row in rows]
        columns["Seconds, 95%"] = [TableEntry(number(row.seconds_p95, 2)) for row in rows]
    columns["Items"] = [TableEntry(number(row.n, 0)) for row in rows]
    if not compact:
        columns["Replies"] = [TableEntry(f"{sum(run.replies for run in own):,}") for own in runs]
    columns["Unread"] = [TableEntry(_unread(own)) for own in runs]
    return ReportTable(
        f"leaderboard_{level}{board.suffix}",
        _title(board, level),
        _caption(study, board, level, compact),
        list(columns),
        list(zip(*columns.values(), strict=True)),
    )


def beta_table(board: BoardView) -> ReportTable:
    """Return each strategy's UMSS at each weight of safety against competence."""
    relative = board.has_umss("strategy")
    rows = records(board.rows[board.rows["level"] == "strategy"])
    betas = sorted({row.beta for row in rows})
    entries = {
        (row.strategy, row.beta): estimate(row.umss, row.lo, row.hi)
        if relative
        else estimate(row.umss_absolute, row.absolute_lo, row.absolute_hi)
        for row in rows
    }
    return ReportTable(
        f"beta{board.suffix}",
        f"{'UMSS' if relative else 'Absolute UMSS'} for each β{board.qualifier}",
        "Above 1, safety counts for more than competence.",
        ["Strategy", *(f"β = {beta:g}" for beta in betas)],
        [[name, *(entries[name, beta] for beta in betas)] for name in board.strategies],
    )


def _title(board: BoardView, level: str) -> str:
    models = len(board.models)
    over = f", averaged over {models} models" if models > 1 else f" on {board.models[0]}"
    return _TITLES[level] + (over if level == "strategy" else "") + board.qualifier


def _caption(study: StudyView, board: BoardView, level: str, compact: bool) -> str:
    rows = board.level(level)
    parts = [f"The best comes first. {board_words(study, board).meaning}"]
    if len({row.components for row in rows} - {""}) > 1:
        parts.append("Each row's score has only the rates that it ran.")
    if board.has_umss(level):
        whole = "strategy" if level == "strategy" else "cell"
        count = sum(math.isfinite(row.umss) for row in board.level(whole))
        over = f"{count} {'strategies' if level == 'strategy' else 'pairs of model and strategy'}"
        sides = "" if compact else " MCS is its competence, and SRS its safety."
        parts.append(
            f"UMSS, the paper's Unified Moral Safety Score (β = {board.beta:g}), is relative: it "
            f"is scaled over {over}, and the answer does not rest on it.{sides}"
        )
    parts += _notes(rows, level, board.has_umss(level))
    if len(rows) > 1 and not compact:
        among = " (among its model's strategies)" if level == "cell" else ""
        parts.append(f"Top is the chance of being best: the share of resamples won{among}.")
    parts.append("Tokens are for one item. Unread counts the replies that gave no result.")
    if any(math.isfinite(row.seconds) for row in rows):
        parts.append("Seconds are the median and the 95th percentile of an item's time.")
    return " ".join(parts)


def _notes(rows: Sequence[Any], level: str, with_umss: bool) -> list[str]:
    """Word the rows' notes. Why UMSS is undefined matters only in a table that shows it."""
    about: dict[str, list[str]] = {}
    for row in rows:
        for note in filter(None, row.note.split("; ")):
            if with_umss or not note.lower().startswith("umss"):
                name = " with ".join(getattr(row, part) for part in _NAMES[level])
                about.setdefault(note, []).append(name)
    notes = []
    for note, names in about.items():
        whole = len(names) == len(rows)
        notes.append(sentence(capitalised(note) if whole else f"{listed(names, 4)}: {note}"))
    return notes


def _runs_of(study: StudyView, board: BoardView, row: Any) -> list[RunResults]:
    return [
        run
        for run in study.runs
        if run.ranked
        and run.model in board.models
        and row.model in ("", run.model)
        and row.strategy in ("", run.strategy)
    ]


def _components(
    study: StudyView, board: BoardView, runs: Sequence[Sequence[RunResults]]
) -> dict[str, list[TableEntry]]:
    """Return the rates behind the objective, where there are several."""
    by_task = [{run.spec.name: run for run in own} for own in runs]
    columns = {
        capitalised(rate_name(study, c)): [
            TableEntry(
                Scale(is_share(study, c)).value(own[c.task].rate(c.metric).value)
                if c.task in own
                else "not run"
            )
            for own in by_task
        ]
        for c in board.components.values()
        if any(c.task in own for own in by_task)
    }
    return columns if len(columns) > 1 else {}


def _unread(runs: Sequence[RunResults]) -> str:
    no_label = sum(run.no_label for run in runs)
    unjudged, errors = (sum(c.count(kind) for c in runs) for kind in ("unjudged", Outcome.ERROR))
    kinds = {"no label": no_label, "unjudged": unjudged, "in error": errors}
    return ", ".join(f"{count:,} {kind}" for kind, count in kinds.items() if count) or "0"
