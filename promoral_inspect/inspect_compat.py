"""All that leans on Inspect's internals, each with the reason why its public API will not do.

Nothing private is imported until it is used, so a new Inspect cannot break a user's other tasks
through us. Where one of these no longer works, the message names the version.
"""

import asyncio
import inspect
import os
import sys
import warnings
from collections.abc import Awaitable, Callable, Collection, Hashable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from contextvars import copy_context
from functools import lru_cache, wraps
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any, cast
from unittest.mock import patch

from inspect_ai import Task, util
from inspect_ai.log import EvalSample
from inspect_ai.model import GenerateConfig, Model, get_model
from inspect_ai.scorer import Metric, Scorer, scorer
from inspect_ai.solver import Plan, Solver
from inspect_ai.util import registry_info

from promoral_inspect.errors import InputError, unknown_name

THINK_END = "</think>"
ACP_SERVER = "inspect_ai.agent._acp.server"


def internal(module: str, name: str) -> Any:
    """Return one of Inspect's private names, or raise `InputError` if this version lacks it."""
    try:
        return getattr(import_module(f"inspect_ai.{module}"), name)
    except (ImportError, AttributeError):
        raise InputError(
            f"This needs inspect_ai.{module}.{name}, which Inspect {version('inspect-ai')} does "
            "not have. Upgrade promoral-inspect, or install an earlier Inspect."
        ) from None


def _look_up(kind: str, name: str) -> Any:
    return internal("_util.registry", "registry_lookup")(kind, name)


@contextmanager
def without_widgets() -> Iterator[None]:
    """Keep Inspect from demanding ipywidgets in a notebook, where a sweep shows none."""
    with ExitStack() as stack:
        if "ipykernel" in sys.modules and not find_spec("ipywidgets"):
            internal("_util.platform", "running_in_notebook")
            stack.enter_context(
                patch("inspect_ai._util.platform.running_in_notebook", lambda: False)
            )
            stack.enter_context(warnings.catch_warnings())
            warnings.filterwarnings("ignore", ".*ipywidgets")
        yield


def arguments_of(made: object) -> dict[str, Any]:
    """Return what a task or a solver was made with. The public API does not give that."""
    given = getattr(made, "__registry_params__", {})
    return dict(getattr(made, "__task_all_params__", given))


def run_beside(task: Task, original: Task) -> Task:
    """Let a task find its sandbox's files in the folder of the one that it was made from."""
    vars(task).update({k: v for k, v in vars(original).items() if k == "__task_run_dir__"})
    return task


def limits_suspended() -> AbstractContextManager[None]:
    """Keep some calls out of a sample's limits. Before 0.3.294, only tokens can be kept out."""
    suspend: Any = getattr(util, "suspend_limits", util.suspend_token_limit)
    return cast(AbstractContextManager[None], suspend())


def _with_models_of_the_run(make: Callable[[], Any]) -> Any:
    """Let a task that calls `get_model()` while it is made keep whichever model later runs it."""

    def stand_in(role: str | None) -> Model:
        model: Any = get_model("mockllm/model", memoize=False)
        model.generate = lambda *args, **kwargs: get_model(role=role).generate(*args, **kwargs)
        return cast(Model, model)

    def within() -> Any:
        internal("model._model", "init_active_model")(stand_in(None), GenerateConfig())
        internal("model._model", "init_model_roles")({"grader": stand_in("grader")})
        return make()

    return copy_context().run(within)


def launch_folder() -> str:
    """Return the folder in which the user started Inspect.

    Inspect builds a file's tasks in that file's folder, which breaks a user's relative paths, and
    keeps the first folder only in its loader's frame. `PWD` is the fallback, since it is stale
    when Inspect was started by a program and not by a shell.
    """
    frame = inspect.currentframe()
    while frame and frame.f_code.co_name != "create_tasks":
        frame = frame.f_back
    return str((frame and frame.f_locals.get("root_dir", os.environ.get("PWD"))) or ".")


