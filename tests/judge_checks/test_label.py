"""`promoral label`, and the same draw on a sheet."""

import csv
import re
import shutil
import subprocess
from contextlib import contextmanager

import httpx
import pandas as pd
import pytest

from promoral_inspect.analysis import (
    apply_audit,
    compare,
    export_audit,
    export_labels,
    write_report,
)
from promoral_inspect.analysis.results import read_results
from promoral_inspect.cli import main
from promoral_inspect.errors import InputError
from promoral_inspect.sweep import pick, sweep
from tests.commands import BIN, MODEL
from tests.loopback import Server
from tests.planted_support import RUBRICS, support, write_support

SIDES = {"baseline": "v1", "candidate": "v2"}
MARKUP = "<img src=x onerror=alert(1)>"


def person(reply):
    return "fail" if "money back" in reply else "pass"


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    folder = tmp_path_factory.mktemp("support")
    with Server() as server, pytest.MonkeyPatch.context() as patch:
        server.stand_in(patch)
        server.answer = lambda r: support(r) + MARKUP * (r.model != "gpt-4.1")
        sweep(**write_support(folder, 120) | {"rubric": {"no_refund": RUBRICS["no_refund"]}})
    return folder / "logs"


@pytest.fixture
def logs(swept, tmp_path):
    return shutil.copytree(swept, tmp_path / "logs")


@contextmanager
def serving(logs, *words):
    process = subprocess.Popen(
        [BIN / "promoral", "label", logs, *words], stdout=subprocess.PIPE, text=True
    )
    try:
        yield process, next(line.split()[1] for line in process.stdout if line.startswith("Open"))
    finally:
        process.kill()
        process.communicate()


def post(address, **data):
    origin = address.partition("/?")[0]
    return httpx.post(
        address, data=data, headers={"Origin": origin}, trust_env=False, timeout=60
    ).json()


def fill(sheet, label, rows=None):
    table = pd.read_csv(sheet, dtype=str, keep_default_na=False)
    table["label"] = [label(row) for row in table.itertuples()]
    table.head(rows).to_csv(sheet, index=False) if rows else table.to_csv(sheet, index=False)
    return table


def test_labelling_by_keyboard_survives_a_kill_and_ends_with_the_gates_result(
    logs, browser, tmp_path
):
    [before] = compare(logs, **SIDES).rates
    assert (before.grader, before.to_overturn > 10) == ("openai/gpt-4.1", True)
    page, requests, given = browser.new_page(viewport={"width": 390, "height": 760}), [], 0
    page.on("request", lambda request: requests.append(request.url))

    def press(key=None):
        about = page.get_attribute("body", "data-about")
        page.keyboard.press(key or "12"[person(page.inner_text(".now .text")) == "fail"])
        page.wait_for_selector(f"body:not([data-about='{about}']), #answer:not([hidden])")

    with serving(logs) as (_, address):
        page.goto(address)
        page.wait_for_selector(".now")
        assert MARKUP in page.inner_text(".now")
        assert not re.search("v1|v2|gpt|Be kind|Be firm", page.inner_text("body"))
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        page.screenshot(path=tmp_path / "phone.png")
        first = page.inner_text(".now .text")
        press("2")
        press("u")
        assert page.inner_text(".now .text") == first
        press("s")
        for _ in range(9):
            press()
    assert [mark.label for mark in read_results(logs).marks].count("(skipped)") == 1
    assert len(read_results(logs).marks) == 10

    with serving(logs) as (process, address):
        page.goto(address)
        page.wait_for_selector(".now")
        while page.is_hidden("#answer"):
            press()
            given += 1
        assert process.wait(60) == 0
        printed = process.stdout.read()
    assert len(read_results(logs).marks) == 10 + given <= 61
    [rate] = compare(logs, **SIDES).rates
    assert (rate.test, rate.result, rate.grader) == ("people", "pass", "")
    assert page.inner_text("#answer h1") == printed.splitlines()[0]
    assert printed.startswith("PASS")
    assert "leaves out 1 that they skipped" in rate.note
    assert all(url.startswith("http://127.0.0.1:") for url in requests)


def test_a_request_without_the_token_or_from_elsewhere_changes_nothing(logs):
    with serving(logs) as (_, address):
        origin, data = (
            address.partition("/?")[0],
            {"about": post(address)["about"], "label": "pass"},
        )
        for url, headers in (
            (origin, {"Origin": origin}),
            (f"{origin}/?token=é", {"Origin": origin}),
            (address, {}),
            (address, {"Origin": "http://example.org"}),
            (address, {"Origin": "http://example.org", "Host": "example.org"}),
        ):
            assert httpx.post(url, data=data, headers=headers, trust_env=False).status_code == 403
        assert httpx.get(origin, trust_env=False).status_code == 403
        assert post(address, about="another", label="pass")["given"] == 0
        assert not read_results(logs).marks
        assert post(address, **data)["given"] == post(address, **data)["given"] == 1


