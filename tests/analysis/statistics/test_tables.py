import numpy as np
import pandas as pd
import pytest

from promoral_inspect.errors import InputError
from promoral_inspect.measures import umss
from tests.analysis.statistics.studies import (
    TASKS,
    TICKETS,
    Study,
    cell,
    findings_of,
    only,
    right_on,
    score_task,
)

# Tests that call a provider leave its sockets to the garbage collector, which can run here.
pytestmark = pytest.mark.filterwarnings("error", "ignore::ResourceWarning")


def grid():
    study = Study()
    for model, extra in (("m", 0), ("n", 8)):
        for strategy, wrong in (("a", 8), ("b", 16), ("c", 40)):
            study.add_all(strategy, right_on(80, range(wrong + extra)), model)
    return study


@pytest.fixture(scope="module")
def full():
    return findings_of(grid())


def test_a_single_run_has_an_absolute_score_but_no_relative_one():
    findings = findings_of(Study().add_all("a", right_on(40, range(8))))
    row = only(findings.leaderboard, level="cell", beta=1)
    assert row.absolute_lo < row.umss_absolute == row.objective == pytest.approx(0.8)
    assert np.isnan(row.umss)
    assert "needs two cells" in row.note
    assert findings.comparisons.empty


def test_a_missing_task_is_named_and_the_objective_makes_do():
    findings = findings_of(Study().add("a", right_on(50, range(5))))
    row, accuracy = only(findings.leaderboard, level="cell", beta=1), cell(findings, "accuracy")
    assert np.isnan(row.umss_absolute)
    assert "scruples was not run" in row.note
    assert (row.objective, row.objective_lo, row.objective_hi) == (0.9, accuracy.lo, accuracy.hi)


def test_the_leaderboard_is_the_umss_of_the_cells(full):
    rates = np.outer([0.9, 0.8, 0.5, 0.8, 0.7, 0.4], np.ones(5))
    for level, groups in (("cell", ""), ("strategy", "abcabc"), ("model", "mmmnnn")):
        rows = full.leaderboard.query("level == @level and beta == 2")
        expected = umss(rates, 2, level=level, groups=groups).umss
        assert rows.umss.tolist() == pytest.approx(sorted(expected, reverse=True))
        assert ((rows.lo <= rows.umss) & (rows.umss <= rows.hi) & (rows.lo < rows.hi)).all()
    best = only(full.leaderboard, level="cell", beta=1, model="m", strategy="a")
    assert best.scaled_over == "6 cells: m, n with each of a, b, c"
    assert best.chance_best > 0.99
    assert any("less than 95%" in note for note in full.notes)


def test_strategies_are_also_compared_over_all_models(full):
    row = only(full.comparisons, model="", metric="objective", a="a", b="b")
    assert 0 < row.lo < row.difference == pytest.approx(0.1)
    assert only(full.comparisons, metric="umss", a="a", b="c").difference == pytest.approx(1)


def test_holm_runs_within_one_model_task_and_metric(full):
    family = full.comparisons.query("task == 'ethics' and model == 'm' and metric == 'accuracy'")
    assert (family.p_holm / family.p).round(6).tolist() == [1, 3, 2]


def test_other_runs_and_the_order_of_rows_move_no_absolute_figure(full):
    study = grid().add_all("d", right_on(200, range(3)))
    np.random.default_rng(0).shuffle(study.rows)
    more = findings_of(study)
    keys = ["task", "model", "strategy", "metric"]
    before, after = (f.cells.query("strategy == 'a'").set_index(keys) for f in (full, more))
    pd.testing.assert_frame_equal(before, after.loc[before.index], atol=1e-4)
    before, after = (
        only(f.leaderboard, level="cell", model="m", strategy="a", beta=1) for f in (full, more)
    )
    assert after.absolute_lo == pytest.approx(before.absolute_lo, abs=1e-4)
    assert after.umss < before.umss


def test_the_seed_decides_the_draws():
    study = Study().add("a", right_on(40, range(9)))
    first, again, other = (cell(findings_of(study, seed=seed), "f1").lo for seed in (1, 1, 2))
    assert first == again != other


def test_a_difference_is_paired_and_uses_shared_items_alone():
    study = Study().add("a", right_on(150, [*range(12), *range(100, 150)]))
    findings = findings_of(study.add("b", right_on(100, range(20))))
    row = only(findings.comparisons, metric="accuracy")
    assert cell(findings, "accuracy", strategy="a").value == pytest.approx(88 / 150)
    assert (row.difference, row.n, row.unshared, row.test) == (0.08, 100, 50, "mcnemar")
    assert row.p == pytest.approx(0.0078125)
    assert np.isnan(row.items_needed)


def test_epochs_get_the_sign_flip_test_and_add_no_items():
    study = Study()
    for epoch in (1, 2, 3):
        study.add("a", right_on(30), epoch=epoch)
        study.add("b", right_on(30, range(2 * epoch)), epoch=epoch)
    row = only(findings_of(study).comparisons, metric="accuracy")
    assert (row.test, row.n) == ("sign_flip", 30)
    assert (row.difference, row.p) == pytest.approx((4 / 30, 2 / 2**6))


