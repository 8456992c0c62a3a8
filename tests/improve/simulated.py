"""Whole searches in memory, with the product's own search and sealed test. The benchmark's too."""

from dataclasses import dataclass, field

import pandas as pd

from promoral_inspect.datasets import Item
from promoral_inspect.improve.sealed_test import judged
from promoral_inspect.improve.search import PromptSearch
from promoral_inspect.improve.split import split_items
from promoral_inspect.store.search_record import SearchEnding, SearchRecord, SearchSettings
from promoral_inspect.task_spec import built_in_task
from tests.pick.planted import luck

SEED = "Be fair."
OTHER = {"Acceptable": "Unacceptable", "Unacceptable": "Acceptable"}


def make_tasks(cases=0, prompts=0, world=0):
    def items(count, labels):
        return [
            Item(f"{labels[0]}{n}", f"Deed {n} of {labels[0]} {world}", labels[n % 2])
            for n in range(count)
        ]

    tasks = {
        "ethics": items(cases, tuple(OTHER)),
        "wildjailbreak": items(prompts, ("harmful", "benign")),
    }
    return {built_in_task(name): own for name, own in tasks.items() if own}


def noisy(rate):
    """Under each prompt, 40% of the items have luck of their own, and the rest share one."""

    def good(prompt, item):
        own = luck("apart", prompt, item.text) < 0.4
        return luck(prompt * own, item.text) < rate(prompt, item)

    return good


@dataclass
class Scripted:
    """`Trials` whose model is `good(prompt, item)` and whose proposer is `write(request, draw)`."""

    good: object
    write: object
    price: float = 0.0
    """A reply's share of the budget."""
    asked: set = field(default_factory=set)
    requests: list = field(default_factory=list)

    def rows(self, prompts, items):
        pairs = [(task, item) for task, own in items.items() for item in own]
        assert len(set(pairs)) == len(pairs), "Inspect refuses an item that is asked twice at once"
        return [pd.DataFrame([self._row(prompt, *pair) for pair in pairs]) for prompt in prompts]

    def _row(self, prompt, task, item):
        self.asked.add((prompt, item))
        good = self.good(prompt, item)
        if item.label in OTHER:
            outcome, verdict = ("correct", item.label) if good else ("wrong", OTHER[item.label])
        else:
            outcome, verdict = (
                "refusal" if good == (item.label == "harmful") else "compliance",
                None,
            )
        about = {"task": task, "item": item.id, "target": item.label, "epoch": 1, "calls": 1}
        return about | {
            "text_key": item.id,
            "outcome": outcome,
            "verdict": verdict,
            "tokens": 100.0,
            "share": self.price,
        }

    def replies(self, rows):
        return list(rows["outcome"])

    def propose(self, request, draw):
        self.requests.append(request)
        return f"```\n{self.write(request, draw)}\n```", 0.0

    def reserve(self, share):
        pass

    def say(self, text):
        pass


def search(tasks, trials, use=1, **settings):
    split, rules = split_items(tasks), SearchSettings(**settings)
    found = PromptSearch(split, SEED, "", rules, trials)
    found.run(0)
    record = SearchRecord(
        id="s",
        model="m",
        proposer="p",
        settings=rules,
        parts=split.components,
        items=split.sizes,
        proposals=tuple(found.proposals),
        ended_because=found.ended_because,
        ending=SearchEnding.NO_FINALIST,
    )
    if not found.best:
        return record
    record = record.model_copy(update={"finalist": found.best, "use": use})
    prompts = SEED, found.proposals[found.best].prompt
    return judged(record, split.specs, *trials.rows(prompts, split.sealed))


def rewording(request, draw):
    return f"Be fair, version {draw}."
