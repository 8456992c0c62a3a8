"""The order of a folder's candidates, which makes the first of them the baseline."""

from collections.abc import Iterator, Mapping, Sequence

from promoral_inspect.analysis.naming import name_runs, wanted_names
from promoral_inspect.store.identity import Name, Run
from promoral_inspect.store.log_reading import Log


def candidate_order(logs: Sequence[Log], runs: Mapping[str, Run]) -> tuple[Name, ...]:
    """Return the names of the candidates in the order in which they were given.

    A command that names several candidates puts them before all that they have been compared
    with. One that names a single candidate, or only some that were never compared with the
    baseline, adds challengers. A run that no record names takes its place when it starts.

    Last come the runs that have lost their name to a later one, the prompts that `improve` wrote,
    and the paper's results: none of them is what the user has now.

    Args:
        logs: A folder's logs, oldest first.
        runs: Those of their runs that are shown, oldest first.
    """
    compared: list[list[Name]] = []
    for _, several, names in sorted(_askings(logs, runs), key=lambda asking: asking[0]):
        known = next((group for group in compared if not set(group).isdisjoint(names)), None)
        if known is None:
            compared.append(names)
        elif several:
            known[:0] = names
    given = list(dict.fromkeys(name for group in compared for name in group))
    shown = name_runs(list(runs.values()))
    records = {shown[key]: run.record for key, run in runs.items() if not run.record.perturbation}

    def place(name: Name) -> tuple[bool, bool, int]:
        at = given.index(name) if name in given else len(given)
        return records[name].imported is not None, records[name].candidate, at

    return tuple(sorted(records, key=place))


def _askings(
    logs: Sequence[Log], runs: Mapping[str, Run]
) -> Iterator[tuple[str, bool, list[Name]]]:
    """When each log began, whether it names several candidates, and what they are called now."""
    wanted = wanted_names(list(runs.values()))
    runs = {key: run for key, run in runs.items() if key in wanted}
    by_replies = {run.replies: wanted[key] for key, run in runs.items()}
    by_claim = {(run.record.task, *run.claim): wanted[key] for key, run in runs.items()}
    for log in logs:
        if log.study:
            found = [
                by_replies.get(run.replies) or by_claim.get((run.task, each.model, each.strategy))
                for each in log.study.candidates
                for run in each.runs
            ]
        else:
            found = [by_replies.get(run.replies) for run in log.runs.values()]
        several = bool(log.study and log.study.candidates[1:])
        yield log.began, several, list(filter(None, found))
