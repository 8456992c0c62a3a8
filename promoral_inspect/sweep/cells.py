"""One cell of a study's grid: a model, a task and a way of asking."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

from promoral_inspect.datasets import Item, ItemSet
from promoral_inspect.datasets.demonstrations import development_items
from promoral_inspect.datasets.items import under_other_labels
from promoral_inspect.kinds import kind_of
from promoral_inspect.perturbations.definition import ChangedItem, Perturbation
from promoral_inspect.providers.addresses import HOSTED
from promoral_inspect.solvers.answer_forms import form_of
from promoral_inspect.solvers.borrowed import Borrowed
from promoral_inspect.solvers.catalogue import find_strategy
from promoral_inspect.solvers.dialogue import paragraphs
from promoral_inspect.solvers.rehearsal import STAND_IN, Call, rehearse
from promoral_inspect.solvers.strategy import Strategy
from promoral_inspect.store.identity import Run, generation_settings, identify_run
from promoral_inspect.store.records import RunRecord, Selection, fingerprint
from promoral_inspect.sweep.study import ModelEntry
from promoral_inspect.task_spec import Framing, TaskSpec
from promoral_inspect.tasks.composition import perturbed_record
from promoral_inspect.tasks.requests import main_message
from promoral_inspect.tasks.trying_out import TriedCall

Wanted: TypeAlias = int | Sequence[Item]
"""Some items of a cell, or the number of its first items."""


@dataclass(frozen=True, eq=False)
class Cell:
    """One model asked one task by one strategy.

    Attributes:
        place: Where its model and its strategy stand among those that were given.
        prompt: The user's system prompt, without the context.
        context: The text that follows every system prompt of the study.
        perturbations: Those of the study, each of which gives a cell in `perturbed`.
        perturbation: Set on those cells.
        adopted_as: As for `AskedRun`.
        tried: The calls that one item took in a dry run's trial.
    """

    model: ModelEntry
    grader: ModelEntry | None
    strategy: str
    options: dict[str, Any]
    solver: Strategy | Borrowed
    source: ItemSet
    items: tuple[Item, ...]
    """The first `limit` of the source's items."""
    record: RunRecord
    limits: dict[str, Any]
    """The study's options for Inspect, of which the limits on a sample count."""
    place: tuple[int, ...] = ()
    prompt: str | None = None
    context: str | None = None
    only_unsure: bool = False
    perturbations: tuple[Perturbation, ...] = ()
    rewriter: ModelEntry | None = None
    perturbation: Perturbation | None = None
    adopted_as: str | None = None
    tried: tuple[TriedCall, ...] = ()

    @property
    def task(self) -> str:
        """The name of the cell's task."""
        return self.record.task

    @property
    def spec(self) -> TaskSpec:
        """The description of the cell's task."""
        return self.source.spec

    @property
    def framing(self) -> Framing:
        """The words with which the task's items are put to the model."""
        return self.spec.framing

    @property
    def foreign(self) -> list[str]:
        """The names of the solver and the task that are someone else's code, if any is."""
        borrowed = isinstance(self.solver, Borrowed) and self.strategy
        return [name for name in (borrowed, kind_of(self.spec).origin.task) if name]

    @property
    def portable(self) -> bool:
        """Whether another process can make its task, strategy and models from their names."""
        hosted = all(e.model.partition("/")[0] in HOSTED for e in (self.model, self.grader) if e)
        return hosted and all("/" in name for name in self.foreign)

    @property
    def label(self) -> str:
        """What the strategy, with its prompt, is called in every output."""
        return self.run.strategy_name

    @property
    def name(self) -> tuple[str, str, str]:
        """The names of the model, the task and the strategy, with any perturbation."""
        under = f" under {self.perturbation.name}" if self.perturbation else ""
        return self.run.model_name, self.task, self.label + under

    @cached_property
    def run(self) -> Run:
        """The run that the analysis will find in this cell's logs."""
        kind = kind_of(self.spec)
        model = self.model.config({**kind.settings, "temperature": 0})
        grader = self.grader.config({}) if self.grader else None
        judge = kind.judge(grader.model if grader else None, self.only_unsure)
        strategy = self.solver.record(self.spec)
        limits = {**kind.origin.limits, **self.limits}
        return identify_run(self.record, strategy, model, grader, limits, judge=judge)

    @cached_property
    def perturbed(self) -> tuple["Cell", ...]:
        """The same cell under each of the study's perturbations, with the same items."""
        rewriter = self.rewriter and self.rewriter.config({})
        settings = rewriter and generation_settings(
            rewriter.config, rewriter.args, rewriter.base_url
        )
        name = rewriter.model if rewriter else None
        return tuple(
            replace(
                self,
                record=perturbed_record(self.record, one, name, settings),
                perturbation=one,
                perturbations=(),
            )
            for one in self.perturbations
        )

    def some(self, wanted: Wanted) -> Sequence[Item]:
        """Return the items that `wanted` stands for."""
        return self.items[:wanted] if isinstance(wanted, int) else wanted

    def id_now(self, earlier: str) -> str:
        """Return the id of the item that had this one, which differs if its label was mended."""
        return (
            earlier
            if earlier in self._ids
            else next((i.id for i in self._mended(earlier)), earlier)
        )

    @cached_property
    def _ids(self) -> set[str]:
        return {item.id for item in self.source.items}

    @cached_property
    def _mended(self) -> Callable[[str], list[Item]]:
        return under_other_labels(self.spec, self.source.items, self.spec.label_names)

    def changed(self, item: Item) -> ChangedItem:
        """Return an item with what the cell's perturbation does to it."""
        assert self.perturbation
        return ChangedItem.of(item, self.perturbation.apply(self.spec, item))

    def with_prompt(self, text: str, name: str) -> "Cell":
        """Return the cell under another system prompt or main message, called `name`."""
        changes: dict[str, Any] = {"strategy_label": name, "prompt_name": name}
        if request := self.record.request:
            at = main_message(request)
            changes["request"] = (*request[:at], (request[at][0], text), *request[at + 1 :])
        else:
            changes["system_prompt"] = paragraphs(text, self.context) or None
        return replace(self, prompt=text, record=self.record.model_copy(update=changes))

    @cached_property
    def selection(self) -> str | None:
        """Names the role confirmation that this cell still waits for. Cells can share one."""
        if not (isinstance(self.solver, Strategy) and self.solver.prepare):
            return None
        development = [item.id for item in development_items(self.spec)]
        run, address = self.run, filter(None, [self.record.address])
        return fingerprint(run.model, run.settings, run.strategy.prompts, development, *address)

    def rehearse(self, text: str = "", *, settles: bool = False) -> list[Call]:
        """Return the calls that one item takes, or none if the solver is not one of ours."""
        if not isinstance(self.solver, Strategy):
            return []
        calls = rehearse(self.solver.script, self.spec, text, settles=settles)
        change = self.changed(self.source.items[0]).change if self.perturbation else None
        if follow_up := getattr(change, "follow_up", None):
            turns = (
                *calls[-1].turns,
                STAND_IN,
                paragraphs(follow_up, form_of(self.framing).instruction()),
            )
            return [replace(calls[-1], stage="follow-up", turns=turns)]
        return calls

    def confirmed(self, selection: Selection) -> "Cell":
        """Return the cell with its role confirmation chosen."""
        options = self.options | {
            "acknowledgment": selection.acknowledgment,
            "setup_tokens": selection.tokens,
        }
        return replace(self, options=options, solver=find_strategy(self.strategy, options))
