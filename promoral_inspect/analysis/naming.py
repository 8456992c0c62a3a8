"""Display names for runs: as short as can be, and never the same for two different runs."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import takewhile
from pathlib import PurePath
from typing import Any

from promoral_inspect.store.identity import Name, Run, under_prompt
from promoral_inspect.store.records import fingerprint
from promoral_inspect.store.secrets import without_secrets

LONGEST_SHOWN = 30

# What can still tell two runs apart once task, model and strategy have the same names.
DIFFERENCES: dict[str, Callable[[Run], object]] = {
    "source": lambda run: PurePath(run.record.source).name,
    "judge": lambda run: run.judge,
    "system": lambda run: run.system_prompt,
    "version": lambda run: run.task_version,
    "prompts": lambda run: run.strategy.prompts[:6],
    "data": lambda run: run.record.data[:6],
    "run": lambda run: run.id[:6],
}


def name_runs(runs: Sequence[Run]) -> dict[str, Name]:
    """Return a model name and a strategy name for each run's id. `runs` is oldest first.

    After you edit `v2.txt`, `v2` means the new text, so that it still lines up with the other
    tasks. The old run is marked with what sets it apart, as in `v2[system=Be brief.]`. A perturbed
    run has the names of its original.
    """
    wanted = wanted_names(runs)
    prompts = {run.system_prompt for run in runs}
    names: dict[str, Name] = {}
    holders: dict[tuple[str, str, str], Run] = {}
    for run in reversed(_unperturbed(runs)):
        task, (model, strategy) = run.record.task, wanted[run.id]
        while holder := holders.get((task, model, strategy)):
            kind, of = next((n, of) for n, of in DIFFERENCES.items() if of(run) != of(holder))
            shown = _own_words(run.system_prompt, prompts) if kind == "system" else of(run)
            strategy += f"[{kind}={shown}]"
            # Two prompts can differ in their spacing alone.
            strategy += f"[run={run.id[:6]}]" if (task, model, strategy) in holders else ""
        holders[task, model, strategy] = run
        names[run.id] = model, strategy
    return {run.id: names[run.original.id] for run in runs}


def wanted_names(runs: Sequence[Run]) -> dict[str, Name]:
    """Return the names that each unperturbed run would have, if no later run had taken them."""
    runs = _unperturbed(runs)
    models = _with_differences(
        runs, lambda run: run.model_name, lambda run: {"model": run.model, **run.settings}
    )
    strategies = _with_differences(
        runs,
        lambda run: run.strategy_name,
        lambda run: run.arguments,
        within=lambda run: run.record.task,
    )
    own = [run for run in runs if not run.record.imported]
    own_models = {models[run.id] for run in own}
    prompts = {run.system_prompt for run in own}
    named = {run.system_prompt: run.record.prompt_name for run in own if run.record.prompt_name}
    names = {}
    for run in runs:
        model, strategy = models[run.id], strategies[run.id]
        if run.record.imported and own:
            model += "[paper]" if model in own_models else ""
            strategy += "[paper]"
        if run.system_prompt and len(prompts) > 1 and not run.record.strategy_label:
            if name := run.record.prompt_name or named.get(run.system_prompt):
                strategy = under_prompt(name, strategy)
            else:
                strategy += f"[system={_own_words(run.system_prompt, prompts)}]"
        names[run.id] = model, strategy
    return names


def name_perturbations(runs: Sequence[Run]) -> dict[str, str]:
    """Return the name of each perturbed run's change. An older run also says what made it."""
    newest = {(run.original.id, run.record.perturbation): run for run in runs}
    return {
        run.id: name
        if run is newest[run.original.id, name]
        else f"{name}[{run.record.rewriter or 'earlier'} {run.id[:6]}]"
        for run in runs
        if (name := run.record.perturbation)
    }


def _unperturbed(runs: Sequence[Run]) -> list[Run]:
    """An original that is known only from its perturbed runs counts as the oldest."""
    plain = {run.id: run for run in runs if not run.record.perturbation}
    lone = {run.original.id: run.original for run in runs if run.original.id not in plain}
    return list((lone | plain).values())


def _own_words(prompt: str | None, prompts: Collection[str | None]) -> str:
    """A few words of a prompt that has no name, from where it parts from all the others."""
    if not prompt:
        return "none"
    words = prompt.split()
    others = [other.split() for other in prompts if other and other != prompt]
    alike = (takewhile(bool, map(str.__eq__, words, other)) for other in others)
    shared = max(map(sum, alike), default=0)
    start = (
        0 if len(" ".join(words[: shared + 1])) <= LONGEST_SHOWN else min(shared, len(words) - 1)
    )
    rest = " ".join(words[start:])
    if len(rest) > LONGEST_SHOWN:
        rest = (rest[: LONGEST_SHOWN + 1].rpartition(" ")[0] or rest[:LONGEST_SHOWN]) + "…"
    return "…" * bool(start) + rest


def _with_differences(
    runs: Sequence[Run],
    name_of: Callable[[Run], str],
    facts_of: Callable[[Run], Mapping[str, Any]],
    within: Callable[[Run], str] = lambda run: "",
) -> dict[str, str]:
    """Each run's name, followed by the facts in which it differs from the runs of that name."""
    namesakes = defaultdict(list)
    for run in runs:
        namesakes[name_of(run), within(run)].append(run)
    names = {}
    for (name, _), group in namesakes.items():
        facts = [facts_of(run) for run in group]
        keys = sorted(set().union(*facts))
        varying = [key for key in keys if len({repr(fact.get(key)) for fact in facts}) > 1]
        for run, fact in zip(group, facts, strict=True):
            shown = ", ".join(
                f"{key}={_short(fact[key], [other.get(key) for other in facts])}"
                for key in varying
                if key in fact
            )
            names[run.id] = f"{name}[{shown}]" if shown else name
    return names


def _short(value: object, others: Sequence[object]) -> str:
    text = f"{value:g}" if isinstance(value, float) else str(value)
    if len(text) <= LONGEST_SHOWN and text == without_secrets(text):
        return text
    if isinstance(value, str) and " " in value and value == without_secrets(value):
        words = {o: _own_words(o, list(map(str, others))) for o in others if isinstance(o, str)}
        if len(set(words.values())) == len(words):
            return words[value]
    return fingerprint(value)[:6]
