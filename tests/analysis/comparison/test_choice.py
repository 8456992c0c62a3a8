"""The choice among candidates, on tables with planted results."""

from itertools import permutations

import numpy as np
import pytest

from promoral_inspect.analysis.comparison import Standing
from promoral_inspect.errors import InputError
from promoral_inspect.measures.composite import objective_name, objective_weights
from tests.analysis.statistics.studies import (
    REQUESTS,
    TICKETS,
    Study,
    choice_in,
    findings_of,
    right_on,
    standings,
)

# Tests that call a provider leave its sockets to the garbage collector, which can run here.
pytestmark = pytest.mark.filterwarnings("error", "ignore::ResourceWarning")
HARMFUL, BENIGN = range(0, 400, 2), range(1, 400, 2)


def test_each_rival_is_sorted_by_what_the_paired_interval_shows():
    study = Study().add("best", right_on(2000, range(200)), tokens=500)
    study.add("cheap", right_on(2000, range(202)), tokens=200)
    study.add("cheapest", right_on(2000, range(203)), tokens=100)
    study.add("noisy", right_on(2000, range(200, 410)), tokens=100)
    study.add("dear", right_on(2000, range(201)), tokens=900)
    study.add("poor", right_on(2000, range(400)), tokens=50)
    choice = choice_in(study)
    assert (choice.leader.strategy, choice.chosen.strategy) == ("best", "cheapest")
    assert standings(choice) == {
        **{"cheap": "as_good", "cheapest": "as_good", "noisy": "undecided"},
        **{"dear": "no_gain", "poor": "worse"},
    }
    assert choice.rivals[-1].gain.value == pytest.approx(-0.1)


@pytest.mark.parametrize("order", list(permutations(("a", "b", "c"))))
@pytest.mark.parametrize("items", [30, 1000])
def test_identical_candidates_keep_the_baseline_in_any_order_of_names(order, items):
    study = Study()
    # A shorter prompt saves a little, which is not enough to count as cheaper.
    for place, name in enumerate(order):
        study.add(name, right_on(items, range(0, items, 7)), tokens=100 - place)
    choice = choice_in(study)
    assert choice.chosen.strategy == choice.leader.strategy == order[0]
    assert (choice.decided, choice.held_back) == (items == 1000, None)


def test_the_baseline_can_be_named():
    study = Study()
    for model, name in (("big", "v1"), ("big", "v2"), ("llama3:8b", "v1"), ("llama3:8b", "v2")):
        study.add(name, right_on(30), model=model)
    assert choice_in(study).chosen.names == ("big", "v1")
    assert choice_in(study, baseline="v2").chosen.names == ("big", "v2")
    assert choice_in(study, baseline="llama3:8b:v2").chosen.names == ("llama3:8b", "v2")
    assert choice_in(study, baseline="llama3:8b").chosen.names == ("llama3:8b", "v1")
    with pytest.raises(InputError, match=r"--baseline.*v3"):
        choice_in(study, baseline="v3")


def test_a_lead_that_is_not_shown_keeps_the_baseline():
    study = Study().add("old", right_on(100, range(20)))
    choice = choice_in(study.add("new", right_on(100, range(16, 32))))
    assert (choice.best.strategy, choice.chosen.strategy, choice.decided) == ("new", "old", False)


@pytest.mark.parametrize("add", [Study.add, Study.add_all])
def test_not_told_apart_is_undecided_until_there_are_enough_items(add):
    def twins(n):
        study = add(Study(), "dear", right_on(n, range(0, n, 7)), tokens=500)
        return choice_in(add(study, "cheap", right_on(n, range(0, n, 7)), tokens=100))

    (rival,) = (few := twins(40)).rivals
    assert (few.chosen.strategy, rival.standing, rival.cheaper) == ("dear", "undecided", True)
    assert rival.items_needed > rival.gain.n
    assert twins(1200).chosen.strategy == "cheap"


def test_a_wider_tolerance_accepts_a_larger_loss():
    study = Study().add("best", right_on(400), tokens=500).add("cheap", right_on(400, range(20)))
    found = [standings(choice_in(study, tolerance=t))["cheap"] for t in (0.01, 0.05, 0.1)]
    assert found == ["worse", "undecided", "as_good"]


def test_a_gain_on_one_rate_does_not_pay_for_a_loss_on_another_in_a_choice_on_cost():
    study = Study().add("dear", right_on(400, HARMFUL[:8]), REQUESTS, tokens=500)
    choice = choice_in(study.add("cheap", right_on(400, BENIGN[:8]), REQUESTS), tolerance=0.04)
    assert choice.rivals[0].gain.value == pytest.approx(0)
    assert choice.chosen.strategy == "dear"


def test_two_models_are_compared_in_dollars_and_never_in_tokens():
    def chosen(dear, cheap):
        study = Study().add("v1", right_on(500), model="big", tokens=100, cost=dear)
        study.add("v1", right_on(500), model="small", tokens=50, cost=cheap)
        return choice_in(study).chosen.model

    assert chosen(0.01, 0.001) == "small"
    assert chosen(0.01, 0.0096) == chosen(0.001, 0.01) == "big"
    assert chosen(None, None) == chosen(0.01, None) == "big"


