"""What a log folder already holds of a study, and what that cost."""

from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlsplit

from promoral_inspect.datasets import Item
from promoral_inspect.errors import InputError
from promoral_inspect.kinds import grader_for
from promoral_inspect.store.answering_models import answering_notes
from promoral_inspect.store.archive import Ask as Ask
from promoral_inspect.store.identity import Run
from promoral_inspect.store.log_reading import Log, best_rows, bound_grader, joined_runs, replaced
from promoral_inspect.store.paid import Cost, Paid
from promoral_inspect.store.records import Selection, fingerprint
from promoral_inspect.sweep.cells import Cell


@dataclass(frozen=True)
class Held:
    """A reply that some log holds."""

    run: Run
    row: Mapping[str, Any]
    current: bool
    """No later log stands in for its own."""


def awaits_judge(reading: Mapping[str, Any]) -> bool:
    """Return whether the grader never replied to this reading, so that asking again may help."""
    failed = reading.get("judge_failed") and reading.get("judge_tokens") is None
    return bool((failed and "audit_outcome" not in reading) or reading.get("ungraded"))


class Ledger:
    """The replies that a folder's logs hold, and what they cost.

    Args:
        logs: Oldest first.
        ask_again: The outcomes that count as no reply.
        since: A reply that was bought from this time on counts, whatever its outcome.

    Raises:
        InputError: A log cannot be read. Going on without it would buy its replies again.
    """

    def __init__(
        self, logs: Sequence[Log], ask_again: Collection[str] = (), since: str = ""
    ) -> None:
        if unread := [f"{log.path} {log.problem}." for log in logs if log.unreadable]:
            raise InputError(
                f"{' '.join(unread)} The command has stopped, so as not to buy the same replies "
                "again. Try again, or restore the file from a copy. If it is lost, delete it: its "
                "items are then bought again, and what they had cost is left out of the total."
            )
        old = replaced(list(logs))
        self.logs, self._ask_again, self._since = logs, ask_again, since
        self.current = [log for log in logs if log.path not in old]
        self.done: dict[str, set[Ask]] = defaultdict(set)
        """By run id."""
        self.runs = joined_runs(self.current)
        self._held: dict[str, dict[Ask, list[Held]]] = defaultdict(lambda: defaultdict(list))
        self._selections: dict[str, Selection] = {}
        self._adopted: dict[str, str | None] = {}
        self._paid: dict[str, Paid] = defaultdict(Paid)
        for log in logs:
            self._enter(log, current=log.path not in old)

    def _enter(self, log: Log, *, current: bool) -> None:
        if log.setup:
            self._paid[log.setup] += log.paid
            if log.selection:
                self._selections.setdefault(log.setup, log.selection)
        for asked in log.study.runs if log.study else ():
            self._adopted.setdefault(asked.run.replies, asked.adopted_as)
        if log.runs:
            self._paid[next(iter(log.runs.values())).replies] += log.paid
        for row in log.rows:
            fresh = self._since and row.get("started", "") >= self._since
            if "scorer" in row and (fresh or row["outcome"] not in self._ask_again):
                run, ask = log.runs[row["run"]], (row["item"], row["epoch"])
                self._held[run.replies][ask].append(Held(run, row, current))
                if current and not awaits_judge(row):
                    self.done[run.id].add(ask)

    def confirmed(self, cell: Cell) -> Cell:
        """Return the cell with its role confirmation, if it needs one and one has been chosen."""
        selection = self._selections.get(cell.selection or "")
        return cell.confirmed(selection) if selection else cell

    def adopted(self, cell: Cell) -> Cell:
        """Return the cell as the run of an earlier release, if the folder holds one that fits.

        Such a run recorded neither the address from the environment nor imported wording. It is
        taken to have those of the first study that goes on with it, on the same host.
        """
        address, own = cell.record.address, fingerprint(cell.record.address, cell.record.wording)
        bare = cell.record.model_copy(update={"address": "", "wording": None})
        if bare == cell.record or self.held(self.confirmed(cell).run):
            return cell
        run = self.confirmed(plain := replace(cell, record=bare, adopted_as=own)).run
        # A local server often comes back on another port.
        hosts = {_host(one.row.get("endpoint")) for one in self.held(run).values()}
        fitting = _host(address) in hosts if address else hosts
        return plain if fitting and self._adopted.get(run.replies, own) == own else cell

    def missing(self, cell: Cell, items: Iterable[Item], epochs: int) -> list[Ask]:
        """Return each epoch of these items for which the cell's run has no result."""
        done = self.done[cell.run.id]
        asks = ((item.id, epoch) for item in items for epoch in range(1, epochs + 1))
        return [ask for ask in asks if ask not in done]

    def held(self, run: Run) -> dict[Ask, Held]:
        """Return the replies that a run's requests got, whatever file the items came from.

        Of several, the best is one with a person's label, then one that its judge has judged,
        then the newest.
        """
        return {
            ask: max(reversed(copies), key=lambda held: worth(held, run))
            for ask, copies in self._held[run.replies].items()
        }

    def with_grades(self, run: Run, calls: str) -> tuple[str, ...]:
        """Return the logs that may hold a grader's answers on a run's replies, or its `calls`."""
        graded = (log for log in self.logs if log.header and bound_grader(log.header))
        own = [log for log in graded if any(r.replies == run.replies for r in log.runs.values())]
        return tuple(log.path for log in (*own, *(g for g in self.logs if g.setup == calls)))

    def cost_without(self, keys: Container[str]) -> Cost:
        """Return what the folder has cost besides the runs and set-ups that `keys` name."""
        total = Cost()
        for log in self.logs:
            if (log.setup or next((run.replies for run in log.runs.values()), "")) not in keys:
                prices = (log.record.price, log.record.grader_price) if log.record else (None, None)
                total += log.paid.cost(*prices)
        return total

    def paid(self, key: str) -> Paid:
        """Return the cost of the set-up calls, or of all runs whose `Run.replies` is `key`."""
        return self._paid[key]