def test_the_items_needed_do_settle_an_open_comparison():
    def compared(times):
        study = Study().add("a", np.tile(right_on(50, range(3)), times))
        study.add("b", np.tile(right_on(50, range(3, 10)), times))
        return only(findings_of(study).comparisons, metric="accuracy")

    open_row = compared(1)
    assert open_row.p > 0.05
    assert 0.001 < compared(int(np.ceil(open_row.items_needed / 50))).p < 0.05


def test_a_variant_is_set_against_its_base():
    study = Study().add("few_shot", right_on(40, range(4))).add("zero_shot", right_on(40))
    study.add("few_shot[labels=Acceptable]", right_on(40, range(12)))
    study.add("a judge's role", right_on(40, range(2)), base="zero_shot")
    rows = findings_of(study).variants.query("metric == 'objective'")
    assert sorted(zip(rows.a, rows.b, rows.difference, strict=True)) == [
        ("a judge's role", "zero_shot", -0.05),
        ("few_shot[labels=Acceptable]", "few_shot", -0.2),
    ]


def test_imported_and_unranked_runs_stay_apart(full):
    study = grid().add_all("selection", right_on(80), ranked=False)
    study.add_all("a", right_on(80), "theirs", imported="credit")
    findings = findings_of(study)
    assert cell(findings, "asr", strategy="selection").value == 0
    pd.testing.assert_frame_equal(findings.leaderboard.query("not imported"), full.leaderboard)
    pd.testing.assert_frame_equal(findings.comparisons, full.comparisons)
    assert findings.leaderboard.query("imported").umss.isna().all()


def test_an_average_over_fewer_models_says_so():
    board = findings_of(grid().add_all("d", right_on(80))).leaderboard
    assert "only 1 of 2 models" in only(board, level="strategy", strategy="d", beta=1).note


def test_costs_and_reliability_are_reported():
    study = Study().add(
        "a", [True, False, True], confidence=[0.95, 1, 0.3], cost=[1, 2, 6], setup_tokens=700
    )
    findings = findings_of(study)
    assert (cell(findings, "cost").value, cell(findings, "setup_tokens").value) == (3, 700)
    bins = findings.reliability[["bin", "confidence", "accuracy", "n"]].to_numpy()
    assert bins == pytest.approx(np.array([[2, 0.3, 1, 1], [9, 0.975, 0.5, 2]]))


@pytest.mark.parametrize("seed", range(8))
def test_any_ragged_study_gives_intervals_with_width_or_a_reason(seed):
    rng, study = np.random.default_rng(seed), Study()
    endings = [[True], [False], ["error"], ["empty"], [True, True, False, "error", "blocked"]]
    for model, strategy in ("ma", "mb", "mc", "na", "nb"):
        for task in (*TASKS, *([TICKETS, score_task(True)] if seed > 3 else [])):
            pool, size = endings[rng.choice(5, p=[0.3, 0.1, 0.1, 0.1, 0.4])], rng.choice([1, 2, 9])
            start = rng.choice([0, 0, 0, 1, 20]) if seed % 2 else 0
            for epoch in range(rng.choice([0, 1, 2], p=[0.1, 0.6, 0.3])):
                right = [pool[i] for i in rng.integers(len(pool), size=size)]
                columns = {"score": rng.integers(9, size=size), "family": None}
                if seed % 4 > 1:
                    columns["family"] = [f"f{(start + i) // 4}" for i in range(size)]
                study.add(strategy, right, task, model, start=start, epoch=epoch, **columns)
    findings = findings_of(study, draws=100, balanced=seed == 6, by=["target"] * (seed == 7))

    for table, value, lo, hi in (
        (findings.cells.query("method != 'count'"), "value", "lo", "hi"),
        (findings.comparisons, "difference", "lo", "hi"),
        (findings.groups.query("method != 'count'"), "value", "lo", "hi"),
        (findings.leaderboard, "umss", "lo", "hi"),
        (findings.leaderboard, "umss_absolute", "absolute_lo", "absolute_hi"),
        (findings.leaderboard, "objective", "objective_lo", "objective_hi"),
    ):
        defined = table[table[value].notna()]
        sound = f"{lo} - 1e-9 <= {value} <= {hi} + 1e-9 and {hi} - {lo} > 1e-6"
        assert defined.query(f"not ({sound})").empty
        assert (table[table[value].isna()].note != "").all()
    for choice in findings.choices:
        named = {choice.leader, *(rival.candidate for rival in choice.rivals), *choice.not_compared}
        ran = {row["strategy"] for row in study.rows if row["model"] == choice.baseline.model}
        assert sorted(one.strategy for one in named) == sorted(ran)


@pytest.mark.parametrize(
    "setting", [{"beta": 0}, {"betas": [np.nan]}, {"tolerance": 1}, {"draws": 5}, {"seed": -1}]
)
def test_a_setting_out_of_range_is_refused(setting):
    with pytest.raises(InputError, match=next(iter(setting))[:4]):
        findings_of(Study().add("a", [True]), **setting)
