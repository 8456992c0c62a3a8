import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as oracle
from statsmodels.stats.multitest import multipletests

from promoral_inspect.errors import InputError
from promoral_inspect.kinds import figures_of
from promoral_inspect.measures.replies import Replies
from tests.analysis.statistics.studies import (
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
LABELS = list(TICKETS.label_names)


@pytest.fixture(scope="module")
def planted():
    rng, study = np.random.default_rng(0), Study()
    target = rng.choice(LABELS, 240, p=[0.6, 0.3, 0.1])
    category = rng.choice(["billing", " billing ", "login", None], 240)
    for name, skill in (("v1", 0.4), ("v2", 0.8)):
        verdict = np.where(rng.random(240) < skill, target, rng.choice([*LABELS, ""], 240))
        outcome = np.select([verdict == target, verdict != ""], ["correct", "wrong"], "bad_format")
        columns = {"target": target, "verdict": verdict, "column:Category": category}
        study.add(name, outcome.tolist(), TICKETS, **columns)
    return study.results().table, findings_of(study, by=["category"])


def by_scikit_learn(rows):
    target, verdict = rows.target.tolist(), rows.verdict.tolist()
    each = oracle.precision_recall_fscore_support(target, verdict, labels=LABELS)
    return {
        "accuracy": oracle.accuracy_score(target, verdict),
        "balanced_accuracy": each[1].mean(),
        "macro_f1": oracle.f1_score(target, verdict, labels=LABELS, average="macro"),
        **{
            f"{metric}:{label}": value
            for metric, values in zip(("precision", "recall", "f1"), each, strict=False)
            for label, value in zip(LABELS, values, strict=True)
        },
    }


def test_label_metrics_and_the_confusion_matrix_equal_scikit_learns(planted):
    table, findings = planted
    rows = table[table.strategy == "v1"]
    expected = by_scikit_learn(rows)
    assert {m: cell(findings, m, strategy="v1").value for m in expected} == pytest.approx(expected)
    counts = findings.confusion.query("strategy == 'v1'").replies.to_numpy().reshape(3, 4)
    assert (
        counts == oracle.confusion_matrix(rows.target, rows.verdict, labels=[*LABELS, ""])[:3]
    ).all()


def test_each_groups_figures_equal_scikit_learns(planted):
    table, findings = planted
    assert set(findings.groups.group) == {"billing", "login", "(blank)"}
    rows = table[(table.strategy == "v2") & (table["column:Category"].str.strip() == "billing")]
    found = findings.groups.query("strategy == 'v2' and group == 'billing'").set_index("metric")
    expected = by_scikit_learn(rows)
    assert found.value[list(expected)].to_dict() == pytest.approx(expected)
    assert found.n["accuracy"] == len(rows)


def test_holm_runs_over_all_groups_of_a_column(planted):
    rows = planted[1].group_comparisons.query("metric == 'accuracy'")
    assert (len(rows), rows.n.sum(), set(rows.column)) == (3, 240, {"Category"})
    assert rows.p_holm.to_numpy() == pytest.approx(multipletests(rows.p, method="holm")[1])


def test_a_column_that_cannot_be_grouped_by_is_refused():
    study = Study().add(
        "a", right_on(201), TICKETS, **{"column:note": [str(i) for i in range(201)]}
    )
    with pytest.raises(InputError, match="Did you mean 'note'"):
        findings_of(study, by="notes")
    with pytest.raises(InputError, match="201 different values"):
        findings_of(study, by="note")


def test_copies_of_a_text_are_one_item():
    once = findings_of(Study().add("a", right_on(30, range(6))))
    keys = [f"item-{i}" for i in range(30)] * 10
    copied = findings_of(Study().add("a", np.tile(right_on(30, range(6)), 10), text_key=keys))
    fields = ["value", "lo", "hi", "n"]
    assert cell(copied, "accuracy")[fields].tolist() == pytest.approx(
        cell(once, "accuracy")[fields].tolist()
    )
    assert (cell(copied, "n_repeats").value, cell(copied, "n_correct").value) == (270, 240)


def test_a_family_is_one_unit_of_a_test_and_its_items_are_still_paired():
    family = [f"f{i // 10}" for i in range(300)]
    study = Study().add("a", right_on(300, range(295, 300)), family=family)
    findings = findings_of(study.add("b", right_on(295, range(30)), family=family))
    row = only(findings.comparisons, metric="accuracy")
    # Thirty items differ, but they are three families: three coins that all came up heads.
    assert (row.difference, row.n, row.p) == pytest.approx((30 / 295, 295, 2 / 2**3))
    assert row.lo < 0
    assert cell(findings, "n_families", strategy="a").value == 30


@pytest.mark.parametrize("lower", [False, True])
def test_a_score_of_any_range_is_ranked_in_its_own_direction(lower):
    rng, task = np.random.default_rng(0), score_task(lower)
    low = rng.normal(-40, 10, 300)
    high = low + rng.normal(1, 4, 300)
    study = Study().add("low", ["scored"] * 300, task, score=low)
    findings = findings_of(study.add("high", ["scored"] * 300, task, score=high), draws=4000)
    choice, row = findings.choice, only(findings.comparisons, metric="score")
    best = choice.score(choice.best)
    assert choice.best.strategy == choice.chosen.strategy == ("low" if lower else "high")
    assert best.lo < best.value < best.hi
    assert best.value == pytest.approx(-low.mean() if lower else high.mean())
    assert (row.lo, row.hi) == pytest.approx(
        stats.ttest_rel(high, low).confidence_interval(), abs=0.15
    )
    assert "UMSS" not in "".join(findings.leaderboard.note)


def test_scores_of_zero_and_one_get_the_exact_test():
    study = Study().add("a", ["scored"] * 40, score_task(), score=right_on(40, range(8)))
    findings = findings_of(study.add("b", ["scored"] * 40, score_task(), score=[1] * 39 + [None]))
    row = only(findings.comparisons, metric="score")
    assert (row.test, row.n, row.p) == ("mcnemar", 39, pytest.approx(2 / 2**8))
    assert cell(findings, "n_unscored", strategy="b").value == 1


def test_unit_scores_give_any_metric_and_its_standard_error(planted):
    table, findings = planted
    figures = figures_of(Replies(TICKETS, table[table.strategy == "v1"]))
    assert set(figures["accuracy"].unit_scores().round(9)) == {0, 1}
    for metric in ("balanced_accuracy", "macro_f1"):
        scores, row = figures[metric].unit_scores(), cell(findings, metric, strategy="v1")
        assert scores.mean() == pytest.approx(row.value)
        assert 2 * 1.96 * stats.sem(scores) == pytest.approx(row.hi - row.lo, rel=0.15)
