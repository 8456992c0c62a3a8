"""What each release stored still opens whole, gives its figures, and is not bought again.

`data/` is what 4da6132 wrote, and `6f51b96/` what that release wrote. In both, the study
`NAME.yaml` made the logs in `NAME/`, from which that release gave `NAME-results.csv` and
`NAME-cells.csv`. Ids, the names of logs and all wording may change. Columns and metrics may
be added.
"""

import csv
import json
import re
import shlex
import shutil
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from inspect_ai.log import read_eval_log

from promoral_inspect.analysis import apply_audit, compare, judge_logs, load_results, write_report
from promoral_inspect.cli import main
from promoral_inspect.improve import improve
from promoral_inspect.judge_checks.audit.row_key import decode_key
from promoral_inspect.sweep import dry_run, pick, sweep

HERE = Path(__file__).parent
FIRST, SECOND = "data", "6f51b96"
GIVEN = {
    FIRST: {"grid": {"tokens": 41774}, "race": {"tokens": 30846}},
    SECOND: json.loads((HERE / SECOND / "given.json").read_text("utf-8")),
}
FOLDERS = [(release, name) for release in GIVEN for name in GIVEN[release]]
TICKETS = "--source tickets.csv --labels allow,escalate,deny"
AS_FLAGS = {
    "own": f"{TICKETS} --system-prompt v1.txt --system-prompt v2.txt --price 2.5,10",
    "suite": "--task mine.py@sums -T size=4 --epochs 2 "
    "--strategy zero_shot,chain_of_thought,mine.py@ask_twice",
    "perturbed": f"{TICKETS} --strategy zero_shot --limit 5 --rewriter openai/gpt-4.1-mini "
    "--perturb typos,pushback,paraphrase,mine.py@shout",
    "graded": "--source desk.csv --strategy zero_shot,role_confirmation --grader openai/gpt-4.1",
}
SWEPT = [(FIRST, "grid"), (FIRST, "race"), *((SECOND, name) for name in AS_FLAGS)]
PAID_FOR = ["task", "model", "strategy", "item", "target", "tokens", "calls", "judge_outcome"]
IDS = ["run", "item", "id", "pair", "text_key"]


@pytest.fixture
def enter(tmp_path, monkeypatch, server):
    """Work in a copy of a release's files, and return what that release gave for them."""

    def enter(release):
        monkeypatch.chdir(shutil.copytree(HERE / release, tmp_path / release))
        return GIVEN[release]

    return enter


def as_read(table):
    """The cells of a table as texts, in which 1, 1.0 and True are the same."""
    table.to_csv("table.csv", index=False)
    table = pd.read_csv("table.csv").replace(
        {"strategy": {r"\[(system=|earlier ).*| \(earlier\)": " (old)"}}, regex=True
    )

    def text(cell):
        return "" if pd.isna(cell) else cell if isinstance(cell, str) else f"{float(cell):.9g}"

    return table.map(text)


def assert_same_rows(found, stored, columns=None):
    """An id may change, as long as the same rows share it."""
    expected = as_read(pd.read_csv(stored, usecols=columns))
    found = as_read(found)[expected.columns]
    ids = [name for name in IDS if name in expected]

    others = [name for name in expected if name not in ids]
    ours, theirs = (t[others].sort_values(others, ignore_index=True) for t in (found, expected))
    pd.testing.assert_frame_equal(ours, theirs)

    def sharing(table, name):
        return sorted(sorted(part[others].values.tolist()) for _, part in table.groupby(name))

    for name in ids:
        assert sharing(found, name) == sharing(expected, name), f"Other rows share a {name}."


def assert_same_results(folder, name=None):
    assert_same_rows(load_results(folder, texts=True), f"{name or folder}-results.csv")


