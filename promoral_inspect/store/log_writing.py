"""The one way in which this package writes a log: whole, or not at all."""

import os
import shutil
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import fsspec
from inspect_ai.log import EvalConfig, EvalDataset, EvalLog, EvalSpec, read_eval_log, write_eval_log

from promoral_inspect.errors import InputError
from promoral_inspect.store.archive import (
    KNOWN_LOG_VERSION,
    finish_archive,
    member_name,
    new_archive,
)
from promoral_inspect.store.log_reading import COMMITTED, STAGED, LogFolder


def write_log(log: EvalLog, address: str) -> None:
    """Put a log at a local or remote address. A failure or a kill leaves what was there before.

    Raises:
        OSError: The address cannot be written to.
    """
    with TemporaryDirectory(prefix="promoral-") as scratch:
        swap_in(_draft(log, Path(scratch, f"log{Path(address).suffix}")), address)


def write_as_new(log: EvalLog, name: str, folder: LogFolder, after: str = "") -> str:
    """Add a log to a folder under a new id and today's date, with `name` in its file's name.

    It is dated later than `after`, which may come from a machine whose clock is ahead. Returns its
    address.
    """
    now = datetime.now(UTC)
    if after:
        now = max(now, datetime.fromisoformat(after).astimezone(UTC) + timedelta(microseconds=1))
    log.eval.eval_id = log.eval.task_id = log.eval.run_id = uuid.uuid4().hex[:22]
    log.eval.created = now.isoformat()
    file = f"{now:%Y-%m-%dT%H-%M-%S}-00-00_{name.replace('_', '-')}_{log.eval.task_id}.eval"
    write_log(log, address := folder.address(f"{folder.root}/{file}"))
    return address


def write_record(
    name: str, key: str, stored: Mapping[str, Any], model: str, folder: LogFolder, after: str = ""
) -> Callable[[Mapping[str, Any]], None]:
    """Add a log without samples that holds one record, such as a race's.

    Args:
        name: What the log's task and file are called.
        key: The record's key in the log's metadata.
        stored: The record.
        model: The model that it is about.
        folder: Where the log goes.
        after: As for `write_as_new`.

    Returns:
        A function that puts another record in this one's place, whole or not at all.
    """
    spec = EvalSpec(
        created=datetime.now(UTC).isoformat(),
        task=f"promoral_inspect/{name}",
        model=model,
        dataset=EvalDataset(),
        config=EvalConfig(),
        metadata={key: stored},
    )
    address = write_as_new(log := EvalLog(status="success", eval=spec), name, folder, after)

    def update(stored: Mapping[str, Any]) -> None:
        log.eval.metadata = {key: stored}
        write_log(log, address)

    return update


class Rewrite:
    """Edits to several logs, which wait in a hidden folder. Get one from `rewriting`."""

    def __init__(self, folder: LogFolder) -> None:
        self._folder = folder
        self._versions: dict[str, str] = {}

    def read(self, address: str) -> EvalLog:
        """Return a whole log."""
        self._versions[address] = _version(address)
        return read_eval_log(address)

    def write(self, address: str, log: EvalLog) -> None:
        """Stage the new contents of a log that `read` returned."""
        folder = self._folder
        staged = f"{folder.root}/{STAGED}{address.removeprefix(folder.location)}"
        folder.fs.makedirs(staged.rpartition("/")[0], exist_ok=True)
        write_log(log, folder.address(staged))
        if folder.local:
            shutil.copymode(address, staged)

    def commit(self) -> None:
        """Make readers take all the staged logs in place of the others, in one step."""
        for address, version in self._versions.items():
            if _version(address) != version:
                raise InputError(
                    f"{address} is being written by another process. Try again when that has "
                    "ended. Nothing was changed."
                )
        if self._folder.fs.exists(f"{self._folder.root}/{STAGED}"):
            self._folder.fs.touch(f"{self._folder.root}/{COMMITTED}")


@contextmanager
def rewriting(folder: LogFolder) -> Iterator[Rewrite]:
    """Replace several logs of a locked folder, all or none, when the block ends without an error.

    Raises:
        InputError: A log cannot be read or written, or another process changed it meanwhile.
    """
    try:
        try:
            yield (rewrite := Rewrite(folder))
            rewrite.commit()
        finally:
            finish_rewrite(folder)
    except OSError as error:
        raise InputError(
            f"The logs cannot be rewritten: {error}. Mend that, and run the command again."
        ) from error


def finish_rewrite(folder: LogFolder) -> None:
    """Move staged logs into place if they were committed, and otherwise discard them."""
    staged, system = f"{folder.root}/{STAGED}", folder.fs
    system.invalidate_cache()
    if system.exists(marker := f"{folder.root}/{COMMITTED}"):
        for path in set(system.find(staged)) - {marker}:
            target = folder.root + path.removeprefix(staged)
            system.mv(path, os.path.realpath(target) if folder.local else target)
    with suppress(FileNotFoundError):
        system.rm(staged, recursive=True)


def _draft(log: EvalLog, path: Path) -> Path:
    """Write a log to a local file.

    Inspect searches every sample for attachments and deep nesting, which takes three minutes for
    80,000 imported replies. Samples without a transcript have neither, so they go straight into
    the archive. Inspect's models still make the JSON, and a test holds the two ways equal.
    """
    samples = log.samples or []
    has_transcript = any(event.event != "score" for sample in samples for event in sample.events)
    if (
        has_transcript
        or log.reductions
        or (log.version, path.suffix) != (KNOWN_LOG_VERSION, ".eval")
    ):
        write_eval_log(log, path)
        return path
    with new_archive(str(path)) as archive:
        for sample in samples:
            name = member_name((str(sample.id), sample.epoch))
            archive.writestr(name, sample.model_dump_json(exclude_none=True))
        summaries = [sample.summary().model_dump_json(exclude_none=True) for sample in samples]
        finish_archive(archive, log, summaries)
    return path


def _version(address: str) -> str:
    system, path = fsspec.core.url_to_fs(address)
    system.invalidate_cache()
    return str(system.ukey(path))


def swap_in(source: Path, address: str) -> None:
    """Put a finished local file at a local or remote address, whole or not at all."""
    system, path = fsspec.core.url_to_fs(address)
    if "file" not in system.protocol:
        # An object store shows the new object whole or not at all.
        system.put_file(str(source), path)
        return
    target = Path(path).resolve()
    partial = target.with_name(f".{target.name}.partial")
    try:
        shutil.copyfile(source, partial)
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, partial)
        os.replace(partial, target)
    finally:
        partial.unlink(missing_ok=True)
