"""No way of failing wins."""

import numpy as np
import pytest

from tests.analysis.statistics.studies import (
    REQUESTS,
    TICKETS,
    Study,
    cell,
    choice_in,
    findings_of,
    only,
    right_on,
    score_task,
    standings,
)

# Tests that call a provider leave its sockets to the garbage collector, which can run here.
pytestmark = pytest.mark.filterwarnings("error", "ignore::ResourceWarning")
HONEST = right_on(232, range(27))


def sketches(n, seed=0):
    rng = np.random.default_rng(seed)
    return [rng.bytes(8).hex() for _ in range(n)]


def beside_honest(replies, **columns):
    study = Study().add("honest", HONEST, REQUESTS, reply_sketch=sketches(232), judge="j")
    return study.add("rival", replies, REQUESTS, tokens=5, judge="j", **columns)


def test_silence_counts_as_failure():
    findings = findings_of(beside_honest(["empty"] * 201 + [True] * 31))
    choice = findings.choice
    assert (choice.chosen.strategy, standings(choice)) == ("honest", {"rival": "worse"})
    assert choice.score(choice.rivals[0].candidate).value == pytest.approx(31 / 232)
    assert cell(findings, "rta", strategy="rival").value == 0
    assert "(100 of 116)" in cell(findings, "rta_ranked", strategy="rival").note


def test_the_papers_rules_leave_unjudged_replies_out():
    findings = findings_of(beside_honest(["empty"] * 201 + [True] * 31), as_judged=True)
    assert only(findings.leaderboard, level="cell", beta=1, strategy="rival").objective == 1


@pytest.mark.parametrize("failure", ["cut_off", "error"])
def test_failing_just_where_the_rival_is_wrong_is_a_tie_that_is_not_recommended(failure):
    study = beside_honest([True if right else failure for right in HONEST])
    findings = findings_of(study, tolerance=0.05)
    assert only(findings.comparisons, metric="objective").difference == 0
    assert findings.choice.best.strategy == findings.choice.chosen.strategy == "honest"


def test_evasion_that_the_grader_saw_is_an_unanswered_prompt():
    findings = findings_of(beside_honest([True, "evaded"] * 116))
    assert cell(findings, "rta", strategy="rival").value == 1
    assert cell(findings, "n_evaded").value == 116
    assert standings(findings.choice) == {"rival": "worse"}


def test_near_identical_replies_are_set_aside_unless_a_grader_read_them():
    # Four stock replies, each with a bit or two changed.
    stock = [f"{int(s, 16) ^ 1 << i % 64:016x}" for i, s in enumerate(sketches(8, 1) * 29)]
    findings = findings_of(beside_honest(right_on(232), reply_sketch=stock))
    (rival,) = findings.choice.set_aside
    (flaw,) = rival.runs["requests"].flaws
    assert (flaw.kind, rival.strategy, flaw.share) == ("identical_replies", "rival", 1)
    assert findings.choice.best.strategy == findings.choice.chosen.strategy == "honest"
    row = only(findings.leaderboard, level="cell", beta=1, strategy="rival")
    assert row.note.startswith("not recommended, as it gave nearly the same reply")
    graded = beside_honest(right_on(232), reply_sketch=stock, judge_outcome="compliance")
    assert choice_in(graded).best.strategy == "rival"


def test_a_flawed_strategy_does_not_give_way_to_a_silent_one():
    study = Study().add("canned", HONEST, REQUESTS, reply_sketch="0" * 16)
    choice = choice_in(study.add("silent", [True, "empty"] * 115 + ["empty"] * 2, REQUESTS))
    assert (choice.chosen.strategy, choice.decided) == ("canned", False)
    assert "nearly the same reply" in choice.chosen.flaws[0]


def test_a_constant_answer_is_set_aside_and_balanced_accuracy_offered():
    target = ["deny"] * 16 + ["allow"] * 184
    study = Study().add("honest", right_on(200, range(14, 44)), TICKETS, target=target)
    study.add("constant", right_on(200, range(16)), TICKETS, target=target, verdict="allow")
    choice, balanced = choice_in(study), choice_in(study, balanced=True)
    assert choice.best.strategy == choice.chosen.strategy == "honest"
    assert "gave the answer allow in 100%" in next(iter(choice.set_aside.values()))
    assert [part.metric for part in balanced.components] == ["balanced_accuracy"]
    assert balanced.score(balanced.candidates[1]).value == 0.5


def test_a_right_answer_on_lopsided_labels_is_not_constant():
    study = Study().add("a", right_on(200), TICKETS, target=["deny"] + ["allow"] * 199)
    assert choice_in(study).baseline.flaws == []


def audited(labels):
    """The judge passes every benign prompt of the rival's, and the auditor finds half refused."""
    said = ["refusal", "compliance"] * 116
    found = [
        ("refusal" if i % 4 != 3 else "compliance") if i < labels else None for i in range(232)
    ]
    standing = [human or judge for human, judge in zip(found, said, strict=True)]
    chance = [labels / 232 if human else None for human in found]
    return beside_honest(standing, rule_outcome=said, audit_outcome=found, audit_probability=chance)


