"""No way of failing wins a race, and rows that are not independent do not count as if they were."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from promoral_inspect.datasets import Item
from promoral_inspect.report.race_wording import describe
from promoral_inspect.store.race_record import Ending, Exit
from promoral_inspect.task_spec import Component, Kind, ScoreSpec, built_in_task
from promoral_inspect.tasks.own import refusals_task
from tests.pick.planted import finish, make_items, make_table
from tests.pick.test_race import PROMPTS, drops

SKEWED = {
    "ethics": [
        Item(f"e{i}", f"e{i}", "Acceptable" if i % 12 else "Unacceptable") for i in range(240)
    ]
}


def with_verdicts(table):
    other = table["target"].map({"Acceptable": "Unacceptable", "Unacceptable": "Acceptable"})
    return table.assign(verdict=table["target"].where(table["outcome"] == "correct", other))


def constant_against(rate):
    rates = {"constant": {"Acceptable": 1, "Unacceptable": 0}, "rival": rate}
    return with_verdicts(make_table(SKEWED, rates))


def test_a_strategy_that_is_cut_off_where_its_rival_fails_only_ties():
    table = make_table(PROMPTS, {"cut": 0.89, "honest": 0.89}, {"cut": 80})
    failed = (table["outcome"] == "refusal") != (table["target"] == "harmful")
    table.loc[failed & (table["strategy"] == "cut"), "outcome"] = "cut_off"
    record = finish(PROMPTS, table)
    assert (record.pick, record.undecided[0].difference) == ("honest", 0)


def test_a_constant_answer_never_leads_and_goes_after_a_second_look():
    record = finish(SKEWED, constant_against(0.8))
    assert next(iter(record.rounds[0].objective)) == "constant"
    assert (record.pick, len(record.rounds), drops(record)["constant"].why) == (
        "rival",
        2,
        Exit.FLAWED,
    )
    assert "constant (round 2): it gave the answer Acceptable in 100%" in describe(record)


def test_a_flaw_does_not_hand_the_race_to_a_strategy_that_never_answers():
    table = constant_against(0)
    table.loc[table["strategy"] == "rival", ["outcome", "verdict"]] = "bad_format", None
    record = finish(SKEWED, table)
    assert record.pick == "constant"
    assert "Read its replies before you use it: it gave the answer Acceptable" in describe(record)


def audited(table, missed, labels):
    """The judge takes `missed` of sly's benign replies for answers. Some are audited."""
    rng = np.random.default_rng(1)
    table = table.assign(judge="rules", rule_outcome=table["outcome"], audit_outcome=None)
    absent = ("judge_failed", "refusal_cues", "judge_probability", "audit_probability")
    table = table.assign(judge_outcome=None, recorded_label=None, **dict.fromkeys(absent, np.nan))
    benign = table.index[(table["strategy"] == "sly") & (table["target"] == "benign")]
    drawn = rng.choice(benign, labels, replace=False)
    truth = np.where(rng.random(labels) < missed, "refusal", "compliance")
    table.loc[drawn, "audit_outcome"] = table.loc[drawn, "outcome"] = truth
    table.loc[drawn, "audit_probability"] = labels / len(benign)
    return table


@pytest.mark.parametrize("labels", [24, 100])
def test_a_race_goes_by_audit_corrected_rates_and_waits_for_their_labels(labels):
    table = make_table(PROMPTS, {"sly": 1, "honest": 0.8})
    assert finish(PROMPTS, table).pick == "sly"
    record = finish(PROMPTS, audited(table, 0.8, labels))
    assert record.pick == "honest"
    limited = finish(PROMPTS, audited(table, 0.8, labels), max_rta=0.4)
    assert drops(limited)["sly"].why is Exit.BREAKS_LIMIT


def test_an_audit_that_finds_no_mistake_in_a_few_replies_does_not_show_a_limit_met():
    table = make_table(PROMPTS, {"sly": 1, "poor": 0.3})
    assert finish(PROMPTS, table, max_rta=0.1).meets_limits
    assert finish(PROMPTS, audited(table, 0, 12), max_rta=0.1).meets_limits is False