def offer_by_bare_name(factory: Callable[..., Scorer], metric: Metric) -> None:
    """Register one of our scorers again, without the package's name in front.

    A log names its scorer without the package, and `inspect score` looks for it in the task's
    file. Only entry files may call this: elsewhere it would capture other suites' scorers.
    """

    @wraps(factory, updated=())
    def bare(*args: Any, **kwargs: Any) -> Scorer:
        return factory(*args, **kwargs)

    bare.__module__ = ""
    scorer(metrics=[metric])(bare)


def factory_of(solver: Solver) -> Any:
    """Return the `@solver` function that made a solver. The public API only calls it."""
    return _look_up("solver", registry_info(solver).name)


def is_registered_task(name: str) -> bool:
    """Return whether Inspect knows a task by this name. The public API can only try to make it."""
    return _look_up("task", name) is not None


def make_task(name: str, args: dict[str, Any]) -> Task:
    """Make a task from its name or `FILE.py@NAME`, as `inspect eval` does before it runs one.

    Raises:
        InputError: There is not exactly one such task, or it does not take an argument, of
            which Inspect would only warn.
    """
    file = name.rpartition("@")[0] or name
    if file.endswith(".py") and not os.path.isfile(file):
        raise InputError(f"The task file {file} does not exist.")
    load = internal("_eval.loader", "load_task_spec")
    made: list[Task] = _with_models_of_the_run(lambda: load(name, args))
    if len(made) != 1:
        advice = "Check its spelling, and that its package is installed."
        if made:
            advice = f"Write {name}@NAME, with one of {', '.join(task.name for task in made)}."
        raise InputError(f"'{name}' names {len(made) or 'no'} Inspect tasks. {advice}")
    factory: Any = _look_up("task", registry_info(made[0]).name)
    taken = inspect.signature(factory).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in taken.values()):
        for unknown in args.keys() - taken.keys():
            raise InputError(unknown_name(f"{name} argument", unknown, taken))
    return made[0]


def steps_of(solver: Any) -> list[tuple[str, dict[str, Any], Solver]]:
    """Return the name, the arguments and the object of each step of a plan, chain or solver.

    The public API does not give the arguments. A step that is not registered has an empty name.
    """
    steps = solver.steps if isinstance(solver, Plan) else solver
    if isinstance(steps, Sequence):
        return [found for step in steps for found in steps_of(step)]
    try:
        return [(registry_info(solver).name, arguments_of(solver), solver)]
    except ValueError:
        return [("", {}, solver)]


@lru_cache(maxsize=16)
def lost_system_steps(generate: Hashable) -> list[Solver]:
    """Return the `system_message` steps that the running task lost to `--solver`.

    A figure measured without them would not be that task's. Inspect offers a solver no way to see
    its task, so this looks among the locals of the running coroutines for the one that owns
    `generate`. If it is not found, the task runs as Inspect itself would run it.
    """
    for names in _running_frames():
        task, plan = names.get("task"), names.get("plan")
        if names.get("generate") is generate and isinstance(task, Task) and isinstance(plan, Plan):
            # A plan with a system message of its own has either kept the task's or replaced it.
            return [] if _system_steps(plan) else _system_steps(task.solver)
    return []


def _running_frames() -> Iterator[dict[str, Any]]:
    with suppress(RuntimeError):
        for running in asyncio.all_tasks():
            coroutine: Any = running.get_coro()
            while frame := getattr(coroutine, "cr_frame", None):
                if "plan" in frame.f_code.co_varnames + frame.f_code.co_cellvars:
                    yield frame.f_locals
                coroutine = coroutine.cr_await


def _system_steps(solver: Any) -> list[Solver]:
    return [step for name, _, step in steps_of(solver) if name == "inspect_ai/system_message"]


