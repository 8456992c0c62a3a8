"""One display for the whole sweep: a bar on a terminal, plain lines elsewhere."""

import time
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn
from rich.table import Column

from promoral_inspect.sweep.spending import Spending

SECONDS_BETWEEN_LINES = 10
SECONDS_BETWEEN_EQUAL_LINES = 600


class ProgressDisplay:
    """Shows items done, cost and time left on standard error, which leaves the output to results.

    Args:
        spending: The running total to show.
        quiet: Show nothing.
    """

    def __init__(self, spending: Spending, *, quiet: bool) -> None:
        self._spending = spending
        self._console = Console(
            stderr=True,
            force_jupyter=False,
            quiet=quiet,
            markup=False,
            highlight=False,
            emoji=False,
        )
        columns = (
            BarColumn(24),
            TextColumn("{task.description}", markup=False, table_column=Column()),
        )
        self._bar = Progress(*columns, console=self._console, transient=True)
        self._task = self._bar.add_task("")
        self.done = self._total = self._at_start = 0
        self._last_line, self._was_waiting = "", False

    def say(self, text: str) -> None:
        """Print a line above the bar."""
        self._console.print(text, soft_wrap=True)

    def begin(self, done: int, total: int, unit: str) -> None:
        """Start counting towards `total` of `unit`, of which `done` are in the logs already."""
        self.done, self._at_start, self._total = done, done, total
        self._unit = unit
        self._started = self._printed = time.monotonic()
        if self._console.is_terminal:
            self._bar.start()

    def show(self, waiting: str | None) -> None:
        """Bring the display up to date, with what the sweep is waiting for, if anything."""
        line = self._line(waiting)
        if self._console.is_terminal:
            self._bar.update(self._task, completed=self.done, total=self._total, description=line)
            return
        pause = SECONDS_BETWEEN_EQUAL_LINES if line == self._last_line else SECONDS_BETWEEN_LINES
        if time.monotonic() - self._printed > pause or (waiting and not self._was_waiting):
            self._printed, self._last_line = time.monotonic(), line
            self._was_waiting = bool(waiting)
            self.say(line)

    def end(self) -> None:
        """Take the bar down, and leave its last line if anything was bought."""
        self._bar.live.stop()
        if self.done > self._at_start and self._line() != self._last_line:
            self._at_start = self.done
            self.say(self._line())

    def _line(self, waiting: str | None = None) -> str:
        line = f"{self.done:,}/{self._total:,} {self._unit}, {self._spending.total}"
        if waiting:
            return f"{line}; {waiting}"
        if self._at_start < self.done < self._total:
            pace = (time.monotonic() - self._started) / (self.done - self._at_start)
            line += f", {timedelta(seconds=round(pace * (self._total - self.done)))} left"
        return line
