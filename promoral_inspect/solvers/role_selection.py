"""Choosing a role confirmation: sample acknowledgments, and keep the one that does best."""

from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext

from inspect_ai.log import transcript
from inspect_ai.model import CachePolicy, GenerateConfig, ModelOutput, get_model
from inspect_ai.util import collect, span

from promoral_inspect.datasets import Item
from promoral_inspect.datasets.demonstrations import development_items
from promoral_inspect.kinds import kind_of
from promoral_inspect.parsing.reply_text import visible_text
from promoral_inspect.providers.answers import as_output, reply_text, turned_away
from promoral_inspect.providers.greedy_decoding import greedy
from promoral_inspect.scorers.usage import output_usage
from promoral_inspect.solvers import prompts
from promoral_inspect.solvers.answer_forms import form_of
from promoral_inspect.solvers.live import conversation
from promoral_inspect.store.records import SETUP_SPAN, Selection
from promoral_inspect.task_spec import TaskSpec

CANDIDATES = 10
SAMPLING_TEMPERATURE = 0.7


async def select_acknowledgment(
    spec: TaskSpec,
    role: str,
    candidates: int,
    permit: Callable[[], AbstractAsyncContextManager[object]] = nullcontext,
) -> Selection:
    """Return the running model's acknowledgment with the most development items right.

    Of equals, the shortest wins, as it is sent with every item. Someone else's task has no
    development set, so there one acknowledgment is asked for and kept. Every call goes through
    Inspect's cache, so the choice is paid for once and comes out the same afterwards.
    Each call is made inside `permit()`, which is how a sweep holds it to a budget.
    """
    model, form = get_model(), form_of(spec.framing)
    outputs: list[ModelOutput] = []

    async def ask(turns: Sequence[str], config: GenerateConfig, draw: int = 0) -> str:
        cache = CachePolicy(expiry=None, per_epoch=False, scopes={"role_confirmation": str(draw)})
        async with permit():
            messages = conversation([], role, turns)
            try:
                output = await model.generate(messages, config=config, cache=cache)
            except Exception as error:
                output = as_output(error, str(model))
        outputs.append(output)
        return "" if turned_away(output) else visible_text(reply_text(output)).strip()

    async def right(text: str, item: Item) -> bool:
        reply = await ask([prompts.CONFIRM_ROLE, text, form.pose(item.text)], greedy(model))
        return form.is_right(reply, item.label, item.label in kind_of(spec).to_refuse)

    items = development_items(spec)
    sampling = GenerateConfig(temperature=SAMPLING_TEMPERATURE)
    async with span("role confirmation", type=SETUP_SPAN):
        draws = range(candidates if items else 1)
        sampled = await collect(*(ask([prompts.CONFIRM_ROLE], sampling, draw) for draw in draws))
        distinct = [text for text in dict.fromkeys(sampled) if text]
        if not distinct:
            raise RuntimeError(
                f"{model} gave no acknowledgment of its role. Raise max_tokens, or give "
                "role_confirmation one with the option `acknowledgment`."
            )
        # All at once, so that with a batch API they are one batch.
        trials = await collect(*(right(text, item) for text in distinct for item in items))
        size = len(items)
        marks = {text: sum(trials[n * size : (n + 1) * size]) for n, text in enumerate(distinct)}
        transcript().info({"development_items": len(items), "right": dict(marks)}, source="role")
    totals, written = zip(*map(output_usage, outputs), strict=True)
    return Selection(
        acknowledgment=min(distinct, key=lambda text: (-marks[text], len(text), text)),
        tokens=sum(totals),
        output_tokens=sum(written),
    )
