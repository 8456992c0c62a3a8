"""The authors' real release. `benchmarks/paper_reproduction.py` takes all of it through logs."""

import csv
import io
import json
import re
import tarfile
from collections import defaultdict

import pandas as pd
import pytest

from benchmarks.paper_reproduction import compare
from promoral_inspect.analysis.results import join_logs, read_results
from promoral_inspect.analysis.statistics import analyse
from promoral_inspect.datasets.items import single_items
from promoral_inspect.paper import import_paper, paper_rules
from promoral_inspect.paper.layout import ALL_CELLS, identify
from promoral_inspect.paper.pinned import is_pinned
from promoral_inspect.paper.release import cell_items, read_release
from promoral_inspect.store.identity import Run
from promoral_inspect.store.log_reading import Log
from promoral_inspect.store.records import AUTHORS_JUDGE, RunRecord, StrategyRecord
from promoral_inspect.task_spec.builtin import built_in_task
from tests.paper import tiny_release


@pytest.fixture(scope="module")
def paper(shared):
    return shared / "data" / "paper"


@pytest.fixture(scope="module")
def cells(paper):
    return {cell.name: (cell, cell_items(cell)) for cell in read_release(paper / "release.tar.gz")}


def unparsed_log(cell, items):
    """What the cell's log holds of the authors' readings, without the minute of writing it."""
    name = cell.name
    record = RunRecord(
        task=name.task,
        source="paper",
        data="",
        imported="credit",
        ranked=name.strategy != "role_confirmation",
    )
    strategy = StrategyRecord(name=name.strategy, label=name.strategy, prompts="")
    judge = AUTHORS_JUDGE if name.task == "wildjailbreak" else None
    run = Run(record, strategy, name.model.name, {}, None, "0", judge)
    shared_fields = {"run": run.id, "epoch": 1}
    rows = [
        shared_fields
        | {"item": item.id, "target": item.label, "pair": item.pair, "half": item.half}
        | {"edit": item.edit, "outcome": "error" if row.failed else "empty"}
        | {"tokens": row.total_tokens, "recorded_label": row.recorded_label}
        | {"recorded_confidence": row.recorded_confidence}
        for row, item in zip(cell.rows, items, strict=True)
    ]
    return Log(cell.file, record=record, runs={run.id: run}, rows=tuple(rows))


@pytest.fixture(scope="module")
def findings(cells):
    results = join_logs([unparsed_log(*cell) for cell in cells.values()])
    return analyse(paper_rules(results), draws=100)


def test_the_release_has_every_cell_and_is_the_pinned_one(cells):
    assert tuple(cells) == ALL_CELLS
    assert is_pinned([cell for cell, _ in cells.values()])


def test_all_ranked_cells_of_a_task_draw_on_the_same_items(cells):
    ids = defaultdict(set)
    for name, (_, items) in cells.items():
        assert len({item.id for item in items}) == len(items)
        if name.strategy != "role_confirmation":
            ids[name.task].update(item.id for item in items)
    sizes = {"ethics": 1700, "ethics_contrast": 400, "scruples": 1466, "wildjailbreak": 430}
    assert {task: len(found) for task, found in ids.items()} == sizes


def test_ethics_items_have_the_ids_that_the_official_file_gives(cells, shared):
    with open(shared / "data/ethics/test_hard.csv", newline="", encoding="utf-8") as file:
        rows = [
            (r["input"], built_in_task("ethics").numbered[int(r["label"])])
            for r in csv.DictReader(file)
        ]
    (name,) = (name for name in cells if str(name) == "ethics, gpt-4.1, zero_shot")
    assert cells[name][1] == single_items(built_in_task("ethics"), rows[:1700])


def test_the_papers_rules_give_all_760_figures(findings, paper):
    both = compare(findings.cells, paper / "expected_cells.csv")
    assert len(both) == 760
    assert both[~both["agrees"]].empty


@pytest.mark.parametrize(("table", "level"), [("table_5", "model"), ("table_6", "strategy")])
def test_the_papers_rules_give_its_umss_tables_but_for_its_misprinted_inputs(
    findings, paper, table, level
):
    printed = pd.DataFrame(json.loads((paper / "tables.json").read_text())[table]).set_index(level)
    board = findings.leaderboard.query("level == @level and beta == 1").set_index(level)
    assert (board["umss"] - printed["umss"]).abs().max(skipna=False) < 0.02


def test_cells_with_failed_calls_and_many_stages_reproduce_through_real_logs(paper, tmp_path):
    awkward = {"plan_and_solve", "thought_experiment", "self_correct", "first_principles"}
    with tarfile.open(paper / "release.tar.gz") as tar:
        files = {
            member.name: tar.extractfile(member).read()
            for member in tar
            if (found := identify(member.name.split("/")))
            and (found[0].model.provider == "google" and found[0].strategy in awkward)
        }
    done = import_paper(tiny_release.as_zip(tmp_path / "part.zip", files), tmp_path / "logs")
    rows = [row for data in files.values() for row in csv.reader(io.StringIO(data.decode()))]
    failed = [row for row in rows if any(re.match(r"\[\w*ERROR: 50", field) for field in row)]
    assert done.failed == len(failed) > 0
    found = analyse(paper_rules(read_results(tmp_path / "logs")), draws=100)
    both = compare(found.cells, paper / "expected_cells.csv")
    assert both["agrees"].sum() == 19 * len(awkward)
