"""When a sweep ends, give each run one log, with a name that says which run it is.

A merged log lists the logs that it was made from, and readers pass over those. They are deleted
only after it is in place, so a kill at any moment leaves each reply and each token counted once.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any
from zipfile import BadZipFile

from promoral_inspect.analysis.current import as_last_asked
from promoral_inspect.analysis.naming import name_runs
from promoral_inspect.store.identity import Run
from promoral_inspect.store.log_merging import Merge
from promoral_inspect.store.log_reading import (
    DATED,
    Log,
    LogFolder,
    best_rows,
    describes_item,
    replaced,
)
from promoral_inspect.store.records import RunRecord, updated_record
from promoral_inspect.sweep.cells import Cell
from promoral_inspect.sweep.ledger import Ledger

# A log with this many samples is not added to, so the work of growing a run has a bound.
FULL_LOG = 10_000
# In bytes, for each of the task, the model and the strategy. A file's name may have 255.
LONGEST_NAME = 70


def merge_runs(cells: Sequence[Cell], ledger: Ledger, folder: LogFolder) -> list[str]:
    """Merge the logs that sweeps wrote in a folder. Hold the folder's lock, with no worker running.

    Logs that `inspect eval` wrote, and those in subfolders or in JSON, are left as they are.

    Args:
        cells: The study. Its names, its prices and its files' other columns go into the logs.
        ledger: What the folder holds now.
        folder: The folder that the ledger was read from.

    Returns:
        A note for each run that could not be merged. Its logs are unchanged, and still count.
    """
    cells = [ledger.confirmed(cell) for cell in cells]
    ours = [log for log in ledger.logs if _is_a_sweeps(log, folder)]
    notes = []
    with suppress(OSError):
        _remove_merged(folder)
    for stem, merge in _merges(cells, ledger, [log for log in ours if len(log.runs) == 1]):
        try:
            merge.write(folder.address(f"{folder.root}/{stem}_{merge.eval_id[:8]}.eval"))
        except (OSError, BadZipFile, LookupError, ValueError) as error:
            notes.append(f"The logs of {merge.title} were not merged, and all still count: {error}")
    with suppress(OSError):
        _remove([log for log in ours if not log.rows and not log.paid.tokens], folder)
        _remove_merged(folder)
    return notes


def _is_a_sweeps(log: Log, folder: LogFolder) -> bool:
    return log.by_sweep and log.path.endswith(".eval") and _is_directly_in(log, folder)


def _is_directly_in(log: Log, folder: LogFolder) -> bool:
    """A subfolder can be another sweep's, under a lock of its own."""
    return log.path.rpartition("/")[0] == folder.location.rstrip("/")


def _merges(cells: list[Cell], ledger: Ledger, logs: list[Log]) -> Iterator[tuple[str, Merge]]:
    """The logs that need writing, each with the stem of its file's name."""
    old = replaced(ledger.logs)
    runs = _as_named_now(cells, ledger)
    names = name_runs(list(runs.values()))
    sources = {(cell.task, cell.record.data): cell.source for cell in cells}
    groups: dict[tuple[str, str, bool], list[Log]] = defaultdict(list)
    for log in logs:
        [run] = log.runs.values()
        groups[run.id, run.task_version, log.path in old].append(log)
    for (key, _, is_old), group in groups.items():
        run = group[-1].runs[key] if is_old else runs[key]
        model, strategy = (name_runs([run]) if is_old else names)[key]
        source = sources.get((run.record.task, run.record.data))
        items = {item.id: item for item in source.items} if source else {}
        rows = best_rows(group).values()
        parts = _parts(group)
        for number, part in enumerate(parts, 1):
            words = [run.record.task, model, strategy, run.record.perturbation]
            words += ["replaced" if is_old else None, f"part {number}" if len(parts) > 1 else None]
            shown = [word for word in words if word and word != run.model]
            paths = {log.path for log in part}
            own = [row for row in rows if row["log"] in paths]
            about = ((row, items[row["item"]].metadata()) for row in own if row["item"] in items)
            merge = Merge(
                sources=part,
                kept={(row["item"], row["epoch"]): row["log"] for row in own},
                record=_record(run, part),
                title=" · ".join(shown),
                tags=tuple(shown[1:]),
                redescribed={row["item"]: now for row, now in about if _differs(row, now)},
            )
            if own and not _is_written(merge):
                stem = "_".join(_slug(word) for word in words if word)
                yield stem.encode()[: 3 * LONGEST_NAME].decode(errors="ignore"), merge


def _as_named_now(cells: list[Cell], ledger: Ledger) -> dict[str, Run]:
    """The folder's runs, oldest first, with the names and prices that the study gives them."""
    # A seed belongs in the record only if items were bought in its order.
    now = {cell.run.id: cell.record.model_copy(update={"seeds": ()}) for cell in cells}
    asked = as_last_asked(ledger.logs, ledger.runs)
    return {
        key: replace(run, record=updated_record(run.record, now.get(key, run.record)))
        for key, run in asked.items()
        if key in ledger.runs
    }


def _parts(logs: list[Log]) -> list[list[Log]]:
    full = {log.path for log in logs if log.merge and len(log.rows) >= FULL_LOG}
    parts = [[log] for log in logs if log.path in full]
    size = FULL_LOG
    for log in (log for log in logs if log.path not in full):
        if size >= FULL_LOG:
            parts.append([])
            size = 0
        parts[-1].append(log)
        size += len(log.rows)
    return parts


def _record(run: Run, logs: list[Log]) -> RunRecord:
    replaces = {eval_id for log in logs if log.record for eval_id in log.record.replaces}
    return run.record.model_copy(update={"carried": False, "replaces": tuple(sorted(replaces))})


def _differs(row: Mapping[str, Any], about: Mapping[str, str]) -> bool:
    """Whether the user's file now says something else of an item than its log does."""
    stored = {key: value for key, value in row.items() if describes_item(key)}
    # Without a family, the unit follows from the item, and released logs do without it.
    keys = (stored.keys() | about.keys()) - (set() if "unit" in stored else {"unit"})
    for key in keys:
        # Rows come from Inspect's summaries, which fold spaces and end a long text with "...".
        was, now = stored.get(key), " ".join(about.get(key, "").split())
        is_cut = len(now) > 1000 and was is not None and now.startswith(was.removesuffix("..."))
        if key not in about or (was != now and not is_cut):
            return True
    return False


def _is_written(merge: Merge) -> bool:
    log, *others = merge.sources
    if others or merge.redescribed or not (log.merge and log.header):
        return False
    return (log.record, log.header.eval.task_display_name) == (merge.record, merge.title)


def _slug(word: str) -> str:
    safe = re.sub(r"[^\w.+=]+", "-", word).strip("-.")
    return safe.encode()[:LONGEST_NAME].decode(errors="ignore")


def _remove_merged(folder: LogFolder) -> None:
    logs = folder.read()
    sources = {name for log in logs if log.merge for name in log.merge.files or ()}
    for log in folder.leftovers:
        name = log.path.rpartition("/")[2]
        # A released log does not name its sources' files, which are all dated.
        if _is_directly_in(log, folder) and (name in sources or DATED.fullmatch(name[:19])):
            folder.fs.rm_file(log.path)


def _remove(logs: Sequence[Log], folder: LogFolder) -> None:
    for log in logs:
        folder.fs.rm_file(log.path)
