"""The order of a folder's candidates, which makes the first of them the baseline."""

from collections.abc import Mapping, Sequence
from itertools import chain

from promoral_inspect.analysis.naming import name_runs, wanted_names
from promoral_inspect.store.identity import Name, Run
from promoral_inspect.store.log_reading import Log


def candidate_order(logs: Sequence[Log], runs: Mapping[str, Run]) -> tuple[Name, ...]:
    """Return the names of the candidates in the order in which they were given.

    After a sweep of `v1` and `v2`, a sweep of `v2` and `v3` makes `v2` the first: a command that
    names several candidates puts them before those that any of them was compared with. A sweep of
    `v2` alone, or of `v3` and `v4`, only adds challengers. A run that no record names takes its
    place when it starts.

    Last come the runs that have lost their name to a later one, the prompts that `improve` wrote,
    and the paper's results: none of them is what the user has now. The paper's start with
    its own baseline, `zero_shot`.

    Args:
        logs: A folder's logs, oldest first.
        runs: Those of their runs that are shown, oldest first.
    """
    plain = [run for run in runs.values() if not (run.record.perturbation or run.superseded)]
    wanted, shown = wanted_names(list(runs.values())), name_runs(list(runs.values()))
    by_replies = {run.replies: wanted[run.id] for run in plain}
    by_claim = {(run.record.task, run.claim): wanted[run.id] for run in plain}
    compared: list[list[Name]] = []
    for log in sorted(logs, key=lambda log: log.began):
        asked = [one.run for one in log.study.runs] if log.study else []
        found = [
            by_claim.get((run.record.task, run.claim)) or by_replies.get(run.replies)
            for run in asked
        ]
        found += [by_replies.get(run.replies) for run in log.runs.values()]
        names = list(filter(None, found))
        known = next((group for group in compared if {*group} & {*names}), None)
        if known is None:
            compared.append(names)
        elif len({run.claim for run in asked}) > 1:
            known[:0] = names
    records = {shown[run.id]: run.record for run in plain}
    given = [name for name in dict.fromkeys(chain(*compared, records)) if name in records]
    given.sort(key=lambda n: bool(records[n].imported) and n[1] != "zero_shot")
    return tuple(sorted(given, key=lambda n: (bool(records[n].imported), records[n].candidate)))
