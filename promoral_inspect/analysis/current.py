"""Which of a folder's runs are the study as it was last asked.

The newest record that claims a name decides which run has it, even if that run has no reply yet.
A log of `inspect eval` claims its name as a record would. Sweeps of earlier releases, which wrote
no record, count as older than every record.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import PurePath

from promoral_inspect.store.identity import Run
from promoral_inspect.store.log_reading import Log
from promoral_inspect.store.records import RunRecord, updated_record
from promoral_inspect.store.study_record import StudyRecord

NOT_STARTED = "has no replies yet: run its sweep again"
OLD_DATA = "was scored on an earlier version of the data: sweep again, which keeps its replies"


def as_last_asked(
    logs: Sequence[Log],
    runs: Mapping[str, Run],
) -> dict[str, Run]:
    """Return the runs by id, the one that was last asked last, each marked with how it stands.

    Args:
        logs: A folder's logs, oldest first.
        runs: Those of their runs that have replies. The result adds any that await their first.
    """
    claims: dict[Hashable, tuple[Run, StudyRecord | None]] = {}
    data, recorded = {}, set()
    for run, study in _claims(logs):
        claims.pop(_name(run), None)
        claims[_name(run)], data[run.record.task] = (run, study), run.record
        recorded |= {_name(run)} if study else set()
    alike = defaultdict(list)
    answered: dict[str, set[tuple[str, int]]] = defaultdict(set)
    for log in logs if recorded else ():
        for row in log.rows:
            for key in (row["run"], log.runs[row["run"]].replies):
                answered[key].add((row["item"], row["epoch"]))
    for run in runs.values():
        alike[run.replies, run.record.data].append(run)
    found = {key: replace(run, superseded=_name(run) in recorded) for key, run in runs.items()}
    for name, (wanted, study) in claims.items():
        # The labels of a task are those that were given last, with whichever prompt.
        own = alike[wanted.replies, data[wanted.record.task].data]
        own = own or alike[wanted.replies, wanted.record.data]
        if not recorded or not (own or study) or (not own and wanted.record.perturbation):
            continue
        # `promoral judge` and `inspect score` change a run's reading and keep its replies.
        run = max(reversed(own), key=lambda run: run.reading == wanted.reading, default=wanted)
        run = replace(_renamed(run, wanted), asked=name in recorded)
        if study and not run.record.perturbation:
            # On mended data some items have other ids, and the earlier logs tell what was answered.
            has = answered[run.id if run.record.data == wanted.record.data else run.replies]
            run = replace(run, unfinished=_lack(run, study, has) if own else NOT_STARTED)
        newest = data[run.record.task]
        if run.asked and run.record.data != newest.data and _file(run.record) == _file(newest):
            run = replace(run, unfinished=OLD_DATA)
        found.pop(run.id, None)
        found[run.id] = run
    return found


def _claims(logs: Sequence[Log]) -> Iterator[tuple[Run, StudyRecord | None]]:
    for log in logs:
        yield from ((asked.run, log.study) for asked in (log.study.runs if log.study else ()))
        yield from ((run, None) for run in log.runs.values() if not log.by_sweep)


def _name(run: Run) -> Hashable:
    """What a run claims. A prompt that has no name is known by its text."""
    record = run.record
    text = None if record.prompt_name or record.strategy_label else run.system_prompt
    return record.task, record.perturbation, record.imported, run.claim, text


def _file(record: RunRecord) -> str:
    return PurePath(record.source).name


def _renamed(run: Run, wanted: Run) -> Run:
    """Give a run the names, and on the same data the description, that it was last asked with."""
    names = {"model_label", "strategy_label", "prompt_name"} if run.claim != wanted.claim else set()
    record = run.record
    if record.data == wanted.record.data:
        record = updated_record(record, wanted.record.model_copy(update={"seeds": ()}))
    return replace(
        run, record=record.model_copy(update={n: getattr(wanted.record, n) for n in names})
    )


def _lack(run: Run, study: StudyRecord, answered: set[tuple[str, int]]) -> str:
    asks = set(product(study.items.get(run.record.task, ()), range(1, study.epochs + 1)))
    missing = len(asks - answered)
    lack = f"lacks {missing:,} of the {len(asks):,} replies that its sweep asked for"
    return f"{lack}: finish that, or sweep with a smaller --limit" if missing else ""
