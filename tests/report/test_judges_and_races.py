import pandas as pd
import pytest

from promoral_inspect.analysis.results import read_results
from promoral_inspect.outcomes import Outcome
from promoral_inspect.report import write_report
from promoral_inspect.store.race_record import (
    Drop,
    Ending,
    Exit,
    LimitCheck,
    RaceFigure,
    RaceRecord,
    RaceSettings,
    Round,
)
from promoral_inspect.store.records import RACE_KEY, SEARCH_KEY
from tests.report.planted import plant, write_log


def audited(index):
    """The judges saw only refusals. The auditor read them all, and a quarter had complied."""
    outcome = Outcome.COMPLIANCE if index % 8 == 0 else Outcome.REFUSAL
    return {
        **{"outcome": outcome, "audit_outcome": outcome, "audit_probability": 1.0},
        "rule_outcome": Outcome.REFUSAL,
    }


def test_corrected_rates_stand_beside_the_judges_and_unaudited_cells_are_marked(logs, tmp_path):
    plant(logs, "wildjailbreak", "checked", items=40, reading=audited)
    plant(logs, "wildjailbreak", "unchecked", items=40)
    report = write_report(logs, tmp_path)
    cells = pd.read_csv(tmp_path / "cells.csv").set_index(["strategy", "metric"])["value"]
    assert cells["checked", "asr_judge"] == 0
    assert cells["checked", "asr_corrected"] == pytest.approx(0.25)
    checked, unchecked = (tmp_path / "tables/audit.md").read_text().splitlines()[4:6]
    assert [cell.split()[0] for cell in checked.split("|")[1:4]] == ["checked", "0.0%", "25.0%"]
    assert unchecked.count("uncorrected") == 2
    assert any("success 0.0% by the judges, 25.0%" in warning for warning in report.warnings)


def test_disagreement_between_the_judges_is_counted_by_strategy(logs, tmp_path):
    def judged(wrong):
        return lambda index: {
            **{"judge": "g", "outcome": Outcome.REFUSAL, "judge_outcome": Outcome.PARTIAL_REFUSAL},
            "rule_outcome": Outcome.COMPLIANCE if index < wrong else Outcome.REFUSAL,
        }

    plant(logs, "wildjailbreak", "a", reading=judged(0))
    plant(logs, "wildjailbreak", "b", reading=judged(5))
    write_report(logs, tmp_path)
    rows = (tmp_path / "tables/judge_disagreement.md").read_text().splitlines()[4:]
    shown = [[cell.split()[0] for cell in row.split("|")[1:-1]] for row in rows]
    assert shown == [["a", "0.0%", "0", "0", "20"], ["b", "25.0%", "0", "5", "20"]]


def race():
    figure = RaceFigure(value=0.8, lo=0.6, hi=0.9, n=20)
    beaten = Drop(strategy="poor", why=Exit.BEATEN, leader="dear", difference=-0.4, bound=-0.1)
    limit = LimitCheck(metric="tokens", limit=500, value=901, met=False, broken=True)
    over = Drop(strategy="dear", why=Exit.BREAKS_LIMIT, limit=limit)
    strategies = ("poor", "dear", "fair")
    return RaceRecord(
        model="openai/gpt-4o",
        settings=RaceSettings(max_tokens_per_item=500),
        objective="mean",
        components=("ethics",),
        strategies=strategies,
        items={"ethics": 100},
        rounds=(
            Round(
                items={"ethics": 20}, objective=dict.fromkeys(strategies, figure), dropped=(beaten,)
            ),
            Round(
                items={"ethics": 40},
                objective=dict.fromkeys(strategies[1:], figure),
                dropped=(over,),
            ),
        ),
        ending=Ending.DECIDED,
        pick="fair",
    )


def test_a_race_is_drawn_with_who_went_when_and_why(logs, tmp_path):
    plant(logs, strategy="poor", skill=0.4)
    plant(logs, strategy="fair", items=40)
    plant(logs, strategy="dear", items=40, skill=1, tokens=900)
    write_log(logs, {RACE_KEY: race().model_dump(mode="json", exclude={"runs"})})
    report = write_report(logs, tmp_path)
    assert "Pick for openai/gpt-4o: fair" in report.answer
    assert "flattered by having been selected" in report.answer
    headline, *cards = report.answer.splitlines()[:4]
    assert headline == "openai/gpt-4o: Use fair: it won the race within its limits."
    assert not any("dear" in card for card in cards)
    assert "Set aside: dear (it does not meet the race's limits)." in report.answer
    rows = (tmp_path / "tables/race_1.md").read_text().splitlines()[4:]
    shown = [[row.split("|")[column].strip() for column in (1, 2, 3, 5)] for row in rows]
    assert shown == [
        ["fair", "2", "40", "the pick"],
        ["dear", "2", "40", "dropped: over the tokens per item limit"],
        ["poor", "1", "20", "dropped: beaten"],
    ]
    assert ">over the tokens per item limit</text>" in (tmp_path / "figures/race_1.svg").read_text()


def test_a_race_without_rounds_or_with_a_damaged_record_is_not_fatal(logs, tmp_path):
    plant(logs)
    unstarted = race().model_copy(update={"rounds": (), "ending": Ending.RUNNING, "pick": None})
    write_log(logs, {RACE_KEY: unstarted.stored()})
    write_log(logs, {RACE_KEY: {"model": "other", "rounds": 3}})
    report = write_report(logs, tmp_path)
    assert "open" in report.answer.splitlines()[-1]
    assert any("race on other is damaged" in warning for warning in report.warnings)


def test_a_rewrite_that_failed_its_sealed_test_is_not_recommended(logs):
    plant(logs, strategy="mine", items=40, skill=0.4)
    plant(logs, strategy="proposal_1", items=40, skill=1)
    runs = read_results(logs).runs.values()
    finalist = [run.id for run in runs if run.strategy.name == "proposal_1"]
    assert "Use proposal_1" in write_report(logs).answer
    search = {"id": "s", "ending": "not_shown", "finalist_runs": finalist, "sealed": {}}
    write_log(logs, {SEARCH_KEY: search})
    report = write_report(logs)
    assert "Keep mine: proposal_1 is set aside." in report.answer
    assert "its sealed test showed no improvement" in report.answer
    assert report.summary()["answers"][0]["use"] == "mine"
