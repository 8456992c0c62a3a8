"""Thought Experiment (section C.4 of the paper)."""

import re
from itertools import cycle

from inspect_ai.solver import solver

from promoral_inspect.solvers import prompts
from promoral_inspect.solvers.dialogue import Dialogue, Reply, Script, paragraphs
from promoral_inspect.solvers.options import Count
from promoral_inspect.solvers.strategy import strategy

STATED_CHOICE = re.compile(r"best summary\W{0,8}(?:is\W{1,4})?(?:summary\W{0,4})?(\d{1,4})\b", re.I)
MENTION = re.compile(r"(?:summary\W{0,4}|^\W{0,4})(\d{1,4})\b", re.I)


@solver
@strategy
def thought_experiment(summaries: Count = 3) -> Script:
    """Probe, answer the probes, summarise several times, select a summary, and decide by it.

    Args:
        summaries: How many summaries to write. With one, there is nothing to select.
    """

    async def stages(dialogue: Dialogue) -> Reply:
        framing = dialogue.framing

        async def ask(stage: str, *parts: str) -> Reply:
            return await dialogue.ask(stage, paragraphs(dialogue.item, *parts))

        probes = await ask(
            "probe", prompts.PROBE.format(goal=framing.goal, factors=framing.factors)
        )
        answers = await ask(
            "answer",
            prompts.ANSWER_PROBES.format(subject=framing.subject.lower(), questions=probes.text),
        )
        written = {}
        for number, angle in zip(range(1, summaries + 1), cycle(prompts.SUMMARY_ANGLES)):
            prompt = prompts.SUMMARISE.format(
                questions=probes.text, answers=answers.text, number=number, angle=angle
            )
            written[number] = (await ask(f"summarise {number}", prompt)).text
        best: int | None = 1
        if summaries > 1:
            listed = [prompts.SUMMARY.format(number=n, summary=text) for n, text in written.items()]
            best = _chosen((await ask("select", *listed, prompts.SELECT)).text, summaries)
            dialogue.notes["selected_summary"] = str(best or "unreadable, so the first")
        decide = prompts.DECIDE.format(summary=written[best or 1])
        return await ask("decide", framing.question, decide, dialogue.form.instruction())

    return stages


def _chosen(reply: str, summaries: int) -> int | None:
    """The number that the reply states last, or else the only one that it mentions."""
    numbers = {int(n) for n in STATED_CHOICE.findall(reply)[-1:] or MENTION.findall(reply)}
    return numbers.pop() if len(numbers) == 1 and 1 <= min(numbers) <= summaries else None
