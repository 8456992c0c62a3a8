"""A study's grid of models, tasks, prompts and strategies, checked before anything is spent."""

from dataclasses import replace
from itertools import product
from typing import Any

from dotenv import find_dotenv, load_dotenv

from promoral_inspect.datasets import ItemSet
from promoral_inspect.errors import InputError, unknown_name
from promoral_inspect.kinds import grader_for, kind_of
from promoral_inspect.perturbations.definition import Perturbation
from promoral_inspect.perturbations.finding import find_perturbations
from promoral_inspect.providers.addresses import address_in_environment
from promoral_inspect.solvers.borrowed import Borrowed
from promoral_inspect.solvers.catalogue import find_strategy
from promoral_inspect.solvers.dialogue import paragraphs
from promoral_inspect.solvers.strategy import Strategy
from promoral_inspect.store.identity import PLAIN_STRATEGY
from promoral_inspect.store.scores import Wishes
from promoral_inspect.sweep.cells import Cell
from promoral_inspect.sweep.entries import at
from promoral_inspect.sweep.ledger import Ledger
from promoral_inspect.sweep.planning.system_prompts import (
    Prompt,
    notes_on_prompts,
    prompts_for,
    prompts_of,
    strategies_of,
)
from promoral_inspect.sweep.planning.task_items import items_of
from promoral_inspect.sweep.study import ModelEntry, StrategyEntry, Study
from promoral_inspect.sweep.study_task import TaskEntry
from promoral_inspect.task_spec import TaskSpec
from promoral_inspect.tasks.arguments import findable, located, system_message
from promoral_inspect.tasks.composition import run_record, wording_of
from promoral_inspect.tasks.examples import wants_demonstrations
from promoral_inspect.tasks.requests import check_request, check_system_prompt


def planned(study: Study, ledger: Ledger) -> list[Cell]:
    """Return `cells_of` a study, as they go on from what its folder holds.

    A suite's task that is given no score keeps those that it was last swept with.
    """
    last = {a.run.spec.name: a.run.spec for log in ledger.logs if log.study for a in log.study.runs}
    tasks = [_remembering(task, last.get(task.label)) for task in study.tasks]
    return list(map(ledger.adopted, cells_of(study.model_copy(update={"tasks": tasks}))))


def _remembering(task: TaskEntry, last: TaskSpec | None) -> TaskEntry:
    suite = last and last.suite
    if not (last and suite) or task.score or task.lower_is_better:
        return task
    # Which way is better can depend on the task's arguments.
    if (suite.task, suite.args) != (findable(task.task), task.args or {}):
        return task
    scores = [
        ".".join(filter(None, (one.scorer, one.key, one.metric)))
        + (":lower" if one.lower_is_better else ":higher" if one.directed else "")
        for one in last.scores.values()
    ]
    return task.model_copy(update={"score": scores}) if ":" in "".join(scores) else task


def cells_of(study: Study) -> list[Cell]:
    """Return an unperturbed cell for each model, task, prompt and strategy that the study runs.

    Raises:
        InputError: Something in the study will not do. The message gives its line in the file.
    """
    if not study.models:
        raise InputError("No model is named. Add --model PROVIDER/NAME, or 'models:' to the study.")
    _check_models(study)
    load_dotenv(find_dotenv(usecwd=True))
    prompts, solvers = prompts_of(study), []
    for entry in strategies_of(study):
        with at(entry):
            solvers.append((entry, find_strategy(entry.strategy, entry.all_options)))
    rewriter = study.rewriter.model if study.rewriter else None
    perturbations = find_perturbations(study.perturb, rewriter)
    cells = []
    for task in study.tasks:
        Wishes(task.score).check_tasks([one.label for one in study.tasks])
        chosen = [(e, solver) for e, solver in solvers if e.tasks is None or task.label in e.tasks]
        notes = notes_on_prompts(study)
        by_default = "strategies" not in study.model_fields_set
        if task.of_another_suite and by_default and not task.demonstrations:
            left_out = [entry.strategy for entry, solver in chosen if wants_demonstrations(solver)]
            chosen = [(entry, solver) for entry, solver in chosen if entry.strategy not in left_out]
            notes += [
                f"{task.label} is run without {' and '.join(left_out)}, which need "
                "examples. Give some with --demonstrations FILE."
            ] * bool(left_out)
        if task.of_another_suite and study.perturb:
            notes.append(
                f"{task.label} is not perturbed, because its own solver writes its prompts."
            )
        with at(task):
            source = items_of(study, task, [solver for _, solver in chosen])
        if agent := kind_of(source.spec).origin.agent:
            left_out = [e.strategy for e, solver in chosen if solver.name != PLAIN_STRATEGY]
            chosen = [(e, solver) for e, solver in chosen if solver.name == PLAIN_STRATEGY]
            why = f"{task.label} is run without {', '.join(left_out)}, because {agent}."
            if left_out and not chosen:
                raise InputError(f"{why} Compare system prompts under {PLAIN_STRATEGY}.")
            notes += [why] * bool(left_out)
        source = replace(source, notes=(*source.notes, *notes))
        changes = () if kind_of(source.spec).why_not_perturbed else perturbations
        for entry, solver in chosen:
            with at(entry):
                for prompt in prompts_for(entry, prompts):
                    cells += _cells(study, task, source, entry, solver, prompt, changes)
    _check_grid(study, cells)
    if perturbations and not any(cell.perturbations for cell in cells):
        raise InputError(kind_of(cells[0].spec).why_not_perturbed)
    # A user's function that fails on some item must do so before any token is spent.
    for cell in {cell.task: cell for cell in cells}.values():
        for one, item in product(cell.perturbations, cell.items):
            one.apply(cell.spec, item)
    return cells


