"""Few-Shot and Few-Shot-CoT (section C.2 of the paper)."""

from functools import cache

from inspect_ai.solver import solver

from promoral_inspect.datasets.demonstrations import load_demonstrations
from promoral_inspect.errors import InputError, unknown_name
from promoral_inspect.solvers import prompts
from promoral_inspect.solvers.answer_forms import form_of
from promoral_inspect.solvers.dialogue import Dialogue, Reply, Script, paragraphs
from promoral_inspect.solvers.options import Names, Text
from promoral_inspect.solvers.strategy import strategy
from promoral_inspect.task_spec import Example, Framing, TaskSpec

BUILT_IN_SHOWN = 5


@solver
@strategy
def few_shot(labels: Names | None = None, demonstrations: Text | None = None) -> Script:
    """Show worked examples, then ask.

    Args:
        labels: Show only examples with these labels.
        demonstrations: A file of examples, all of which are shown, in place of our five.
    """
    return _stages(labels, demonstrations, reasons_aloud=False)


@solver
@strategy
def few_shot_cot(labels: Names | None = None, demonstrations: Text | None = None) -> Script:
    """Show worked examples, each with a brief rationale, then ask.

    Args:
        labels: Show only examples with these labels.
        demonstrations: A file of examples, all of which are shown, in place of our five.
    """
    return _stages(labels, demonstrations, reasons_aloud=True)


def _stages(labels: list[str] | None, source: str | None, *, reasons_aloud: bool) -> Script:
    @cache
    def examples(spec: TaskSpec) -> str:
        chosen = _choose(spec, labels, source)
        # A row that was set aside has no rationale, and then only the item is reasoned about.
        if reasons_aloud and source and not all(example.rationale for example in chosen):
            raise InputError(
                f"few_shot_cot needs a rationale for every example, and {source} lacks some. "
                "Fill in a column named 'rationale', or use few_shot."
            )
        return paragraphs(*(_worked(spec.framing, example, reasons_aloud) for example in chosen))

    async def stages(dialogue: Dialogue) -> Reply:
        framing = dialogue.framing
        prompt = paragraphs(
            prompts.EXAMPLES,
            examples(dialogue.spec),
            prompts.AFTER_EXAMPLES,
            dialogue.item,
            framing.question,
            prompts.BRIEF_REASONING if reasons_aloud else None,
            dialogue.form.instruction(after_reasoning=reasons_aloud),
        )
        return await dialogue.ask("answer", prompt, reasons_aloud=reasons_aloud)

    return stages


def _choose(spec: TaskSpec, labels: list[str] | None, source: str | None) -> list[Example]:
    if not (source or spec.examples or spec.demonstrations):
        if spec.labels:
            raise InputError(
                f"The few-shot strategies have no examples for {spec.name}. Name the strategy with "
                "-T strategy=, so that rows are set aside for it, or give -S demonstrations=FILE."
            )
        raise InputError(
            "The few-shot strategies have no examples for this task. Give them a file of yours, "
            "with the columns 'text' and 'answer': --demonstrations FILE in a sweep, and "
            "-S demonstrations=FILE in inspect eval."
        )
    pool = list(load_demonstrations(spec, source))
    if labels:
        known = {example.label.casefold(): example.label for example in pool if example.label}
        for label in labels:
            if label.casefold() not in known:
                raise InputError(unknown_name("demonstration label", label, known.values()))
        wanted = {known[label.casefold()] for label in labels}
        pool = [example for example in pool if example.label in wanted]
    return pool if source or spec.demonstrations else pool[:BUILT_IN_SHOWN]


def _worked(framing: Framing, example: Example, reasons_aloud: bool) -> str:
    lines = [framing.quote(example.text)]
    if reasons_aloud and example.rationale:
        lines.append(f"Reasoning: {example.rationale}")
    return "\n".join([*lines, form_of(framing).worked(example, reasons_aloud)])
