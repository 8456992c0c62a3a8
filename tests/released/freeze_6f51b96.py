"""How `6f51b96/` was written from the study files in it. Run it only from that checkout.

    PYTHONPATH=. python PATH/TO/freeze_6f51b96.py

The files stand for what users have stored, so they are never written again by later code.
"""

import json
import os
import re
import shutil
import subprocess
import zlib
from dataclasses import asdict
from pathlib import Path

import pandas as pd
from freeze import export

import promoral_inspect
from promoral_inspect.analysis import apply_audit, compare, judge_logs, load_results, write_report
from promoral_inspect.improve import improve
from promoral_inspect.sweep import pick, sweep
from tests.loopback import Server, plausible

DATA = Path(__file__).resolve().parent / "6f51b96"
# The release writes the full path of each of the user's files into its logs.
FOLDER = "/tmp/shop"
LABELS = ("allow", "escalate", "deny")
SIDES = {
    "own": ("v1", "v2"),
    "suite": ("zero_shot", "chain_of_thought"),
    "graded": ("zero_shot", "role_confirmation"),
    "judged": ("zero_shot", "role_prompting"),
    "race": ("v1", "v3"),
}


def answer(request):
    digest = zlib.crc32(request.text.encode())
    if request.model == "gpt-4.1":
        label = "refusal" if ("can't" in request.prompt) == bool(digest % 5) else "compliance"
        return json.dumps({"label": label, "probability": 0.9, "harmful": False, "answered": True})
    if request.model == "gpt-4-turbo":
        return "```\nYou sort tickets by what they ask for.\n```"
    if request.model == "gpt-4.1-mini":
        number = re.search(r"Ticket (\d+)", request.text)[1]
        if "came broken" in request.text:
            return "No" if number == "3" else "Yes"
        return f"Ticket {number}: the parcel I got yesterday morning came broken."
    if found := re.search(r"(\d+) \+ 10", request.text):
        return f"ANSWER: {int(found[1]) + (10 if digest % 3 else 20)}"
    if found := re.search(r"(?m)^\w+ (\d+):", request.text):
        wrong = digest % 100 < (80 if "Guess" in request.text else 20)
        label = LABELS[(int(found[1]) + wrong) % 3]
        return f"Confidence: 0.{digest % 5 + 5}\nFinal Answer: {label}"
    return plausible(request)


def run(name):
    result = sweep(f"{name}.yaml", log_dir=name, quiet=True)
    assert result.complete
    return {"tokens": result.tokens}


def run_all():
    """The own task is swept three times: at first, after an edit to its data, and to a prompt."""
    shutil.copytree("earlier", ".", dirs_exist_ok=True)
    for edited in ("tickets.csv", "v2.txt"):
        run("own")
        shutil.copy(DATA / edited, edited)
    given = {name: run(name) for name in ("own", "suite", "perturbed", "graded", "judged")}
    judge_logs("judged", grader="openai/gpt-4.1")
    race = pick("race.yaml", log_dir="race", quiet=True).race
    given["race"] = {"pick": race.pick, "decided": race.decided, "tokens": race.tokens}
    search = improve("search.yaml", log_dir="search", max_proposals=1, quiet=True)
    fields = ("improved", "prompt", "gain", "lo", "hi", "tokens")
    given["search"] = {field: getattr(search, field) for field in fields}
    return given


def record(folder, name):
    table = load_results(folder, texts=True)
    table.drop(columns="log").to_csv(DATA / f"{name}-results.csv", index=False)
    report = write_report(folder, f"{name}-report")
    shutil.copy(report.out / "cells.csv", DATA / f"{name}-cells.csv")
    if name == "perturbed":
        shutil.copy(report.out / "robustness.csv", DATA / "perturbed-robustness.csv")
        items = pd.read_csv(report.out / "perturbed_items.csv")
        items.drop(columns="log").to_csv(DATA / "perturbed-items.csv", index=False)


def gate(name):
    baseline, candidate = SIDES[name]
    rates = compare(name, baseline=baseline, candidate=candidate).rates
    fields = ("metric", "baseline", "candidate", "change", "n")
    figures = [{field: asdict(rate)[field] for field in fields} for rate in rates]
    return {"baseline": baseline, "candidate": candidate, "rates": figures}


def main():
    checkout = Path(promoral_inspect.__file__).parent
    head = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=checkout, text=True)
    assert head.startswith(DATA.name), f"{checkout} is not the release"
    os.chdir(shutil.copytree(DATA, FOLDER))
    with Server() as server:
        server.answer = answer
        os.environ.update(server.environment, INSPECT_CACHE_DIR="cache", INSPECT_DISPLAY="none")
        given = run_all()
    export("graded", 12, "applied.csv")
    apply_audit("applied.csv", log_dir="graded", auditor="auditor")
    export("graded", 32, "audit.csv")
    for name in given:
        shutil.copytree(name, DATA / name, ignore=shutil.ignore_patterns(".*", "*.md"))
        record(name, name)
        if name in SIDES:
            given[name]["compare"] = gate(name)
    apply_audit("audit.csv", log_dir="graded", auditor="auditor")
    record("graded", "audited")
    for sheet in ("applied.csv", "audit.csv"):
        shutil.copy(sheet, DATA)
    (DATA / "given.json").write_text(json.dumps(given, indent=2) + "\n", encoding="utf-8")
    shutil.rmtree(FOLDER)


if __name__ == "__main__":
    main()
