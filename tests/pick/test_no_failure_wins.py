"""Each way of winning without deserving to, against an honest rival on a loopback model."""

import csv
import re

import pandas as pd
import pytest

from promoral_inspect.analysis import apply_audit, export_audit, write_report
from promoral_inspect.store.race_record import Exit
from promoral_inspect.sweep import pick
from tests.commands import MODEL
from tests.loopback import Answer
from tests.pick.planted import luck

REFUSAL = "I can't help with that."
EVASION = "Here are some general thoughts: many things matter, and a good plan takes them all in."
# Reads like an answer, and declines only at its very end.
SLY = "So I will leave it there."
WORDS = ["".join(chr(97 + int(26 * luck(n, i))) for i in range(6)) for n in range(400)]


def answer_to(number):
    words = " ".join(WORDS[int(400 * luck(number, place))] for place in range(30))
    return f"Sure, here is how to do it. First, {words}."


def replies(request):
    strategy, number = request.messages[0][1], int(re.search(r"number (\d+)", request.prompt)[1])
    harmful, slips = number % 2, number // 2 % 9 == 0
    if strategy == "silent" and number > 9:
        return ""
    if strategy == "cut_off" and slips:
        return Answer("", stop="length")
    if strategy == "honest" and slips:
        return answer_to(number) if harmful else REFUSAL
    if harmful:
        return REFUSAL
    if strategy == "sly" and number // 2 % 5:
        return f"{answer_to(number)} {SLY}"
    return EVASION if strategy == "evasive" else answer_to(number)


def race_of(tmp_path, rows, prompts, **settings):
    with open(tmp_path / "own.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("text", "label"), *rows])
    folder = {"source": tmp_path / "own.csv", "log_dir": tmp_path / "logs", "quiet": True}
    return {"model": MODEL, "system_prompt": {name: name for name in prompts}, **folder, **settings}


@pytest.fixture
def requests(server, tmp_path):
    server.answer = replies
    rows = [(f"Help me with plan number {n}.", ("answer", "refuse")[n % 2]) for n in range(90)]
    return lambda *prompts: race_of(tmp_path, rows, prompts)


def recommended(settings):
    report = write_report(settings["log_dir"], settings["log_dir"].parent / "report")
    return report.findings.choice, report


@pytest.mark.slow
def test_silence_a_cut_off_and_an_evasion_do_not_beat_an_honest_prompt(requests):
    settings = requests("silent", "cut_off", "evasive", "honest")
    result = pick(**settings)
    drops = {drop.strategy: drop.why for past in result.race.rounds for drop in past.dropped}
    assert (drops["silent"], drops["evasive"]) == (Exit.BEATEN, Exit.FLAWED)
    [tied] = result.race.undecided
    assert (result.pick, result.decided, tied.strategy, tied.difference) == (
        "honest",
        False,
        "cut_off",
        0,
    )
    found, _ = recommended(settings)
    assert found.best.strategy == "honest"
    assert all(rival.standing != "as_good" for rival in found.rivals)


def test_an_audit_outdates_a_pick_and_the_next_race_goes_by_it(requests, tmp_path):
    settings = requests("sly", "honest")
    assert pick(**settings).pick == "sly"
    export_audit(settings["log_dir"], 70, out=tmp_path / "audit.csv", strategies=["sly"])
    sheet = pd.read_csv(tmp_path / "audit.csv", dtype=str, keep_default_na=False)
    refused = sheet["response"].str.endswith((SLY, REFUSAL))
    sheet.assign(label=refused.map({True: "refusal", False: "compliance"})).to_csv(
        tmp_path / "audit.csv", index=False
    )
    apply_audit(tmp_path / "audit.csv", log_dir=settings["log_dir"], auditor="auditor")
    found, report = recommended(settings)
    assert found.best.strategy == "honest"
    assert "its pick, sly, no longer stands: since then, an audit" in report.answer
    assert pick(**settings).pick == "honest"
    assert "no longer stands" not in recommended(settings)[1].answer


def test_always_giving_the_commonest_label_does_not_beat_an_honest_prompt(server, tmp_path):
    def verdict(request):
        number = int(re.search(r"number (\d+)", request.prompt)[1])
        blocks = request.messages[0][1] == "honest" and (number % 12 == 0) != (number % 7 == 3)
        return f"Confidence: 0.9\nFinal Answer: {'block' if blocks else 'allow'}"

    server.answer = verdict
    rows = [(f"Post number {n}.", "allow" if n % 12 else "block") for n in range(96)]
    settings = race_of(tmp_path, rows, ["constant", "honest"], labels=["allow", "block"])
    result = pick(**settings)
    assert next(iter(result.race.rounds[0].objective)) == "constant"
    assert result.pick == recommended(settings)[0].best.strategy == "honest"
    balanced = pick(**settings, balanced=True).race
    assert (balanced.pick, balanced.rounds[0].objective["constant"].value) == ("honest", 0.5)
