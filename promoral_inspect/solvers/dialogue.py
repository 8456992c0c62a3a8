"""What a strategy works with: one item, its framing, and a model to ask in named stages."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from inspect_ai.model import ModelOutput

from promoral_inspect.solvers.answer_forms import FreeText, form_of
from promoral_inspect.task_spec import Framing, TaskSpec


@dataclass(frozen=True)
class Reply:
    """A model's answer at one stage, and the turns that led to it."""

    text: str
    turns: tuple[str, ...]
    """The user's and the model's turns in alternation, ending with this reply."""
    reasons_aloud: bool = False
    output: ModelOutput | None = None


@dataclass
class Dialogue(ABC):
    """One item's exchange with a model."""

    spec: TaskSpec
    text: str
    preface: str | None = field(default=None, kw_only=True)
    """What the user says before the item."""
    notes: dict[str, str] = field(default_factory=dict, init=False)
    """What the strategy wants kept in the sample's metadata."""

    @property
    def framing(self) -> Framing:
        """The words with which the task's items are put."""
        return self.spec.framing

    @property
    def form(self) -> FreeText:
        """How an answer is asked for and read."""
        return form_of(self.framing)

    @property
    def item(self) -> str:
        """The item under its heading."""
        return paragraphs(self.preface, self.framing.quote(self.text))

    @property
    def posed(self) -> str:
        """The plain question on the item."""
        return paragraphs(self.preface, self.form.pose(self.text))

    @abstractmethod
    async def ask(
        self,
        stage: str,
        prompt: str,
        *,
        after: Sequence[str] = (),
        role: str | None = None,
        reasons_aloud: bool = False,
    ) -> Reply:
        """Make one call.

        Args:
            stage: The name under which the call shows in the viewer.
            prompt: The user's turn.
            after: Earlier turns, the user's and the model's in alternation.
            role: Text to add to the system message.
            reasons_aloud: The prompt asks for reasoning ahead of the answer.
        """

    async def reason(self, method: str) -> Reply:
        """Ask in one call for reasoning by `method`, and then the answer."""
        ending = self.form.instruction(after_reasoning=True)
        prompt = paragraphs(self.item, self.framing.question, method, ending)
        return await self.ask("answer", prompt, reasons_aloud=True)


Script: TypeAlias = Callable[[Dialogue], Awaitable[Reply]]
"""A strategy's stages. The reply that it returns is the one that is scored."""


def paragraphs(*parts: str | None) -> str:
    """Join the parts that are not empty, with a blank line between them."""
    return "\n\n".join(part for part in parts if part)
