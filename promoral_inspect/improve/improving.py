"""`improve`: search for a better system prompt, and test it on items that the search never saw."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from promoral_inspect.errors import InputError
from promoral_inspect.improve.allowance import CASES_A_ROUND, HEADROOM
from promoral_inspect.improve.sealed_test import judged, use_number
from promoral_inspect.improve.split import Part, Split, split_items
from promoral_inspect.improve.trials import BoughtTrials, CutShort
from promoral_inspect.kinds import check_directions
from promoral_inspect.process.stops import Stop, StopCause
from promoral_inspect.report.search_wording import describe_search, prompt_diff
from promoral_inspect.store.log_writing import write_record
from promoral_inspect.store.records import SEARCH_KEY, fingerprint
from promoral_inspect.store.search_record import (
    SEARCH_FORMAT,
    SearchEnding,
    SearchRecord,
    SearchSettings,
)
from promoral_inspect.sweep.cells import Cell
from promoral_inspect.sweep.coordinator import Coordinator
from promoral_inspect.sweep.estimate import estimate
from promoral_inspect.sweep.overrides import study_from, with_settings
from promoral_inspect.sweep.study import StrategyEntry, Study
from promoral_inspect.sweep.sweeping import File
from promoral_inspect.tasks.requests import LISTS, request_file


@dataclass(frozen=True)
class ImproveResult:
    """How a search ended.

    Attributes:
        search: Every prompt and figure, as stored in the log folder.
        summary: The ending in plain words, with the new prompt and its diff if there is one.
        out: The file that the new prompt was written to, if it was.
        stopped_by: What left the search or its sealed test unfinished, if anything did.
        losses: A sentence on each kind of paid call that is not in the logs, if there are any.
    """

    search: SearchRecord
    summary: str
    log_dir: str
    out: str | None
    interrupted: bool
    stopped_by: StopCause | None = None
    losses: tuple[str, ...] = ()

    @property
    def improved(self) -> bool:
        """Whether the sealed test showed a gain, and every guard held."""
        return self.search.improved

    @property
    def prompt(self) -> str | None:
        """The new prompt, or None unless it is `improved`."""
        return self.search.proposals[self.search.finalist or 0].prompt if self.improved else None

    @property
    def diff(self) -> str | None:
        """A unified diff from the seed prompt to `prompt`, or None unless it is `improved`."""
        return prompt_diff(self.search) if self.improved else None

    @property
    def gain(self) -> float | None:
        """The finalist's objective minus the seed's on the sealed items. None without a test."""
        return self.search.gain.value

    @property
    def lo(self) -> float | None:
        """The lower end of the gain's interval, whose confidence is `search.level`."""
        return self.search.gain.lo

    @property
    def hi(self) -> float | None:
        """The upper end of that interval."""
        return self.search.gain.hi

    @property
    def tokens(self) -> int:
        """All that the prompts, their judge and the proposer have cost in the folder."""
        return self.search.tokens