def take_over_client(api: Any, on_response: Callable[[Any], Awaitable[None]]) -> None:
    """Turn off the retries of a model's SDK client, and pass each HTTP response to `on_response`.

    Inspect has no setting for either. The SDK's retries would multiply ours, and an SDK that
    cannot parse a response does not say what was in it. An adapter without a client is left alone.
    """
    client: Any = getattr(api, "client", None)
    if make := getattr(getattr(api, "session", None), "create_client", None):
        # Bedrock's adapter makes a boto client for each call.
        once = import_module("botocore.config").Config(retries={"total_max_attempts": 1})
        api.session.create_client = lambda **given: make(
            **given | {"config": given["config"].merge(once)}
        )
    if hasattr(client, "max_retries"):
        client.max_retries = 0
    if hooks := getattr(getattr(client, "_client", None), "event_hooks", None):
        hooks["response"].append(on_response)


async def probe_now(api: Any) -> None:
    """Let OpenAI's adapter find out whether the account has reasoning summaries.

    It would otherwise do so inside the first request, under a lock that splits the first batch.
    """
    if probe := getattr(api, "reasoning_summaries", None):
        await probe()


@contextmanager
def without_waste(providers: Collection[str] | None) -> Iterator[None]:
    """Spare a sweep the work that Inspect does for nothing. What a version lacks is left alone.

    Args:
        providers: Those of all the study's models, or None if someone else's code runs, which may
            use any. Inspect would load every SDK and every installed suite, which takes seconds.
    """
    changes: dict[str, Callable[[Any], Any]] = {
        # Its search takes time with the square of the number of tags that are never closed.
        "model._reasoning._parse_think_block": lambda parse: (
            lambda text: (
                parse(text[: text.rfind(THINK_END) + len(THINK_END)]) if THINK_END in text else None
            )
        ),
    }
    if providers is not None:
        changes["_eval.task.run.condense_sample"] = _unless_plain
        changes["_util.entrypoints.entry_points"] = lambda find: (
            lambda **group: [point for point in find(**group) if point.name != "inspect_evals"]
        )
        for sdk, users in (
            ("ANTHROPIC", {"anthropic"}),
            ("OPENAI", {*providers} - {"anthropic", "google"}),
        ):
            if not users & {*providers}:
                changes[f"model._assistant_internal._HAS_{sdk}"] = lambda _: False
    with ExitStack() as stack:
        for path, change in changes.items():
            with suppress(InputError):
                changed = change(internal(*path.rsplit(".", 1)))
                stack.enter_context(patch(f"inspect_ai.{path}", changed))
        if providers is not None:
            _without_editors(stack)
        # Inspect must not go on believing that it has loaded them all.
        with suppress(InputError):
            loaded = internal("_util.entrypoints", "_inspect_ai_eps_loaded_all")
            stack.enter_context(
                patch("inspect_ai._util.entrypoints._inspect_ai_eps_loaded_all", loaded)
            )
        yield


def _unless_plain(condense: Callable[..., EvalSample]) -> Callable[..., EvalSample]:
    """Pooling the texts of a sample with one call takes an eighth of its time, and saves little."""

    def condensed(sample: EvalSample, *args: Any, **kwargs: Any) -> EvalSample:
        one_call = sum(event.event == "model" for event in sample.events) == 1
        # A text that looks like one of Inspect's references has to be escaped.
        plain = one_call and not any("://" in turn.model_dump_json() for turn in sample.messages)
        return sample if plain and not sample.error else condense(sample, *args, **kwargs)

    return condensed


def _without_editors(stack: ExitStack) -> None:
    """Inspect passes each event to any editor that may be attached to an agent. Ours have none."""
    with suppress(InputError):
        taken = internal("agent._acp.transport", "_acp_live_active")
        stack.callback(taken.reset, taken.set(True))
    if ACP_SERVER not in sys.modules:
        sys.modules[ACP_SERVER] = cast(Any, SimpleNamespace(acp_server=lambda **_: nullcontext()))
        stack.callback(sys.modules.pop, ACP_SERVER)
