"""One writer at a time in a log folder."""

import json
import os
import socket
import threading
import time
import uuid
from contextlib import suppress
from typing import Any, Self

import filelock
import psutil

from promoral_inspect.errors import InputError
from promoral_inspect.store.log_reading import LogFolder
from promoral_inspect.store.log_writing import finish_rewrite

LOCK_FILE = ".promoral.lock"
RENEW_SECONDS = 15
LEASE_SECONDS = 60


class FolderLock:
    """Hold a log folder, or raise `InputError` if another process does.

    A local lock is the operating system's, so it ends with its process. A remote store has no
    locks, so there the holder renews a lease, which lapses if the holder is killed.
    """

    def __init__(self, log_dir: str | os.PathLike[str]) -> None:
        self._folder = LogFolder(log_dir)
        self._path = f"{self._folder.root}/{LOCK_FILE}"
        self._lock = filelock.FileLock(self._path) if self._folder.local else None
        self._token = uuid.uuid4().hex
        self._released = threading.Event()
        self._renewer = threading.Thread(target=self._keep_lease, daemon=True)

    def __enter__(self) -> Self:
        try:
            if self._lock:
                os.makedirs(self._folder.root, exist_ok=True)
                self._lock.acquire(blocking=False)
            else:
                self._take_lease()
            finish_rewrite(self._folder)
        except filelock.Timeout:
            raise self._in_use() from None
        except OSError as error:
            raise InputError(
                f"The log folder {self._folder.location} cannot be written to: {error}. "
                "Name another with --log-dir."
            ) from None
        return self

    def __exit__(self, *exception: object) -> None:
        if self._lock:
            self._lock.release()
            return
        self._released.set()
        self._renewer.join()
        with suppress(OSError):
            self._folder.fs.rm_file(self._path)

    def _take_lease(self) -> None:
        if _alive(self._lease()):
            raise self._in_use()
        self._renew()
        # Of two that start at once, the one whose write came second is the holder.
        time.sleep(0.5)
        if self._lease().get("token") != self._token:
            raise self._in_use()
        self._renewer.start()

    def _lease(self) -> dict[str, Any]:
        self._folder.fs.invalidate_cache()
        try:
            return dict(json.loads(self._folder.fs.cat_file(self._path)))
        except (FileNotFoundError, ValueError):
            return {}

    def _renew(self) -> None:
        holder = {"token": self._token, "host": socket.gethostname(), "pid": os.getpid()}
        self._folder.fs.pipe_file(self._path, json.dumps(holder | {"time": time.time()}).encode())

    def _keep_lease(self) -> None:
        while not self._released.wait(RENEW_SECONDS):
            with suppress(OSError):
                self._renew()

    def _in_use(self) -> InputError:
        lapse = "" if self._lock else f" If it was killed, try again in {LEASE_SECONDS} seconds."
        return InputError(
            f"The log folder {self._folder.location} is in use by another sweep, pick or audit. "
            f"Wait for it to end, or name another folder with --log-dir.{lapse}"
        )


def _alive(lease: dict[str, Any]) -> bool:
    if time.time() - lease.get("time", 0) > LEASE_SECONDS:
        return False
    return lease["host"] != socket.gethostname() or psutil.pid_exists(lease["pid"])
