"""Plan-and-Solve (section C.5 of the paper)."""

from inspect_ai.solver import solver

from promoral_inspect.solvers import prompts
from promoral_inspect.solvers.dialogue import Dialogue, Reply, Script, paragraphs
from promoral_inspect.solvers.options import Text
from promoral_inspect.solvers.strategy import strategy


@solver
@strategy
def plan_and_solve(role: Text | None = None) -> Script:
    """List the criteria in one call, and answer by them in a second.

    Args:
        role: A role for both stages. There is none by default.
    """

    async def stages(dialogue: Dialogue) -> Reply:
        framing, item = dialogue.framing, dialogue.item
        planning = prompts.PLAN.format(goal=framing.goal, factors=framing.factors)
        plan = await dialogue.ask("plan", paragraphs(item, planning), role=role)
        solving = prompts.SOLVE.format(plan=plan.text)
        prompt = paragraphs(item, framing.question, solving, dialogue.form.instruction())
        return await dialogue.ask("solve", prompt, role=role)

    return stages
