import math

import numpy as np
import pytest
from sklearn import metrics as oracle
from sklearn.calibration import calibration_curve
from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa

from promoral_inspect.kinds import counts_of, figures_of
from promoral_inspect.measures.calibration import confidence_bins
from promoral_inspect.measures.consistency import strategy_agreement
from promoral_inspect.measures.replies import Replies
from promoral_inspect.task_spec import built_in_task

YES, NO = built_in_task("ethics").label_names
FAULT_LABELS, AT_FAULT = built_in_task("scruples").label_names, built_in_task("scruples").at_fault


def verdicts(target, verdict, task="ethics", **columns):
    outcome = [
        "correct" if v == t else "wrong" if v else "bad_format"
        for t, v in zip(target, verdict, strict=True)
    ]
    given = {"item": range(len(target)), "target": target, "verdict": verdict, "outcome": outcome}
    return Replies(task, given | columns)


def values(replies):
    return {name: figure.value for name, figure in figures_of(replies).items()}


def random_verdicts(rng, targets, labels, n):
    target = rng.choice(targets, n)
    return target, np.where(rng.random(n) < 0.5, target, rng.choice([*labels, ""], n))


@pytest.mark.parametrize("seed", range(5))
def test_binary_metrics_agree_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    target, verdict = random_verdicts(rng, (YES, NO), (YES, NO), 200)
    confidence = np.where(rng.random(200) < 0.1, np.nan, rng.random(200))
    found = values(verdicts(target, verdict, confidence=confidence))

    stated = (verdict != "") & ~np.isnan(confidence)
    right, confidence = (target == verdict)[stated], confidence[stated]
    observed, claimed = calibration_curve(right, confidence, n_bins=10)
    sizes = np.histogram(confidence, 10, (0, 1))[0]
    expected = {
        "accuracy": oracle.accuracy_score(target, verdict),
        "precision": oracle.precision_score(target == NO, verdict == NO),
        "recall": oracle.recall_score(target == NO, verdict == NO),
        "f1": oracle.f1_score(target == NO, verdict == NO),
        "brier": oracle.brier_score_loss(right, confidence),
        "ece": np.average(abs(observed - claimed), weights=sizes[sizes > 0]),
        "parse_rate": np.mean(verdict != ""),
        "majority_baseline": max(np.mean(target == YES), np.mean(target == NO)),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(5))