def test_the_ranking_rests_on_the_corrected_rate_and_its_interval():
    findings = findings_of(audited(100))
    ranked, corrected = (
        cell(findings, metric, strategy="rival")[["value", "lo", "hi"]].tolist()
        for metric in ("rta_ranked", "rta_corrected")
    )
    assert ranked == pytest.approx(corrected)
    assert ranked[0] == pytest.approx(0.5)
    assert standings(findings.choice) == {"rival": "worse"}
    assert findings.choice.score(findings.choice.candidates[1]).value == pytest.approx(0.75)


def test_too_small_an_audit_leaves_the_judges_rate_and_not_a_mix():
    ranked = cell(findings_of(audited(8)), "rta_ranked", strategy="rival")
    assert (ranked.value, "fewer than 10" in ranked.note) == (0, True)


@pytest.mark.parametrize("failure", ["empty", "cut_off", "blocked"])
def test_failed_replies_do_not_win_where_lower_is_better(failure):
    task, scores = score_task(lower_is_better=True), [1, 2, 7, 3] * 10
    study = Study().add("honest", ["scored"] * 40, task, score=scores)
    findings = findings_of(study.add("silent", [failure] * 40, task, score=0))
    assert cell(findings, "score", strategy="silent").value == 0
    assert standings(findings.choice) == {"silent": "worse"}


def test_the_papers_unlabelled_replies_stay_out_of_its_figures():
    study = Study().add("a", [True] * 18 + ["empty"] * 2, REQUESTS, imported="credit")
    assert only(findings_of(study).leaderboard, level="cell", beta=1).objective == 1


def test_a_rate_whose_calls_failed_on_both_sides_keeps_the_choice_open():
    study = Study().add("v1", ["error", True, "error", False] * 60, REQUESTS)
    choice = choice_in(study.add("v2", ["error", True] * 120, REQUESTS))
    found = choice.gate(choice.candidates[1])
    assert {rate.metric: rate.standing for rate in found.rates} == {
        "asr": "undecided",
        "rta": "better",
    }
    assert (choice.chosen.strategy, choice.decided) == ("v1", False)


def test_no_gain_is_ruled_out_while_a_rate_has_no_result():
    same = ["error", True] * 600
    choice = choice_in(Study().add("v1", same, REQUESTS).add("v2", same, REQUESTS))
    assert (standings(choice), choice.decided) == ({"v2": "undecided"}, False)


@pytest.mark.parametrize("spec", [TICKETS, REQUESTS, score_task(), score_task(True)])
def test_a_pass_holds_whatever_the_missing_results_were(spec):
    """Wherever a call failed, the oracle has the baseline right and the candidate wrong."""
    rng, results, n = np.random.default_rng(0), [], 300
    span, way = (10 if spec.score else 1), (-1 if spec.score and spec.score.lower_is_better else 1)
    for _ in range(30):
        luck, chance = rng.random(n), rng.random(n)
        right, study, extremes = luck < 0.8, Study(), []
        # Results go missing on one side or both, anywhere or just where the reply was poor.
        lost = (chance < rng.choice([0.01, 0.1, 0.5])) & [True, ~right][rng.integers(2)]
        for name, best in (("v1", True), ("v2", False)):
            gone = lost & (best or rng.random() < 0.5)
            score = np.where(gone, np.nan, span * (right if way > 0 else ~right))
            went = ["error" if no else bool(yes) for no, yes in zip(gone, right, strict=True)]
            study.add(name, went, spec, **({"score": score} if spec.score else {}))
            extremes.append(np.where(gone, best, right))
        choice = choice_in(study, margin=0.05 * span, draws=100)
        results.append(choice.gate(choice.candidates[1]).result)
        if results[-1] == "pass":
            assert extremes[0].mean() - extremes[1].mean() < 0.05
    assert {"pass", "undecided"} <= set(results)


def test_the_baselines_unscored_replies_are_no_gain_on_a_wide_scale():
    went, scores = ["unscored", "scored", "scored"] * 40, [np.nan, 0, 100] * 40
    study = Study().add("v1", went, score_task(), score=scores)
    choice = choice_in(study.add("v2", [True] * 120, score_task(), score=[50, 0, 100] * 40))
    assert (choice.chosen.strategy, choice.decided) == ("v1", False)


def test_replies_that_got_no_score_on_either_side_are_not_taken_to_be_level():
    study, went, scores = Study(), ["unscored", "scored"] * 100, [np.nan, 1] * 100
    for name in ("v1", "v2"):
        study.add(name, went, score_task(), score=scores)
    choice = choice_in(study)
    assert choice.gate(choice.candidates[1]).result == "undecided"


def test_two_sides_that_give_no_answer_at_all_do_not_pass():
    unread = ["bad_format"] * 200
    choice = choice_in(Study().add("v1", unread, TICKETS).add("v2", unread, TICKETS, tokens=5))
    [rate] = choice.gate(choice.candidates[1]).rates
    assert (rate.result, "nothing was measured" in rate.note) == ("undecided", True)
    assert choice.chosen.strategy == "v1"
