"""A race, round by round. It reads the results table, and does no input or output itself."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from promoral_inspect.analysis.comparison import Candidate
from promoral_inspect.analysis.comparison.candidates import Unit
from promoral_inspect.analysis.comparison.ranked import with_worst_scores
from promoral_inspect.datasets import Item
from promoral_inspect.errors import InputError
from promoral_inspect.kinds.refusals import RATES
from promoral_inspect.measures.composite import Components
from promoral_inspect.measures.corrected import MIN_LABELS
from promoral_inspect.measures.figure import Figure
from promoral_inspect.measures.significance import resolvable_difference
from promoral_inspect.pick import rule
from promoral_inspect.pick.course import Course
from promoral_inspect.pick.evidence import Evidence
from promoral_inspect.pick.limits import check_limits
from promoral_inspect.pick.performance import candidate_in, evidence_of, flips_of, objective_figure
from promoral_inspect.pick.race_items import Prefixes, RaceItems
from promoral_inspect.store.race_record import (
    Drop,
    Exit,
    LimitCheck,
    RaceSettings,
    Round,
    stored_number,
)
from promoral_inspect.task_spec import TaskSpec


class Race:
    """Says which items to buy next, and takes their results.

    Its decisions rest on the items that it asked for and nothing else, so replaying a race over
    a table that holds more gives the same rounds and the same pick. Only audit labels on later
    items make a difference: it waits for them.

    Args:
        strategies: Their names in the results table.
        tasks: Each task's items, in the order in which they are asked.
        settings: The tolerance, the confidence and the limits.
        perturbations: The names of those that the items are also asked under.

    Attributes:
        bought: Each strategy's rows on the items that it was asked.
        fields: For each round, how the strategies that ran in it did.
        flips: For each of those, the share of its answers that each perturbation changed.
        reason: Why the race was stopped from outside, if it was.
        left_out: The items of the latest round whose calls failed for some strategy.

    Raises:
        InputError: With fewer than two strategies, no items, or a limit that has no prompts.
    """

    def __init__(
        self,
        strategies: Sequence[str],
        tasks: Mapping[TaskSpec, Sequence[Item]],
        settings: RaceSettings,
        perturbations: Sequence[str] = (),
    ) -> None:
        self.strategies, self.study = tuple(strategies), RaceItems(tasks)
        self.perturbations = tuple(perturbations)
        _check(strategies, self.study, settings, perturbations)
        sizes = {component: len(ends) for component, ends in self.study.ends.items()}
        pairs = {spec.name for spec in tasks if spec.paired}
        self.course = Course(sizes, len(strategies), settings, pairs)
        self.standings = rule.Standings.start(len(strategies))
        self.rounds: list[Round] = []
        self.fields: list[dict[str, Candidate]] = []
        self.flips: dict[Candidate, dict[str, Figure]] = {}
        self.bought: dict[str, pd.DataFrame] = {}
        self.reason: str | None = None
        self.left_out = 0

    @property
    def alive(self) -> list[str]:
        """The strategies that are still in the race."""
        return [s for s, on in zip(self.strategies, self.standings.alive, strict=True) if on]

    @property
    def tokens(self) -> int | None:
        """The tokens of all rounds so far, or None if the provider reported none."""
        counts = [rows["tokens"] for rows in self.bought.values() if len(rows)]
        if counts and all(tokens.isna().all() for tokens in counts):
            return None
        return round(sum(tokens.sum() for tokens in counts))

    @property
    def cost_column(self) -> Unit:
        """`cost` where dollars can stand in for tokens. A free model's strategies use `tokens`."""
        costs = pd.concat(rows["cost"][rows["tokens"].notna()] for rows in self.bought.values())
        return "cost" if costs.notna().all() and costs.sum() > 0 else "tokens"

    @property
    def resolvable(self) -> float | None:
        """The difference that all the items should resolve. None if a score has any range."""
        if not all(component.is_share for component in self.study.ends):
            return None
        return resolvable_difference(self.study.independent())

    def wanted(self) -> dict[str, int]:
        """Return how many of each task's first items the next round needs. Empty when over."""
        over, looks = self.standings.over, self.standings.looks
        return {} if over else self.study.prefixes(self.course.looks[looks])

    def advance(self, table: pd.DataFrame) -> None:
        """Judge the next round. A missing result counts for nothing.

        Args:
            table: One model's results, with the perturbed rows among them. Its `perturbation`
                column is None on the others.
        """
        prefixes = self.wanted()
        self._take(table)
        evidence = self._measure(prefixes)
        wait = self._audit_to_come(table, prefixes)
        self.standings = rule.look(self.course, self.standings, evidence, wait=wait)
        self._note_round(prefixes)

    def stop(self, table: pd.DataFrame, reason: str) -> None:
        """End the race as open, with figures from the items that all live strategies have."""
        self.reason = reason
        before = self.rounds[-1].items if self.rounds else dict.fromkeys(self.study.items, 0)
        prefixes = self.study.answered(self._take(table), self.alive, before)
        if prefixes == before:
            self.standings = replace(self.standings, over=True)
            return
        self.standings = rule.glance(self.course, self.standings, self._measure(prefixes))
        self._note_round(prefixes)

    def parts(self, prefixes: Prefixes) -> Components:
        """Return the components that these prefixes reach: all, unless the first round was cut."""
        counts = self.study.counts(prefixes)
        return tuple(c for c, n in zip(self.study.ends, counts, strict=True) if n)

    def last_round(self, *strategies: str) -> int:
        """Return the position of the last round in which all of these strategies ran."""
        return max(i for i, field in enumerate(self.fields) if field.keys() >= set(strategies))

    def limit_checks(self, strategy: str) -> tuple[LimitCheck, ...]:
        """Check a strategy against each limit, on the items of its last round."""
        last = self.last_round(strategy)
        evidence = self._evidence([self.fields[last][strategy]], self.rounds[last].items)
        return check_limits(self.course, evidence).checks(0)

    def _take(self, table: pd.DataFrame) -> pd.DataFrame:
        rows = self.study.rows(table, self.wanted())
        self.bought |= {name: rows[rows["strategy"] == name] for name in self.alive}
        return rows

    def _audit_to_come(self, table: pd.DataFrame, prefixes: Prefixes) -> bool:
        """Whether a rate is still the judge's, while later items hold the labels to correct it."""
        if "audit_outcome" not in table:
            return False
        everything = {task: len(items) for task, items in self.study.items.items()}
        rows = self.study.rows(table[table["audit_outcome"].notna()], everything)
        rates = rows.groupby(["strategy", "task", "target"])["place"].agg(["count", "max"])
        later = rates["max"] >= rates.index.get_level_values("task").map(prefixes)
        labelled = set(rates.index[later & (rates["count"] >= MIN_LABELS)])
        return any(
            one.figure(c).limits is None and (name, c.task, target) in labelled
            for name, one in self.fields[-1].items()
            for c, target in self.study.targets.items()
        )

    def _measure(self, prefixes: Prefixes) -> Evidence:
        rows = pd.concat((self.bought[name] for name in self.alive), ignore_index=True)
        rows = rows[rows["place"] < rows["task"].map(prefixes)]
        # An item whose call failed for one strategy is left out for all, so that they stay paired.
        plain = rows["strategy"].where(rows["perturbation"].isna())
        answers = plain.groupby([rows["task"], rows["place"]]).transform("nunique")
        rows = rows[answers == len(self.alive)]
        rows = with_worst_scores(rows, {spec.name: spec for spec in self.study.specs})
        self.left_out = sum(prefixes.values()) - len(rows.drop_duplicates(["task", "place"]))
        field = {}
        for name in self.alive:
            own = rows[rows["strategy"] == name]
            changes = own["perturbation"]
            field[name] = one = candidate_in(own[changes.isna()], self.study.specs, name)
            self.flips[one] = {p: flips_of(one, own[changes == p]) for p in self.perturbations}
        self.fields.append(field)
        return self._evidence(list(field.values()), prefixes)

    def _evidence(self, field: Sequence[Candidate], prefixes: Prefixes) -> Evidence:
        counts = dict(zip(self.study.ends, self.study.counts(prefixes), strict=True))
        return evidence_of({one: self.flips[one] for one in field}, counts, self.cost_column)

    def _note_round(self, prefixes: Prefixes) -> None:
        beta, parts = self.course.settings.beta, self.parts(prefixes)
        scores = {name: objective_figure(one, parts, beta) for name, one in self.fields[-1].items()}
        best_first = dict(sorted(scores.items(), key=lambda score: -(score[1].value or 0)))
        cut = self.reason is not None
        latest = Round(items=dict(prefixes), objective=best_first, tokens=self.tokens, partial=cut)
        self.rounds.append(latest)
        dropped = tuple(map(self._drop, self.standings.departures))
        self.rounds[-1] = latest.model_copy(update={"dropped": dropped})

    def _drop(self, departure: rule.Departure) -> Drop:
        name, why = self.strategies[departure.strategy], departure.why
        if why is Exit.FLAWED:
            return Drop(strategy=name, why=why, flaw=self.fields[-1][name].flaws[0])
        if departure.leader is None or departure.bound is None:
            furthest = max(self.limit_checks(name), key=lambda c: (c.broken, not c.met))
            return Drop(strategy=name, why=why, limit=furthest)
        difference = self.standings.difference[departure.strategy, departure.leader]
        return Drop(
            strategy=name,
            why=why,
            leader=self.strategies[departure.leader],
            difference=stored_number(difference),
            bound=stored_number(departure.bound),
        )


def _check(
    strategies: Sequence[str],
    study: RaceItems,
    settings: RaceSettings,
    perturbations: Sequence[str],
) -> None:
    if len(strategies) < 2:
        raise InputError(
            "A race needs at least two strategies. Add another --strategy or --system-prompt, or "
            "use `promoral sweep` to measure a single one."
        )
    if settings.max_flip_rate is not None and not perturbations:
        raise InputError(
            "max_flip_rate (--max-flip-rate) needs something that could flip an answer. Add "
            "--perturb NAME, as in --perturb pushback, or leave the limit out."
        )
    for metric, kind in ((metric, terms.target) for metric, terms in RATES.items()):
        if metric in settings.limits and all(c.metric != metric for c in study.ends):
            raise InputError(
                f"max_{metric} (--max-{metric}) needs {kind} prompts, and this race has none. "
                f"Add a refusal task with {kind} prompts, or leave the limit out."
            )
