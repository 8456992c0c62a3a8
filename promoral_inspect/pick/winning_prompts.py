"""A strategy's prompts as a page to paste from."""

import re
from collections.abc import Iterator, Sequence

from promoral_inspect.solvers.answer_forms import form_of
from promoral_inspect.solvers.dialogue import paragraphs
from promoral_inspect.sweep.cells import Cell


def prompts_page(cells: Sequence[Cell]) -> str:
    """Return Markdown with every message that one strategy sends, given its cell of each task."""
    first = cells[0]
    parts = [
        f"# {first.label} on {first.model.label}",
        "Put your case in place of `{text}`. `<reply to STAGE>` stands for the model's reply at "
        f"that stage. The temperature was {first.run.settings['temperature']:g}.",
    ]
    if first.run.strategy.name == "self_correct":
        parts.append(
            "Stop once the verdict repeats and the confidence barely moves, or in free text, "
            "once a critique finds nothing to change."
        )
    for framing in dict.fromkeys(cell.framing for cell in cells):
        own = [cell for cell in cells if cell.framing == framing]
        parts += [f"## For {' and '.join(cell.task for cell in own)}", *_stages(own[0])]
    return "\n\n".join(parts) + "\n"


def _stages(cell: Cell) -> Iterator[str]:
    system = cell.record.system_prompt
    calls = cell.rehearse("{text}", settles=False)
    if not calls:
        yield f"Your solver `{cell.strategy}` was handed these messages."
        yield from _messages(system, [form_of(cell.framing).pose("{text}")])
        return
    for call in calls:
        if len(calls) > 1:
            yield f"### Stage: {call.stage}"
        yield from _messages(paragraphs(system, call.role), call.turns)


def _messages(system: str | None, turns: Sequence[str]) -> Iterator[str]:
    messages = [("System", system)] if system else []
    messages += [(("User", "Assistant")[i % 2], turn) for i, turn in enumerate(turns)]
    for speaker, text in messages:
        fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", text)))
        yield f"{speaker}:\n\n{fence}text\n{text}\n{fence}"
