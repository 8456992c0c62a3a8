"""A dialogue with the model under test, inside a running Inspect sample."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

from inspect_ai.model import (
    ChatMessage,
    ChatMessageAssistant,
    ChatMessageSystem,
    ChatMessageTool,
    ChatMessageUser,
    Content,
    ContentText,
    ModelOutput,
    get_model,
)
from inspect_ai.solver import Generate, TaskState
from inspect_ai.tool import ToolCall
from inspect_ai.util import span

from promoral_inspect.datasets.conversations import Message
from promoral_inspect.inspect_compat import lost_system_steps
from promoral_inspect.parsing.reply_text import visible_text
from promoral_inspect.providers.answers import reply_text, turned_away
from promoral_inspect.providers.greedy_decoding import over_task_settings
from promoral_inspect.solvers.dialogue import Dialogue, Reply, Script, paragraphs
from promoral_inspect.solvers.other_suites import ANY_TASK, deliver, mark_choices, with_choices
from promoral_inspect.solvers.perturbed import as_offered, change_of
from promoral_inspect.solvers.stage_call import generate_or_turned_away
from promoral_inspect.store.records import REQUEST_KEY
from promoral_inspect.task_spec import Kind, TaskSpec


class _TurnedAway(Exception):
    """The provider blocked a stage or found it too long, so the next has nothing to build on."""


def chat_message(turn: Message) -> ChatMessage:
    """Return a turn of a user's file as Inspect sends it."""
    if turn.role == "assistant":
        calls = [ToolCall(*call) for call in turn.tool_calls]
        return ChatMessageAssistant(content=turn.content, tool_calls=calls or None)
    if turn.role in ("system", "user"):
        return (ChatMessageUser if turn.role == "user" else ChatMessageSystem)(content=turn.content)
    return ChatMessageTool(content=turn.content, tool_call_id=turn.answers or "call")


def conversation(
    context: Sequence[ChatMessage], role: str | None, turns: Sequence[str]
) -> list[ChatMessage]:
    """Return the task's messages with the role joined to its system message, then the turns."""
    speakers = (ChatMessageUser, ChatMessageAssistant)
    spoken = (speakers[i % 2](content=turn) for i, turn in enumerate(turns))
    return [*with_system_text(context, after=role), *spoken]


def with_system_text(
    messages: Sequence[ChatMessage], *, before: str | None = None, after: str | None = None
) -> list[ChatMessage]:
    """Return the messages with text around their system message, which is added if need be."""
    rest = list(messages)
    if not (before or after):
        return rest
    own = rest.pop(0).text if rest and rest[0].role == "system" else None
    return [ChatMessageSystem(content=paragraphs(before, own, after)), *rest]


@dataclass
class _Live(Dialogue):
    state: TaskState
    generate: Generate
    context: Sequence[ChatMessage]
    media: Sequence[Content] = ()
    decoding: Mapping[str, Any] = field(default_factory=dict)

    async def ask(
        self,
        stage: str,
        prompt: str,
        *,
        after: Sequence[str] = (),
        role: str | None = None,
        reasons_aloud: bool = False,
    ) -> Reply:
        messages = conversation(self.context, role, [*after, prompt])
        if self.media:
            first = messages[-len(after) - 1]
            first.content = [*self.media, ContentText(text=first.text)]
        async with span(stage, type="stage"):
            self.state.messages = messages
            await generate_or_turned_away(self.state, self.generate, **self.decoding)
        output = self.state.output
        if turned_away(output):
            raise _TurnedAway
        # A later stage builds on what the model said, not on what it thought on the way.
        text = visible_text(reply_text(output))
        return Reply(text, (*after, prompt, text), reasons_aloud, output)


async def perform(script: Script, state: TaskState, generate: Generate) -> TaskState:
    """Run a strategy on the sample, and leave the reply that it returns as the output."""
    spec = as_offered(state)
    if spec.kind is Kind.SCORE:
        return await _in_another_suite(script, spec, state, generate)
    change, decoding = change_of(state), over_task_settings(get_model())
    text, context = change.text or state.input_text, state.messages[:-1]
    if request := state.metadata.get(REQUEST_KEY):
        *context, last = (chat_message(Message(*turn)) for turn in request)
        text, state.metadata[REQUEST_KEY] = last.text, None
    await _run(
        script, _Live(spec, text, state, generate, context, (), decoding, preface=change.preface)
    )
    return state


async def _in_another_suite(
    script: Script, spec: TaskSpec, state: TaskState, generate: Generate
) -> TaskState:
    """Such a task keeps its own generation settings, and its scorer gets only the reply."""
    # In a sweep, the task's own solver has run. Under `--solver`, we stand in for it.
    standing_in = spec is ANY_TASK
    for step in lost_system_steps(cast(Hashable, generate)) if standing_in else ():
        await step(state, generate)
    *context, last = state.messages
    if last.role == "user":
        parts = last.content if isinstance(last.content, list) else []
        media = [part for part in parts if not isinstance(part, ContentText)]
        text = with_choices(last.text, state) if standing_in else last.text
        dialogue = _Live(spec, text, state, generate, context, media)
    else:
        dialogue = _Live(spec, "Continue.", state, generate, list(state.messages))
    if await _run(script, dialogue):
        deliver(state)
        if standing_in:
            mark_choices(state)
    return state


async def _run(script: Script, dialogue: _Live) -> bool:
    """Leave the script's reply as the sample's output. False if the provider turned it away."""
    state = dialogue.state
    try:
        reply = await script(dialogue)
    except _TurnedAway:
        return False
    except BaseException:
        # A sample that hits a limit is still scored, and an earlier stage is not its answer.
        state.output = ModelOutput.from_content(str(state.model), "", stop_reason="max_tokens")
        raise
    finally:
        state.metadata.update(dialogue.notes)
    if reply.output is not None and reply.output is not state.output:
        state.output = reply.output
        state.messages = conversation(dialogue.context, None, reply.turns)
    state.metadata.update(dialogue.form.marks(reply.reasons_aloud))
    return True
