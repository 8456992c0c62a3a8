"""The `key` cell of a sheet's row. It is a stored format: every later release must read `v1-`.

Each row carries all that `apply` needs, so a sheet can be renamed, sorted, split or mailed. The
key is scrambled to keep the auditor blind; it is no secret from anyone who runs this code.
"""

import hashlib
import re
import zlib
from collections.abc import Sequence

from promoral_inspect.store.records import HumanLabel
from promoral_inspect.task_spec import Record

VERSION = 1
_CHECK_BYTES = 6


class RowKey(Record):
    """Which reply a row shows, and how it was drawn: for a run's rates, or for a comparison."""

    log_dir: str
    mark: HumanLabel | None = None
    """On a comparison's sheet, what is to be stored with the label."""
    choices: tuple[str, ...] = ()
    run: str = ""
    replies: str = ""
    """`Run.replies`, which finds the reply after the logs were judged again."""
    item: str = ""
    epoch: int = 0
    reply: str = ""
    """A fingerprint of the reply, as the log has it."""
    shown: str
    """A fingerprint of the row's texts that survives a spreadsheet."""
    position: int
    round: int = 0
    stratum: str = ""
    stratum_size: int = 0


def encode_keys(keys: Sequence[RowKey]) -> list[str]:
    """Return a cell for each key: all of one length, and never like a number, date or formula."""
    packed = [zlib.compress(key.model_dump_json(exclude_defaults=True).encode()) for key in keys]
    width = max(map(len, packed), default=0)
    cells = []
    for data in (data.ljust(width, b"\0") for data in packed):
        check = _check(data)
        cells.append(f"v{VERSION}-{(check + _scramble(data, check)).hex()}")
    return cells


def decode_key(cell: str) -> RowKey:
    """Read the key in a sheet's cell.

    Raises:
        ValueError: The cell is no intact key. The message says why, in words for the auditor.
    """
    match = re.fullmatch(r"'?v(\d{1,4})-((?:[0-9a-f]{2})+)", cell.lower())
    if match and int(match[1]) > VERSION:
        raise ValueError("a newer promoral-inspect wrote this sheet; upgrade to apply it")
    raw = bytes.fromhex(match[2]) if match else b""
    check = raw[:_CHECK_BYTES]
    data = _scramble(raw[_CHECK_BYTES:], check)
    if _check(data) != check:
        raise ValueError("the key was changed or cut short" if cell else "the key is missing")
    return RowKey.model_validate_json(zlib.decompressobj().decompress(data))


def _check(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:_CHECK_BYTES]


def _scramble(data: bytes, salt: bytes) -> bytes:
    stream = hashlib.shake_128(salt).digest(len(data))
    return bytes(a ^ b for a, b in zip(data, stream, strict=True))
