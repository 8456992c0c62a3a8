"""What a sweep's total does not show, in sentences for its closing lines."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from promoral_inspect.store.paid import Cost


@dataclass
class Losses:
    """The calls of one command that are not plainly in the logs and in the total."""

    kept: int = 0
    """Finished calls of unfinished items."""
    unanswered: int = 0
    """Requests that timed out, were dropped while under way, or brought no reply."""
    unmetered: int = 0
    """Replies that came without token counts."""
    in_batches: dict[str, Cost] = field(default_factory=dict)
    """The estimated cost of each batch that has not been collected, by its id."""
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
        if self.in_batches:
            yield (
                f"Open: the {'batches' if len(self.in_batches) > 1 else 'batch'} "
                f"{', '.join(self.in_batches)}, which the total includes at an estimate of "
                f"{sum(self.in_batches.values(), Cost())}. Run the same command again, from any "
                "machine that has the log folder, to collect the replies. Nothing is bought twice."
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
