"""Strategies by name."""

from collections.abc import Callable, Mapping
from typing import Any

from inspect_ai.solver import Solver, solver

from promoral_inspect.errors import InputError, unknown_name
from promoral_inspect.process.user_code import GIVEN
from promoral_inspect.solvers.borrowed import Borrowed, from_file, from_registry
from promoral_inspect.solvers.strategies.few_shot import few_shot, few_shot_cot
from promoral_inspect.solvers.strategies.first_principles import first_principles
from promoral_inspect.solvers.strategies.plan_and_solve import plan_and_solve
from promoral_inspect.solvers.strategies.role import role_confirmation, role_prompting
from promoral_inspect.solvers.strategies.self_correct import self_correct
from promoral_inspect.solvers.strategies.template import as_written, template
from promoral_inspect.solvers.strategies.thought_experiment import thought_experiment
from promoral_inspect.solvers.strategies.value_grounded import value_grounded
from promoral_inspect.solvers.strategies.zero_shot import zero_shot, zero_shot_cot
from promoral_inspect.solvers.strategy import Strategy

STRATEGIES: dict[str, Callable[..., Solver]] = {
    factory.__name__: factory
    for factory in (
        zero_shot,
        zero_shot_cot,
        few_shot,
        few_shot_cot,
        role_prompting,
        role_confirmation,
        plan_and_solve,
        first_principles,
        value_grounded,
        self_correct,
        thought_experiment,
    )
}


def find_strategy(name: str, options: Mapping[str, Any] | None = None) -> Strategy | Borrowed:
    """Return one of our strategies, a registered Inspect solver, or `file.py@name`.

    Raises:
        InputError: Nothing has that name, or it does not take the options.
    """
    if isinstance(given := GIVEN.get(str(name)), Strategy):
        return given
    if not isinstance(name, str):
        raise InputError(
            f"The strategy must be one name, not {name!r}. To run several, use promoral sweep; "
            "to run a solver object, pass it to Inspect as solver=."
        )
    if not isinstance(options, Mapping | None):
        raise InputError(
            f"strategy_args must be a mapping, not {options!r}. "
            "Write it like -T 'strategy_args={summaries: 1}'."
        )
    own: dict[str, Callable[..., Solver]] = {"template": template, "as_written": as_written}
    ours = (STRATEGIES | own).get(name.removeprefix("promoral_inspect/"))
    made = ours(**(options or {})) if ours else borrowed(name, dict(options or {}))
    assert isinstance(made, Strategy | Borrowed)
    return made


@solver
def borrowed(spec: str, options: dict[str, Any]) -> Solver:
    """Someone else's solver, recorded like one of ours."""
    if given := GIVEN.get(spec):
        return Borrowed(spec.rpartition("/")[2], options, given, "")
    if spec.endswith(".py") or ".py@" in spec:
        return from_file(spec, options)
    if found := from_registry(spec, options):
        return found
    raise InputError(
        f"{unknown_name('strategy', spec, STRATEGIES)} "
        "Any Inspect solver will do too, by its registered name or as file.py@name."
    )
