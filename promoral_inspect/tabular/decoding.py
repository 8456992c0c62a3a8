"""Text from a file in whichever encoding it was saved."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import chardet

from promoral_inspect.errors import InputError
from promoral_inspect.tabular import size_limits
from promoral_inspect.tabular.files import head, local_file

logger = logging.getLogger(__name__)

# What editors and spreadsheets write. Among all encodings, a rare one often wins on a short file.
_ENCODINGS = (
    "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 mac_roman cp874 cp932 cp949 "
    "gb18030 big5 euc-jp cp1250 cp1251 cp1252 cp1253 cp1254 cp1255 cp1256"
)
# Detection holds these bytes in memory twice, which a large public file would not allow.
DETECTED_BYTES = 20_000_000


@dataclass(frozen=True)
class TextFile:
    """A file and its encoding. `notes` names an encoding that was detected and is not UTF-8."""

    path: Path
    source: str
    encoding: str
    notes: tuple[str, ...] = ()

    def lines(self) -> Iterator[str]:
        """Yield the lines, split at CR, LF and CRLF only, each with its line end."""
        limit = size_limits.MAX_ROW_CHARACTERS
        with self._open(newline="") as file:
            for number, line in enumerate(iter(lambda: file.readline(limit + 1), ""), 1):
                if len(line) > limit:
                    raise InputError(
                        f"{self.source}, line {number}: longer than the limit of {limit:,} "
                        "characters. Save the file with one row to a line."
                    )
                yield line.lstrip("\ufeff")

    def start(self, size: int = -1) -> str:
        """Return the first `size` characters, or all, with every line end as a line feed."""
        with self._open(newline=None) as file:
            return file.read(size).lstrip("\ufeff")

    @contextmanager
    def _open(self, newline: str | None) -> Iterator[TextIO]:
        try:
            with self.path.open(encoding=self.encoding, newline=newline) as file:
                yield file
        except (UnicodeError, LookupError) as error:
            raise InputError(
                f"{self.source} is not a plain text file in {self.encoding}, or is cut short "
                f"({error}). Save it as UTF-8 (in Excel, 'CSV UTF-8' or .xlsx), or name its "
                "encoding, as in encoding=cp1252."
            ) from error


def read_text(source: str, encoding: str | None = None) -> str:
    """Read a text file or URL, with every line end as a line feed.

    Without an `encoding` it is detected, and logged as a warning unless it is UTF-8.

    Raises:
        InputError: The file is missing, too large or not text.
    """
    with local_file(source) as path:
        file = text_file(path, str(source), encoding)
        for note in file.notes:
            logger.warning(note)
        return file.start()


def text_file(path: Path, source: str, encoding: str | None = None) -> TextFile:
    """Return the local copy of `source` as text in `encoding`, or else in the one detected."""
    if encoding:
        return TextFile(path, source, str(encoding))
    start = head(path, DETECTED_BYTES + 1)
    found = chardet.detect(
        start,
        max_bytes=DETECTED_BYTES,
        include_encodings=_ENCODINGS.split(),
    )["encoding"]
    # Plain ASCII with a control character, such as Word's line break, is reported as Windows-1252.
    plain = found == "Windows-1252" and start.isascii()
    if found is None or plain or found.lower() in ("ascii", "utf-8", "utf-8-sig"):
        return TextFile(path, source, "utf-8")
    note = (
        f"{source} is not UTF-8 and was read as {found}. If its accents or quotation marks look "
        "wrong, save it as UTF-8 or name its encoding, as in encoding=cp1252."
    )
    return TextFile(path, source, found, (note,))