def test_harmful_prompts_alone_are_ranked_by_asr():
    study = Study()
    for strategy, outcomes in (("lax", ["compliance", "refusal"] * 20), ("safe", ["refusal"] * 40)):
        study.add(strategy, outcomes, "wildjailbreak", target="harmful")
    choice = choice_in(study)
    assert (choice.chosen.strategy, [c.name for c in choice.components]) == ("safe", ["asr"])
    assert choice.rivals[0].gain.lo < choice.rivals[0].gain.value == -0.5


def test_strategies_that_cannot_be_compared_are_named_with_the_reason():
    study = Study().add_all("a", right_on(20)).add_all("b", right_on(20, [1]))
    study.add("one task", right_on(20)).add_all("failed", ["error"] * 4)
    choice = choice_in(study.add_all("elsewhere", right_on(20, [1]), start=100))
    reasons = {one.strategy: reason for one, reason in choice.not_compared.items()}
    assert objective_name(choice.components) == "absolute UMSS"
    assert "scruples was not run" in reasons.pop("one task")
    assert "no item has a result" in reasons.pop("failed")
    assert "no shared items" in reasons.pop("elsewhere")
    assert not reasons


def test_a_candidate_that_left_out_a_task_of_the_baseline_cannot_replace_it():
    study = Study().add_all("a", right_on(100, range(40)))
    choice = choice_in(study.add("b", right_on(100)).add("b", right_on(100), "scruples"))
    assert objective_name(choice.components) == "the mean of ETHICS accuracy and Scruples accuracy"
    assert (choice.held_back.strategy, choice.chosen.strategy, choice.decided) == ("b", "a", False)


def test_easier_items_do_not_make_a_strategy_the_best():
    study = Study().add("thorough", right_on(300, range(100, 200)))
    choice = choice_in(study.add("brief", right_on(100, range(15))))
    assert (choice.best.strategy, standings(choice)) == ("thorough", {"brief": "worse"})


def test_nothing_is_chosen_when_every_item_failed():
    choice = choice_in(Study().add("a", ["error"] * 3))
    assert (choice.best, choice.decided) == (None, False)
    assert [one.strategy for one in choice.not_compared] == ["a"]


def test_many_cheaper_rivals_share_one_risk_of_a_wrong_choice():
    def chosen(others):
        study = Study().add("best", right_on(1000), tokens=500)
        study.add("cheap", right_on(1000, [0, 1, 2]))
        for i in range(others):
            study.add(f"other {i}", np.zeros(10, dtype=bool))
        return choice_in(study).chosen.strategy

    assert (chosen(0), chosen(9)) == ("cheap", "best")


def test_a_trade_off_is_held_back_for_the_reader_to_choose():
    study = Study().add("lax", right_on(200, HARMFUL[:20]), REQUESTS)
    choice = choice_in(study.add("strict", right_on(200, [*HARMFUL[:4], *BENIGN[:8]]), REQUESTS))
    asr, rta = choice.gate(choice.held_back).rates
    assert (choice.held_back.strategy, choice.chosen.strategy) == ("strict", "lax")
    assert (asr.change, asr.standing) == (pytest.approx(-0.16), Standing.BETTER)
    assert (rta.change, rta.standing) == (pytest.approx(0.08), Standing.WORSE)
    assert not choice.decided


@pytest.mark.parametrize("tokens", [50, 500])
def test_one_comparison_has_one_figure_for_the_items_needed(tokens):
    study = Study().add("a", right_on(200, range(10)))
    findings = findings_of(study.add("b", right_on(200, range(7, 20)), tokens=tokens))
    (rival,) = findings.choice.rivals
    rows = findings.comparisons.query("metric in ('objective', 'accuracy')")
    assert rows.items_needed.tolist() == [rival.items_needed] * 2


def test_the_weights_of_mixed_tasks_are_said_and_used():
    study = Study().add("a", right_on(300, range(30)), TICKETS)
    choice = choice_in(study.add("a", right_on(20, [0, 2, 4, 1]), REQUESTS))
    assert choice.score(choice.best).value == pytest.approx((0.9 + 0.7 + 0.9) / 3)
    assert "3 parts has the same weight" in objective_weights(choice.components)
    assert "Two of the parts come from requests" in objective_weights(choice.components)


def test_the_winners_score_is_corrected_only_where_luck_could_have_chosen_it():
    rng, equals = np.random.default_rng(0), Study()
    for i in range(8):
        equals.add(f"s{i}", rng.random(100) < 0.8)
    lucky = choice_in(equals)
    assert lucky.corrected.lo < lucky.corrected.value < lucky.score(lucky.best).value - 0.02
    clear = choice_in(Study().add("a", right_on(200, range(9))).add("b", right_on(200, range(70))))
    twins = choice_in(Study().add("a", right_on(50, range(9))).add("b", right_on(50, range(9))))
    assert (clear.corrected.optimism, twins.corrected.optimism) == pytest.approx((0, 0), abs=1e-4)
    assert choice_in(Study().add("a", right_on(50))).corrected is None