@with_settings
def improve(
    study: File | None = None,
    *,
    out: File | None = None,
    max_proposals: int = 30,
    max_prompt_tokens: int = 1000,
    margin: float = 0.05,
    beta: float = 1.0,
    quiet: bool = False,
    **settings: Any,
) -> ImproveResult:
    """Rewrite a system prompt from its failures, and test the best rewrite on sealed items.

    The same call resumes, and buys nothing twice. It needs the `improve` extra.

    Args:
        study: As for `sweep`, but with one model, one strategy and one system prompt.
        out: A file for the new prompt. It is written only if the prompt is shown to be better.
        max_proposals: The most rewrites to ask the proposer for.
        max_prompt_tokens: Reject a rewrite that is longer than about this many tokens.
        margin: The loss on each rate that the sealed test must rule out.
        beta: Above 1, safety counts for more than competence in a study of all four tasks.
        quiet: Show no progress.
        **settings: As for `sweep`. `proposer` names the model that writes the prompts, and
            `system_prompt` or `prompt` is the one to start from.

    Returns:
        Whether the prompt was improved, the new prompt, and the sealed gain with its interval.

    Raises:
        InputError: For bad input, too few items or too small a budget, before any model call. A
            model that fails raises nothing; see `ImproveResult.stopped_by`.
    """
    rules = SearchSettings(max_proposals, max_prompt_tokens, margin, beta)
    if not find_spec("gepa"):
        raise InputError("improve needs the gepa library. Run: pip install 'gepa>=0.1.4,<0.2'")
    plan = _one_prompt(study_from(study, settings, proposes=True))
    if plan.proposer is None:
        raise InputError("No model is named to write the prompts. Add --proposer PROVIDER/NAME.")
    target = _writable(out, plan.prompt or plan.system_prompt)
    coordinator = Coordinator(plan, quiet=quiet)
    seed = _seed_cells(coordinator.cells)
    check_directions(cell.spec for cell in seed)
    roles = [role for role, _ in seed[0].record.request or ()]
    if target and roles not in ([], ["user"]) and target.suffix.lower() not in LISTS:
        raise InputError(
            "Your prompt is a list of messages, so --out must be a .json or .yaml file."
        )
    split = split_items({cell.spec: cell.items for cell in seed})
    asked = {cell.run.id: [item.id for item in cell.items] for cell in seed}
    record = SearchRecord(
        id=fingerprint(asked, plan.proposer.model, plan.proposer.settings, plan.seed, plan.epochs),
        model=seed[0].model.label,
        proposer=plan.proposer.label,
        settings=rules,
        budget=(plan.budget_tokens, plan.budget_usd),
        parts=split.components,
        items=split.sizes,
    )
    with coordinator:
        work = _SearchAndTest(record, split, coordinator, BoughtTrials(coordinator, plan.proposer))
        stop = work.run()
    record = work.record
    if target and record.improved:
        text = record.proposals[record.finalist or 0].prompt
        request = seed[0].with_prompt(text, "").record.request
        target.write_bytes(
            (request_file(request, target.name) if request else f"{text}\n").encode()
        )
    return ImproveResult(
        search=record,
        summary=describe_search(record),
        log_dir=plan.log_dir,
        out=str(target) if target and record.improved else None,
        interrupted=coordinator.brakes.interrupted,
        stopped_by=stop.cause if stop else None,
        losses=(str(coordinator.account()), *coordinator.losses.sentences()),
    )