def _host(address: str | None) -> str | None:
    return urlsplit(f"//{address or ''}").hostname


def fits(held: Held, run: Run) -> bool:
    """Return whether a stored reply has the score that a run's judge would give it."""
    return held.run.reading == run.reading and not awaits_judge(held.row)


def worth(held: Held, run: Run) -> tuple[bool, ...]:
    """Order the copies of one reply by how much of what a run needs of it they already have."""
    return "audit_outcome" in held.row, fits(held, run), held.current


def reads_for_free(cell: Cell) -> bool:
    """Return whether scoring a stored reply again for this cell calls no model."""
    return not grader_for(cell.spec, cell.grader, cell.model)


def notes(cells: Sequence[Cell], ledger: Ledger) -> list[str]:
    """Return what a user should know about the replies that the folder holds for these cells."""
    cells = [ledger.confirmed(cell) for cell in cells]
    ids = {cell.run.id for cell in cells}
    rows = [row for row in best_rows(ledger.current).values() if row["run"] in ids]
    found = answering_notes(ledger.runs, rows)
    found += [
        f"{log.path} {log.problem}, and is not counted."
        for log in ledger.logs
        if log.problem and not log.plain
    ]
    for cell in cells:
        wanted = {item.id for item in cell.items}
        if others := {item for item, _ in ledger.done[cell.run.id]} - wanted:
            found.append(
                f"The folder also holds {len(others):,} items of {cell.task} that another --seed "
                f"or a larger --limit drew. With this command's {len(wanted):,}, the report will "
                f"use {len(wanted | others):,}. To keep them apart, name another --log-dir."
            )
        held = () if ledger.done[cell.run.id] else ledger.held(cell.run).values()
        if reads_for_free(cell) and not all(fits(one, cell.run) for one in held):
            found.append(
                f"An earlier release or another judge read the stored replies to {cell.task}. They "
                "are read again as new ones are, at no cost, so that no figure mixes two readings."
            )
    return list(dict.fromkeys(found))
