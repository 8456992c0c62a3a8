"""UMSS and the objective for cells, strategies and models, each on its own items."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from statistics import fmean

import numpy as np

from promoral_inspect.analysis.comparison.candidates import (
    Candidate,
    Unit,
    common_components,
    grouped,
)
from promoral_inspect.analysis.comparison.objectives import (
    as_rates,
    objective_interval,
    objective_range,
)
from promoral_inspect.analysis.statistics.comparisons import Contrast
from promoral_inspect.analysis.statistics.findings import ALL_TASKS
from promoral_inspect.analysis.statistics.measured_runs import Row
from promoral_inspect.measures.arrays import Floats
from promoral_inspect.measures.bootstrap import Bootstrap, chance_of_best
from promoral_inspect.measures.composite import (
    COMPONENTS,
    Components,
    Level,
    Umss,
    harmonic,
    objective,
    umss,
    umss_draws,
)
from promoral_inspect.measures.estimates import drawn_difference, time_estimates

LEVELS: tuple[Level, ...] = ("strategy", "model", "cell")
Label = tuple[str, str]
"""A row's model and strategy, one of them empty above the level of cells."""
Groups = Mapping[Label, Sequence[Candidate]]


class Board:
    """The leaderboard of imported runs, or of a user's own, but never of both."""

    def __init__(self, candidates: Sequence[Candidate], bootstrap: Bootstrap) -> None:
        self.candidates = candidates
        self.complete = [one for one in candidates if one.has(COMPONENTS)]
        drawn = bootstrap.resample(
            (e.runs[c.task].name(c.metric), e.figure(c)) for e in candidates for c in e.components
        )
        self._draws = {e: {c: next(drawn).centred for c in e.components} for e in candidates}
        self._counted: dict[tuple[tuple[Candidate, ...], Components], int] = {}
        self._relative = {level: self._scale(level) for level in LEVELS}

    def rows(self, level: Level, beta: float) -> list[Row]:
        """Return the rows of one level, the highest objective first."""
        groups = _groups(self.candidates, level)
        contests = grouped(groups, lambda label: label[0] if level == "cell" else "")
        relative = self._relative_columns(level, beta)
        rows = []
        for labels in contests.values():
            rivals = {label: groups[label] for label in labels}
            components = common_components([e for members in rivals.values() for e in members])
            objectives = self._objective_columns(rivals, components, beta)
            rows += [
                {"level": level, "model": label[0], "strategy": label[1], "beta": beta}
                | {"imported": members[0].imported, "scaled_over": ""}
                | _spending(members, components)
                | {"n": self._items(members, components)}
                | relative.get(label, {})
                | self._absolute_columns(members, beta, components, objectives.get(label))
                | objectives.get(label, {})
                | {"note": self._note(level, members, components)}
                for label, members in rivals.items()
            ]
        return sorted(rows, key=_rank)

    def umss_comparisons(self, beta: float) -> Iterator[Contrast]:
        """Yield the differences between the strategies' UMSS."""
        scaled = self._relative["strategy"]
        if scaled is None:
            return
        values, draws = (harmonic(scores.mcs, scores.srs, beta) for scores in scaled)
        groups = _groups(self.complete, "strategy")
        items = [self._items(members, COMPONENTS) for members in groups.values()]
        note = "on each cell's own items, shared or not"
        for (i, (_, a)), (j, (_, b)) in combinations(enumerate(groups), 2):
            n, value = min(items[i], items[j]), float(values[i] - values[j])
            found = drawn_difference(n, value, draws[:, i] - draws[:, j])
            imported, unshared = self.complete[0].imported, abs(items[i] - items[j])
            yield Contrast(ALL_TASKS, "", imported, "umss", a, b, found, unshared, note)

    def _items(self, members: Sequence[Candidate], components: Components) -> int:
        """An item counts once, however many members were asked it."""
        key = tuple(members), components
        if key not in self._counted:
            able = [one for one in members if one.has(components)]
            by_task = (
                [one.figure(c) for one in able for c in components if c.task == task]
                for task in {c.task for c in components if able}
            )
            self._counted[key] = sum(
                len(np.unique(np.concatenate([f.units[f.sizes > 0] for f in figures])))
                for figures in by_task
            )
        return self._counted[key]

    def _rates(self, members: Sequence[Candidate], components: Components) -> tuple[Floats, Floats]:
        """The members' mean rates, as observed and in every draw."""
        values = {c: fmean(e.figure(c).value for e in members) for c in components}
        draws = {c: sum(self._draws[e][c] for e in members) / len(members) for c in components}
        return as_rates(values), as_rates(draws)

    def _scale(self, level: Level) -> tuple[Umss, Umss] | None:
        labels = [_label(one, level) for one in self.complete]
        if len(set(labels) if level == "strategy" else labels) < 2:
            return None
        values, draws = zip(*(self._rates([e], COMPONENTS) for e in self.complete), strict=True)
        by_draw = np.stack([own.T for own in draws], axis=1).T
        rates = np.stack(values)
        return (
            umss(rates, level=level, groups=labels),
            umss_draws(rates, by_draw, level=level, groups=labels),
        )

    def _relative_columns(self, level: Level, beta: float) -> dict[Label, Row]:
        scaled = self._relative[level]
        if scaled is None:
            return {}
        values, draws = (harmonic(scores.mcs, scores.srs, beta) for scores in scaled)
        chances, scope = chance_of_best(draws), _scaled_over(self.complete, level)
        columns = {}
        for i, (label, members) in enumerate(_groups(self.complete, level).items()):
            items = self._items(members, COMPONENTS)
            lo, hi = objective_interval(float(values[i]), draws[:, i], items)
            scores = {"mcs": scaled[0].mcs[i], "srs": scaled[0].srs[i], "umss": values[i]}
            context = {"umss_chance_best": chances[i], "scaled_over": scope}
            columns[label] = scores | {"lo": lo, "hi": hi} | context
        return columns

    def _absolute_columns(
        self, members: Sequence[Candidate], beta: float, components: Components, known: Row | None
    ) -> Row:
        complete = [one for one in members if one.has(COMPONENTS)]
        if not complete:
            return {}
        if known and components == COMPONENTS:
            value, lo, hi = known["objective"], known["objective_lo"], known["objective_hi"]
        else:
            value, lo, hi, _ = self._objective(complete, COMPONENTS, beta)
        return {"umss_absolute": value, "absolute_lo": lo, "absolute_hi": hi}

    def _objective_columns(
        self, groups: Groups, components: Components, beta: float
    ) -> dict[Label, Row]:
        able = {label: [e for e in group if e.has(components)] for label, group in groups.items()}
        found = {k: self._objective(group, components, beta) for k, group in able.items() if group}
        if not found:
            return {}
        chances = chance_of_best(np.stack([draws for *_, draws in found.values()]).T)
        return {
            label: {"objective": value, "objective_lo": lo, "objective_hi": hi}
            | {"chance_best": chance}
            for (label, (value, lo, hi, _)), chance in zip(found.items(), chances, strict=True)
        }

    def _objective(
        self, members: Sequence[Candidate], components: Components, beta: float
    ) -> tuple[float, float, float, Floats]:
        value, draws = (
            objective(rates, beta, components) for rates in self._rates(members, components)
        )
        if len(members) == len(components) == 1:
            own = members[0].runs[components[0].task].rate(components[0].metric)
            lo, hi = sorted(components[0].score([own.lo, own.hi]).tolist())
        else:
            items, bounds = self._items(members, components), members[0].parts(components)
            lo, hi = objective_interval(float(value), draws, items, objective_range(bounds))
        return float(value), lo, hi, draws

    def _note(self, level: Level, members: Sequence[Candidate], components: Components) -> str:
        notes = []
        if not any(one.has(COMPONENTS) for one in members):
            fullest = max(members, key=lambda one: len(one.components))
            own = {component for one in self.candidates for component in one.expected}
            if any(c.name == other.name and c != other for c in own for other in COMPONENTS):
                notes.append("UMSS is undefined: the objective uses balanced accuracy")
            elif own & set(COMPONENTS):
                notes.append(f"UMSS is undefined: {fullest.lacks(COMPONENTS)}")
        elif self._relative[level] is None:
            rival = "strategies" if level == "strategy" else "cells"
            notes.append(f"umss is relative, and needs two {rival} that ran all four tasks")
        able = [one for one in members if one.has(components)]
        if not able:
            notes.append(f"the objective is undefined: {members[0].lacks(components)}")
        elif level != "cell":
            other: Level = "model" if level == "strategy" else "strategy"
            everyone = len(_groups([e for e in self.candidates if e.has(components)], other))
            if len(able) < everyone:
                kind = "models" if other == "model" else "strategies"
                notes.append(
                    f"averaged over only {len(able)} of {everyone} {kind}, so not like for like"
                )
        return "; ".join(notes)


