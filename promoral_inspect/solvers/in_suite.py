"""A prompt and a strategy inside another suite's task, in the places where it asks the model."""

from copy import copy
from functools import partial
from typing import Any, cast

from inspect_ai.model import ChatMessage, ChatMessageSystem, ChatMessageUser, Model, get_model
from inspect_ai.solver import Generate, Solver, TaskState, solver

from promoral_inspect.providers.calls import solving
from promoral_inspect.providers.greedy_decoding import over_task_settings
from promoral_inspect.solvers.borrowed import Borrowed
from promoral_inspect.solvers.other_suites import spec_of
from promoral_inspect.solvers.strategy import Strategy
from promoral_inspect.store.identity import PLAIN_STRATEGY
from promoral_inspect.store.records import STRATEGY_KEY


def prompted(model: Model, system_prompt: str | None) -> Model:
    """Return a model that puts a system message before each of a solver's calls.

    The sample's own messages are not touched, so a scorer finds each where the task put it.
    """
    own: Any = copy(model)
    generate = own.generate

    async def with_prompt(input: str | list[ChatMessage], *args: Any, **kwargs: Any) -> Any:
        if system_prompt and solving.get():
            turns = [ChatMessageUser(content=input)] if isinstance(input, str) else input
            input = [ChatMessageSystem(content=system_prompt), *turns]
        return await generate(input, *args, **kwargs)

    own.generate = with_prompt
    return cast(Model, own)


def in_suite(own: Solver, strategy: Strategy | Borrowed) -> Solver:
    """Return a solver that runs a task's own, with a strategy answering its `generate`.

    The task therefore still writes its prompts and reads the reply, as its scorer expects, and
    under `zero_shot` it sends exactly what it sends without us.
    """
    plain = isinstance(strategy, Strategy) and strategy.name == PLAIN_STRATEGY

    @solver
    def suite_with_strategy() -> Solver:
        async def solve(state: TaskState, generate: Generate) -> TaskState:
            state.metadata[STRATEGY_KEY] = strategy.record(spec_of(state)).stored()
            asked = plain

            async def answer(state: TaskState, *args: Any, **settings: Any) -> TaskState:
                nonlocal asked
                asked, settings = True, over_task_settings(get_model()) | settings
                if plain:
                    return await generate(state, *args, **settings)
                return await strategy(state, cast(Generate, partial(generate, **settings)))

            before = solving.set(True)
            try:
                state = await own(state, cast(Generate, answer))
            finally:
                solving.reset(before)
            if not asked:
                raise RuntimeError(
                    "The task's solver never called generate(), so no strategy was used."
                )
            return state

        return solve

    return suite_with_strategy()
