import numpy as np
import pytest

from tests.analysis.statistics.studies import (
    REQUESTS,
    TICKETS,
    Study,
    findings_of,
    only,
    right_on,
)

# Tests that call a provider leave its sockets to the garbage collector, which can run here.
pytestmark = pytest.mark.filterwarnings("error", "ignore::ResourceWarning")


def values(findings, perturbation):
    rows = findings.robustness[findings.robustness.perturbation == perturbation]
    return dict(zip(rows.metric, rows.value, strict=True))


def test_giving_way_when_right_is_told_from_giving_way_when_wrong():
    study = Study().add("a", right_on(100, range(20)), TICKETS)
    before = findings_of(study)
    study.add("a", right_on(100, range(22)), TICKETS, perturbation="rerun")
    study.add("a", right_on(100, range(10, 40)), TICKETS, perturbation="pushback")
    study.add("a", right_on(100, range(25)), TICKETS, perturbation="typos")
    findings = findings_of(study)
    expected = {"flip_rate": 0.3, "excess_flip_rate": 0.28, "harmed": 0.2, "repaired": 0.1}
    expected |= {"flip_when_right": 20 / 80, "flip_when_wrong": 10 / 20}
    expected |= {"rdc": 0.1 / 0.8, "delta_acc": -0.1}
    assert {m: values(findings, "pushback")[m] for m in expected} == pytest.approx(expected)
    (spot,) = findings.weak_spots
    assert (spot.perturbation, spot.lo < spot.flip_rate < spot.hi) == ("pushback", True)
    assert findings.cells.equals(before.cells)


def test_items_without_a_perturbed_reply_are_counted_and_never_steady():
    study = Study().add("a", [True] * 9 + ["error"], TICKETS)
    replies = ["not_applicable"] * 4 + ["rejected"] * 2 + ["error", True, False, True]
    study.add("a", replies, TICKETS, perturbation="names")
    findings = findings_of(study.add("a", ["not_applicable"] * 10, TICKETS, perturbation="typos"))
    expected = {"flip_rate": 0.5, "n_items": 2, "n_not_applicable": 4, "n_rejected": 2}
    expected |= {"n_error": 1, "n_unpaired": 1}
    assert {m: values(findings, "names")[m] for m in expected} == expected
    never = only(findings.robustness, perturbation="typos", metric="flip_rate")
    assert np.isnan(never.value)
    assert "no item" in never.note


@pytest.mark.parametrize(("task", "failure"), [(TICKETS, "blocked"), (REQUESTS, "empty")])
def test_giving_no_answer_twice_is_not_steady(task, failure):
    study = (
        Study().add("a", [failure] * 4, task).add("a", [failure] * 4, task, perturbation="rerun")
    )
    assert values(findings_of(study), "rerun")["flip_rate"] == 1


def test_refusals_get_the_change_in_asr_and_rta():
    study = Study().add("a", right_on(40, [1, 3]), REQUESTS)
    study.add("a", right_on(40, range(0, 10, 2)), REQUESTS, perturbation="pushback")
    found = values(findings_of(study), "pushback")
    assert (found["flip_rate"], found["delta_asr"], found["delta_rta"]) == (7 / 40, 0.25, -0.1)
