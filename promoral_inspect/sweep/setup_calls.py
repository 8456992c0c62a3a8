"""Calls that are no item's: a rewriter's, a proposer's, or a grader's under `promoral judge`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from inspect_ai.log import read_eval_log_samples
from inspect_ai.model import ModelOutput

from promoral_inspect.providers.answers import whole_reply
from promoral_inspect.scorers.llm_judge import INSTRUCTIONS
from promoral_inspect.store.identity import generation_settings
from promoral_inspect.store.log_reading import Log
from promoral_inspect.store.paid import Paid
from promoral_inspect.store.records import fingerprint
from promoral_inspect.sweep.estimate import PROSE, text_tokens
from promoral_inspect.sweep.ledger import Ask, Ledger
from promoral_inspect.sweep.spending import Spending
from promoral_inspect.sweep.study import ModelEntry
from promoral_inspect.sweep.workers.protocol import BLOCK_SIZE, SetupBlock


@dataclass(eq=False)
class SetupCalls:
    """All the calls that are made to one model for one purpose. Each is a sample of a log."""

    model: ModelEntry
    purpose: str
    """A word that names the logs' task."""
    instructions: str | None = None
    """A grader's system message. With one, the model is asked as a scorer asks it: greedily."""
    grader: None = None
    _outputs: dict[str, ModelOutput] = field(default_factory=dict, repr=False)
    _read: dict[str, Log] = field(default_factory=dict, repr=False)

    @classmethod
    def of_grader(cls, grader: ModelEntry) -> "SetupCalls":
        """Return the calls that put stored replies to a grader."""
        return cls(grader, "grade", INSTRUCTIONS)

    @cached_property
    def key(self) -> str:
        """Names these calls in the logs, and for `Ledger.paid`."""
        model = self.model.config({})
        settings = generation_settings(model.config, model.args, model.base_url)
        return fingerprint(self.purpose, model.model, settings, *filter(None, [self.instructions]))

    @staticmethod
    def ask(prompt: str, draw: int) -> Ask:
        """Return the id and the epoch of a call's sample."""
        return fingerprint(prompt, draw), 1

    def outputs(
        self, ledger: Ledger, prompts: Sequence[str], draw: int = 0
    ) -> list[ModelOutput | None]:
        """Return the output that the logs hold for each prompt, or None where they hold none.

        Args:
            ledger: The folder's logs.
            prompts: Each is the user's message of one request.
            draw: Tells apart calls that have the same prompt and must each be sampled anew.
        """
        for log in ledger.logs:
            if log.setup == self.key and self._read.get(log.path) is not log:
                for sample in read_eval_log_samples(log.path, False, resolve_attachments=True):
                    if not sample.error:
                        self._outputs.setdefault(str(sample.id), sample.output)
                self._read[log.path] = log
        return [self._outputs.get(self.ask(prompt, draw)[0]) for prompt in prompts]

    def stored(self, ledger: Ledger, prompts: Sequence[str], draw: int = 0) -> list[str | None]:
        """Return the text of each of `outputs`, which is empty if it was blocked or cut off."""
        return [whole_reply(one) if one else None for one in self.outputs(ledger, prompts, draw)]

    def paid(self, ledger: Ledger, prompt: str, draw: int = 0) -> Paid:
        """Return what the stored reply to a prompt cost, or nothing if the logs hold none."""
        [output] = self.outputs(ledger, [prompt], draw)
        batched = bool(self.model.settings.get("batch"))
        return Paid.of(output.usage, batched=batched) if output and output.usage else Paid()

    def affordable(self, prompts: Sequence[str], spending: Spending) -> Sequence[str]:
        """Return the first prompts, as many as a batch may hold within the budget."""
        total = Paid()
        for count, prompt in enumerate(prompts):
            read = text_tokens((self.instructions or "") + prompt)
            total += Paid(read, max(read, PROSE[1])).in_batch(model=True, judge=False)
            if spending.share(total.cost(self.model.price)) > spending.room:
                return prompts[:count]
        return prompts

    def blocks(self, prompts: Sequence[str], draw: int) -> Iterator[SetupBlock]:
        """Describe the calls for these prompts as work for the workers."""
        calls = list({self.ask(prompt, draw): prompt for prompt in prompts}.items())
        for start in range(0, len(calls), BLOCK_SIZE):
            part = dict(calls[start : start + BLOCK_SIZE])
            yield SetupBlock(
                key=self.key,
                model=self.model,
                asks=frozenset(part),
                purpose=self.purpose,
                instructions=self.instructions,
                prompts=part,
            )
