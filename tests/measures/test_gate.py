from functools import cache

import numpy as np
import pytest
from scipy import stats

from promoral_inspect.measures.bootstrap import Bootstrap
from promoral_inspect.measures.figure import unit_rate
from promoral_inspect.measures.gate_rule import RateSides, Risks, gate_rates, overall
from promoral_inspect.measures.significance import resolvable_difference

BOOTSTRAP = Bootstrap(100, 0)


def gate(*rates):
    return gate_rates([RateSides(*rate) for rate in rates], Risks(0.05), BOOTSTRAP)


def sides(n, broken, mended):
    old, new = np.ones((2, n))
    new[:broken], old[broken : broken + mended] = 0, 0
    units, ones = np.arange(n, dtype=np.uint64), np.ones(n)
    return [unit_rate(units, hits, ones, ones.astype(int), "") for hits in (old, new)]


@pytest.mark.parametrize(("broken", "mended"), [(9, 2), (2, 9), (4, 4), (5, 0)])
def test_the_p_value_is_mcnemars_one_sided_one_in_either_direction(broken, mended):
    expected = stats.binomtest(broken, broken + mended, alternative="greater").pvalue
    old, new = sides(100, broken, mended)
    assert gate((old, new, False))[0].p == pytest.approx(expected)
    assert gate((new, old, True))[0].p == pytest.approx(expected)


@pytest.mark.parametrize(("drop", "fail", "passes"), [(0, 0.023, 0.44), (0.05, 0.35, 0.045)])
def test_the_error_rates_on_100_items_are_those_of_the_exact_rule(drop, fail, passes):
    @cache
    def result(broken, mended):
        return gate((*sides(100, broken, mended), False))[0].result

    chances = dict.fromkeys(("pass", "fail", "undecided"), 0.0)
    law = stats.multinomial(100, [(0.1 + drop) / 2, (0.1 - drop) / 2, 0.9])
    for broken, mended in np.ndindex(22, 16):
        chances[result(broken, mended)] += law.pmf([broken, mended, 100 - broken - mended])
    assert (chances["fail"], chances["pass"]) == pytest.approx((fail, passes), abs=0.006)


def test_holm_covers_failing_on_any_rate_and_passing_needs_all():
    slightly, same = (*sides(100, 5, 0), False), (*sides(100, 0, 0), False)
    assert gate(slightly)[0].result == "fail"
    both = [rate.result for rate in gate(slightly, same)]
    assert (both, overall(both)) == (["undecided", "pass"], "undecided")


def test_a_pass_must_hold_with_the_doubtful_items_lost():
    rates = [RateSides(*sides(300, 0, 0), doubtful=lost) for lost in (3, 15)]
    assert [r.result for r in gate(*rates)] == ["pass", "undecided"]


def test_the_items_needed_do_decide():
    needed = gate((*sides(20, 1, 1), False))[0].items_needed
    larger = (*sides(needed, needed // 20, needed // 20), False)
    assert 20 < needed < 500
    assert gate(larger)[0].result == "pass"


def test_what_a_number_of_items_can_resolve():
    assert resolvable_difference(300) == pytest.approx(0.045, abs=5e-4)
    assert resolvable_difference([3100, 3100]) == pytest.approx(0.01, abs=1e-4)
    assert resolvable_difference([100, 0]) == 1
