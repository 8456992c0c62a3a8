"""The making of an Inspect task from a description.

Each built-in description gives this package a task function of its name, such as `ethics`.
`classify` and `refusals` make tasks of the user's own files.
"""

from promoral_inspect.lazy_names import lazy_names
from promoral_inspect.task_spec import built_in_tasks

_OWN = ("classify", "refusals")
__all__ = [*built_in_tasks(), *_OWN]

# A program that only reads a task's arguments need not load the solvers.
__getattr__ = lazy_names(__name__, dict.fromkeys(__all__, "tasks.benchmark"))
