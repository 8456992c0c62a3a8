"""From a path or URL to a plain file on this machine."""

import gzip
import re
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, TYPE_CHECKING, Any, TypeAlias

from promoral_inspect.errors import InputError
from promoral_inspect.providers.secrets import without_secrets
from promoral_inspect.tabular.size_limits import check_file_size, check_row_count

if TYPE_CHECKING:
    from datasets import Dataset

Source: TypeAlias = "str | PathLike[str] | Dataset"
"""A path, a URL, the address of a Hub dataset, or a dataset in memory."""

_HUB_DATASET = re.compile(r"hf://datasets/([^/#@]+/[^/#@]+)(?:@([^/#]+))?/?(?:#(?:(.+)/)?(.+))?")
_SHEET = re.compile(r"(.+\.(?:xls[xm]|json))#(.+)", re.IGNORECASE)


def is_remote(source: str) -> bool:
    """Whether `source` is a URL, such as hf://, s3:// or https://, and not a path."""
    return re.match(r"[a-zA-Z][\w+.-]+://", source) is not None


def split_sheet(source: str) -> tuple[str, str | None]:
    """Split `book.xlsx#Sheet` or `data.json#test` into the file and its part."""
    match = _SHEET.fullmatch(source)
    return (match[1], match[2]) if match else (source, None)


def head(path: Path, size: int) -> bytes:
    """The first `size` bytes of a file."""
    with path.open("rb") as file:
        return file.read(size)


_ON_THE_WEB = re.compile(r"(?i)(https?|s?ftp)://")


def source_name(source: Source) -> str:
    """Return what messages and logs call a source: its path or URL, or else its type.

    A URL goes without its user, password and query, which may be credentials.
    """
    if isinstance(source, str) and _ON_THE_WEB.match(source):
        return re.sub(r"(?<=://)[^/]*@|\?[^#]*", "", source)
    if isinstance(source, str | PathLike):
        return str(source)
    return f"the {type(source).__name__} given as source"


def as_source(given: Any) -> Any:
    """Return a DataFrame as a `datasets.Dataset`, and any other source as it is.

    Raises:
        InputError: A column mixes values of different types.
    """
    if not hasattr(given, "iloc"):
        return given
    # In a notebook, its progress bars ask for ipywidgets, though none is shown.
    with warnings.catch_warnings(action="ignore"):
        from datasets import Dataset

    try:
        return Dataset.from_pandas(given, preserve_index=False)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The DataFrame cannot be read ({error}). Give each column one type."
        ) from None


@contextmanager
def local_file(source: Source) -> Iterator[Path]:
    """Yield a file with the content of `source`, fetched and unpacked if need be.

    Raises:
        InputError: The source is missing, out of reach, damaged or too large.
    """
    name, _ = split_sheet(source_name(source))
    with TemporaryDirectory(prefix="promoral-") as scratch:
        path = Path(scratch, "fetched")
        if not isinstance(source, str | PathLike):
            _save_dataset(as_source(source), name, path)
        elif is_remote(name):
            _fetch(split_sheet(str(source))[0], name, path)
        else:
            path = _existing(name)
        if head(path, 2) == b"\x1f\x8b":
            path = _unpacked(name, path, Path(scratch, "unpacked"))
        yield path


def _save_dataset(dataset: object, name: str, target: Path) -> None:
    """Save a dataset as Parquet, which keeps the names of its class labels."""
    from datasets import Dataset, DatasetDict
    from pyarrow.parquet import write_table

    if isinstance(dataset, DatasetDict):
        if len(dataset) != 1:
            way = f"{name}#SPLIT" if is_remote(name) else "dataset[SPLIT]"
            raise InputError(f"{name} has the splits {', '.join(dataset)}. Name one, as in {way}.")
        [dataset] = dataset.values()
    if not isinstance(dataset, Dataset):
        raise InputError(
            f"Cannot read {name}. Give a path, a URL, a DataFrame or a datasets.Dataset."
        )
    check_row_count(name, len(dataset))
    rows = dataset.with_format("arrow")[:]
    write_table(rows.replace_schema_metadata(dataset.features.arrow_schema.metadata), target)


def _existing(source: str) -> Path:
    path = Path(source)
    try:
        path = path.expanduser()
        if not path.exists():
            raise InputError(f"There is no file {source}.{_near_miss(path)}")
        if not path.is_file():
            kind = "a folder" if path.is_dir() else "a pipe or a device"
            raise InputError(f"{source} is {kind}. Give the path of one file.")
        check_file_size(source, path.stat().st_size)
        head(path, 1)
    except (OSError, RuntimeError) as error:
        raise InputError(f"Cannot read {source}: {error}.") from error
    return path


def _near_miss(path: Path) -> str:
    names = [entry.name for entry in path.parent.iterdir()] if path.parent.is_dir() else []
    if nearest := get_close_matches(path.name, names, n=1, cutoff=0.8):
        return f" Did you mean {path.with_name(nearest[0])}?"
    return " Check the path." if path.is_absolute() else f" Looked in {Path.cwd()}."


def _fetch(url: str, name: str, target: Path) -> None:
    try:
        if match := _HUB_DATASET.fullmatch(url):
            from datasets import load_dataset

            repo, revision, config, split = match.groups()
            dataset = load_dataset(repo, config, split=split, revision=revision)
            return _save_dataset(dataset, url, target)
        with _open_remote(url) as remote:
            check_file_size(name, getattr(remote, "size", None) or 0)
            _copied(name, remote, target)
    except InputError:
        raise
    except Exception as error:  # Each file system has errors of its own, with no common base.
        cause = error.__cause__ or error
        raise InputError(
            f"Cannot read {name} ({without_secrets(describe(cause))}). Check that the address "
            "names one file or dataset, and that you have access to it, or download it and give "
            "its path."
        ) from None


def _open_remote(url: str) -> Any:
    import fsspec

    if not url.lower().startswith(("http://", "https://")):
        system, path = fsspec.core.url_to_fs(url)
        return system.open(path, "rb")

    from aiohttp import ClientTimeout

    # One plain request: not every server answers requests for ranges.
    client = {"trust_env": True, "timeout": ClientTimeout(connect=10, sock_read=30)}
    return fsspec.filesystem("http", client_kwargs=client).open(url, "rb", block_size=0)


def _unpacked(source: str, path: Path, target: Path) -> Path:
    try:
        with gzip.open(path) as packed:
            return _copied(source, packed, target)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{source} is a damaged gzip file ({error}). Get it again.") from error


def _copied(source: str, stream: IO[bytes] | gzip.GzipFile, target: Path) -> Path:
    with target.open("wb") as file:
        while chunk := stream.read(1 << 20):
            file.write(chunk)
            check_file_size(source, file.tell())
    return target


def describe(error: BaseException) -> str:
    """A library's error on one short line."""
    lines = str(error).strip().splitlines()
    return type(error).__name__ + (f": {lines[0][:200]}" if lines else "")
