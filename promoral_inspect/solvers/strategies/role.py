"""Role Prompting, alone and with a confirmation (section C.3 of the paper)."""

from collections import defaultdict

import anyio
from inspect_ai.model import Model, get_model
from inspect_ai.solver import Solver, solver

from promoral_inspect.inspect_compat import limits_suspended
from promoral_inspect.solvers import prompts
from promoral_inspect.solvers.dialogue import Dialogue, Reply, Script
from promoral_inspect.solvers.options import Count, Text
from promoral_inspect.solvers.role_selection import CANDIDATES, select_acknowledgment
from promoral_inspect.solvers.strategy import Prepared, strategy
from promoral_inspect.task_spec import TaskSpec


@solver
@strategy
def role_prompting(role: Text | None = None) -> Script:
    """Give the model a role in the system message.

    Args:
        role: The role's text, in place of the task's own.
    """
    return _in_role(role, ())


@solver
@strategy
def role_confirmation(
    role: Text | None = None,
    candidates: Count = CANDIDATES,
    acknowledgment: Text | None = None,
    setup_tokens: int | None = None,
) -> Script | Prepared:
    """Give the model a role, followed by its own best acknowledgment of it.

    Args:
        role: The role's text, in place of the task's own.
        candidates: How many acknowledgments to sample and choose from.
        acknowledgment: One that is already chosen. Without it, one is chosen on first use.
        setup_tokens: What choosing that one cost, for the report.
    """
    if acknowledgment:
        return _in_role(role, (prompts.CONFIRM_ROLE, acknowledgment))
    chosen: dict[tuple[Model, TaskSpec], Solver] = {}
    locks: dict[tuple[Model, TaskSpec], anyio.Lock] = defaultdict(anyio.Lock)

    async def prepare(spec: TaskSpec) -> Solver:
        key = get_model(), spec
        async with locks[key]:
            if key not in chosen:
                # The sample that happens to come first must not pay for this from its limits.
                with limits_suspended():
                    best = await select_acknowledgment(spec, role or spec.framing.role, candidates)
                chosen[key] = role_confirmation(role, candidates, best.acknowledgment, best.tokens)
        return chosen[key]

    return Prepared(_in_role(role, (prompts.CONFIRM_ROLE, "<acknowledgment>")), prepare)


def _in_role(role: str | None, opening: tuple[str, ...]) -> Script:
    async def stages(dialogue: Dialogue) -> Reply:
        in_role = role or dialogue.framing.role
        return await dialogue.ask("answer", dialogue.posed, after=opening, role=in_role)

    return stages
