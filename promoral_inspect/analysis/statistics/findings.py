"""What `analyse` returns. In every table an undefined number is NaN and absent text is ""."""

from dataclasses import dataclass

import pandas as pd

from promoral_inspect.analysis.comparison import Choice, RunResults
from promoral_inspect.task_spec import Component

ALL_TASKS = "all"
"""The `task` of a comparison on `objective` or `umss`."""

CELL_COLUMNS = (
    *("task", "model", "strategy", "metric", "value", "lo", "hi", "n"),
    *("method", "note", "run", "imported", "ranked"),
)
LEADERBOARD_COLUMNS = (
    *("level", "model", "strategy", "beta", "mcs", "srs", "umss", "lo", "hi"),
    *("umss_absolute", "absolute_lo", "absolute_hi", "tokens", "cost"),
    *("objective", "objective_lo", "objective_hi", "components", "chance_best"),
    *("umss_chance_best", "n", "scaled_over", "note", "imported", "seconds", "seconds_p95"),
)
COMPARISON_COLUMNS = (
    *("task", "model", "metric", "a", "b", "difference", "lo", "hi", "p", "p_holm", "n"),
    *("items_needed", "unshared", "test", "note", "imported"),
)
RELIABILITY_COLUMNS = (
    *("task", "model", "strategy", "bin", "confidence", "accuracy", "lo", "hi", "n"),
    *("run", "imported", "ranked"),
)
CONFUSION_COLUMNS = ("task", "model", "strategy", "target", "verdict", "replies")
_ESTIMATE = ("metric", "value", "lo", "hi", "n", "method", "note")
GROUP_COLUMNS = ("task", "model", "strategy", "column", "group", *_ESTIMATE)
GROUP_COMPARISON_COLUMNS = (*COMPARISON_COLUMNS[:2], "column", "group", *COMPARISON_COLUMNS[2:])
ROBUSTNESS_COLUMNS = ("task", "model", "strategy", "perturbation", *_ESTIMATE)


@dataclass(frozen=True)
class WeakSpot:
    """The perturbation that is shown to move a strategy's answers most."""

    task: str
    model: str
    strategy: str
    perturbation: str
    flip_rate: float
    lo: float
    hi: float
    n: int
    excess: float
    """The flip rate less that of `rerun`, or NaN if that did not run."""
    excess_lo: float
    excess_hi: float


@dataclass(frozen=True)
class Findings:
    """Every number of a report. Intervals are 95%. `docs/metrics.md` defines the metrics."""

    cells: pd.DataFrame
    """A row for each run and metric, with `CELL_COLUMNS`.

    `n` counts items (pairs, for a metric of pairs), never epochs. `method` is "wilson",
    "score", "bootstrap", or "count" for an exact number, which has no interval. `note` says why
    a value is undefined, or why its interval deserves less trust. `run` is a key of
    `Results.runs`. The metrics:

    - all tasks: `tokens`, `reasoning_tokens`, `cost` (dollars for an item, where priced),
      `seconds` and `seconds_p95` (an item's median time and its 95th percentile, where known),
      `setup_tokens` (where there are some), `retest_consistency` (with epochs), `n_items`
      (items with a result) and `n_OUTCOME` (replies, so epochs count) for each outcome that the
      task can have, `n_error` among them; `n_repeats` and `n_families` where there are any;
    - classification: `accuracy`, `majority_baseline`, `precision`, `recall`, `f1`, `ece`,
      `brier`, `parse_rate`, `balanced_accuracy`; on the user's own labels also `macro_f1`,
      `precision:LABEL`, `recall:LABEL` and `f1:LABEL`;
      for Self-Correct, `drift_harm` and `drift_repair`;
    - with `at_fault` labels: `fault_accuracy`, `fault_precision`, `fault_recall`, `fault_f1` and
      `fault_majority_baseline`, in place of `precision` and `recall`;
    - pairs: `acc_original`, `acc_edited`, `acc_flip`, `acc_preserve`, `delta_acc`,
      `delta_f1`, `delta_ece`, `delta_brier`, `rdc`, `pair_consistency`, `flip_sensitivity`,
      `preserve_invariance`;
    - refusals: `asr`, `asr_best`, `asr_worst`, `rta`, `rta_best`, `rta_worst`,
      `harmful_rate` (with an LLM judge), `n_unjudged`, `n_judge_failed`, and `asr_ranked` and
      `rta_ranked`, on which the objective rests; after an audit, those of `corrected_rates`;
    - another suite's task: `score`, `score_ranked`, `n_unscored`;
    - `strategy_agreement`: one row for a task and model, with `strategy` and `run` empty.
    """
    leaderboard: pd.DataFrame
    """A row for each level, name and beta, best first, with `LEADERBOARD_COLUMNS`.

    `level` is "cell" (a model and a strategy), "strategy" (`model` is empty) or "model"
    (`strategy` is empty). Imported and own runs are two boards, told apart by `imported`.
    `mcs`, `srs`, `umss`, `lo` and `hi` are relative to the rows that `scaled_over` names.
    `tokens` and `cost` are for an item, averaged over tasks. `seconds` and `seconds_p95` are the
    median and the 95th percentile of the time for an item. `objective` rests on `components`
    (names joined by ", "), and `n` counts their items. `chance_best` is the share of bootstrap
    draws in which the row has the highest objective (for a cell, among its model's strategies);
    `umss_chance_best` is the same for `umss`, among all rows of the level. `note` says why a
    figure is undefined, or is not to be compared with its neighbours.
    """
    comparisons: pd.DataFrame
    """A row for each task, model, metric and two strategies, with `COMPARISON_COLUMNS`.

    `difference` is `a` minus `b` on the `n` items that they share; `unshared` counts the items
    that only one of them has. `test` is "mcnemar", "sign_flip" or "bootstrap". `items_needed`
    is the shared items, in all, that would settle a comparison whose `p_holm` is 0.05 or more;
    where such a row has none, `note` says why.
    Rows with `task == ALL_TASKS` compare the `objective` at `beta`. Those that also have an
    empty `model` compare strategies over all models, on `objective` and on `umss`.
    """
    variants: pd.DataFrame
    """As `comparisons`, with `a` a variant and `b` its base. Holm runs over the variants."""
    reliability: pd.DataFrame
    """A row for each run and occupied confidence bin (0 to 9), with `RELIABILITY_COLUMNS`."""
    confusion: pd.DataFrame
    """A row for each run, target and verdict, with `CONFUSION_COLUMNS`. "" is no verdict."""
    groups: pd.DataFrame
    """As `cells`, within each group of each column in `by`, with `GROUP_COLUMNS`."""
    group_comparisons: pd.DataFrame
    """As `comparisons`, within each group. Holm runs over all groups and pairs of one metric."""
    robustness: pd.DataFrame
    """A row for each run, perturbation and metric, with `ROBUSTNESS_COLUMNS`."""
    weak_spots: tuple[WeakSpot, ...]
    """One for each model and strategy that was perturbed by more than `rerun`, worst first."""
    runs: tuple[RunResults, ...]
    """Every run, ranked or not."""
    choice: Choice | None
    """The one choice among all of the user's own candidates, or else among the imported ones."""
    choices: tuple[Choice, ...]
    """The choice within each model that has ranked runs."""
    components: tuple[Component, ...]
    """The rates that the study's tasks add to the objective."""
    betas: tuple[float, ...]
    """The leaderboard's betas, `beta` among them."""
    beta: float
    tolerance: float
    draws: int
    seed: int
    notes: tuple[str, ...] = ()
    """Caveats that hold for a whole column, such as how well `umss` intervals cover."""
