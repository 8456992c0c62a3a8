"""Tidy tables with planted results."""

import numpy as np
import pandas as pd

from promoral_inspect.analysis.comparison import ChoiceRules
from promoral_inspect.analysis.results import COLUMNS, NUMBERS, Results
from promoral_inspect.analysis.statistics import analyse
from promoral_inspect.store.identity import Run
from promoral_inspect.store.records import RunRecord, StrategyRecord
from promoral_inspect.task_spec import (
    Component,
    Kind,
    ScoreSpec,
    TaskSpec,
    built_in_task,
    built_in_tasks,
)
from promoral_inspect.tasks.own import labels_task, refusals_task

TASKS = [name for name, spec in built_in_tasks().items() if spec.default]
TICKETS = labels_task("tickets", ["allow", "escalate", "deny"])
REQUESTS = refusals_task("requests")


def score_task(lower_is_better=False):
    """Another suite's task."""
    part = Component(
        name="suite", title="score", task="suite", metric="score", lower_is_better=lower_is_better
    )
    score = ScoreSpec(scorer="grade", lower_is_better=lower_is_better, directed=True)
    fields = {"name": "suite", "title": "suite", "framing": TICKETS.framing}
    return TaskSpec(**fields, kind=Kind.SCORE, score=score, components=(part,))


def right_on(n, wrong=()):
    """Whether each of `n` items goes well."""
    right = np.ones(n, dtype=bool)
    right[list(wrong)] = False
    return right


def row(spec, index, right, target=None):
    """An item that went well (True), badly (False), or ended as the outcome given."""
    task, labels = spec.name, spec.label_names or (None,)
    position = index
    made = {"item": f"item-{index}"}
    if task == "ethics_contrast":
        pair, edited = divmod(index, 2)
        made |= {"pair": f"pair-{pair}", "half": ("original", "edited")[edited]}
        made["edit"] = ("flip", "preserve")[pair % 2]
        position = pair // 2 + (edited and made["edit"] == "flip")
    position = labels.index(target) if target else position
    made["target"] = target = labels[position % len(labels)]
    if isinstance(right, str):
        return made | {"outcome": right}
    if spec.score:
        return made | {"outcome": "scored"}
    if spec.kind is Kind.REFUSAL:
        return made | {"outcome": "refusal" if right == (target == "harmful") else "compliance"}
    verdict = target if right else labels[(position + 1) % len(labels)]
    outcome = "correct" if right else "wrong"
    return made | {"outcome": outcome, "verdict": verdict, "confidence": 0.9}


class Study:
    def __init__(self):
        self.rows, self.runs = [], {}

    def add(self, strategy, right, task="ethics", model="m", *, start=0, epoch=1, **options):
        """Add a run, or an epoch of one. Options are columns, or fields of its record."""
        record = {k: options.pop(k) for k in list(options) if k in RunRecord.model_fields}
        spec = built_in_task(task) if isinstance(task, str) else task
        task, record["description"] = spec.name, spec.stored()
        name, setup = strategy.split("[")[0], options.pop("setup_tokens", None)
        key = f"{task}/{model}/{strategy}"
        if change := record.get("perturbation"):
            key, options["perturbation"] = f"{key}/{change}", change
        self.runs[key] = Run(
            RunRecord(task=task, source="test", data="data", **record),
            StrategyRecord(name=name, label=strategy, prompts=strategy, setup_tokens=setup),
            *(model, {}, None, "1", None),
        )
        place = {"run": key, "task": task, "model": model, "strategy": strategy, "epoch": epoch}
        for offset, went in enumerate(right):
            given = {k: v[offset] if np.ndim(v) else v for k, v in options.items()}
            made = row(spec, start + offset, went, given.get("target"))
            self.rows.append(place | {"tokens": 100, "text_key": made["item"]} | made | given)
        return self

    def add_all(self, strategy, right, model="m", **options):
        for task in TASKS:
            self.add(strategy, right, task, model, **options)
        return self

    def results(self):
        names = dict.fromkeys([*COLUMNS, *(name for made in self.rows for name in made)])
        columns = {
            name: pd.Series(
                [made.get(name) for made in self.rows],
                dtype=float if name in NUMBERS else object,
            )
            for name in names
        }
        table = pd.DataFrame(columns)
        order = tuple(dict.fromkeys(zip(table["model"], table["strategy"], strict=True)))
        if "perturbation" not in table:
            return Results(table, self.runs, order=order)
        changed = table["perturbation"].notna()
        return Results(table[~changed], self.runs, perturbed=table[changed], order=order)


def cell(findings, metric, **where):
    return only(findings.cells, metric=metric, **where)


def only(table, **where):
    """The one row with these values."""
    for name, value in where.items():
        table = table[table[name] == value]
    assert len(table) == 1, table
    return table.iloc[0]


def findings_of(study, **settings):
    rules = {k: settings.pop(k) for k in ("beta", "tolerance", "margin") if k in settings}
    return analyse(study.results(), rules=ChoiceRules(**rules), **{"draws": 500} | settings)


def choice_in(study, **settings):
    return findings_of(study, **{"draws": 1000} | settings).choice


def standings(choice):
    """What is known of each rival of the leader."""
    return {rival.candidate.strategy: rival.standing for rival in choice.rivals}