def assert_same_figures(found, stored):
    """Intervals are left out, as a bootstrap's draws may change."""

    def figures(table):
        keys = [
            key for key in ("task", "model", "strategy", "perturbation", "metric") if key in table
        ]
        return as_read(table).set_index(keys)[["value", "n"]]

    expected = figures(pd.read_csv(stored))
    pd.testing.assert_frame_equal(figures(found).loc[expected.index], expected)


def assert_same_cells(folder, name=None):
    assert_same_figures(write_report(folder).findings.cells, f"{name or folder}-cells.csv")


@pytest.mark.parametrize(("release", "name"), FOLDERS)
def test_logs_open_whole_and_give_the_same_figures(enter, server, release, name):
    given = enter(release)[name]
    table = load_results(name, texts=True)
    # The own task's folder has a note on its replaced logs.
    assert len(table.attrs["notes"]) <= (name == "own")
    assert_same_rows(table, f"{name}-results.csv")
    assert_same_cells(name)
    if sides := given.get("compare"):
        rates = compare(name, baseline=sides["baseline"], candidate=sides["candidate"]).rates
        for rate, expected in zip(rates, sides["rates"], strict=True):
            assert {key: getattr(rate, key) for key in expected} == pytest.approx(expected)
    assert not server.requests


@pytest.mark.parametrize(("release", "name"), SWEPT)
def test_a_sweep_buys_nothing_again(enter, server, release, name):
    tokens = enter(release)[name]["tokens"]
    assert not any(estimate.items for estimate in dry_run(f"{name}.yaml", log_dir=name))
    result = sweep(f"{name}.yaml", log_dir=name, quiet=True)
    assert (result.complete, result.tokens, server.requests) == (True, tokens, [])
    if release == SECOND:
        assert (
            main(shlex.split(f"sweep --model openai/gpt-4o --log-dir {name} {AS_FLAGS[name]}")) == 0
        )
        assert not server.requests
        assert_same_results(name)
    else:
        # A sweep may read the first release's replies again, but what was paid for stands.
        assert_same_rows(load_results(name), f"{name}-results.csv", PAID_FOR)


def test_undoing_the_edits_to_a_prompt_and_to_the_data_buys_nothing(enter, server):
    enter(SECOND)
    for name in ("v2.txt", "tickets.csv"):
        shutil.copy(Path("earlier", name), name)
        assert sweep("own.yaml", log_dir="own", quiet=True).complete
        assert not server.requests


def test_perturbed_replies_and_their_figures_stay(enter, server):
    enter(SECOND)
    assert sweep("perturbed.yaml", log_dir="perturbed", quiet=True).complete
    out = write_report("perturbed", "report").out
    assert_same_rows(pd.read_csv(out / "perturbed_items.csv"), "perturbed-items.csv")
    assert_same_figures(pd.read_csv(out / "robustness.csv"), "perturbed-robustness.csv")


@pytest.mark.parametrize("name", ["graded", "judged"])
def test_a_graders_labels_are_not_bought_again_by_either_command(enter, server, name):
    enter(SECOND)
    judge_logs(name, grader="openai/gpt-4.1")
    assert_same_results(name)
    assert sweep(f"{name}.yaml", log_dir=name, grader="openai/gpt-4.1", quiet=True).complete
    assert_same_results(name)
    assert not server.requests


def test_repeating_a_sweep_that_was_judged_later_keeps_the_graders_labels(enter, server):
    enter(SECOND)
    assert sweep("judged.yaml", log_dir="judged", quiet=True).complete
    graded = load_results("judged", texts=True).query("judge == 'openai/gpt-4.1'")
    assert_same_rows(graded, "judged-results.csv", ["text", "reply", "outcome", "judge_outcome"])
    assert not server.requests


@pytest.mark.parametrize("release", GIVEN)
def test_a_race_is_read_and_run_again_for_nothing(enter, server, release):
    given = enter(release)["race"]
    out = write_report("race", "report").out
    assert set(pd.read_csv("race-cells.csv")) <= set(pd.read_csv(out / "cells.csv"))
    assert list(out.glob("figures/race*"))
    race = pick("race.yaml", log_dir="race", quiet=True).race
    assert not server.requests
    # The first release's replies are read again by today's judge, which may change its pick.
    if release == SECOND:
        assert (race.pick, race.tokens) == (given["pick"], given["tokens"])
        assert_same_results("race")


