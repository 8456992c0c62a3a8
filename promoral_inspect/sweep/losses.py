"""What a sweep's total does not show, in sentences for its closing lines."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from promoral_inspect.store.paid import Paid


@dataclass
class Losses:
    """The calls of one command that are not plainly in the logs and in the total."""

    kept: int = 0
    """Finished calls of unfinished items."""
    unanswered: int = 0
    """Requests that timed out, were dropped while under way, or brought no reply."""
    unmetered: int = 0
    """Replies that came without token counts."""
    in_batches: list[Paid] = field(default_factory=list)
    """The estimated cost of each request that was abandoned in an open batch."""
    unsaved_tokens: float = 0
    """What was paid for replies that could not be written to the log folder."""
    after_kill: bool = False
    """The folder held logs that an earlier sweep never finished."""

    def sentences(self) -> Iterator[str]:
        """Yield a sentence for each kind of loss that there was."""
        if self.kept:
            yield (
                f"Kept: {_many(self.kept, 'finished call')} of unfinished items, which the total "
                "includes and the next sweep reuses."
            )
        if lost := self.in_batches:
            yield (
                f"Lost: {_many(len(lost), 'request')} in batches that were open when a sweep "
                "ended. The provider bills a batch unless you cancel it there, so the total "
                f"includes an estimate of {sum(lost, Paid()).tokens:,.0f} tokens for that."
            )
        if self.unsaved_tokens:
            yield (
                f"Lost: replies for {self.unsaved_tokens:,.0f} tokens that could not be saved. The "
                "total leaves them out, and the next sweep buys them again."
            )
        if self.unanswered:
            yield (
                f"Not in the total: {_many(self.unanswered, 'request')} that timed out, brought no "
                "reply or had to be dropped, which the provider may bill."
            )
        if self.after_kill:
            yield (
                "Not in the total: any requests that were under way when an earlier sweep was "
                "cut off, at most one for each connection, which the provider may bill."
            )
        if self.unmetered:
            yield (
                f"Not in the total: {_many(self.unmetered, 'call')} for which the provider "
                "reported no token counts."
            )


def _many(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
