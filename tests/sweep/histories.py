"""Random histories of one log folder. `benchmarks/histories.py` plays many of them."""

import json
import multiprocessing
import os
import random
import shutil
import signal
from collections import Counter

from promoral_inspect.analysis import compare, load_results
from promoral_inspect.errors import InputError
from promoral_inspect.sweep import sweep
from tests.commands import MODEL
from tests.planted_tickets import LABELS, ticket, verdict

ITEMS = 8
MARGIN = 0.45
TEXTS = {"v1": ["First, good.", "First, BAD."], "v2": ["Second, good.", "Second, BAD.", "Fine."]}


def said(prompt, cap, number):
    """The scripted model's label. BAD is wrong on most tickets, and so is v2 under a cap."""
    bad = "BAD" in prompt or (cap == 50 and prompt in TEXTS["v2"])
    return LABELS[(number + (bad and number > 0)) % 3]


class History:
    def __init__(self, server, folder, seed):
        self.server, self.folder, self.random = server, folder, random.Random(seed)
        self.logs, self.file = folder / "logs", folder / "tickets.csv"
        self.texts = {name: texts[0] for name, texts in TEXTS.items()}
        self.labels = [LABELS[n % 3] for n in range(ITEMS)]
        self.cap, self.asked, self.story = None, {}, []
        self.bought, self.victim, self.calls_left = Counter(), None, 0
        server.answer = self.answer

    def answer(self, request):
        cap = request.body.get("max_tokens") or request.body.get("max_completion_tokens")
        self.calls_left -= 1
        if self.victim and self.calls_left < 0:
            os.kill(self.victim.pid, signal.SIGKILL)
        else:
            self.bought[json.dumps([request.messages, cap])] += 1
        return verdict(said(request.messages[0][1], cap, ticket(request)))

    def play(self, steps):
        changes = [self.edit, self.edit, self.set_cap, self.mend, self.move, self.back_up]
        sweeps = [self.sweep_some, self.sweep_some, self.run_out, self.kill, self.take_colleagues]
        for _ in range(steps):
            for action in (*self.random.sample(changes, 2), self.random.choice(sweeps)):
                self.story.append(action.__name__)
                action()
            self.check_a_pass()
        self.sweep(["v1", "v2"])
        table = load_results(self.logs).query("strategy in ('v1', 'v2')")
        right = {
            (name, f"T-{n}"): said(*self.asked[name], n) == self.labels[n]
            for name in TEXTS
            for n in range(ITEMS)
        }
        assert len(table) == len(right), self.story
        assert table.set_index(["strategy", "own_id"])["correct"].to_dict() == right, self.story
        assert max(self.bought.values()) == 1, self.story
        self.sweep(["v1", "v2"], log_dir=self.folder / "fresh")
        kept, fresh = (self.gate(self.folder / name, model=MODEL) for name in ("logs", "fresh"))
        assert (kept.result, kept.rates, kept.better) == (fresh.result, fresh.rates, fresh.better)

    def gate(self, logs, **options):
        return compare(logs, baseline="v1", candidate="v2", margin=MARGIN, **options)

    def check_a_pass(self):
        try:
            gate = self.gate(self.logs)
        except InputError:
            return
        if gate.result == "pass":
            items = load_results(self.logs).groupby("strategy")["own_id"].agg(set)
            shared = [int(name[2:]) for name in items["v1"] & items["v2"]]
            for name, rate in (("v1", gate.rates[0].baseline), ("v2", gate.rates[0].candidate)):
                right = sum(said(*self.asked[name], n) == self.labels_asked[n] for n in shared)
                assert abs(rate - right / len(shared)) < 1e-9, self.story

    def settings(self, names):
        rows = "".join(f"T-{n},Ticket {n}: help,{label}\n" for n, label in enumerate(self.labels))
        self.file.write_text(f"id,text,label\n{rows}")
        for name in names:
            (self.folder / f"{name}.txt").write_text(self.texts[name])
            self.asked[name] = self.texts[name], self.cap
        self.labels_asked = list(self.labels)
        prompts = [self.folder / f"{name}.txt" for name in names]
        return {
            **{"models": MODEL, "sources": self.file, "labels": LABELS, "strategies": "zero_shot"},
            **{"system_prompt": prompts, "max_tokens": self.cap, "log_dir": self.logs},
            "quiet": True,
        }

    def sweep(self, names, **more):
        sweep(**self.settings(names) | more)

    def some(self):
        return self.random.choice([["v1", "v2"], ["v1", "v2"], ["v1"], ["v2"]])

    def edit(self):
        name = self.random.choice(list(TEXTS))
        self.texts[name] = self.random.choice(TEXTS[name])

    def set_cap(self):
        self.cap = self.random.choice([None, 50, 60])

    def mend(self):
        for number in self.random.sample(range(ITEMS), 2):
            self.labels[number] = self.random.choice(LABELS)

    def move(self):
        self.file = self.folder / f"data{len(self.story)}" / "tickets.csv"
        self.file.parent.mkdir()

    def back_up(self):
        if logs := sorted(self.logs.glob("tickets_*.eval")):
            shutil.copy(self.random.choice(logs), self.logs / f"backup{len(self.story)}.eval")

    def sweep_some(self):
        self.sweep(self.some(), limit=self.random.choice([None, None, 4]))

    def run_out(self):
        self.sweep(self.some(), budget_tokens=self.random.choice([50, 400]))

    def kill(self):
        settings = self.settings(self.some()) | {"max_connections": 1}
        self.calls_left = self.random.randrange(6)
        self.victim = multiprocessing.get_context("fork").Process(target=sweep, kwargs=settings)
        self.victim.start()
        self.victim.join()
        self.victim = None

    def take_colleagues(self):
        """A colleague sweeps in a folder of their own, and their logs are copied into ours."""
        ours, theirs = self.bought.copy(), self.folder / f"theirs{len(self.story)}"
        self.sweep(self.some(), log_dir=theirs)
        self.bought = ours + Counter(dict.fromkeys(self.bought.keys() - ours.keys(), 1))
        self.logs.mkdir(exist_ok=True)
        for log in theirs.glob("*.eval"):
            shutil.copy(log, self.logs)