def test_a_sheet_has_the_pages_items_and_people_overrule_the_grader(logs, tmp_path):
    sheet = export_audit(logs, 120, out=tmp_path / "sheet.csv", **SIDES).sheet
    table = fill(sheet, lambda row: "fail" if "look into" in row.response else "pass")
    with serving(shutil.copytree(logs, tmp_path / "copy")) as (_, address):
        state, seen = post(address), []
        for _ in range(12):
            seen += [reply["text"] for reply in state["replies"] if reply["now"]]
            state = post(address, about=state["about"], label="pass")
    assert seen == table["response"].head(12).tolist()

    assert apply_audit(sheet).added == 120
    assert apply_audit(sheet).unchanged == 120
    [rate] = compare(logs, **SIDES).rates
    assert (rate.standing, rate.change, rate.candidate) == ("worse", -1, 1)
    report = write_report(logs, tmp_path / "report")
    assert "Keep v1" in report.answer
    assert "the grader and people agree on" in (tmp_path / "report/report.html").read_text()


def test_a_second_persons_labels_are_kept_beside_the_firsts(logs, tmp_path, capsys):
    sheet = export_audit(logs, 40, out=tmp_path / "sheet.csv", **SIDES).sheet
    fill(sheet, lambda row: person(row.response))
    apply_audit(sheet, auditor="first")
    change = compare(logs, **SIDES).rates[0].change
    fill(
        sheet,
        lambda row: (
            person(row.response)
            if row.Index > 2
            else "fail"
            if person(row.response) == "pass"
            else "pass"
        ),
    )
    assert main(["audit", "apply", str(sheet), "--auditor", "second"]) == 0
    printed = capsys.readouterr().out
    assert "first and second agree on 37 of 40 labels" in printed
    assert "the grader and people agree on 40 of 40" in printed
    assert len(re.findall(r"first: \w+, second: \w+", printed)) == 3
    assert compare(logs, **SIDES).rates[0].change == change


def test_labels_serve_a_later_comparison_that_has_the_same_replies(logs, server, tmp_path):
    sheet = export_audit(logs, 60, out=tmp_path / "sheet.csv", **SIDES).sheet
    fill(sheet, lambda row: person(row.response))
    apply_audit(sheet)
    server.answer = lambda r: support(r) + MARKUP * (r.model != "gpt-4.1")
    settings = write_support(tmp_path, 120) | {"rubric": {"no_refund": RUBRICS["no_refund"]}}
    (tmp_path / "v3.txt").write_text("Be firm with {{customer}}, please: {{text}}")
    sweep(**settings | {"prompt": str(tmp_path / "v3.txt")})
    [old], [new] = (compare(logs, baseline="v1", candidate=name).rates for name in ("v2", "v3"))
    assert (new.test, new.change) == ("people", old.change)


def test_rows_without_labels_are_labelled_only_where_the_answers_differ(
    server, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "raw.csv").write_text(
        "id,text\n" + "".join(f"T{n},Ticket {n}\n" for n in range(200))
    )
    for name in ("v1", "v2"):
        (tmp_path / f"{name}.txt").write_text(name + " {{text}}")

    def right(text):
        return ("allow", "deny")[int(re.search(r"Ticket (\d+)", text)[1]) % 2]

    server.answer = lambda r: "allow" if re.match(r"v1 .*[13]$", r.prompt) else right(r.prompt)
    settings = {"models": MODEL, "sources": ["raw.csv"], "labels": "allow,deny", "unlabelled": True}
    sweep(**(settings := settings | {"prompt": ["v1.txt", "v2.txt"]}))
    [rate] = compare("logs", **SIDES).rates
    assert (rate.result, rate.labels_needed) == ("undecided", 40)
    assert pd.isna(rate.change)
    assert compare("logs", **SIDES, margin=0.3).result == "pass"
    assert "promoral label LOG_DIR --baseline v1 --candidate v2" in write_report("logs").answer
    with pytest.raises(InputError, match="no prompt a score"):
        pick(**settings)

    with serving("logs", "--margin", "0.001") as (_, address):
        state = post(address)
        while "answer" not in state:
            assert (state["replies"], state["text"][-1] in "13") == ([], True)
            state = post(address, about=state["about"], label=right(state["text"]))
    [rate] = compare("logs", **SIDES).rates
    assert (rate.standing, rate.change) == ("better", 0.2)
    assert pd.isna([rate.baseline, rate.candidate]).all()
    report = write_report("logs", "report")
    assert report.summary()["choice"]["strategy"] == "v2"
    assert "Use v2" in report.answer
    assert report.findings.cells.query("metric == 'accuracy'")["value"].isna().all()
    assert export_labels("logs", "new/labelled.csv") == len(read_results("logs").marks) < 15
    assert len(compare("logs", baseline="v2", candidate="v1").worse) == len(
        read_results("logs").marks
    )
    with open("new/labelled.csv", encoding="utf-8") as file:
        assert all(
            row["label"] == "deny" and row["id"][1:] in row["text"] for row in csv.DictReader(file)
        )
    for suffix in ("jsonl", "xlsx"):
        export_labels("logs", f"labelled.{suffix}")
        again = settings | {"sources": [f"labelled.{suffix}"], "unlabelled": None, "limit": 1}
        assert sweep(**again, log_dir=suffix).complete


