"""The races of `promoral pick` in a report: whether each still stands, and who went when."""

from dataclasses import dataclass

from pydantic import ValidationError

from promoral_inspect.analysis.results import Results
from promoral_inspect.measures.corrected import MIN_LABELS
from promoral_inspect.report.race_wording import (
    figure_entry,
    figure_titles,
    headline,
    honest_score,
    limit_name,
)
from promoral_inspect.report.report_table import ReportTable, TableEntry
from promoral_inspect.report.wording import capitalised
from promoral_inspect.store.race_record import Drop, Exit, RaceFigure, RaceRecord


@dataclass(frozen=True)
class Runner:
    """One strategy in a race, with its objective in the last round that it ran in."""

    strategy: str
    last_round: int | None
    """Counted from 0."""
    figure: RaceFigure
    drop: Drop | None

    @property
    def short_reason(self) -> str:
        """Why it was dropped, in words that fit beside a chart. Empty if it was not."""
        if self.drop is None:
            return ""
        limit = f"{limit_name(self.drop.limit)} limit" if self.drop.limit else "limit"
        return {
            Exit.BEATEN: "beaten",
            Exit.OUT_OF_REACH: "out of reach",
            Exit.BREAKS_LIMIT: f"over the {limit}",
            Exit.LIMIT_NOT_SHOWN: f"{limit} not shown met",
            Exit.FLAWED: "same answer throughout",
        }[self.drop.why]


def races_of(results: Results) -> tuple[tuple[RaceRecord, ...], list[str]]:
    """Read the newest race on each model, and mark those that later runs have outdated.

    Returns:
        The races, and a note for each record that cannot be read.
    """
    newest = {
        (
            run.record.model_label or run.model,
            run.record.strategy_label or run.strategy.label,
            run.record.task,
        ): run.id
        for run in results.runs.values()
        if not (run.record.imported or run.record.perturbation)
    }
    races, notes = [], []
    for stored in results.races:
        try:
            race = RaceRecord.model_validate(stored)
        except ValidationError:
            notes.append(
                f"The record of the race on {stored.get('model')} is damaged, or from a later "
                "release, and is not drawn. Its replies are counted."
            )
            continue
        raced = {None, *race.runs}
        changed = tuple(
            name
            for name in race.strategies
            if any(newest.get((race.model, name, task)) not in raced for task in race.items)
        )
        labels = results.table.groupby("run")["audit_outcome"].count().reindex(race.runs).fillna(0)
        audited_since = bool(labels.sum() > race.audited and labels.max() >= MIN_LABELS)
        races.append(race.model_copy(update={"outdated": changed, "audited_since": audited_since}))
    return tuple(races), notes


def runners(race: RaceRecord) -> list[Runner]:
    """List the pick, then those that lasted longest."""
    drops = {drop.strategy: drop for look in race.rounds for drop in look.dropped}
    field = []
    for strategy in race.strategies:
        ran = [index for index, look in enumerate(race.rounds) if strategy in look.objective]
        figure = race.rounds[ran[-1]].objective[strategy] if ran else RaceFigure()
        field.append(Runner(strategy, ran[-1] if ran else None, figure, drops.get(strategy)))
    return sorted(
        field,
        key=lambda r: (
            r.strategy != race.pick,
            r.drop is not None,
            1 if r.last_round is None else -r.last_round,
            -(r.figure.value or 0),
        ),
    )


def race_summary(race: RaceRecord) -> str:
    """Say how a race ended, in one paragraph, and how that bears on the rest of the report."""
    parts = [headline(race).replace("\n", " ")]
    if not race.stands:
        return parts[0]
    if race.pick:
        parts.append(honest_score(race))
    if race.settings.limits:
        parts.append("The leaderboard ranks strategies without the race's limits.")
    return " ".join(parts)


def race_table(race: RaceRecord, index: int) -> ReportTable:
    """Tabulate who was dropped when and why. `index` numbers the race among the report's."""
    title, scale = figure_titles(race.parts)["objective"]
    rows = [
        (
            runner.strategy,
            TableEntry("0" if runner.last_round is None else f"{runner.last_round + 1}"),
            TableEntry(f"{_items(race, runner):,}"),
            figure_entry(runner.figure, scale),
            _fate(race, runner),
        )
        for runner in runners(race)
    ]
    return ReportTable(
        f"race_{index}",
        f"Who was dropped when and why, on {race.model}",
        "Each score is on the items answered by the strategy's last round, with an ordinary "
        "95% interval.",
        ("Strategy", "Rounds", "Items", capitalised(title), "Outcome"),
        rows,
    )


def _items(race: RaceRecord, runner: Runner) -> int:
    return 0 if runner.last_round is None else sum(race.rounds[runner.last_round].items.values())


def _fate(race: RaceRecord, runner: Runner) -> str:
    if runner.drop:
        return f"dropped: {runner.short_reason}"
    pick = "the pick" if race.stands else "the pick (outdated)"
    return pick if runner.strategy == race.pick else "still in"
