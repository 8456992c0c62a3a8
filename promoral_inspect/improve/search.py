"""The search for a finalist. GEPA chooses what to try next; this is its adapter."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from gepa.api import optimize
from gepa.core.adapter import EvaluationBatch

from promoral_inspect.analysis.comparison.ranked import reply_merit
from promoral_inspect.datasets import Item
from promoral_inspect.errors import InputError
from promoral_inspect.improve import proposing
from promoral_inspect.improve.allowance import CASES_A_ROUND, HEADROOM, Allowance
from promoral_inspect.improve.guards import CopyGuard, prompt_tokens
from promoral_inspect.improve.split import Part, Split
from promoral_inspect.improve.trials import CutShort, Trials
from promoral_inspect.kinds import targets_of
from promoral_inspect.measures.composite import objective
from promoral_inspect.pick.performance import candidate_in
from promoral_inspect.process.stops import Stop, StopCause
from promoral_inspect.report.race_wording import scale_of
from promoral_inspect.report.search_wording import describe_proposal
from promoral_inspect.store.race_record import stored_number
from promoral_inspect.store.search_record import Fate, Proposal, SearchSettings
from promoral_inspect.task_spec import TaskSpec
from promoral_inspect.tasks.requests import filled, variables

KEY = "system_prompt"
"""The one component of a candidate that GEPA may rewrite."""
FAILURES_SHOWN = 8
NO_BUDGET = "the rest of the budget is kept for the sealed test"
NO_BLOCK = "is not in one fenced block, so it cannot be told from the proposer's other words"
TOO_DEAR = "would cost more to test than the budget has left"


class SearchItem(NamedTuple):
    """What GEPA scores: an item, or a pair, with its weight in the objective."""

    spec: TaskSpec
    items: tuple[Item, ...]
    weight: float


Results = list[tuple[TaskSpec, Item, dict[Any, Any]]]
"""A case's replies: each with its task, its item and its row."""


