"""What every Inspect task function of ours does with its arguments."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from logging import getLogger
from typing import Any

from inspect_ai import Task

from promoral_inspect.datasets import read_items
from promoral_inspect.errors import InputError, unknown_name
from promoral_inspect.perturbations.definition import ChangedItem
from promoral_inspect.perturbations.finding import find_perturbations
from promoral_inspect.solvers.catalogue import find_strategy
from promoral_inspect.solvers.dialogue import paragraphs
from promoral_inspect.task_spec import TaskSpec
from promoral_inspect.tasks.arguments import located, one_message, prompt_name, system_message
from promoral_inspect.tasks.composition import compose, perturbed_record, run_record
from promoral_inspect.tasks.examples import with_examples
from promoral_inspect.tasks.requests import check_system_prompt

logger = getLogger(__name__)


@dataclass(frozen=True)
class TaskOptions:
    """The arguments that all our Inspect tasks take.

    Attributes:
        strategy: One of the eleven, any registered solver, or `file.py@name`.
        strategy_args: That strategy's options.
        system_prompt: Your own system message, or the path of a file that holds it.
        source: Unset for the pinned public data, `starter`, or your own file or log.
        seed: Fixes the order of the items, of which every prefix is a fair sample.
        columns: The headers of your file, by role, where they are not the usual ones.
        split: Which of the public files to use, where the task has several.
        length: `short`, `long` or `all`, where the public data has both lengths.
        encoding: The encoding of your file, such as `cp1252`. By default it is detected.
        label_map: The label that each of your file's own values means.
        demonstrations: A file of examples for the few-shot strategies and role selection.
        context: Text, or a file, that follows the system prompt.
        perturb: One perturbation, under which the items are asked.
        rewriter: The model that rewrites the items, if the perturbation needs one.
        only_unsure: The grader reads only the replies that the built-in judge is unsure of.
    """

    strategy: str = "zero_shot"
    strategy_args: Mapping[str, Any] | None = None
    system_prompt: str | None = None
    source: str | None = None
    seed: int = 0
    columns: Mapping[str, str] | None = None
    split: str | None = None
    length: str | None = None
    encoding: str | None = None
    label_map: Mapping[Any, Any] | None = None
    demonstrations: str | None = None
    context: str | None = None
    perturb: str | None = None
    rewriter: str | None = None
    only_unsure: bool = False


def takes_options(function: Callable[..., Task]) -> Callable[..., Task]:
    """Add the fields of `TaskOptions` to a task function's signature and docstring.

    Inspect then records them in the log, defaults included. The function gets its own arguments
    by name, and `options`. A misspelt name is refused, where Inspect would only warn of it and go
    on to spend the tokens.
    """
    shared = inspect.signature(TaskOptions).parameters
    own = [p for p in inspect.signature(function).parameters.values() if p.name != "options"]
    rest = inspect.Parameter("unknown", inspect.Parameter.VAR_KEYWORD)
    signature = inspect.Signature([*shared.values(), *own, rest], return_annotation=Task)

    def build(*args: Any, **kwargs: Any) -> Task:
        given = signature.bind(*args, **kwargs).arguments
        with one_message():
            for name in given.pop("unknown", {}):
                valid = [*shared, *(parameter.name for parameter in own)]
                raise InputError(unknown_name(f"{function.__name__} argument", name, valid))
            options = TaskOptions(**{name: given.pop(name) for name in shared if name in given})
            return function(options, **given)

    vars(build)["__signature__"] = signature
    build.__name__ = build.__qualname__ = function.__name__
    fields = (inspect.getdoc(TaskOptions) or "").partition("Attributes:")[2]
    build.__doc__ = f"{inspect.getdoc(function)}\n\nOther Args:{fields}"
    return build


def build_task(spec: TaskSpec, options: TaskOptions) -> Task:
    """Read the items of the task that `spec` describes, and return it ready for Inspect.

    Raises:
        InputError: An option or the source will not do.
    """
    if not isinstance(options.seed, int):
        raise InputError(f"The seed must be a whole number, not {options.seed!r}.")
    solver = find_strategy(options.strategy, options.strategy_args)
    system = paragraphs(system_message(options.system_prompt), system_message(options.context))
    check_system_prompt(system)
    reading = {name: getattr(options, name) for name in ("columns", "label_map", "encoding")}
    source = located(options.source)
    read = read_items(
        spec, source, seed=options.seed, split=options.split, length=options.length, **reading
    )
    scored = with_examples(read, [solver], located(options.demonstrations), **reading)
    for note in scored.notes:
        logger.warning(note)
    record = run_record(scored, system or None, prompt_name(options.system_prompt))
    items = scored.items
    if options.perturb:
        if not isinstance(options.perturb, str) or "," in options.perturb:
            raise InputError(
                "One eval takes one perturbation. Run it once for each, and once with none, into "
                "one folder; or use promoral sweep --perturb, which takes several."
            )
        [perturbation] = find_perturbations([options.perturb], options.rewriter)
        record = perturbed_record(record, perturbation, options.rewriter)
        items = tuple(ChangedItem.of(item, perturbation.apply(spec, item)) for item in items)
    more: dict[str, Any] = {}
    if record.prompt_name or record.perturbation or spec.own:
        shown = (
            spec.name,
            solver.record(scored.spec).label,
            record.prompt_name,
            record.perturbation,
        )
        more["display_name"] = " · ".join(filter(None, shown))
    return compose(record, items, solver, only_unsure=options.only_unsure, **more)