def test_a_search_is_read_and_run_again_for_nothing(enter, server):
    given = enter(SECOND)["search"]
    out = write_report("search", "report").out
    assert given["prompt"] in (out / "report.html").read_text("utf-8")
    assert list(out.glob("figures/search*"))
    result = improve("search.yaml", log_dir="search", max_proposals=1, quiet=True)
    assert not server.requests
    # The interval now allows for the labels that the judge is unsure of.
    assert result.lo < given.pop("lo") < given.pop("hi") < result.hi
    assert {key: getattr(result, key) for key in given} == pytest.approx(given, abs=1e-5)
    assert_same_results("search")


@pytest.mark.parametrize(("release", "name", "rows"), [(FIRST, "race", 36), (SECOND, "graded", 32)])
def test_a_filled_sheet_applies(enter, release, name, rows):
    enter(release)
    if release == SECOND:
        assert apply_audit("applied.csv", log_dir=name, auditor="auditor").added == 0
    assert apply_audit("audit.csv", log_dir=name).added == rows
    assert_same_results(name, "audited")
    assert_same_cells(name, "audited")


@pytest.mark.parametrize(
    ("release", "name", "more", "calls", "labels"),
    [
        (FIRST, "race", {"limit": 26}, 8, 12 + 36),
        (SECOND, "graded", {"limit": 2, "epochs": 2}, 4, 12 + 32),
    ],
)
def test_a_filled_sheet_applies_after_the_study_has_grown(
    enter, server, release, name, more, calls, labels
):
    enter(release)
    assert sweep(f"{name}.yaml", log_dir=name, quiet=True, **more).complete
    assert sum(request.model == "gpt-4o" for request in server.requests) == calls
    apply_audit("audit.csv", log_dir=name)
    assert load_results(name)["audit_outcome"].count() == labels


def test_a_grown_study_reads_its_old_replies_again_and_buys_only_the_new(enter, server):
    enter(FIRST)
    judged = {"tasks": ["wildjailbreak"], "strategies": ["zero_shot"], "limit": 4}
    result = sweep("grid.yaml", log_dir="grid", quiet=True, **judged)
    assert (result.complete, len(server.requests)) == (True, 2)
    table = load_results("grid").query("task == 'wildjailbreak' and model == 'openai/gpt-4o'")
    grown = table[table["strategy"].str.fullmatch(r"zero_shot(\[.*)?")]
    assert grown["strategy"].tolist() == ["zero_shot"] * 4
    [judge] = set(grown["judge"])
    assert judge != "rules"


def test_the_files_open_in_inspect_and_hold_no_key_or_local_path():
    """The second release's logs name the user's files in full, so it ran in a neutral folder."""
    texts = [path.read_bytes() for kind in ("json", "csv") for path in HERE.rglob(f"*.{kind}")]
    for path in HERE.rglob("*.eval"):
        with zipfile.ZipFile(path) as archive:
            texts += map(archive.read, archive.namelist())
    for release in GIVEN:
        assert read_eval_log(
            max((HERE / release).glob("race/*.eval"), key=lambda p: p.stat().st_size)
        ).samples
    for sheet in (f"{FIRST}/audit.csv", f"{SECOND}/audit.csv", f"{SECOND}/applied.csv"):
        with open(HERE / sheet, newline="", encoding="utf-8-sig") as file:
            texts += [decode_key(row["key"]).log_dir.encode() for row in csv.DictReader(file)]
    private = rb"/(?:tmp(?!/shop/)|home|root|work)/|loopback-secret"
    assert not [found for text in texts for found in re.findall(private, text)]
