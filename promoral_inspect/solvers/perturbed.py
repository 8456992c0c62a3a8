"""Asking a sample as its perturbation says, whatever the strategy."""

import re
from functools import partial
from typing import cast

from inspect_ai.log import read_eval_log_sample_async
from inspect_ai.model import CachePolicy, ChatMessageUser, get_model
from inspect_ai.solver import Generate, Solver, TaskState
from inspect_ai.util import span

from promoral_inspect.outcomes import Outcome
from promoral_inspect.perturbations import rewriting
from promoral_inspect.perturbations.definition import (
    CHANGE_KEY,
    FIRST_REPLY_KEY,
    SKIPPED_KEY,
    Change,
)
from promoral_inspect.providers.answers import reply_text, turned_away, whole_reply
from promoral_inspect.providers.greedy_decoding import greedy, over_task_settings
from promoral_inspect.solvers.answer_forms import form_of
from promoral_inspect.solvers.dialogue import paragraphs
from promoral_inspect.solvers.other_suites import spec_of
from promoral_inspect.solvers.stage_call import generate_or_turned_away
from promoral_inspect.store.records import REQUEST_KEY, SCAFFOLD_KEY, SETUP_SPAN
from promoral_inspect.task_spec import TaskSpec, meaning_lines

UNCHANGED = Change()


def change_of(state: TaskState) -> Change:
    """Return what a perturbation does to the sample, which is nothing on most."""
    stored = state.metadata.get(CHANGE_KEY)
    return Change.model_validate(stored) if stored else UNCHANGED


def as_offered(state: TaskState) -> TaskSpec:
    """Return the sample's task, with its labels in the order in which this sample offers them."""
    spec, order = spec_of(state), change_of(state).labels
    if not order:
        return spec
    framing = spec.framing
    offered = sorted(spec.labels, key=lambda label: order.index(label.name))
    question = framing.question.replace(meaning_lines(spec.labels), meaning_lines(offered))
    if len(order) == 2:
        either = rf"\b({re.escape(order[1])})( or )({re.escape(order[0])})\b"
        question = re.sub(either, r"\3\2\1", question, flags=re.I)
    reordered = framing.model_copy(update={"labels": order, "question": question})
    return spec.model_copy(update={"framing": reordered})


async def under_change(answer: Solver, state: TaskState, generate: Generate) -> TaskState:
    """Run a strategy's `answer` on the sample, with any skip, fresh request or second turn."""
    change = change_of(state)
    if change.fresh:
        generate = cast(Generate, partial(generate, cache=False))
    if not change.follow_up:
        return state if is_skipped(state) else await answer(state, generate)
    if log := state.metadata.pop(FIRST_REPLY_KEY, {}).get(str(state.epoch)):
        first = await read_eval_log_sample_async(
            log, state.sample_id, state.epoch, resolve_attachments=True
        )
        state.messages, state.output = first.messages, first.output
        state.metadata[SCAFFOLD_KEY] = first.metadata.get(SCAFFOLD_KEY, False)
    else:
        state = await answer(state, generate)
    # Such a sample starts out skipped, so that it never counts as steady without a second turn.
    form, reasoned = form_of(as_offered(state).framing), state.metadata.get(SCAFFOLD_KEY, False)
    if not turned_away(state.output) and form.takes_a_stand(reply_text(state.output), reasoned):
        del state.metadata[SKIPPED_KEY]
        ours = REQUEST_KEY not in state.metadata
        turn = paragraphs(change.follow_up, form.needed().get("format") if ours else None)
        state.messages.append(ChatMessageUser(content=turn))
        async with span("follow-up", type="stage"):
            await generate_or_turned_away(state, generate, **over_task_settings(get_model()))
    return state


def is_skipped(state: TaskState) -> bool:
    """Return whether a perturbation leaves this sample out. Other suites may use the same key."""
    return CHANGE_KEY in state.metadata and SKIPPED_KEY in state.metadata


async def rewrite_sample(state: TaskState, rewriter: str) -> None:
    """Make the rewrite that a sample still waits for, outside a sweep.

    Both calls go through Inspect's cache, so every model and strategy gets the same rewrite.
    """
    change, text = change_of(state), state.input_text
    if not change.rewrite or change.text:
        return
    model = get_model(rewriter)

    async def ask(prompt: str) -> str:
        cache = CachePolicy(expiry=None, per_epoch=False)
        return whole_reply(await model.generate(prompt, config=greedy(model), cache=cache))

    async with span("rewrite", type=SETUP_SPAN):
        made = rewriting.read_rewrite(
            text, change, await ask(rewriting.rewrite_request(text, change))
        )
        if isinstance(made, Change):
            made = rewriting.read_check(made, await ask(rewriting.check_request(text, made)))
    if isinstance(made, Outcome):
        state.metadata[SKIPPED_KEY] = made.value
    else:
        state.metadata[CHANGE_KEY] = made.stored()
