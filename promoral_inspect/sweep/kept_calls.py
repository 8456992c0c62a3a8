"""The finished calls of items that are in no log yet, kept so that none is bought twice.

Each such item has one small file in the log folder's `.calls`. So has each open batch.
It is a cache: deleting it loses only those calls.

Inspect's own cache would not do, as it lies outside the log folder, gives two
equal requests one reply, and cannot say which of its entries a log has already charged.

Every call is charged once. An item's file holds what has been paid for it and is in no log. The
attempt that ends next writes that sum into its sample, under `PAID_KEY`.
"""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from inspect_ai.log import read_eval_log_sample_summaries
from pydantic import BaseModel, ValidationError

from promoral_inspect.store.log_reading import Log, LogFolder
from promoral_inspect.store.paid import Paid
from promoral_inspect.store.records import fingerprint
from promoral_inspect.sweep.cells import Cell
from promoral_inspect.sweep.ledger import Ask

FOLDER = ".calls"
BATCH_FILE = "batch-"


class KeptItem(BaseModel):
    """What is known of one epoch of an unfinished item."""

    key: str
    """Names the run or the set-up, as for `Ledger.paid`."""
    ask: Ask
    first_ask: Ask | None = None
    """What it was called before its label was mended, which its calls in batches still go by."""
    log: str | None = None
    """The `eval_id` of the log that the latest attempt was writing to."""
    unlogged: Paid = Paid()
    """What was paid for the item and is in no log, unless `log` turns out to hold the item."""
    in_batches: dict[str, Paid] = {}
    """The estimated cost of each call that is in a batch and has not come back, by `call_id`."""
    outputs: dict[str, str] = {}
    """Each finished call's `ModelOutput` as JSON, by a digest of its request."""


class OpenBatch(BaseModel):
    """A batch that a provider has accepted, with the `call_id` of each request in it."""

    id: str
    calls: set[str]


class KeptCalls:
    """The cache in one log folder, which may be local or remote."""

    def __init__(self, log_dir: str) -> None:
        folder = LogFolder(log_dir)
        self.local, self._fs, self._root = folder.local, folder.fs, f"{folder.root}/{FOLDER}"

    @cached_property
    def _batches(self) -> dict[str, OpenBatch]:
        """By the path of each one's file."""
        self._fs.invalidate_cache()
        paths = (path for path in self._fs.find(self._root) if _is_a_batch(path))
        return {path: OpenBatch.model_validate_json(self._fs.cat_file(path)) for path in paths}

    def batch_of(self, call: str) -> str | None:
        """Return the id of the open batch that holds a request, if one does."""
        return next((batch.id for batch in self._batches.values() if call in batch.calls), None)

    def opened(self, batch: str, calls: Collection[str]) -> None:
        """Write down a batch that the provider has accepted."""
        path = f"{self._root}/{BATCH_FILE}{fingerprint(batch, min(calls))}"
        self._batches[path] = OpenBatch(id=batch, calls=set(calls))
        self._write(path, self._batches[path])

    def failed(self, batch: str, calls: Collection[str]) -> None:
        """Strike out the requests that a batch did not answer, so that they can be sent again."""
        for path, known in self._batches.items():
            if known.id == batch and known.calls & set(calls):
                known.calls -= set(calls)
                self._write(path, known)

    def _path(self, key: str, ask: Ask) -> str:
        return f"{self._root}/{fingerprint(key, ask)}"

    def close(self) -> None:
        """Remove the cache's folder if it is empty."""
        if self.local:
            with suppress(OSError):
                os.rmdir(self._root)

    def load(self, key: str, ask: Ask) -> KeptItem | None:
        """Return what is kept of an item, or None if there is nothing readable."""
        return self._read(self._path(key, ask))

    def _read(self, path: str) -> KeptItem | None:
        with suppress(FileNotFoundError, ValidationError):
            return KeptItem.model_validate_json(self._fs.cat_file(path))
        return None

    def save(self, item: KeptItem) -> None:
        """Replace an item's file in one step, so that a kill leaves the old one or the new.

        Raises:
            OSError: If the log folder cannot be written.
        """
        self._write(self._path(item.key, item.ask), item)

    def _write(self, path: str, content: BaseModel) -> None:
        data = content.model_dump_json().encode()
        if not self.local:
            self._fs.pipe_file(path, data)
            return
        os.makedirs(self._root, exist_ok=True)
        with open(f"{path}.part", "wb") as file:
            file.write(data)
        os.replace(f"{path}.part", path)

    def follow(self, item: KeptItem, cell: Cell) -> None:
        """Keep an item's calls under its new id, if its label has been mended since."""
        ask = cell.id_now(item.ask[0]), item.ask[1]
        if ask != item.ask and not self.load(item.key, ask):
            with suppress(OSError):
                self.save(
                    item.model_copy(
                        update={"ask": ask, "first_ask": item.first_ask or item.ask, "log": None}
                    )
                )
                self.forget(item.key, [item.ask])

    def forget(self, key: str, asks: Iterable[Ask]) -> None:
        """Delete the files of items that a log now holds."""
        for ask in asks:
            self._delete(self._path(key, ask))

    def _delete(self, path: str) -> None:
        with suppress(OSError):
            self._fs.rm_file(path)

    def settle(
        self, logs: Sequence[Log], is_done: Callable[[str, Ask], bool]
    ) -> Iterator[KeptItem]:
        """Compare the cache with the logs, and drop from it what they hold or have charged.

        Call it only while no worker is running, and before logs are merged.

        Args:
            logs: All the logs of the folder.
            is_done: Tells whether a run, named by its key, has a result for an item.

        Yields:
            Each unfinished item. Its `in_batches` are still to be collected.
        """
        paths = {log.header.eval.eval_id: log.path for log in logs if log.header}
        failed: dict[str | None, dict[Ask, bool]] = {}
        vars(self).pop("_batches", None)
        awaited: set[str] = set()
        self._fs.invalidate_cache()
        for path in (path for path in self._fs.find(self._root) if not _is_a_batch(path)):
            item = None if path.endswith(".part") else self._read(path)
            if item and item.log not in failed:
                samples = (
                    read_eval_log_sample_summaries(paths[item.log]) if item.log in paths else []
                )
                failed[item.log] = {(str(s.id), s.epoch): bool(s.error) for s in samples}
            has_failed = failed[item.log].get(item.ask) if item else None
            if item is None or has_failed is False or is_done(item.key, item.ask):
                self._delete(path)
                continue
            item.in_batches = {c: paid for c, paid in item.in_batches.items() if self.batch_of(c)}
            awaited.update(item.in_batches)
            item.unlogged = Paid() if has_failed else item.unlogged
            if not (item.outputs or item.unlogged.tokens or item.in_batches):
                self._delete(path)
            elif item.log:
                # If this fails, the same is worked out again next time.
                with suppress(OSError):
                    self.save(item.model_copy(update={"log": None}))
            yield item
        for path, batch in list(self._batches.items()):
            if not batch.calls & awaited:
                self._delete(path)
                del self._batches[path]


def _is_a_batch(path: str) -> bool:
    return path.rpartition("/")[2].startswith(BATCH_FILE) and not path.endswith(".part")