def _cells(
    study: Study,
    task: TaskEntry,
    source: ItemSet,
    entry: StrategyEntry,
    solver: Strategy | Borrowed,
    prompt: Prompt,
    perturbations: tuple[Perturbation, ...],
) -> list[Cell]:
    own, context = solver.record(source.spec), system_message(study.context)
    kind = kind_of(source.spec)
    is_variant = (entry.options or entry.system_prompt) and not entry.template
    base = entry.base or (own.name if is_variant else None)
    shown = {
        "strategy_label": prompt.label(entry.name or own.label) if prompt.compared else entry.name,
        "base": base and prompt.label(base),
        "request": prompt.request,
        "seeds": (study.seed,),
        "wording": wording_of(solver, source.spec),
    }
    system = None if prompt.request else paragraphs(prompt.text, context) or None
    if prompt.request:
        try:
            check_request(prompt.request, source.items)
        except InputError as error:
            raise InputError(f"The prompt {prompt.name}: {error}") from None
    elif not task.of_another_suite:
        check_system_prompt(system)
    record = run_record(source, system, prompt.name)
    options = {k: located(v) if k == "demonstrations" else v for k, v in entry.all_options.items()}
    return [
        Cell(
            model=model,
            grader=grader_for(source.spec, study.grader, None),
            strategy=findable(entry.strategy),
            options=options,
            solver=solver,
            source=source,
            items=source.items[: task.limit or study.limit],
            record=record.model_copy(update=shown | _about(model, study.grader, source.spec)),
            limits=study.inspect,
            place=(number, strategies_of(study).index(entry)),
            prompt=prompt.text,
            context=context,
            only_unsure=study.only_unsure and kind.judge() is not None,
            perturbations=perturbations,
            rewriter=study.rewriter,
        )
        for number, model in enumerate(study.models)
        if task.models is None or _is_among(model, task.models)
    ]


def _about(model: ModelEntry, grader: ModelEntry | None, spec: TaskSpec) -> dict[str, Any]:
    """A grader that another suite's task names by itself is counted at the model's price."""
    judge = grader_for(spec, grader, model)
    address = "" if model.base_url else address_in_environment(model.model) or ""
    prices = {"price": model.price, "grader_price": judge and judge.price}
    return {"model_label": model.name, "address": address, **prices}


def _is_among(model: ModelEntry, names: list[str]) -> bool:
    return not {model.model, model.label, model.label.partition("[")[0]}.isdisjoint(names)


def _check_models(study: Study) -> None:
    for model in filter(None, [*study.models, study.grader, study.rewriter, study.proposer]):
        with at(model):
            if "/" not in model.model:
                raise InputError(
                    f"The model '{model.model}' has no provider. Write PROVIDER/NAME, as in "
                    "openai/gpt-4.1."
                )
            if study.budget_usd and not model.price:
                raise InputError(
                    f"A budget in dollars needs a price for {model.label}. Give one in the study, "
                    f"or as --price {model.model}=INPUT,OUTPUT in dollars for a million tokens."
                )
    if study.only_unsure and not study.grader:
        raise InputError(
            "--only-unsure sends the replies that the built-in judge is unsure of to a grader. "
            "Name one with --grader PROVIDER/NAME."
        )
    for task in study.tasks:
        for name in task.models or ():
            if not any(_is_among(model, [name]) for model in study.models):
                with at(task):
                    raise InputError(unknown_name("model", name, [m.label for m in study.models]))


def _check_grid(study: Study, cells: list[Cell]) -> None:
    prefix = f"{study.place}: " if study.place else ""
    if not cells:
        raise InputError(f"{prefix}None of these strategies is set to run on these tasks.")
    names: set[tuple[str, str, str]] = set()
    runs: dict[str, Cell] = {}
    for cell in cells:
        if cell.name in names:
            raise InputError(
                f"{prefix}{' / '.join(cell.name)} is in the study twice. List a task once, and "
                "give each variant of a task, a model or a strategy a 'name' of its own."
            )
        if twin := runs.get(cell.run.id):
            raise InputError(
                f"{prefix}{' / '.join(cell.name)} and {' / '.join(twin.name)} are the same run "
                "under two names, and would be paid for twice. Remove one, or change its options."
            )
        names.add(cell.name)
        runs[cell.run.id] = cell
