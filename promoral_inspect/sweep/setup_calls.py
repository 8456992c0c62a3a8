"""Calls that prepare a study and are no item's, such as a rewriter's or a proposer's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from inspect_ai.log import read_eval_log_samples
from inspect_ai.model import GenerateConfig

from promoral_inspect.providers.answers import whole_reply
from promoral_inspect.store.identity import generation_settings
from promoral_inspect.store.log_reading import Log
from promoral_inspect.store.paid import Paid
from promoral_inspect.store.records import SETUP_KEY, fingerprint
from promoral_inspect.sweep.estimate import CHARACTERS_PER_TOKEN, PROSE
from promoral_inspect.sweep.ledger import Ask, Ledger
from promoral_inspect.sweep.study import ModelEntry, Study
from promoral_inspect.sweep.workers.protocol import BLOCK_SIZE, SetupBlock


@dataclass(eq=False)
class SetupCalls:
    """All the calls that are made to one model for one purpose. Each is a sample of a log."""

    model: ModelEntry
    purpose: str
    """A word that names the logs' task."""
    grader: None = None
    _replies: dict[str, str] = field(default_factory=dict, repr=False)
    _paid: dict[str, Paid] = field(default_factory=dict, repr=False)
    _read: dict[str, Log] = field(default_factory=dict, repr=False)

    @cached_property
    def key(self) -> str:
        """Names these calls in the logs, and for `Ledger.paid`."""
        model = self.model
        config = GenerateConfig.model_validate(model.settings)
        settings = generation_settings(config, model.args, model.base_url)
        return fingerprint(self.purpose, model.model, settings)

    @staticmethod
    def ask(prompt: str, draw: int) -> Ask:
        """Return the id and the epoch of a call's sample."""
        return fingerprint(prompt, draw), 1

    def stored(self, ledger: Ledger, prompts: Sequence[str], draw: int = 0) -> list[str | None]:
        """Return the reply that the logs hold to each prompt, or None where they hold none.

        A reply that was blocked or cut off is given as empty.

        Args:
            ledger: The folder's logs.
            prompts: Each is the whole of one request.
            draw: Tells apart calls that have the same prompt and must each be sampled anew.
        """
        for log in ledger.logs:
            ours = log.header and (log.header.eval.metadata or {}).get(SETUP_KEY) == self.key
            if ours and self._read.get(log.path) is not log:
                self._take_replies(log.path)
                self._read[log.path] = log
        return [self._replies.get(self.ask(prompt, draw)[0]) for prompt in prompts]

    def paid(self, ledger: Ledger, prompt: str, draw: int = 0) -> Paid:
        """Return what the stored reply to a prompt cost, or nothing if the logs hold none."""
        self.stored(ledger, [])
        return self._paid.get(self.ask(prompt, draw)[0], Paid())

    def _take_replies(self, path: str) -> None:
        for sample in read_eval_log_samples(path, False, resolve_attachments=True):
            if not sample.error:
                output = sample.output
                self._replies.setdefault(str(sample.id), whole_reply(output))
                if output.usage:
                    batched = bool(self.model.settings.get("batch"))
                    paid = Paid.of(output.usage, judge=False, batched=batched)
                    self._paid.setdefault(str(sample.id), paid)

    def affordable(self, prompts: Sequence[str], study: Study, room: float) -> Sequence[str]:
        """Return the first prompts, as many as a batch may hold with `room` of the budget left."""
        total = Paid()
        for count, prompt in enumerate(prompts):
            read = len(prompt.encode(errors="replace")) / CHARACTERS_PER_TOKEN
            total += Paid(read, max(read, PROSE[1])).in_batch(model=True, judge=False)
            if study.budget_share(total.tokens, total.dollars(self.model.price, None)) > room:
                return prompts[:count]
        return prompts

    def blocks(self, prompts: Sequence[str], draw: int) -> Iterator[SetupBlock]:
        """Describe the calls for these prompts as work for the workers."""
        calls = list({self.ask(prompt, draw)[0]: prompt for prompt in prompts}.items())
        for start in range(0, len(calls), BLOCK_SIZE):
            part = dict(calls[start : start + BLOCK_SIZE])
            yield SetupBlock(self.model, self.purpose, self.key, part)