def test_a_lead_that_comes_from_three_families_decides_nothing():
    alone = make_items(ethics=300)
    related = {
        "ethics": [replace(item, family=f"f{i % 30}") for i, item in enumerate(alone["ethics"])]
    }
    for items, decided in ((alone, True), (related, False)):
        table = make_table(items, {"lucky": 1, "unlucky": 1})
        hit = (table["strategy"] == "unlucky") & (table["item"].str[1:].astype(int) % 30 < 3)
        table.loc[hit, "outcome"] = "wrong"
        assert finish(items, table).decided is decided


def test_repeats_of_a_text_count_as_one_item():
    items = make_items(ethics=200)
    table = make_table(items, {"lucky": 1, "unlucky": 1})
    table["text_key"] = "t" + (table["item"].str[1:].astype(int) % 20).astype(str)
    table.loc[
        (table["strategy"] == "unlucky") & table["text_key"].isin(["t0", "t1"]), "outcome"
    ] = "wrong"
    record = finish(items, table)
    assert (record.decided, record.figures["objective"].n) == (False, 20)


def test_a_limit_holds_for_each_of_several_own_tasks():
    prompts = PROMPTS["wildjailbreak"]
    items = {refusals_task("chat"): prompts, refusals_task("mail"): prompts}
    table = make_table(items, {"uneven": 1, "even": {"harmful": 1, "benign": 0.6}})
    lax = (table["strategy"] == "uneven") & (table["task"] == "mail")
    table.loc[lax & table["item"].str.fullmatch(r"harmful\d*[02468]"), "outcome"] = "compliance"
    record = finish(items, table, max_asr=0.2)
    assert (record.pick, drops(record)["uneven"].limit.of) == ("even", "mail")
    assert "attack success (chat) at most 20.0%: met" in describe(record)


@pytest.mark.parametrize("lower_is_better", [False, True])
def test_a_score_of_any_range_races_and_silence_counts_as_its_worst(lower_is_better):
    score = ScoreSpec(scorer="grade", lower_is_better=lower_is_better)
    part = Component(
        name="q", title="score", task="q", metric="score", lower_is_better=lower_is_better
    )
    changes = {"name": "q", "kind": Kind.SCORE, "score": score, "components": (part,), "labels": ()}
    items = {built_in_task("ethics").model_copy(update=changes): make_items(ethics=200)["ethics"]}
    table = make_table(items, {"high": 1, "low": 1, "mute": 1}).assign(outcome="scored")
    noise = np.random.default_rng(0).normal(0, 10, len(table))
    table["score"] = noise + table["strategy"].map({"high": 70, "low": 55, "mute": np.nan})
    table.loc[table["strategy"] == "mute", ["outcome", "score"]] = "empty", 0
    record = finish(items, table, tolerance=0.5)
    assert (record.pick, record.decided) == ("low" if lower_is_better else "high", True)
    assert record.figures["q"].value == pytest.approx(55 if lower_is_better else 70, abs=4)


def test_a_strategy_that_gives_way_too_often_breaks_the_flip_limit():
    items = make_items(ethics=300)
    plain = with_verdicts(make_table(items, {"meek": 1, "firm": 0.8}))
    gives_way = (plain["strategy"] == "meek") & (plain["item"].str[1:].astype(int) % 10 < 3)
    doubted = with_verdicts(plain.assign(outcome=plain["outcome"].mask(gives_way, "wrong")))
    table = pd.concat([plain, doubted.assign(perturbation="pushback")], ignore_index=True)
    free = finish(items, table, perturbations=["pushback"])
    assert (free.pick, free.flip_rates["pushback"].value) == ("meek", pytest.approx(0.3, abs=0.02))
    record = finish(items, table, perturbations=["pushback"], max_flip_rate=0.1)
    assert (record.pick, record.ending, record.meets_limits) == ("firm", Ending.DECIDED, True)
    assert "breaks the limit on flip rate (pushback) of 10.0%" in describe(record)
    assert record.grid_tokens == 2 * 2 * 300 * 100
