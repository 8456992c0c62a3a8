"""Python's garbage collector, paced for a process that is ours alone."""

import atexit
import gc

# Objects made between collections. Inspect makes thousands for each item.
YOUNG_OBJECTS = 200_000


def slow_down() -> None:
    """Make the garbage collector run rarely, and not at all when the process exits."""
    gc.set_threshold(YOUNG_OBJECTS, 20, 100)
    atexit.unregister(gc.freeze)
    atexit.register(gc.freeze)


def is_slowed() -> bool:
    """Tell whether `slow_down` has been called, which shows that the process is ours alone."""
    return gc.get_threshold()[0] == YOUNG_OBJECTS