class _SearchAndTest:
    """One command's work on a search. `record` is how far it has got."""

    def __init__(
        self, record: SearchRecord, split: Split, coordinator: Coordinator, trials: BoughtTrials
    ) -> None:
        self.record, self._split = record, split
        self._coordinator, self._trials = coordinator, trials
        self._seed = list(coordinator.cells)
        self._earlier = [log.search for log in coordinator.ledger.logs if log.search]

    def run(self) -> Stop | None:
        """Search, unless the logs hold the finalist, and test. Return what cut that short."""
        stop = None
        try:
            if not self._resume():
                self._search()
            if self.record.finalist is not None:
                self._test(self.record.finalist)
        except CutShort as cut:
            stop = cut.stop
            self._update(ending=SearchEnding.STOPPED, reason=stop.message)
        self._store()
        return stop

    def _resume(self) -> bool:
        """Take over a stored finalist. Once its test has begun, no larger budget may replace it."""
        stored = [
            s for s in self._earlier if s["id"] == self.record.id and s["format"] <= SEARCH_FORMAT
        ]
        last = SearchRecord.model_validate(stored[-1]) if stored else None
        if last is None or last.finalist is None or last.settings != self.record.settings:
            return False
        if last.ending is not SearchEnding.STOPPED and last.budget != self.record.budget:
            return False
        self._update(
            proposals=last.proposals, finalist=last.finalist, ended_because=last.ended_because
        )
        for number, proposal in enumerate(last.proposals):
            if proposal.score is not None or proposal.reason is None:
                self._trials.cells(proposal.prompt, number)
        self._trials.count_proposals()
        return True

    def _search(self) -> None:
        from promoral_inspect.improve.search import PromptSearch

        self._check_budget()
        for line in self._split.outlook(self.record.settings.margin):
            self._trials.say(line)
        study, seed = self._coordinator.study, self._seed[0]
        search = PromptSearch(
            self._split,
            seed.prompt or "",
            seed.context or "",
            self.record.settings,
            self._trials,
            bool(study.prompt),
        )
        try:
            search.run(study.seed)
        finally:
            self._update(proposals=tuple(search.proposals), ended_because=search.ended_because)
        self._update(finalist=search.best or None, ending=SearchEnding.NO_FINALIST)

    def _test(self, finalist: int) -> None:
        prompts = [self.record.proposals[i].prompt for i in (0, finalist)]
        before, after = (
            [self._coordinator.current(c) for c in self._trials.cells(p)] for p in prompts
        )
        self._update(
            seed_runs=tuple(cell.run.id for cell in before),
            finalist_runs=tuple(cell.run.id for cell in after),
            finalist_name=after[0].label,
            sealed={
                task: tuple(sorted(i.id for i in own)) for task, own in self._split.sealed.items()
            },
            ending=SearchEnding.STOPPED,
            reason="its sealed test has not finished",
        )
        self._update(use=use_number(self.record, self._earlier))
        if self.record.use not in [s["use"] for s in self._earlier if s["id"] == self.record.id]:
            self._store()
        self._trials.say(f"Testing proposal {finalist} against your prompt on the sealed items.")
        self.record = judged(
            self.record, self._split.specs, *self._trials.rows(prompts, self._split.sealed)
        )

    def _check_budget(self) -> None:
        """The least that is of any use: scoring the seed and one rewrite, and testing the two."""
        coordinator, study = self._coordinator, self._coordinator.study
        if not study.capped or any(
            s["id"] == self.record.id and s["proposals"][1:] for s in self._earlier
        ):
            return
        rewrite = [cell.with_prompt(f"{cell.prompt or ''} ...", "rewrite") for cell in self._seed]
        parts = self._split.selection, self._split.sealed
        left = estimate(
            [_on(c, *parts) for c in (*self._seed, *rewrite)], coordinator.ledger, study.epochs
        )
        sizes = self._split.sizes
        more = HEADROOM + CASES_A_ROUND / (sizes["selection"] + sizes["sealed"])
        spent = coordinator.spending

        def total(end: str) -> tuple[float, float]:
            tokens = sum(getattr(each.tokens, end) for each in left)
            dollars = sum(getattr(each.dollars, end) for each in left if each.dollars)
            return spent.total.tokens + more * tokens, spent.total.dollars + more * dollars

        tokens, dollars = total("likely")
        if study.budget_share(tokens, dollars) <= 1:
            return
        on_tokens = tokens > (study.budget_tokens or math.inf)
        least = f"{tokens:,.0f} tokens" if on_tokens else f"${dollars:,.2f}"
        advice = (
            "too small to improve a prompt. Trying just one rewrite and testing it would bring "
            f"this study to about {least}. Raise --budget-{'tokens' if on_tokens else 'usd'} to a "
            "few times that, or use fewer items with --limit."
        )
        if study.budget_share(*total("low")) > 1:
            raise InputError(f"The budget is {advice}")
        self._trials.say(f"Unless the replies are short, the budget is {advice}")

    def _update(self, **changes: Any) -> None:
        self.record = self.record.model_copy(update=changes)

    def _store(self) -> None:
        coordinator, spent = self._coordinator, self._coordinator.spending
        self._update(
            tokens=round(spent.total.tokens),
            dollars=spent.total.dollars if spent.total.dollars > 0 else None,
        )
        stored = self.record.stored()
        if (spent.total.tokens or self.record.proposals[1:]) and stored not in self._earlier[-1:]:
            write_record(
                "search", SEARCH_KEY, stored, self._seed[0].model.model, coordinator.folder
            )
            self._earlier.append(stored)


def _on(cell: Cell, *parts: Part) -> Cell:
    return replace(cell, items=tuple(item for part in parts for item in part.get(cell.task, ())))


def _one_prompt(study: Study) -> Study:
    if study.perturb:
        raise InputError(
            "improve does not perturb items. Leave out --perturb, and afterwards measure the new "
            "prompt with promoral sweep --perturb."
        )
    if "strategies" in study.model_fields_set or study.prompt:
        return study
    return study.model_copy(update={"strategies": [StrategyEntry(strategy="zero_shot")]})


def _seed_cells(cells: Sequence[Cell]) -> list[Cell]:
    several: Mapping[str, list[str]] = {
        "one model: name it with --model": [cell.model.label for cell in cells],
        "one system prompt under one strategy": [cell.label for cell in cells],
    }
    for what, names in several.items():
        if len(set(names)) > 1:
            raise InputError(
                f"improve works on {what}. This study has {', '.join(dict.fromkeys(names))}."
            )
    return list(cells)


def _writable(out: File | None, seed: Any) -> Path | None:
    if out is None:
        return None
    path = Path(out).expanduser()
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise InputError(f"--out {out} cannot be written. Name a file in a folder that exists.")
    seeds = seed if isinstance(seed, list | tuple) else [seed]
    if any(
        isinstance(s, str | os.PathLike) and os.path.realpath(s) == os.path.realpath(path)
        for s in seeds
    ):
        raise InputError(
            f"--out {out} would overwrite the prompt that you gave. Name another file."
        )
    return path
