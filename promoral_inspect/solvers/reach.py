"""The texts and the code that someone else's solver can reach, which shape its requests."""

import dis
import inspect
import os
import sysconfig
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType

LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
OURS = ("inspect_ai", "promoral_inspect")
DEEPEST = 12


def reach_of(solvers: Iterable[object]) -> set[str]:
    """Return the texts that some solvers hold or import, and the source of the helpers they call.

    The user's own code is followed wherever it leads, a notebook's cells included. Of Inspect's
    solvers only the sentences that they were made with count, so that an upgrade changes nothing.
    """
    found: set[str] = set()
    seen: dict[int, object] = {}
    todo = [(one, _package(one), 0) for one in solvers]
    while todo:
        value, home, depth = todo.pop()
        if isinstance(value, str):
            # A path differs from one machine to the next, and is not sent.
            if not os.path.isabs(value) and (home not in OURS or " " in value):
                found.add(value)
        elif id(value) not in seen and depth < DEEPEST:
            seen[id(value)] = value
            todo += [(inner, home, depth + 1) for inner in _inside(value, home)]
    return found


def _package(value: object) -> str:
    return str(getattr(value, "__module__", None) or "").partition(".")[0]


def _is_followed(value: object, home: str) -> bool:
    with suppress(TypeError, OSError):
        library = inspect.getfile(value).startswith(LIBRARIES)  # type: ignore[arg-type]
        name = (
            value.__name__.partition(".")[0] if isinstance(value, ModuleType) else _package(value)
        )
        return name not in OURS and (name == home or not library)
    return _package(value) == "__main__"


def _inside(value: object, home: str) -> Iterator[object]:
    if isinstance(value, Mapping):
        yield from value.values()
    elif isinstance(value, list | tuple | set | frozenset):
        yield from value
    elif isinstance(value, partial):
        yield from (value.func, value.args, value.keywords)
    elif isinstance(value, MethodType):
        yield from (value.__func__, value.__self__)
    elif isinstance(value, FunctionType):
        yield from _of_function(value, home)
    elif _is_followed(own := value if isinstance(value, type) else type(value), home):
        members = {**vars(own), **getattr(value, "__dict__", {})}
        yield from (v for name, v in members.items() if name == "__call__" or name[:2] != "__")


def _of_function(function: FunctionType, home: str) -> Iterator[object]:
    for cell in function.__closure__ or ():
        with suppress(ValueError):
            yield cell.cell_contents
    if not _is_followed(function, home):
        return
    yield from (function.__defaults__, function.__kwdefaults__)
    codes = list(_codes(function.__code__))
    try:
        yield inspect.getsource(function.__code__)
    except OSError:
        yield repr([c for code in codes for c in code.co_consts if not isinstance(c, CodeType)])
    names = {name for code in codes for name in code.co_names}
    used = [function.__globals__[name] for name in names & function.__globals__.keys()]
    # A module that the function imports by itself may not be loaded yet.
    for name in (
        op.argval for c in codes for op in dis.get_instructions(c) if op.opname == "IMPORT_NAME"
    ):
        beside = Path(function.__code__.co_filename).with_name(f"{name}.py")
        yield beside.read_text("utf-8", "replace") if beside.is_file() else None
    for value in used:
        if not isinstance(value, ModuleType):
            yield value
        elif _is_followed(value, home):
            yield from (vars(value)[name] for name in names & vars(value).keys())


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _codes(inner)
