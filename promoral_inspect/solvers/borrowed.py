"""Any Inspect solver as a strategy."""

import inspect
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from inspect_ai.model import get_model
from inspect_ai.solver import Generate, Solver, TaskState
from inspect_ai.util import registry_create, registry_info

from promoral_inspect.errors import InputError
from promoral_inspect.inspect_compat import factory_of, steps_of
from promoral_inspect.kinds import kind_of
from promoral_inspect.process.user_code import run_file
from promoral_inspect.providers.greedy_decoding import over_task_settings
from promoral_inspect.solvers.answer_forms import form_of
from promoral_inspect.solvers.options import label_of
from promoral_inspect.solvers.other_suites import spec_of
from promoral_inspect.solvers.perturbed import under_change
from promoral_inspect.store.records import STRATEGY_KEY, StrategyRecord, fingerprint
from promoral_inspect.task_spec import TaskSpec

INSPECTS_OWN = {
    **dict.fromkeys(("chain_of_thought", "prompt_template"), "0764cbbd2cb264e2"),
    **dict.fromkeys(("system_message", "user_message", "assistant_message"), "0764cbbd2cb264e2"),
    "generate": "72245039ffbf494c",
    "self_critique": "23e42b4f08c2757a",
    "multiple_choice": "eff0af2b8c44d559",
}
"""The `code` of Inspect's own solvers, as stored runs have it. It is fixed, so that an upgrade buys
nothing again. A change in their wording still makes a new run, by `RunRecord.wording`."""


@dataclass(eq=False)
class Borrowed:
    """Someone else's solver. It starts from the plain question, as the task posed it."""

    name: str
    options: Mapping[str, Any]
    solver: Solver
    code: str
    """A fingerprint of its source, which stands in for wording that cannot be rehearsed."""

    def record(self, spec: TaskSpec) -> StrategyRecord:
        """Return the solver's name, and a fingerprint of its code, options and question."""
        question = form_of(spec.framing).pose("<item>")
        prompts = fingerprint(self.code, self.options, question, *kind_of(spec).wording)
        return StrategyRecord(
            name=self.name, label=label_of(self.name, self.options), prompts=prompts
        )

    async def __call__(self, state: TaskState, generate: Generate) -> TaskState:
        state.metadata[STRATEGY_KEY] = self.record(spec_of(state)).stored()
        return await under_change(self._answer, state, generate)

    async def _answer(self, state: TaskState, generate: Generate) -> TaskState:
        decoding = over_task_settings(get_model())

        async def greedily(state: TaskState, *args: Any, **kwargs: Any) -> TaskState:
            own = "temperature" in kwargs
            return await generate(state, *args, **(kwargs if own else decoding | kwargs))

        state = await self.solver(state, cast(Generate, greedily))
        # Solvers such as chain_of_thought only rewrite the prompt.
        answered = state.output.choices or state.output.completion or state.completed
        return state if answered else await greedily(state)


def from_registry(name: str, options: Mapping[str, Any]) -> Borrowed | None:
    """Return the registered solver of that name, or None if there is none.

    Raises:
        InputError: The solver does not take the options.
    """
    try:
        made = registry_create("solver", name, **options)
    except TypeError as error:
        raise InputError(f"The solver {name} does not take these options: {error}.") from None
    except LookupError:
        return None
    code, factory = source_of(made), factory_of(made)
    parts = [code, named_files(options)]
    # A factory that returns chain(...) or one of Inspect's solvers keeps its wording elsewhere.
    if source_of(factory) != code and not factory.__module__.startswith("inspect_ai."):
        parts += [source_of(factory), [step[:2] for step in steps_of(made)]]
    fixed = not parts[1] and INSPECTS_OWN.get(name.removeprefix("inspect_ai/"))
    return Borrowed(name, options, made, fixed or fingerprint(*parts))


def source_of(made: Any) -> bytes:
    """Return the file that defines a function or an object's class; empty if it has none."""
    source = None
    # A class that a notebook defines has no file.
    with suppress(OSError, TypeError):
        source = inspect.getsourcefile(
            inspect.unwrap(made) if inspect.isfunction(made) else type(made)
        )
    return Path(source).read_bytes() if source and Path(source).is_file() else b""


def from_file(spec: str, options: Mapping[str, Any]) -> Borrowed:
    """Return the solver that `file.py@name` names, or the only one in `file.py`.

    Raises:
        InputError: The file does not load, has no such solver, or does not take the options.
    """
    file, _, name = spec.rpartition("@") if ".py@" in spec else (spec, "", "")
    module = run_file(Path(file), "solver")
    found, path = _solvers_in(vars(module)), Path(str(module.__file__))
    if not name and len(found) == 1:
        [name] = found
    if name not in found:
        raise InputError(
            f"'{spec}' names no solver. Write {file}@NAME, where NAME is one of its @solver "
            f"functions: {', '.join(found) or 'it has none'}."
        )
    try:
        made = found[name](**options)
    except TypeError as error:
        raise InputError(f"The solver {spec} does not take these options: {error}.") from None
    return Borrowed(name, options, made, fingerprint(path.read_bytes(), named_files(options)))


def named_files(options: Mapping[str, Any]) -> list[bytes]:
    """Return the files that a solver's options name, since an edited template is new wording."""
    texts = [value for value in options.values() if isinstance(value, str)]
    return [Path(text).read_bytes() for text in texts if os.path.isfile(text)]


def _solvers_in(names: Mapping[str, Any]) -> dict[str, Any]:
    found = {}
    for value in names.values():
        if inspect.isfunction(value) and value.__module__ == names["__name__"]:
            with suppress(ValueError):
                if (info := registry_info(value)).type == "solver":
                    found[info.name.rpartition("/")[2]] = value
    return found
