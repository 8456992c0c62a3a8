"""A strategy inside another suite's task, in the place where that task asks the model."""

from functools import partial
from typing import Any, cast

from inspect_ai.model import ChatMessageSystem, get_model
from inspect_ai.solver import Generate, Solver, TaskState, solver

from promoral_inspect.providers.greedy_decoding import over_task_settings
from promoral_inspect.solvers.borrowed import Borrowed
from promoral_inspect.solvers.other_suites import spec_of
from promoral_inspect.solvers.strategy import Strategy
from promoral_inspect.store.records import STRATEGY_KEY


def in_suite(
    own: Solver, strategy: Strategy | Borrowed, system_prompt: str | None, replay: Solver | None
) -> Solver:
    """Return a solver that runs a task's own, with a strategy answering its `generate`.

    The task therefore still writes its prompts and reads the reply, as its scorer expects, and
    under `zero_shot` it sends exactly what it sends without us.

    Args:
        own: The task's set-up and solver.
        strategy: What answers each time that they ask the model.
        system_prompt: The user's system message, which goes before the task's.
        replay: Answers in the strategy's place with a stored reply, to score that again.
    """

    @solver
    def suite_with_strategy() -> Solver:
        async def solve(state: TaskState, generate: Generate) -> TaskState:
            state.metadata[STRATEGY_KEY] = strategy.record(spec_of(state)).stored()
            asked = False

            async def answer(
                state: TaskState, tool_calls: Any = "loop", **settings: Any
            ) -> TaskState:
                nonlocal asked
                if system_prompt and not asked:
                    state.messages.insert(0, ChatMessageSystem(content=system_prompt))
                asked = True
                settings = over_task_settings(get_model()) | settings
                return await (replay or strategy)(
                    state, cast(Generate, partial(generate, **settings))
                )

            state = await own(state, answer)
            if not asked:
                raise RuntimeError(
                    "The task's solver never called generate(), so no strategy or prompt was used."
                )
            return state

        return solve

    return suite_with_strategy()
