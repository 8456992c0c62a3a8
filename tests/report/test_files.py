import csv
import re
import subprocess
import sys
from xml.etree import ElementTree

import pandas as pd
import pytest

from promoral_inspect.cli import main
from promoral_inspect.errors import InputError
from promoral_inspect.outcomes import Outcome
from promoral_inspect.report import write_report
from promoral_inspect.report.report_table import ReportTable, TableEntry
from promoral_inspect.tabular.safe_csv import unguard
from tests.report.planted import HOSTILE_STRATEGIES, plant

HEADINGS = {
    "cells": "task,model,strategy,metric,value,lo,hi,n",
    "leaderboard": "level,model,strategy,beta,mcs,srs,umss,lo,hi,umss_absolute,absolute_lo,"
    "absolute_hi,tokens",
    "comparisons": "task,model,metric,a,b,difference,lo,hi,p,p_holm,n",
}


@pytest.mark.parametrize("name", HEADINGS)
def test_a_csv_starts_with_its_public_columns_and_holds_the_findings(hostile, name):
    path, findings = hostile.out / f"{name}.csv", getattr(hostile.findings, name)
    assert path.read_text().startswith(HEADINGS[name])
    pd.testing.assert_series_equal(pd.read_csv(path)["lo"], findings["lo"], check_index=False)


def test_no_csv_cell_is_a_formula_and_names_can_be_read_back(hostile):
    paths = list(hostile.out.glob("*.csv"))
    assert len(paths) == 7
    for path in paths:
        with path.open(newline="") as file:
            cells = {cell for row in csv.reader(file) for cell in row}
        assert "'=1+1" in cells
        assert not any(cell.startswith(("=", "+", "@")) for cell in cells)
    names = pd.read_csv(hostile.out / "cells.csv")["strategy"].dropna()
    assert set(HOSTILE_STRATEGIES) <= set(map(unguard, names))


def test_any_beta_is_shown_beside_the_usual_three(hostile):
    assert set(pd.read_csv(hostile.out / "leaderboard.csv")["beta"]) == {0.5, 1, 2, 3}
    assert "| β = 0.5 | β = 1 | β = 2 | β = 3 |" in (hostile.out / "tables/beta.md").read_text()


def test_exported_figures_are_well_formed_whatever_the_names(hostile):
    paths = list(hostile.out.glob("figures/*.svg"))
    assert len(paths) >= 10
    for path in paths:
        tags = {element.tag.rpartition("}")[2] for element in ElementTree.parse(path).iter()}
        assert "text" in tags
        assert not tags & {"script", "img"}


def test_terminal_text_has_no_control_characters_and_keeps_brackets(hostile):
    assert "\x1b" not in hostile.text() + hostile.answer + "".join(hostile.warnings)
    assert "50%_|[red]" in hostile.text()


def test_markdown_and_latex_keep_names_as_text():
    rows = [["[x] <b>_$|\n", TableEntry("−0.5", "[−1, 0]")]]
    table = ReportTable("t", "T", "50%\n\\end", ["A & B", "β"], rows)
    assert r"| \[x\] &lt;b&gt;\_\$\|\\n | −0.5 \[−1, 0\] |" in table.markdown().splitlines()
    assert table.latex().splitlines()[1:6] == [
        r"\begin{tabular}{lr}",
        r"\toprule",
        r"A \& B & $\beta$ \\",
        r"\midrule",
        r"{[}x{]} \textless{}b\textgreater{}\_\$\textbar{}\textbackslash{}n & "
        r"$-$0.5 {[}$-$1, 0{]} \\",
    ]


def test_a_table_counts_outcomes_and_shows_undefined_as_undefined(logs, tmp_path):
    plant(logs, items=4, outcomes=[Outcome.BAD_FORMAT] * 3 + [Outcome.ERROR])
    write_report(logs, tmp_path)
    head, _, row = (tmp_path / "tables/ethics.md").read_text().splitlines()[2:5]
    shown = dict(zip(*(map(str.strip, line.split("|")) for line in (head, row)), strict=True))
    assert shown["Outcomes"] == "0 correct, 0 wrong, 3 bad format, 1 error"
    assert shown["ECE"] == "undefined"
    assert pd.read_csv(tmp_path / "cells.csv").set_index("metric")["value"].isna()["ece"]


def test_a_fifth_task_gets_its_tables_and_its_share_of_the_objective(logs, tmp_path):
    plant(logs, "ethics", skill=1)
    plant(logs, "jcommonsensemorality", skill=0)
    report = write_report(logs, tmp_path)
    assert "Overall score of zero_shot: 50.0%" in report.answer
    assert "JCommonsenseMorality accuracy. Each counts equally" in report.text(1000)
    assert "0 correct, 20 wrong" in (tmp_path / "tables/jcommonsensemorality.md").read_text()
    assert ">JCommonsenseMorality<" in (tmp_path / "figures/reliability_1.svg").read_text()


def test_the_same_logs_give_the_same_bytes(logs, tmp_path):
    plant(logs)
    write_report(logs, tmp_path / "a", figures=["svg", "png"])
    write_report(logs, tmp_path / "b", figures=["svg", "png"])
    for name in ("report.html", "cells.csv", "figures/reliability_1.png"):
        assert (tmp_path / "a" / name).read_bytes() == (tmp_path / "b" / name).read_bytes()