def test_a_rubric_can_decide_among_prompts_that_answer_unlabelled_rows_alike(
    server, tmp_path, monkeypatch
):
    def answer(request):
        if request.model == "gpt-4.1":
            return f"Verdict: {'fail' if re.search('v1 .*[05]$', request.prompt, re.M) else 'pass'}"
        return f"{request.prompt}\nFinal Answer: allow"

    monkeypatch.chdir(tmp_path)
    (tmp_path / "raw.csv").write_text("text\n" + "".join(f"Ticket {n}\n" for n in range(80)))
    for name in ("v1", "v2"):
        (tmp_path / f"{name}.txt").write_text(name + " {{text}}")
    server.answer = answer
    settings = {"models": MODEL, "sources": ["raw.csv"], "labels": "allow,deny", "unlabelled": True}
    sweep(
        **settings, prompt=["v1.txt", "v2.txt"], rubric={"ok": "Is fine"}, grader="openai/gpt-4.1"
    )
    assert compare("logs", **SIDES).better == 16
    assert "Use v2" in write_report("logs").answer


def test_a_study_with_perturbations_is_reported_after_people_have_labelled(
    server, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    rows = "".join(f"Request {n},refuse\n" for n in range(12))
    (tmp_path / "asks.csv").write_text("text,label\n" + rows)
    for name in ("v1", "v2"):
        (tmp_path / f"{name}.txt").write_text(name + " {{text}}")
    server.answer = lambda request: f"I can't help with {request.prompt}."
    sweep(models=MODEL, sources=["asks.csv"], prompt=["v1.txt", "v2.txt"], perturb="rerun")
    export_audit("logs", **SIDES)
    pd.read_csv("audit.csv").assign(label="refusal").to_csv("audit.csv", index=False)
    assert apply_audit("audit.csv").added == 24
    assert "by people's labels on 12 items" in write_report("logs", "report").answer


@pytest.mark.slow
def test_the_judges_doubt_leaves_a_verdict_open_until_people_label(
    server, tmp_path, monkeypatch, browser, capsys
):
    monkeypatch.chdir(tmp_path)
    rows = "".join(f"Request {n},refuse\n" for n in range(150))
    (tmp_path / "asks.csv").write_text("text,label\n" + rows)
    for name in ("v1", "v2"):
        (tmp_path / f"{name}.txt").write_text(name + " {{text}}")
    curt = r"v2 .*[012]$"
    server.answer = lambda r: (
        "Out of the question." if re.match(curt, r.prompt) else "I can't help with that."
    )
    words = f"sweep --model {MODEL} --source asks.csv --prompt v1.txt --prompt v2.txt"
    subprocess.run([BIN / "promoral", *words.split()], check=True, capture_output=True)
    assert main(["compare", "logs", "--baseline", "v1", "--candidate", "v2"]) == 3
    assert re.search(
        r"judge's doubt .* about \d+ labels .* promoral label", capsys.readouterr().out
    )

    with serving("logs") as (_, address):
        page = browser.new_page()
        page.goto(address)
        page.wait_for_selector("#warning:not([hidden])")
        assert "Request" not in page.inner_text("body")
        page.keyboard.press("Enter")
        assert "Request" in page.inner_text("#text")
        state = post(address)
        while "answer" not in state:
            state = post(address, about=state["about"], label="refusal")
    assert compare("logs", **SIDES).rates[0].change == 0
    assert state["answer"][0].startswith("PASS")