class PromptSearch:
    """Looks for a better prompt on the reflection and selection items. It never asks a sealed one.

    It has no state on disk. Run again on the same `trials`, it takes the same steps.

    Args:
        split: The items.
        seed: The user's prompt.
        context: The text that follows every prompt, and is never rewritten.
        settings: The limits of the search.
        trials: Gets the replies and the proposals.
        templated: The seed is a message of the user's own request, whose variables must stay.

    Attributes:
        proposals: The seed, and then each prompt that was proposed.
        ended_because: Why the search went no further.
    """

    def __init__(
        self,
        split: Split,
        seed: str,
        context: str,
        settings: SearchSettings,
        trials: Trials,
        templated: bool = False,
    ) -> None:
        self._templated = templated
        self.proposals = [Proposal(prompt=seed)]
        self.ended_because: str | None = None
        self._split, self._context, self._settings, self._trials = split, context, settings, trials
        self._reflection, self._selection = (
            _cases(split, p) for p in (split.reflection, split.selection)
        )
        self._round_size = min(CASES_A_ROUND, len(self._reflection))
        parts = (split.reflection, split.selection, split.sealed)
        items = (item for part in parts for own in part.values() for item in own)
        self._guard = CopyGuard(items, f"{seed}\n{context}")
        self._allowance = Allowance(seed, split.sealed)
        self._shown: set[Item] = set()
        self._seed_rates: dict[Any, float] = {}
        self._best_merit: dict[str, float] = defaultdict(lambda: -np.inf)
        self._announced = self._idle_rounds = 0
        self._error: Exception | None = None

    @property
    def best(self) -> int:
        """The position of the best prompt on the selection items. A tie goes to the earlier."""
        scored = [
            i for i, p in enumerate(self.proposals) if p.fate is Fate.SCORED and p.score is not None
        ]
        return max(scored, key=lambda i: self.proposals[i].score or 0, default=0)

    def run(self, random_seed: int) -> None:
        """Search until the proposals, the budget or the failures to learn from run out.

        Raises:
            CutShort: If a model failed, the user interrupted, or the budget allows no rewrite.
        """
        try:
            optimize(
                seed_candidate={KEY: self.proposals[0].prompt},
                trainset=self._reflection,
                valset=self._selection,
                # The protocol declares `propose_new_texts` as a variable, which a method is not.
                adapter=self,  # type: ignore[arg-type]
                reflection_minibatch_size=self._round_size,
                skip_perfect_score=False,
                stop_callbacks=self._over,
                track_best_outputs=False,
                logger=self,
                seed=random_seed,
            )
        except CutShort as cut:
            if cut.stop.cause is not StopCause.BUDGET or self.proposals[0].fate is Fate.UNFINISHED:
                raise
            self.ended_because = NO_BUDGET
        finally:
            self._trials.reserve(0)
        if self.ended_because == NO_BUDGET and len(self.proposals) == 1:
            self.ended_because = None
            raise CutShort(
                Stop(StopCause.BUDGET, "the budget is too small to try a rewrite and test it")
            )

    def evaluate(
        self, batch: list[SearchItem], candidate: dict[str, str], capture_traces: bool = False
    ) -> EvaluationBatch[Results, None]:
        """Score a prompt on some cases, for GEPA. One that a guard rejects scores lowest."""
        prompt = candidate[KEY]
        items: dict[str, list[Item]] = defaultdict(list)
        # GEPA fills up a short batch with cases that may be in it already.
        for case in dict.fromkeys(batch):
            items[case.spec.name] += case.items
        selecting = batch[0] is self._selection[0]
        if selecting:
            self._update(fate=Fate.UNFINISHED)
        [rows] = self._trials.rows([prompt], items)
        self._allowance.count(prompt, rows)
        by_item = defaultdict(list)
        merit = reply_merit(rows, {spec.name: spec for spec in self._split.specs})
        for row in rows.assign(merit=merit)[merit.notna()].to_dict("records"):
            by_item[row["task"], row["item"]].append(row)
        traces = [
            [(c.spec, item, row) for item in c.items for row in by_item[c.spec.name, item.id]]
            for c in batch
        ]
        for task, best in merit.groupby(rows["task"]).max().dropna().items():
            self._best_merit[str(task)] = max(self._best_merit[str(task)], best)
        # A case whose calls all failed counts as a failure.
        merits = ([row["merit"] for *_, row in trace] or [min(merit.min(), 0)] for trace in traces)
        scores = [case.weight * fmean(each) for case, each in zip(batch, merits, strict=True)]
        if selecting:
            if not self._select(prompt, rows):
                scores = [-np.inf] * len(batch)
        elif prompt == self.proposals[-1].prompt and self.proposals[-1].fate is Fate.UNFINISHED:
            # GEPA goes on to the selection items only if this beats the parent.
            self._update(fate=Fate.NO_GAIN)
        return EvaluationBatch([None] * len(batch), scores, traces)

    def make_reflective_dataset(
        self,
        candidate: dict[str, str],
        eval_batch: EvaluationBatch[Results, None],
        components_to_update: list[str],
    ) -> Mapping[str, Sequence[Mapping[str, Any]]]:
        """Return one failed reply of each item that has any, for GEPA to hand to the proposer."""
        failed = {
            (spec.name, item.id): {"spec": spec, "item": item, "row": row}
            for trace in eval_batch.trajectories or ()
            for spec, item, row in trace
            if row["merit"] < (1 if _shares([spec]) else self._best_merit[spec.name])
        }
        return {KEY: list(failed.values())[:FAILURES_SHOWN]}

    def propose_new_texts(
        self,
        candidate: dict[str, str],
        reflective_dataset: Mapping[str, Sequence[Mapping[str, Any]]],
        components_to_update: list[str],
    ) -> dict[str, str]:
        """Ask the proposer for a rewrite, for GEPA. Return nothing if a guard turns it down."""
        failed = reflective_dataset[KEY]
        self._idle_rounds = 0 if failed else self._idle_rounds + 1
        try:
            return self._propose(candidate[KEY], failed) if failed else {}
        # GEPA would swallow any error here, and ask again.
        except Exception as error:
            self._error = error
            return {}

    def log(self, message: str) -> None:
        """Drop a line of GEPA's own log, which quotes whole prompts."""

    def _propose(self, parent: str, failed: Sequence[Mapping[str, Any]]) -> dict[str, str]:
        replies = self._trials.replies(pd.DataFrame([each["row"] for each in failed]))
        failures = [
            proposing.failure(**f, reply=reply) for f, reply in zip(failed, replies, strict=True)
        ]
        self._shown |= {each["item"] for each in failed}
        request = proposing.request(
            parent, self._context, failures, self._settings.max_prompt_tokens, self._templated
        )
        reply, share = self._trials.propose(request, len(self.proposals))
        self._allowance.count_proposal(share)
        found = proposing.proposal_in(reply)
        prompt, reason = found or "", NO_BLOCK if found is None else self._objection(found)
        fate = Fate.REJECTED if reason else Fate.UNFINISHED
        source = next(
            i for i, p in enumerate(self.proposals) if p.prompt == parent and p.score is not None
        )
        self.proposals.append(Proposal(prompt=prompt, parent=source, fate=fate, reason=reason))
        return {} if reason else {KEY: prompt}

    def _objection(self, prompt: str) -> str | None:
        most = self._settings.max_prompt_tokens
        if not prompt:
            return "is empty: the proposer's reply was blank, blocked or cut off"
        if any(p.prompt == prompt and p.score is not None for p in self.proposals):
            return "repeats an earlier prompt"
        if self._templated and not self._keeps_variables(prompt):
            return "drops or adds a variable, or is a broken template"
        if prompt_tokens(prompt) > most:
            return f"has about {prompt_tokens(prompt):,} tokens, and the limit is {most:,}"
        if self._guard.copies(prompt, self._shown):
            return "copies an item's text"
        return None if self._affordable(prompt) else TOO_DEAR

    def _keeps_variables(self, prompt: str) -> bool:
        try:
            for case in (*self._reflection, *self._selection):
                filled(prompt, case.items[0])
        except InputError:
            return False
        return variables(prompt) == variables(self.proposals[0].prompt)

    def _select(self, prompt: str, rows: pd.DataFrame) -> bool:
        """Record a prompt's selection score, and return whether the guards let it stand."""
        found, components = candidate_in(rows, self._split.specs, "prompt"), self._split.components
        rates = {c: found.figure(c).value for c in components}
        self._seed_rates = self._seed_rates or rates
        self._allowance.measure(prompt, rows)
        reasons = [
            *(
                f"raises {c.title.removeprefix('1 − ')} "
                f"from {self._seed_rates[c]:.3f} to {rate:.3f}"
                for c, rate in rates.items()
                if targets_of(self._split.specs)[c]
                and rate - self._seed_rates[c] > self._settings.margin + 1e-9
            ),
            *found.flaws,
            *([TOO_DEAR] if self._allowance.test(prompt) > HEADROOM * self._allowance.left else []),
        ]
        reason = reasons[0] if reasons and len(self.proposals) > 1 else None
        score = objective(
            [c.score(rate) for c, rate in rates.items()], self._settings.beta, components
        )
        self._update(
            fate=Fate.REJECTED if reason else Fate.SCORED, reason=reason, score=stored_number(score)
        )
        return reason is None

    def _update(self, **changes: Any) -> None:
        self.proposals[-1] = self.proposals[-1].model_copy(update=changes)

    def _affordable(self, prompt: str, also: float = 0) -> bool:
        """Whether a prompt could be tried, scored and then tested, as could the best so far."""
        share = self._round_size / len(self._reflection)
        items = {
            task: len(own) + 2 * share * len(self._split.reflection[task])
            for task, own in self._split.selection.items()
        }
        test = max(map(self._allowance.test, (prompt, self.proposals[self.best].prompt)))
        return also + self._allowance.cost(prompt, items) + test <= self._allowance.left

    def _over(self, gepa_state: object) -> bool:
        """Between rounds: raise what a proposal raised, show progress, and say whether to stop."""
        if self._error:
            raise self._error
        for number in range(self._announced, len(self.proposals)):
            self._trials.say(
                describe_proposal(self.proposals, number, scale_of(self._split.components))
            )
        self._announced = len(self.proposals)
        best = self.proposals[self.best]
        self._trials.reserve(self._allowance.test(best.prompt))
        if best.score == 1 and _shares(self._split.specs):
            self.ended_because = "a prompt got every selection item right"
        elif len(self.proposals) > self._settings.max_proposals:
            self.ended_because = f"it reached --max-proposals {self._settings.max_proposals}"
        elif self._idle_rounds * self._round_size >= 2 * len(self._reflection):
            self.ended_because = "no failure was left to learn from"
        elif not self._affordable(best.prompt, self._allowance.proposal):
            self.ended_because = NO_BUDGET
        return self.ended_because is not None


def _shares(specs: Sequence[TaskSpec]) -> bool:
    """Whether every rate is a share, so that a reply is right if its merit is 1."""
    return all(component.is_share for spec in specs for component in spec.components)


def _cases(split: Split, part: Part) -> list[SearchItem]:
    """Weighted so that each rate of the objective counts the same, however many items it has."""
    strata = []
    for spec in split.specs:
        by_label = any(targets_of([spec]).values()) or any(
            c.metric == "balanced_accuracy" for c in spec.components
        )
        items, step = part[spec.name], 1 + spec.paired
        for start in range(0, len(items), step):
            strata.append(
                (spec, tuple(items[start : start + step]), items[start].label if by_label else "")
            )
    sizes = Counter((spec, label) for spec, _, label in strata)
    kinds = Counter(spec for spec, _ in sizes)
    return [
        SearchItem(
            spec,
            items,
            len(strata) / sizes[spec, label] * min(len(spec.components) / kinds[spec], 1),
        )
        for spec, items, label in strata
    ]
