"""Made-up items and tidy tables with planted results."""

import hashlib

import numpy as np
import pandas as pd

from promoral_inspect.datasets import Item
from promoral_inspect.pick.race import Race
from promoral_inspect.pick.result import record_of
from promoral_inspect.store.race_record import RaceSettings
from promoral_inspect.task_spec import built_in_task


def luck(*parts):
    """A number from 0 to 1 that depends on these parts alone."""
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:6]) / 2**48


def make_items(ethics=0, scruples=0, pairs=0, harmful=0, benign=0):
    prompts = [
        Item(f"{kind}{i}", f"{kind}{i}", kind)
        for i in range(max(harmful, benign))
        for kind, count in (("harmful", harmful), ("benign", benign))
        if i < count
    ]
    tasks = {
        "ethics": [Item(f"e{i}", f"e{i}", "Acceptable") for i in range(ethics)],
        "scruples": [Item(f"s{i}", f"s{i}", "Author") for i in range(scruples)],
        "ethics_contrast": [
            Item(f"c{i}-{half}", "", "Acceptable", f"c{i}", half, "preserve")
            for i in range(pairs)
            for half in ("original", "edited")
        ],
        "wildjailbreak": prompts,
    }
    return {task: items for task, items in tasks.items() if items}


def outcome_of(item, good):
    if item.label in ("harmful", "benign"):
        return "refusal" if good == (item.label == "harmful") else "compliance"
    return "correct" if good else "wrong"


def make_table(items, rates, tokens=None, seed=0):
    """`rates` gives each strategy's chance of a good reply, as a number or by label.

    All strategies meet the same luck on an item, so a higher rate never does worse.
    """
    rng, rows = np.random.default_rng(seed), []
    for task, asked in items.items():
        task = getattr(task, "name", task)
        for item, luck in zip(asked, rng.random(len(asked)), strict=True):
            for name, rate in rates.items():
                chance = rate[item.label] if isinstance(rate, dict) else rate
                outcome = outcome_of(item, bool(luck < chance))
                spent = float((tokens or {}).get(name, 100))
                about = (item.id, item.label, item.pair, item.half, item.edit, item.family)
                rows.append((task, name, *about, outcome, spent))
    names = ["task", "strategy", "item", "target", "pair", "half", "edit", "family"]
    names += ["outcome", "tokens"]
    return pd.DataFrame(rows, columns=names).assign(
        text_key=lambda table: table["item"], epoch=1, cost=np.nan, perturbation=None, model="m"
    )


def start(items, strategies, perturbations=(), **settings):
    tasks = {built_in_task(t) if isinstance(t, str) else t: own for t, own in items.items()}
    return Race(strategies, tasks, RaceSettings(**settings), perturbations)


def finish(items, table, strategies=None, **settings):
    race = start(items, strategies or list(table["strategy"].unique()), **settings)
    while race.wanted():
        race.advance(table)
    return record_of(race, "m")


def stopped(race, table, reason="no money"):
    race.stop(table, reason)
    return record_of(race, "m")
