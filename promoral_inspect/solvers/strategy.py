"""Turn a script of stages into an Inspect solver that knows its own wording."""

import inspect
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from functools import partial, wraps
from typing import Any, ParamSpec

from inspect_ai.solver import Generate, Solver, TaskState

from promoral_inspect.kinds import kind_of
from promoral_inspect.solvers.dialogue import Script
from promoral_inspect.solvers.live import perform, with_system_text
from promoral_inspect.solvers.options import checked_options, label_of
from promoral_inspect.solvers.other_suites import spec_of
from promoral_inspect.solvers.perturbed import under_change
from promoral_inspect.solvers.rehearsal import rehearse
from promoral_inspect.store.records import STRATEGY_KEY, StrategyRecord, fingerprint
from promoral_inspect.task_spec import TaskSpec

P = ParamSpec("P")

# The outcome of a role confirmation is not a variant of it.
NOT_IN_LABEL = {"acknowledgment", "setup_tokens"}
# Where demonstrations are kept, and what a set-up cost, change nothing that is sent.
NOT_IN_FINGERPRINT = {"demonstrations", "setup_tokens"}


@dataclass(frozen=True)
class Prepared:
    """A strategy that has to consult the model once before it can ask any item."""

    draft: Script
    """The stages with stand-ins for what is still to be chosen."""
    prepare: Callable[[TaskSpec], Awaitable[Solver]]


@dataclass(eq=False)
class Strategy:
    """A solver that records, on every sample, how it asked."""

    name: str
    options: Mapping[str, Any]
    script: Script
    prepare: Callable[[TaskSpec], Awaitable[Solver]] | None = None
    system_prompt: str | None = None
    """The user's, if no earlier step has put it in place."""
    _records: dict[TaskSpec, StrategyRecord] = field(default_factory=dict)

    def record(self, spec: TaskSpec) -> StrategyRecord:
        """Return the strategy's name, and a fingerprint of all that it can send on a task.

        Raises:
            InputError: An option does not fit the task.
        """
        if spec not in self._records:
            calls = rehearse(self.script, spec, "<item>", settles=False)
            wording = [(call.role, call.turns) for call in calls]
            self._records[spec] = StrategyRecord(
                name=self.name,
                label=label_of(self.name, self._options_without(NOT_IN_LABEL)),
                prompts=fingerprint(
                    wording, self._options_without(NOT_IN_FINGERPRINT), *kind_of(spec).wording
                ),
                setup_tokens=self.options.get("setup_tokens"),
            )
        return self._records[spec]

    def _options_without(self, names: set[str]) -> dict[str, Any]:
        return {name: value for name, value in self.options.items() if name not in names}

    async def __call__(self, state: TaskState, generate: Generate) -> TaskState:
        spec = spec_of(state)
        state.metadata[STRATEGY_KEY] = self.record(spec).stored()
        state.messages = with_system_text(state.messages, before=self.system_prompt)
        if self.prepare:
            return await (await self.prepare(spec))(state, generate)
        return await under_change(partial(perform, self.script), state, generate)


def strategy(factory: Callable[P, Script | Prepared]) -> Callable[P, Solver]:
    """Decorate a function from options to stages. Its annotations check the options."""

    @wraps(factory)
    def build(*args: P.args, **kwargs: P.kwargs) -> Solver:
        positional = dict(zip(inspect.signature(factory).parameters, args, strict=False))
        options = checked_options(factory, positional | kwargs)
        made = factory(**options)  # type: ignore[call-arg]
        if isinstance(made, Prepared):
            return Strategy(factory.__name__, options, made.draft, made.prepare)
        return Strategy(factory.__name__, options, made)

    return build
