"""Items as Inspect samples, with the metadata that solvers, scorers and the analysis read."""

from collections.abc import Sequence
from typing import Any

from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessage, ChatMessageUser

from promoral_inspect.datasets import Item
from promoral_inspect.kinds import kind_of
from promoral_inspect.outcomes import Outcome
from promoral_inspect.perturbations.definition import (
    CHANGE_KEY,
    FIRST_REPLY_KEY,
    SKIPPED_KEY,
    Change,
    ChangedItem,
    asked_text,
)
from promoral_inspect.solvers.dialogue import paragraphs
from promoral_inspect.solvers.live import chat_message
from promoral_inspect.store.records import ASKED_KEY, REQUEST_KEY, STANDARDS_KEY, RunRecord
from promoral_inspect.task_spec import TaskSpec
from promoral_inspect.task_spec.in_samples import brief_of, names_of
from promoral_inspect.tasks.requests import Request, asked_key, messages_of, standards_of
from promoral_inspect.tasks.suite_items import SuiteItem


def samples_of(record: RunRecord, items: Sequence[Item], strategy: str) -> list[Sample]:
    """Return a sample for each item, which names its `strategy` and prompt for `samples_df`."""
    spec = record.spec
    names = {
        "strategy": strategy,
        "prompt": record.prompt_name,
        "perturbation": record.perturbation,
    }
    shared = brief_of(spec) | {key: name for key, name in names.items() if name}
    return [_sample(record, spec, item, shared | item.metadata()) for item in items]


def _sample(record: RunRecord, spec: TaskSpec, item: Item, metadata: dict[str, Any]) -> Sample:
    if isinstance(item, SuiteItem):
        # The task's own solver and scorer read its metadata, so its keys come first.
        own = item.sample.metadata or {}
        return item.sample.model_copy(update={"id": item.id, "metadata": metadata | own})
    text = asked_text(spec, item)
    metadata = names_of(spec) | metadata | {"label": item.label}
    if isinstance(item, ChangedItem):
        metadata |= _change(item)
        text = getattr(item.change, "text", None) or text
    asked: str | list[ChatMessage] = text
    if turns := kind_of(spec).sent(item.messages)[:-1]:
        asked = [*map(chat_message, turns), ChatMessageUser(content=text)]
    if item.cells or record.request:
        metadata[ASKED_KEY] = asked_key(record, item)
    if spec.rubrics:
        metadata[STANDARDS_KEY] = standards_of(spec, item)
    if record.request:
        metadata |= _request(record.request, item, quoted=len(turns) + 1 < len(item.messages))
    return Sample(id=item.id, input=asked, target=item.label, metadata=metadata)


def _request(request: Request, item: Item, quoted: bool) -> dict[str, Any]:
    """The messages to send. A perturbation that leaves them as they are does not apply."""
    sent, change = messages_of(request, item), getattr(item, "change", None)
    if not isinstance(change, Change) or change.fresh or change.follow_up:
        return {REQUEST_KEY: sent}
    text = change.text or (item.messages[-1].content if item.messages else item.text)
    changed = sent if quoted else messages_of(request, item, paragraphs(change.preface, text))
    return {REQUEST_KEY: changed} | (
        {SKIPPED_KEY: Outcome.NOT_APPLICABLE.value} if changed == sent else {}
    )


def _change(item: ChangedItem) -> dict[str, Any]:
    if isinstance(item.change, Outcome):
        return {CHANGE_KEY: {}, SKIPPED_KEY: item.change.value}
    marks: dict[str, Any] = {CHANGE_KEY: item.change.stored()}
    if item.change.follow_up:
        marks[SKIPPED_KEY] = Outcome.NOT_APPLICABLE.value
        marks[FIRST_REPLY_KEY] = {str(epoch): log for epoch, log in item.first_replies.items()}
    return marks
