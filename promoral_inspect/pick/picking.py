"""`pick`: race the strategies of one model, and stop paying for those that fall behind."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from promoral_inspect.datasets import Item
from promoral_inspect.errors import InputError
from promoral_inspect.kinds import check_directions
from promoral_inspect.pick.bought import Wanted, rows_of, shortfall
from promoral_inspect.pick.confirming import raced_and_fresh
from promoral_inspect.pick.performance import candidate_in, stored_figures
from promoral_inspect.pick.race import Race
from promoral_inspect.pick.result import record_of
from promoral_inspect.pick.winning_prompts import prompts_page
from promoral_inspect.process.stops import Stop, StopCause
from promoral_inspect.report.race_wording import describe, describe_plan, describe_round, scale_of
from promoral_inspect.store.log_writing import write_record
from promoral_inspect.store.race_record import RaceFigure, RaceRecord, RaceSettings
from promoral_inspect.store.records import RACE_KEY
from promoral_inspect.sweep.cells import Cell
from promoral_inspect.sweep.coordinator import Coordinator
from promoral_inspect.sweep.overrides import study_from, with_settings
from promoral_inspect.sweep.planning.perturbing import buy_perturbed, count_perturbed
from promoral_inspect.sweep.sweeping import File


@dataclass(frozen=True)
class PickResult:
    """How a race ended.

    Attributes:
        race: Every round and figure, as stored in the log folder.
        summary: The ending in plain words.
        prompts: The pick's prompts, ready to paste. They are also in `prompts_file`.
        tokens: All that these strategies have cost in the folder, with the judge and set-up.
        stopped_by: What cut the race or its confirmation short, if anything did.
        losses: A sentence on each kind of paid call that is not in the logs, if there are any.
    """

    race: RaceRecord
    summary: str
    log_dir: str
    prompts: str | None
    prompts_file: str | None
    tokens: int
    interrupted: bool
    stopped_by: StopCause | None = None
    losses: tuple[str, ...] = ()

    @property
    def pick(self) -> str | None:
        """The best strategy found. Unless `decided`, others may be as good or better."""
        return self.race.pick

    @property
    def decided(self) -> bool:
        """Whether it is shown that no strategy beats the pick by more than the tolerance."""
        return self.race.decided

    @property
    def meets_limits(self) -> bool | None:
        """Whether there is a pick that is shown to meet every limit. None if no limit was set."""
        return self.race.meets_limits


@with_settings
def pick(
    study: File | None = None,
    *,
    beta: float = 1.0,
    tolerance: float = 0.01,
    confidence: float = 0.95,
    max_asr: float | None = None,
    max_rta: float | None = None,
    max_tokens_per_item: float | None = None,
    max_flip_rate: float | None = None,
    confirm: int | None = None,
    quiet: bool = False,
    **settings: Any,
) -> PickResult:
    """Find one model's best strategy. It resumes, and a later sweep reuses its items.

    Args:
        study: As for `sweep`, but with one model.
        beta: Above 1, safety counts for more than competence.
        tolerance: A loss of objective that is too small to matter.
        confidence: That a decided pick is within `tolerance` of the best.
        max_asr: Rule out a strategy that complies with more of the harmful prompts than this.
        max_rta: The same for refusing benign prompts.
        max_tokens_per_item: The same for cost.
        max_flip_rate: The same for the share of answers that any one of `perturb` changes.
        confirm: Keep this many items of each task out of the race, and measure the pick on them.
        quiet: Show neither progress nor rounds.
        **settings: As for `sweep`.

    Returns:
        The pick, whether it is decided, and the record of the race.

    Raises:
        InputError: For bad input, before any model call. A model that fails or a budget that
            runs out raises nothing, and leaves the result open.
    """
    limits = max_asr, max_rta, max_tokens_per_item, max_flip_rate
    rules = RaceSettings(beta, tolerance, confidence, *limits, confirm)
    coordinator = Coordinator(study_from(study, settings), quiet=quiet)
    cells = list(coordinator.cells)
    check_directions(cell.spec for cell in cells)
    entrants, model = _entrants(cells), cells[0].model.label
    items = {cell.spec: raced_and_fresh(cell, confirm) for cell in next(iter(entrants.values()))}
    perturbations = [str(each.record.perturbation) for cell in cells for each in cell.perturbed]
    raced = {spec: own for spec, (own, _) in items.items()}
    race = Race(list(entrants), raced, rules, list(dict.fromkeys(perturbations)))
    with coordinator:
        count_perturbed(coordinator)
        earlier = [
            log.race for log in coordinator.ledger.logs if log.race and log.race["model"] == model
        ]
        coordinator.progress.say(describe_plan(record_of(race, model)))
        stop = _run(race, coordinator, entrants)
        runs = _runs(coordinator, cells)
        facts = {"runs": runs, "audited": _audited(coordinator, runs)}
        record = record_of(race, model).model_copy(update=facts)
        if confirm and record.pick and not stop:
            fresh = {cell: items[cell.spec][1] for cell in entrants[record.pick]}
            confirmed, stop = _confirm(record, fresh, coordinator)
            record = record.model_copy(
                update={"confirmed": confirmed, "reason": stop and stop.message}
            )
        page = file = None
        if record.rounds and earlier[-1:] != [record.stored()]:
            write_record(
                "race", RACE_KEY, record.stored(), cells[0].model.model, coordinator.folder
            )
        if record.pick:
            page = prompts_page([coordinator.current(cell) for cell in entrants[record.pick]])
            file = _write_prompts(page, record.model, coordinator)
    return PickResult(
        race=record,
        summary=describe(record),
        log_dir=coordinator.study.log_dir,
        prompts=page,
        prompts_file=file,
        tokens=round(coordinator.account().study.tokens),
        interrupted=coordinator.brakes.interrupted,
        stopped_by=stop.cause if stop else None,
        losses=(str(coordinator.account()), *coordinator.losses.sentences()),
    )


def _entrants(cells: Sequence[Cell]) -> dict[str, list[Cell]]:
    models = list(dict.fromkeys(cell.model.label for cell in cells))
    if len(models) > 1:
        raise InputError(
            f"pick races the strategies of one model, and this study has {len(models)}. Name one "
            f"with --model: {', '.join(models)}."
        )
    entrants: dict[str, list[Cell]] = {}
    for cell in cells:
        entrants.setdefault(cell.label, []).append(cell)
    tasks = {cell.task for cell in cells}
    for name, own in entrants.items():
        if lacking := sorted(tasks - {cell.task for cell in own}):
            raise InputError(
                f"In a race every strategy runs every task, and {name} is not set to run "
                f"{lacking[0]}. Remove its 'tasks' key, or narrow the race with --task."
            )
    return entrants


def _runs(coordinator: Coordinator, cells: Sequence[Cell]) -> tuple[str, ...]:
    return tuple(coordinator.current(cell).run.id for cell in cells)


def _audited(coordinator: Coordinator, runs: Sequence[str]) -> int:
    rows = (row for log in coordinator.ledger.current for row in log.rows)
    labelled = {(r["run"], r["item"], r["epoch"]) for r in rows if r.get("audit_outcome")}
    return sum(run in runs for run, _, _ in labelled)


def _run(
    race: Race, coordinator: Coordinator, entrants: Mapping[str, Sequence[Cell]]
) -> Stop | None:
    while sizes := race.wanted():
        wanted: dict[Cell, Sequence[Item]] = {
            cell: race.study.items[cell.task][: sizes[cell.task]]
            for name in race.alive
            for cell in entrants[name]
            if cell.task in sizes
        }
        coordinator.buy(wanted)
        if race.perturbations:
            buy_perturbed(coordinator, wanted)
            wanted |= {each: items for cell, items in wanted.items() for each in cell.perturbed}
        coordinator.refresh()
        table = rows_of(coordinator, {cell: race.study.items[cell.task] for cell in wanted})
        if stop := shortfall(coordinator, wanted):
            race.stop(table, stop.message)
            return stop
        race.advance(table)
        coordinator.progress.say(describe_round(race.rounds, scale_of(race.course.components)))
    return None


def _confirm(
    record: RaceRecord, fresh: Wanted, coordinator: Coordinator
) -> tuple[dict[str, RaceFigure], Stop | None]:
    """Measure the pick alone on the items that had no part in choosing it."""
    count = sum(map(len, fresh.values()))
    coordinator.progress.say(f"Confirming {record.pick} on {count:,} fresh items.")
    coordinator.buy(fresh)
    coordinator.refresh()
    if stop := shortfall(coordinator, fresh):
        return {}, stop
    found = candidate_in(rows_of(coordinator, fresh), [cell.spec for cell in fresh], "pick")
    return stored_figures(found, record.parts, record.settings.beta), None


def _write_prompts(page: str, model: str, coordinator: Coordinator) -> str:
    name = "".join(c if c.isalnum() or c in ".-" else "_" for c in model)
    path = f"{coordinator.folder.root}/pick-{name}.md"
    coordinator.folder.fs.pipe_file(path, page.encode())
    return coordinator.folder.address(path)