def _label(one: Candidate, level: Level) -> Label:
    model = "" if level == "strategy" else one.model
    return model, "" if level == "model" else one.strategy


def _groups(candidates: Sequence[Candidate], level: Level) -> dict[Label, list[Candidate]]:
    return grouped(candidates, lambda one: _label(one, level))


def _spending(members: Sequence[Candidate], components: Components) -> Row:
    able = [one for one in members if one.has(components)] or members
    units: tuple[Unit, ...] = ("tokens", "cost")
    times = time_estimates(np.concatenate([one.seconds() for one in able]))
    return {
        **{unit: float(np.mean([e.spends(unit, components) for e in able])) for unit in units},
        **{name: time.value for name, time in times.items()},
        "components": ", ".join(component.name for component in components),
    }


def _scaled_over(complete: Sequence[Candidate], level: Level) -> str:
    models = sorted({one.model for one in complete})
    strategies = sorted({one.strategy for one in complete})
    names = ", ".join(strategies)
    if level == "strategy":
        return f"{len(strategies)} strategies ({names}), averaged over {', '.join(models)}"
    if len(complete) == len(models) * len(strategies):
        return f"{len(complete)} cells: {', '.join(models)} with each of {names}"
    by_model = grouped(complete, lambda one: one.model)
    parts = (f"{m} with {', '.join(e.strategy for e in own)}" for m, own in by_model.items())
    return f"{len(complete)} cells: {'; '.join(parts)}"


def _rank(row: Row) -> tuple[float, ...]:
    scores = (row.get(name, math.nan) for name in ("objective", "umss"))
    return tuple(math.inf if math.isnan(score) else -score for score in scores)
