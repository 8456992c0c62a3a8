"""Whether this process is ours alone, as under the command, or a notebook's or another program's.

Only in our own may we pace the garbage collector, or take over logging.
"""

import atexit
import gc

# Objects made between collections. Inspect makes thousands for each item.
YOUNG_OBJECTS = 200_000

_claimed = False


def claim() -> None:
    """Declare the process ours. Its garbage collector then runs rarely, and not at all on exit."""
    global _claimed
    if not _claimed:
        gc.set_threshold(YOUNG_OBJECTS, 20, 100)
        atexit.register(gc.freeze)
    _claimed = True


def is_ours() -> bool:
    """Tell whether `claim` has been called."""
    return _claimed