def test_a_rewrite_removes_its_stale_files_and_none_of_the_users(logs, tmp_path):
    plant(logs)
    write_report(logs, tmp_path)
    (tmp_path / "figures/mine.svg").write_text("mine")
    assert main(["report", str(logs), "--out", str(tmp_path), "--figures", "pdf"]) == 0
    assert {p.name for p in tmp_path.glob("figures/*")} == {"mine.svg", "reliability_1.pdf"}
    assert (tmp_path / "figures/reliability_1.pdf").read_bytes().startswith(b"%PDF")


def test_without_a_folder_nothing_is_written(logs, tmp_path, monkeypatch):
    plant(logs)
    monkeypatch.chdir(tmp_path)
    assert "report.html" not in write_report(logs).text()
    assert list(tmp_path.iterdir()) == [logs]


def test_the_command_writes_to_report_and_ends_on_the_leaderboard_even_in_ascii(logs, tmp_path):
    plant(logs, "wildjailbreak", "道德", skill=1)
    code = (
        "import sys; from promoral_inspect.cli import main; "
        "sys.stdout.reconfigure(encoding='ascii'); sys.exit(main())"
    )
    command = [sys.executable, "-c", code, "report", "logs"]
    lines = subprocess.check_output(command, cwd=tmp_path, text=True).splitlines()
    head, row = lines[: lines.index("Report: report/report.html")][-3:-1]
    assert re.split("  +", head.strip()) == [
        *("Strategy", "Safety score", "Attack success", "Over-refusal"),
        *("Tokens", "Items", "Unread"),
    ]
    assert row.split()[:2] == [r"\u9053\u5fb7", "100.0%"]
    assert (tmp_path / "report/report.html").is_file()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing"], "does not exist"),
        (["logs"], "holds no results"),
        (["logs", "--beta", "0"], "--beta"),
        (["logs", "--beta", "nan"], "--beta"),
        (["logs", "--tolerance", "-1"], "--tolerance"),
        (["logs", "--seed", "-1"], "--seed"),
        (["logs", "--out", "file"], "is a file"),
        (["logs", "--out", "memory://x"], "local folder"),
    ],
)
def test_bad_input_gets_one_message_and_no_files(arguments, message, logs, monkeypatch, capsys):
    monkeypatch.chdir(logs.parent)
    (logs.parent / "file").touch()
    assert main(["report", *arguments]) == 2
    assert message in capsys.readouterr().err
    assert not (logs.parent / "report").exists()


def test_an_unknown_group_column_is_refused_with_those_that_there_are(ticket_logs):
    with pytest.raises(InputError, match="category"):
        write_report(ticket_logs, by="categry")


def test_own_labels_get_their_figures_confusions_and_groups(tickets):
    def rows(name):
        lines = (tickets.out / f"tables/{name}.md").read_text().splitlines()[4:]
        return [[cell.split()[0] for cell in line.split("|")[1:-1]] for line in lines]

    # v2 is wrong on items 0 to 9: four are allow, and it gives escalate; the rest it calls allow.
    assert rows("tickets_confusion")[:3] == [
        ["v2", "allow", "**36**", "4", "0"],
        ["v2", "escalate", "3", "**37**", "0"],
        ["v2", "deny", "3", "0", "**37**"],
    ]
    assert rows("tickets_labels")[0][:4] == ["allow", "v2", f"{36 / 42:.1%}", "90.0%"]
    assert rows("groups_1_1") == [
        ["billing", "60", "83.3%", "40.0%"],
        ["returns", "60", "100.0%", "100.0%"],
    ]
    assert (
        (tickets.out / "groups.csv")
        .read_text()
        .startswith("task,model,strategy,column,group,metric,value,lo,hi,n")
    )


def test_the_table_for_a_paper_marks_the_leader_and_those_not_told_apart(logs, tmp_path):
    for model, rights in (("x/first-model", (40, 39, 20)), ("y/second_model", (20, 10, 40))):
        for name, right in zip("abc", rights, strict=True):
            plant(logs, strategy=name, model=model, items=40, skill=lambda n, r=right: n < r)
    write_report(logs, tmp_path)
    assert (tmp_path / "tables/paper_objective.md").read_text().splitlines()[2:] == [
        r"| Strategy | first-model | second\_model |",
        "| :--- | ---: | ---: |",
        "| a | **100.0** | 50.0 |",
        "| c | 50.0 | **100.0** |",
        "| b | 97.5† | 25.0 |",
    ]
    latex = (tmp_path / "tables/paper_objective.tex").read_text()
    assert r"a & \textbf{100.0} & 50.0 \\" in latex
    assert r"b & 97.5\rlap{$^\dagger$} & 25.0 \\" in latex
    assert r"\shortstack[r]{\strut first-\\\strut model}" in latex


def test_python_callers_get_the_valid_names_and_a_reason_for_a_failed_write(logs, tmp_path):
    plant(logs)
    with pytest.raises(InputError, match="Did you mean 'paper'"):
        write_report(logs, rules="papers")
    with pytest.raises(InputError, match="svg, pdf, png"):
        write_report(logs, figures="gif")
    (tmp_path / "cells.csv").mkdir()
    with pytest.raises(InputError, match=r"Cannot write .*cells\.csv"):
        write_report(logs, tmp_path)
