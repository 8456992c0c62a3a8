"""Running a Python file that the user named, for the solvers or perturbations that it defines."""

import sys
from hashlib import sha256
from pathlib import Path
from types import ModuleType
from typing import Any

from promoral_inspect.errors import InputError


def run_file(file: Path, kind: str) -> ModuleType:
    """Run a file afresh as a module. As under Inspect, it may import its neighbours.

    Args:
        file: The path as the user gave it.
        kind: What the file holds, for messages.

    Raises:
        InputError: The file does not exist, or raises an error.
    """
    path = file.expanduser().resolve()
    if not path.is_file():
        raise InputError(f"The {kind} file {file} does not exist (looked for {path}).")
    name = f"_promoral_{kind}_{sha256(bytes(path)).hexdigest()[:16]}"
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    sys.path.append(str(path.parent))
    try:
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except Exception as error:
        raise InputError(f"The {kind} file {path} failed to load: {error!r}.") from error
    finally:
        sys.path.remove(str(path.parent))
    return module


GIVEN: dict[str, Any] = {}
"""The tasks and solvers that a caller gave as objects, by the names that stand for them."""


def name_for(made: object, name: str) -> str:
    """Keep an object under a name that a study can hold. Only this process will know it."""
    GIVEN[key := f"given/{name.rpartition('/')[2]}"] = made
    return key
