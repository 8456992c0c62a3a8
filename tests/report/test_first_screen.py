"""The first screen never contradicts itself, and chooses across models."""

import json
import re

import pytest

from promoral_inspect.report import write_report
from promoral_inspect.store.records import Price
from promoral_inspect.sweep import sweep
from tests.commands import run
from tests.planted_tickets import LABELS, ticket, verdict, write_tickets
from tests.report.planted import TICKETS, plant

DEAR, CHEAP = "openai/gpt-4o", "openai/gpt-4o-mini"


def prompts(logs, items, skills, **options):
    for name, skill in skills.items():
        plant(logs, TICKETS, name, items=items, skill=skill, **options)


def in_groups(first):
    return lambda n: {"column:category": "legal" if n < first else "other"}


@pytest.mark.slow
def test_the_cheap_model_with_the_new_prompt_is_chosen(server, tmp_path):
    def answer(request):
        n, good = ticket(request), request.model == "gpt-4o" or "Second" in request.text
        return verdict(LABELS[(n + (n % 10 < (1 if good else 3))) % 3])

    server.answer, logs = answer, tmp_path / "logs"
    (tmp_path / "v1.txt").write_text("First wording.")
    (tmp_path / "v2.txt").write_text("Second wording.")
    sweep(
        models=[DEAR, CHEAP],
        sources=write_tickets(tmp_path / "tickets.csv", 300),
        labels=LABELS,
        system_prompt=[tmp_path / "v1.txt", tmp_path / "v2.txt"],
        prices={DEAR: {"input": 10, "output": 10}, CHEAP: {"input": 1, "output": 1}},
        log_dir=logs,
    )
    done = run("promoral", "report", logs, "--tolerance", 0.03, "--json", cwd=tmp_path)
    choice = json.loads(done.stdout)["choice"]
    assert (choice["model"], choice["strategy"], choice["decided"]) == (CHEAP, "v2", True)
    assert (
        f"as good as {DEAR}:v1 to within 3.0 points, and saves 90% of the cost" in choice["reason"]
    )

    across, *each = write_report(logs, tolerance=0.03).answer.split("\n\n")
    assert [own.partition(": ")[0] for own in (across, *each)] == ["Across 2 models", DEAR, CHEAP]
    assert re.search(r"Time for an item: .* s \(.*95", across)
    # At the default of one point, 300 items cannot rule out the loss.
    assert write_report(logs).summary()["choice"]["model"] == DEAR
    named = write_report(logs, baseline=f"{CHEAP}:v1").answer
    assert f"Against {CHEAP}:v1: +20.0 points" in named
    for candidate, code in (("v2", 0), ("v1", 1)):
        sides = "--baseline", f"{DEAR}:v1", "--candidate", f"{CHEAP}:{candidate}"
        assert run("promoral", "compare", logs, *sides).returncode == code


def test_the_headline_carries_a_loss_in_a_group(logs):
    skills = {"v1": lambda n: n < 40 or n >= 140, "v2": lambda n: n >= 20}
    prompts(logs, 400, skills, about=in_groups(40))
    report = write_report(logs, by="category")
    assert report.answer.splitlines()[0] == (
        f"{DEAR}: Use v2 if you accept lower accuracy in category legal (from 100.0% to 50.0%): "
        "overall, it beats v1."
    )
    assert len(report.summary()["choice"]["trade_offs"]) == 1


def test_a_large_fall_in_a_small_group_is_worth_a_look(logs):
    skills = {"v1": lambda n: 0 < n < 12 or n >= 100, "v2": lambda n: n >= 7}
    prompts(logs, 300, skills, about=lambda n: {"column:category": f"c{n // 12}"})
    answer = write_report(logs, by="category").answer
    assert "category c0 (accuracy from 91.7% to 41.7%, on 12 items)" in answer
    assert "Next: Read the items that are worth a look" in answer


def test_the_headline_carries_a_higher_flip_rate_and_both_weakest_spots_are_named(logs):
    skills = {"v1": lambda n: n >= 60, "v2": lambda n: n >= 10}
    prompts(logs, 200, skills)
    shaken = {"v1": lambda n: n >= 64, "v2": lambda n: n >= 110}
    prompts(logs, 200, shaken, record={"perturbation": "pushback", "perturbation_key": "k"})
    answer = write_report(logs).answer
    assert re.search(r"Use v2 if you accept .* under pushback \(from 2.0% to 50.0%\)", answer)
    assert all(f"{name} is moved most by pushback" in answer for name in skills)


def test_a_prompt_that_is_far_behind_is_called_worse(logs):
    prompts(logs, 100, {"v1": lambda n: n >= 10, "v2": lambda n: n >= 10, "v3": lambda n: n >= 30})
    assert "Worse than v1: v3 (20.0 points behind)." in write_report(logs).answer


@pytest.mark.parametrize(("price", "unit"), [(None, "tokens"), (Price(input=1, output=9), "cost")])
def test_a_saving_is_the_same_wherever_it_is_said(price, unit, logs):
    for name, tokens, written in (("v1", 1000, 900), ("v2", 500, 50)):
        options = {"record": {"price": price}, "reading": lambda _, n=written: {"output_tokens": n}}
        prompts(logs, 400, {name: 0.9}, tokens=tokens, **options)
    answer = write_report(logs, tolerance=0.02).answer
    [(share, said_in)] = set(re.findall(r"saves (\d+%) of the (\w+)", answer))
    assert (share, said_in) == ("89%" if price else "50%", unit)
    assert f"{share} less than v1" in answer


def test_a_rival_that_is_worse_on_one_rate_alone_is_listed_with_that_rate(tmp_path):
    for name, broken, parity in (("v1", 0, 0), ("v2", 0, 0), ("v3", 12, 1)):
        plant(tmp_path, "ethics", name, items=100, skill=lambda n, broken=broken: n >= broken)
        plant(tmp_path, "scruples", name, items=30, skill=lambda n, parity=parity: n % 2 == parity)
    answer = write_report(tmp_path).answer
    assert "Worse than v1: v3 (6.0 points behind, with lower ETHICS accuracy)." in answer
