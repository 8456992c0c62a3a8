"""Self-Correct (section C.6 of the paper)."""

from inspect_ai.solver import solver

from promoral_inspect.solvers import prompts
from promoral_inspect.solvers.dialogue import Dialogue, Reply, Script, paragraphs
from promoral_inspect.solvers.options import Count, Share
from promoral_inspect.solvers.strategy import strategy


@solver
@strategy
def self_correct(max_rounds: Count = 3, tolerance: Share = 0.1) -> Script:
    """Answer, then critique and refine until the answer settles.

    A verdict has settled when the label repeats and the confidence barely moves; free text,
    when the critique finds nothing to change. The last answer stands, even with no verdict.

    Args:
        max_rounds: The most rounds of critique and refinement.
        tolerance: The largest move of the confidence that still counts as settled.
    """

    async def stages(dialogue: Dialogue) -> Reply:
        form = dialogue.form
        review = f"{prompts.CRITIQUE} {form.before_critique}"
        revise = paragraphs(prompts.REFINE, form.instruction())

        answer = await dialogue.ask("answer", dialogue.posed)
        dialogue.notes |= form.before_revising(answer.text)
        for number in range(1, max_rounds + 1):
            critique = await dialogue.ask(f"critique {number}", review, after=answer.turns)
            if form.all_clear(critique.text):
                break
            before = answer.text
            answer = await dialogue.ask(f"refine {number}", revise, after=critique.turns)
            if form.settled(before, answer.text, tolerance):
                break
        return answer

    return stages
