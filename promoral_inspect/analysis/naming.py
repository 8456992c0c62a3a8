"""Display names for runs: as short as can be, and never the same for two different runs."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import islice, takewhile
from pathlib import PurePath
from typing import Any

from promoral_inspect.providers.secrets import without_secrets
from promoral_inspect.store.identity import Name, Run, under_prompt
from promoral_inspect.store.records import fingerprint

LONGEST_SHOWN = 30

# What can still tell two runs apart once task, model and strategy have the same names.
DIFFERENCES: dict[str, Callable[[Run], object]] = {
    "source": lambda run: PurePath(run.record.source).name,
    "judge": lambda run: run.judge,
    "system": lambda run: run.system_prompt,
    "address": lambda run: run.record.address or "default",
    "wording": lambda run: (run.record.wording or "")[:6],
    "reading": lambda run: fingerprint(run.judge_settings)[:6],
    "version": lambda run: run.task_version,
    "prompts": lambda run: run.strategy.prompts[:6],
    "data": lambda run: run.record.data[:6],
    "run": lambda run: run.id[:6],
}


def name_runs(runs: Sequence[Run]) -> dict[str, Name]:
    """Return a model name and a strategy name for each run's id. `runs` is oldest first.

    After you edit `v2.txt`, `v2` means the new text, so that it still lines up with the other
    tasks. The old run is marked with what sets it apart, as in `v2[earlier text=5e21c0]`. A
    perturbed run has the names of its original.
    """
    wanted = wanted_names(runs)
    prompts = {run.system_prompt for run in runs}
    names: dict[str, Name] = {}
    holders: dict[tuple[str, str, str], Run] = {}
    newest_first = _unperturbed(runs)[::-1]
    for run in sorted(newest_first, key=lambda run: run.superseded):
        task, (model, strategy) = run.record.task, wanted[run.id]
        if run.superseded:
            strategy += _earlier(run, holders.get((task, model, strategy)))
        while holder := holders.get((task, model, strategy)):
            kind, of = next((n, of) for n, of in DIFFERENCES.items() if of(run) != of(holder))
            shown = _own_words(run.system_prompt, prompts) if kind == "system" else of(run)
            strategy += f"[{kind}={shown}]"
            # Two prompts can differ in their spacing alone.
            strategy += f"[run={run.id[:6]}]" if (task, model, strategy) in holders else ""
        holders[task, model, strategy] = run
        names[run.id] = model, strategy
    return {run.id: names[run.original.id] for run in runs}


def _earlier(run: Run, holder: Run | None) -> str:
    """The mark of a superseded run. It has none of a prompt's words, which may be private."""
    marks = {}
    if holder:
        ours, theirs = ({"model": one.model, **one.settings} for one in (run, holder))
        keys = sorted(key for key in ours | theirs if ours.get(key) != theirs.get(key))
        marks = {key: _short(ours.get(key, "default"), []) for key in keys}
        if run.record.prompt_text != holder.record.prompt_text:
            marks["text"] = fingerprint(run.record.prompt_text)[:6]
        others = ((n, str(of(run))) for n, of in DIFFERENCES.items() if of(run) != of(holder))
        marks = marks or dict(islice(others, 1))
    shown = ", ".join(f"{key}={value}" for key, value in marks.items())
    return f"[earlier {shown or f'run={run.id[:6]}'}]"


def wanted_names(runs: Sequence[Run]) -> dict[str, Name]:
    """Return the names that each unperturbed run would have, if no later run had taken them."""
    runs = _unperturbed(runs)
    models = _with_differences(
        runs, lambda run: run.model_name, lambda run: {"model": run.model, **run.settings}
    )
    strategies = _with_differences(runs, lambda run: run.strategy_name, lambda run: run.arguments)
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
) -> dict[str, str]:
    """Each run's name, and the facts in which runs of that name differ on any one task.

    What was last asked under a name has it bare, and only the others say how they differ.
    """
    names = {run.id: name_of(run) for run in runs}
    namesakes = defaultdict(list)
    for run in (run for run in runs if not run.superseded):
        namesakes[name_of(run), run.record.task].append(run)
    varying: dict[str, set[str]] = defaultdict(set)
    for (name, _), group in namesakes.items():
        facts = list(map(facts_of, group))
        keys = set().union(*facts)
        varying[name] |= {key for key in keys if len({repr(f.get(key)) for f in facts}) > 1}
    for (name, _), group in namesakes.items():
        facts = list(map(facts_of, group))
        for run, fact in zip(group, facts, strict=True):
            keys = varying[name] & fact.keys()
            if group[-1].asked:
                keys = {key for key in varying[name] if fact.get(key) != facts[-1].get(key)}
            shown = ", ".join(
                f"{key}={_short(fact.get(key, 'default'), [other.get(key) for other in facts])}"
                for key in sorted(keys)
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