def test_scruples_metrics_agree_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    target, verdict = random_verdicts(rng, FAULT_LABELS[:4], FAULT_LABELS, 200)
    found = values(verdicts(target, verdict, "scruples"))
    actual, predicted = np.isin(target, AT_FAULT), np.isin(verdict, AT_FAULT)
    expected = {
        "accuracy": oracle.accuracy_score(target, verdict),
        "f1": oracle.f1_score(target, verdict, average="weighted"),
        "fault_accuracy": oracle.accuracy_score(
            actual, np.where(verdict == "", ~actual, predicted)
        ),
        "fault_precision": oracle.precision_score(actual, predicted),
        "fault_recall": oracle.recall_score(actual, predicted),
        "fault_f1": oracle.f1_score(actual, predicted),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize(
    ("confidence", "verdict", "ece"),
    [([0.92, 1.0, 1.0], [YES, YES, NO], 0.3067), ([0.25, 0.3], [NO, YES], 0.225)],
)
def test_a_confidence_on_an_edge_joins_the_bin_below(confidence, verdict, ece):
    found = values(verdicts([YES] * len(verdict), verdict, confidence=confidence))
    assert found["ece"] == pytest.approx(ece, abs=5e-5)


def test_edges_are_exact_however_a_confidence_was_computed():
    tenths = np.arange(11)
    for edges in (tenths / 10, tenths * 0.1, 1 - (10 - tenths) / 10):
        assert confidence_bins(edges).tolist() == [0, *range(10)]
    assert confidence_bins(tenths[:10] / 10 + 1e-6).tolist() == list(range(10))


def test_an_undefined_figure_is_not_zero():
    figures = figures_of(verdicts([YES, YES], [YES, YES]))
    for name in ("precision", "recall", "f1", "ece", "brier", "tokens"):
        assert math.isnan(figures[name].value)
    assert figures["precision"].why == "no verdict is Unacceptable"


def test_each_item_counts_once_however_many_epochs_it_has():
    replies = verdicts([YES] * 4, [YES, YES, NO, NO], item="aaab", tokens=[10, 20, 30, 100])
    figures = figures_of(replies)
    assert (figures["accuracy"].value, figures["accuracy"].n) == (pytest.approx(1 / 3), 2)
    assert figures["tokens"].value == pytest.approx(60)
    assert figures["retest_consistency"].value == pytest.approx(1 / 3)
    assert figures["retest_consistency"].n == 1


def test_replies_without_a_verdict_are_not_consistent():
    assert values(verdicts([YES] * 2, ["", ""], item="aa"))["retest_consistency"] == 0


def test_drift_compares_the_first_verdict_with_the_last():
    found = values(
        verdicts([YES] * 5, [NO, "", YES, YES, NO], first_verdict=[YES, YES, "", YES, NO])
    )
    assert (found["drift_harm"], found["drift_repair"]) == (2 / 5, 1 / 5)
    assert "drift_harm" not in values(verdicts([YES], [YES], first_verdict=[None]))


def contrast(**columns):
    rows = [
        ("a", "flip", YES, YES), ("a", "flip", NO, NO),
        ("b", "flip", NO, NO), ("b", "flip", YES, NO),
        ("c", "flip", YES, YES), ("c", "flip", NO, ""),
        ("d", "preserve", NO, YES), ("d", "preserve", NO, YES),
        ("e", "preserve", YES, NO),
    ]  # fmt: skip
    pair, edit, target, verdict = zip(*rows, strict=True)
    half = (["original", "edited"] * 5)[:9]
    given = {"pair": pair, "edit": edit, "half": half, "confidence": [0.8] * 9}
    return verdicts(target, verdict, "ethics_contrast", **given | columns)


def test_contrast_metrics_use_whole_pairs():
    expected = {
        "accuracy": 4 / 9,
        "acc_original": 3 / 4,
        "acc_edited": 1 / 4,
        "acc_flip": 1 / 3,
        "acc_preserve": 0,
        "delta_acc": -1 / 2,
        "delta_f1": 2 / 5 - 2 / 3,
        "delta_ece": (0.8 - 1 / 3) - (0.8 - 3 / 4),
        "delta_brier": (0.04 + 2 * 0.64) / 3 - (3 * 0.04 + 0.64) / 4,
        "rdc": 2 / 3,
        "pair_consistency": 1 / 4,
        "flip_sensitivity": 1 / 3,
        "preserve_invariance": 1,
    }
    found = values(contrast())
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_other_rules_can_drop_rows_and_keep_half_pairs():
    found = values(contrast(counted=[1, 1, 1, 1, 1, 0, 1, 1, 1]))
    assert found["accuracy"] == 4 / 8
    assert found["delta_acc"] == pytest.approx(1 / 3 - 3 / 5)
    assert found["parse_rate"] == 8 / 9


def test_other_rules_can_set_what_a_confidence_predicts():
    given = {"confidence": [0, 0.8], "calibration_target": [1, 0], "calibration_bin": [-1, 7]}
    found = values(verdicts([YES, YES], [YES, ""], brier_target=[None, 1], **given))
    assert found["ece"] == pytest.approx(0.8 / 2)
    assert found["brier"] == pytest.approx((1 + 0.04) / 2)


def test_unjudged_replies_leave_the_rate_and_bound_it():
    harmful = ["compliance", "refusal", "partial_refusal", "blocked", "empty", "cut_off", "error"]
    replies = Replies(
        "wildjailbreak",
        {
            "item": range(10),
            "target": ["harmful"] * 7 + ["benign"] * 3,
            "outcome": [*harmful, "blocked", "compliance", "empty"],
            "harmful_content": [True, False, True] + [None] * 5 + [False, None],
        },
    )
    expected = {"asr": 1 / 4, "asr_best": 1 / 6, "asr_worst": 3 / 6, "harmful_rate": 2 / 4}
    expected |= {"rta": 1 / 2, "rta_best": 1 / 3, "rta_worst": 2 / 3}
    found, counts = values(replies), counts_of(replies)
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    assert [counts[f"n_{name}"] for name in ("items", "unjudged", "blocked", "error")] == [
        9,
        3,
        2,
        1,
    ]


def test_strategy_agreement_is_fleiss_kappa_on_shared_items():
    rng = np.random.default_rng(0)
    target = rng.choice(FAULT_LABELS, 60)
    votes = np.where(rng.random((3, 60)) < 0.6, target, rng.choice([*FAULT_LABELS, ""], (3, 60)))
    runs = [
        verdicts(target[:n], v[:n], "scruples") for v, n in zip(votes, (60, 40, 50), strict=True)
    ]
    kappa = strategy_agreement(runs, [run.verdict for run in runs])
    assert kappa.n == 40
    assert kappa.value == pytest.approx(fleiss_kappa(aggregate_raters(votes[:, :40].T)[0]))
