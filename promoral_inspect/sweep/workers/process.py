"""A worker in a process of its own, which talks to the coordinator over its standard streams."""

import os
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass
from queue import Queue
from types import SimpleNamespace
from typing import IO, Any

from promoral_inspect.process import ownership

LENGTH_BYTES = 8


@dataclass
class Pipe:
    """The sending end of a `Mailbox` in another process. If that is gone, messages are dropped."""

    stream: IO[bytes]

    def put(self, data: bytes) -> None:
        """Send one message."""
        with suppress(OSError, ValueError):
            self.stream.write(len(data).to_bytes(LENGTH_BYTES) + data)
            self.stream.flush()


def pass_on(stream: IO[bytes], mailbox: Any) -> None:
    """Put each message that comes through a `Pipe` into a mailbox, until its sender ends."""
    with suppress(OSError, ValueError):
        while size := int.from_bytes(stream.read(LENGTH_BYTES)):
            if len(data := stream.read(size)) == size:
                mailbox.queue.put(data)


def main() -> None:
    """Take a `WorkerSetup`, and work until the coordinator says to close, or is gone."""
    ownership.claim()
    # Whatever a solver prints goes to standard error.
    out = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    # The coordinator's first message must not wait for the imports.
    inbox = SimpleNamespace(queue=Queue())
    reader = threading.Thread(target=pass_on, args=(sys.stdin.buffer, inbox), daemon=True)
    reader.start()
    from promoral_inspect.sweep.workers.protocol import Channel, Mailbox
    from promoral_inspect.sweep.workers.worker import run_worker

    orders = Mailbox[Any](inbox.queue)
    if setup := orders.poll(1):
        run_worker(Channel(setup, Mailbox(Pipe(out)), orders, lambda: not reader.is_alive()))
    os._exit(0)


if __name__ == "__main__":
    main()
