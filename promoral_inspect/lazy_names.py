"""Public names that a package offers without importing them until they are used."""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any


def lazy_names(package: str, homes: Mapping[str, str]) -> Callable[[str], Any]:
    """Make the `__getattr__` of a package that re-exports names from elsewhere.

    This keeps a released import path working after its code has moved to a higher layer, and
    keeps pandas and SciPy out of programs that only sweep.

    Args:
        package: The package's `__name__`, for the error message.
        homes: For each name, the module under `promoral_inspect` that defines it.

    Returns:
        A function that imports a name's module and returns the name, or raises `AttributeError`.
    """

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(f"promoral_inspect.{homes[name]}"), name)

    return find
