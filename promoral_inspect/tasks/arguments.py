"""Checking what a user passes to a task, before any model call."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from promoral_inspect.errors import InputError
from promoral_inspect.solvers.options import as_typed
from promoral_inspect.tabular.decoding import read_text
from promoral_inspect.tabular.files import as_source

LOOKS_LIKE_A_FILE = re.compile(r"(/[^\n]+|\S+)\.(txt|md|prompt)", re.I)


class CommandLineError(InputError, click.ClickException):
    """Inspect's command line prints this as one message, with no traceback."""

    def __init__(self, message: str) -> None:
        click.ClickException.__init__(self, message)


@contextmanager
def one_message() -> Iterator[None]:
    """Turn an `InputError` into one that Inspect's command line prints without a traceback."""
    try:
        yield
    except InputError as error:
        raise CommandLineError(str(error)) from None


def located(source: Any) -> Any:
    """Return a local file's full path, so that logs name it the same from any folder.

    `starter`, URLs and a `datasets.Dataset` stay as they are, and `public` becomes None.
    """
    source = as_source(source)
    if source is None or source in ("starter", "public"):
        return "starter" if source == "starter" else None
    if hasattr(source, "column_names"):
        return source
    text = str(as_typed(source))
    path = Path(text).expanduser()
    return os.path.abspath(path) if "://" not in text and os.path.exists(path) else text


def findable(name: str) -> str:
    """Return `FILE.py@NAME` with the file's full path, as a worker may stand in another folder."""
    return os.path.abspath(os.path.expanduser(name)) if ".py" in name else name


def system_message(given: Any) -> str | None:
    """Return a system prompt: the text given, or that of the file that it names.

    Raises:
        InputError: The file is missing or empty, or the value is not text.
    """
    text = as_typed(given)
    if not isinstance(text, str | None):
        raise InputError(
            f"The system prompt was read as {text!r}, not as text. Put it in a file, and give "
            "that file's path."
        )
    if not (text and (isinstance(given, Path) or names_a_file(text))):
        return (text or "").strip() or None
    if content := read_text(text).strip():
        return content
    raise InputError(f"The system prompt file {text} is empty. Fill it in, or leave it out.")


def prompt_name(given: Any) -> str | None:
    """Return what a system prompt is called: its file's stem. One given as text has no name."""
    text = as_typed(given)
    return Path(text).stem if isinstance(text, str) and names_a_file(text) else None


def stem_of(source: Any) -> str:
    """Return the name of a source's file without its endings, which names the user's task."""
    if hasattr(source, "column_names"):
        return "dataset"
    name = Path(re.sub(r"[#?].*", "", text) if "://" in (text := str(as_typed(source))) else text)
    return Path(name.name.removesuffix(".gz")).stem


def names_a_file(text: str) -> bool:
    """Return whether a text is the path of a file, or looks like that of a missing one."""
    return os.path.isfile(text) or bool(LOOKS_LIKE_A_FILE.fullmatch(text))
