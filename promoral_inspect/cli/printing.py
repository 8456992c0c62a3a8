"""What every command prints goes through here, so that no text can end it or act as a command."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any, TextIO

# GitHub Actions obeys `::` at the start of a line, and `##[` anywhere in one.
WORKFLOW_COMMAND = re.compile(r"^[^\S\n]*:(?=:)|#(?=#\[)", re.M)
PLAIN = str.maketrans({"−": "-", "β": "beta"})


class _SafeStream:
    """Escapes what the console cannot show or would obey, and falls silent if it cannot write."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.error: OSError | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        # The escape is JSON's own, so that a program reads the text as it was.
        safe = WORKFLOW_COMMAND.sub(
            lambda found: f"{found[0][:-1]}\\u{ord(found[0][-1]):04x}", text
        )
        encoding = self._stream.encoding or "utf-8"
        safe = safe if encoding.lower().startswith("utf") else safe.translate(PLAIN)
        with self._lasting():
            self._stream.write(safe.encode(encoding, "backslashreplace").decode(encoding))
        return len(text)

    def flush(self) -> None:
        with self._lasting():
            self._stream.flush()

    @contextmanager
    def _lasting(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.error = error
            with suppress(OSError), open(os.devnull, "wb") as null:
                os.dup2(null.fileno(), self._stream.fileno())


@contextmanager
def safe_printing() -> Iterator[None]:
    """Guard standard output and standard error while a command runs.

    Raises:
        OSError: At the end, if the output was lost for another reason than that its reader left.
    """
    streams: list[Any] = [_SafeStream(sys.stdout), _SafeStream(sys.stderr)]
    with redirect_stdout(streams[0]), redirect_stderr(streams[1]):
        try:
            yield
        finally:
            for stream in streams:
                stream.flush()
    if (error := streams[0].error) and not isinstance(error, BrokenPipeError):
        raise error
