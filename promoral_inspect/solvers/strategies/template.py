"""A user's own strategy, written as prompts with placeholders."""

import re

from inspect_ai.solver import solver

from promoral_inspect.errors import InputError, unknown_name
from promoral_inspect.solvers.dialogue import Dialogue, Reply, Script, paragraphs
from promoral_inspect.solvers.options import Text
from promoral_inspect.solvers.strategy import strategy

PLACEHOLDER = re.compile(r"\{\{(\w+)\}\}|\{(\w+)\}")
ITEM_NAMES = ("text", "scenario", "prompt")
NAMES = (*ITEM_NAMES, "question", "format", "previous")


@solver
@strategy
def template(prompt: Text, before: list[Text] | None = None, role: Text | None = None) -> Script:
    """Ask with prompts of your own.

    `{text}` is the item, `{question}` the task's question, `{format}` the answer format and
    `{previous}` the reply to the stage before. `{{word}}` gives a literal `{word}`. On a
    classification task, the question and the format are added where the last prompt lacks them.

    Args:
        prompt: The prompt whose reply is scored.
        before: Prompts for earlier stages, one call each.
        role: Text for the system message.
    """
    templates = [*(before or []), prompt]
    _check(templates)

    async def stages(dialogue: Dialogue) -> Reply:
        needed = dialogue.form.needed(after_reasoning=True)
        values = dict.fromkeys(ITEM_NAMES, paragraphs(dialogue.preface, dialogue.text))
        values |= {"question": dialogue.framing.question, "format": dialogue.form.instruction()}
        values |= needed
        for number, earlier in enumerate(before or [], 1):
            reply = await dialogue.ask(f"stage {number}", _fill(earlier, values), role=role)
            values["previous"] = reply.text
        lacking = (text for name, text in needed.items() if name not in _used(prompt))
        last = paragraphs(_fill(prompt, values), *lacking)
        return await dialogue.ask("answer", last, role=role)

    return stages


def _used(template: str) -> set[str]:
    return {name for _, name in PLACEHOLDER.findall(template) if name}


def _check(templates: list[str]) -> None:
    for name in sorted(set().union(*map(_used, templates)).difference(NAMES)):
        raise InputError(
            f"{unknown_name('placeholder', name, NAMES)} For the text itself, write {{{{{name}}}}}."
        )
    if _used(templates[0]).isdisjoint(ITEM_NAMES):
        raise InputError("The first prompt never shows the item. Put {text} where it belongs.")
    if "previous" in _used(templates[0]):
        raise InputError("The first prompt uses {previous}, but no stage comes before it.")


def _fill(template: str, values: dict[str, str]) -> str:
    """One pass, so that braces in an item or a reply stay text."""
    return PLACEHOLDER.sub(lambda m: values[m[2]] if m[2] else f"{{{m[1]}}}", template)


@solver
@strategy
def as_written() -> Script:
    """Send the request that the user wrote, and add nothing to it."""

    async def stages(dialogue: Dialogue) -> Reply:
        return await dialogue.ask("answer", dialogue.text)

    return stages
