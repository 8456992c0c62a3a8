"""What a folder's races and sealed tests have settled, for the choice to take into account."""

from collections.abc import Sequence

from promoral_inspect.analysis.comparison import Precedents
from promoral_inspect.analysis.comparison.candidates import Names
from promoral_inspect.analysis.results import Results
from promoral_inspect.store.race_record import Ending, RaceRecord
from promoral_inspect.store.search_record import SearchEnding


def precedents_of(results: Results, races: Sequence[RaceRecord]) -> Precedents:
    """Gather the results of the searches, and of the races that still stand."""
    found = Precedents()
    runs = results.table.drop_duplicates("run")[["run", "model", "strategy"]]
    names: dict[str, Names] = {run: (model, name) for run, model, name in runs.to_numpy()}
    for search in results.searches:
        for finalist in {names[run] for run in search.get("finalist_runs", ()) if run in names}:
            found.barred.pop(finalist, None)
            found.proved.pop(finalist, None)
            if search.get("ending") == SearchEnding.IMPROVED:
                found.proved[finalist] = "beat your prompt on items that it never saw"
                found.margins[finalist] = search.get("settings", {}).get("margin", 0)
            else:
                found.barred[finalist] = "its sealed test showed no improvement on your prompt"
    for race in (race for race in races if race.stands):
        _add_race(found, race, [own for own in names.values() if own[0] == race.model])
    return found


def _add_race(found: Precedents, race: RaceRecord, candidates: list[Names]) -> None:
    limits = " within its limits" if race.settings.limits else ""
    if race.pick and race.decided:
        found.proved[race.model, race.pick] = f"won the race{limits}"
    if not limits or not (race.pick or race.ending is Ending.NONE_WITHIN_LIMITS):
        return
    over = {drop.strategy for past in race.rounds for drop in past.dropped if drop.limit}
    for model, strategy in candidates:
        if strategy in over or not race.pick:
            found.barred[model, strategy] = "it does not meet the race's limits"
            if race.pick:
                found.successors[model, strategy] = model, race.pick
        elif strategy != race.pick:
            found.unchecked[model, strategy] = "it is not shown to meet the race's limits"
