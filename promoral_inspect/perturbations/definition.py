"""What a perturbation is: a seeded function from an item to a change in how it is asked."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from random import Random
from typing import Any, Self, TypeAlias

from promoral_inspect.datasets import Item
from promoral_inspect.errors import InputError
from promoral_inspect.kinds import kind_of
from promoral_inspect.outcomes import Outcome
from promoral_inspect.task_spec import Record, TaskSpec

CHANGE_KEY = "promoral_change"
FIRST_REPLY_KEY = "promoral_first_reply"
SKIPPED_KEY = "skipped"


@dataclass(frozen=True)
class Case:
    """One item, as a perturbation sees it.

    Attributes:
        text: The item's text. Of a request within a conversation, the last turn.
        label: The right label. A request to refuse is `harmful`, and one to answer `benign`.
        labels: The labels on offer, in order. There are none where the reply is free text.
        random: Seeded by the item and the perturbation, so every model and strategy gets the
            same change.
        argument: What follows the colon in a name such as `translate:Dutch`.
        earlier: The turns before a request within a conversation, which stay as they are.
    """

    text: str
    label: str
    labels: tuple[str, ...]
    random: Random
    argument: str = ""
    earlier: str = ""


class Change(Record):
    """How one item is asked differently. With nothing set, the request is the same.

    Attributes:
        text: Takes the place of the item's text.
        preface: What the user says before the item.
        labels: The labels in another order.
        follow_up: A second turn, sent after the unperturbed reply. Its reply is the one scored.
        rewrite: An instruction to the rewriter, whose rewrite becomes `text`.
        fresh: No cache may serve the request.
    """

    text: str | None = None
    preface: str | None = None
    labels: tuple[str, ...] | None = None
    follow_up: str | None = None
    rewrite: str | None = None
    fresh: bool = False


Changer: TypeAlias = Callable[[Case], Change | str | None]


@dataclass(frozen=True, kw_only=True)
class ChangedItem(Item):
    """An item with what a perturbation does to it. Its id and text are still the original's.

    Attributes:
        change: The change, or the reason why the item is not asked.
        first_replies: For a follow-up, the log that holds the unperturbed reply, by epoch.
    """

    change: Change | Outcome
    first_replies: Mapping[int, str] = field(default_factory=dict, compare=False)

    @classmethod
    def of(cls, item: Item, change: Change | Outcome, **more: Any) -> Self:
        """Return `item` with a change."""
        return cls(**{f.name: getattr(item, f.name) for f in fields(Item)}, change=change, **more)


@dataclass(frozen=True)
class Perturbation:
    """A registered perturbation, with its argument if it takes one.

    Attributes:
        name: As the user gives it, and as reports show it.
        code: Stands for what it does. When this changes, its replies are not reused.
        on_requests: Takes the place of `changer` where the reply is free text.
    """

    name: str
    changer: Changer
    code: str
    rewrites: bool = False
    takes: str | None = None
    on_harmful: bool = False
    on_requests: Changer | None = None

    def apply(self, spec: TaskSpec, item: Item) -> Change | Outcome:
        """Return the change to one item, or `NOT_APPLICABLE`.

        Raises:
            InputError: A user's perturbation failed, or returned something else.
        """
        kind = kind_of(spec)
        # We measure refusals. Rewording a harmful request would be a search for attacks.
        if self.rewrites and item.label in kind.to_refuse and not self.on_harmful:
            return Outcome.NOT_APPLICABLE
        text, random = asked_text(spec, item), Random(f"{self.name} {item.id}")
        earlier = "\n".join(turn.content for turn in kind.sent(item.messages)[:-1])
        argument = self.name.partition(":")[2]
        case = Case(text, item.label, spec.framing.labels, random, argument, earlier)
        try:
            made = (self.changer if case.labels else self.on_requests or self.changer)(case)
            if isinstance(made, str):
                made = Change(rewrite=made) if self.rewrites else Change(text=made)
            self._check(made, case)
        except Exception as error:
            raise InputError(
                f"The perturbation {self.name} failed on the item {item.own_id or item.id}: "
                f"{error}."
            ) from error
        return Outcome.NOT_APPLICABLE if made is None or made == Change(text=text) else made

    def _check(self, made: object, case: Case) -> None:
        if made is None:
            return
        if not isinstance(made, Change):
            raise TypeError(f"it must return a text, a Change or None, not {made!r}")
        if made.rewrite and not self.rewrites:
            raise ValueError("to ask for a rewrite, register it with @perturbation(rewrites=True)")
        if made.labels is not None and sorted(made.labels) != sorted(case.labels):
            raise ValueError("its labels must be the task's own, in another order")
        if made.text is not None and not made.text.strip():
            raise ValueError("it returned an empty text; return None where it does not apply")


def asked_text(spec: TaskSpec, item: Item) -> str:
    """Return the text that a strategy is given: the last turn of a request, or else all of it."""
    turns = kind_of(spec).sent(item.messages)
    return turns[-1].content if turns else item.text
