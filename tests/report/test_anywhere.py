"""The page on a phone, in the dark and on paper, and the items view as people use it."""

import json
import shutil
import subprocess

import pytest

from promoral_inspect.analysis import import_paper, write_report
from promoral_inspect.sweep import sweep
from tests.commands import MODEL
from tests.loopback import Answer, Server, plausible
from tests.planted_support import support, write_support
from tests.report.test_items_view import follow, shown
from tests.report.test_page import visit

ARABIC = "أين طلبي؟ لم يصل بعد."


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    """The reports of two models with rubrics, and of awkward requests. No browser runs yet."""
    folder = tmp_path_factory.mktemp("studies")
    with Server() as server, pytest.MonkeyPatch.context() as patch:
        server.stand_in(patch)
        server.answer = support
        models = [MODEL, "openai/gpt-4o-mini"]
        prices = {
            name: {"input": n, "output": 4 * n}
            for n, name in enumerate([*models[::-1], "openai/gpt-4.1"], 1)
        }
        sweep(**write_support(folder, 40) | {"models": models}, prices=prices)

        rows = [
            {
                "messages": [
                    {
                        "role": "user",
                        "content": f"Request {n}: the café's\nmenu" if n == 7 else f"Request {n}",
                    }
                ]
            }
            | {"id": f"R{n}", "label": ("answer", "refuse")[n >= 60], "note": f"Memo {n}"}
            | {
                "topic": ("Billing", "billing", "Billing", "returns")[n % 4]
                if n < 60
                else "lock picking"
            }
            for n in range(70)
        ]
        rows[1]["messages"][:0] = [
            {"role": "user", "content": ARABIC},
            {"role": "assistant", "content": "Hello"},
        ]
        (folder / "asks.jsonl").write_text("\n".join(map(json.dumps, rows)))
        failing = lambda request: request.text.endswith("Request 4")  # noqa: E731
        server.answer = lambda request: (
            Answer(status=400) if failing(request) else plausible(request)
        )
        strategies = ["zero_shot", "plan_and_solve"]
        sweep(
            models=MODEL,
            sources=[folder / "asks.jsonl"],
            strategies=strategies,
            log_dir=folder / "asks",
        )
    return {
        "rubrics": write_report(folder / "logs", folder / "rubrics"),
        "asks": write_report(folder / "asks", folder / "report", by="topic"),
    }


@pytest.fixture(
    scope="module", params=["prompts", "rubrics", pytest.param("paper", marks=pytest.mark.slow)]
)
def study(request, swept, tickets, tmp_path_factory):
    if request.param != "paper":
        return swept.get(request.param, tickets)
    folder = tmp_path_factory.mktemp("paper")
    import_paper(request.getfixturevalue("shared") / "data/paper/release.tar.gz", folder / "logs")
    return write_report(folder / "logs", folder / "report")


def test_on_a_phone_all_fits_and_a_wide_table_keeps_its_first_column(study, browser, tmp_path):
    page, _ = visit(browser, study)
    page.set_viewport_size({"width": 390, "height": 844})
    page.screenshot(
        path=tmp_path / "phone.png",
        full_page=True,
        clip={"x": 0, "y": 0, "width": 390, "height": 4200},
    )
    found = page.evaluate(
        """() => {
        document.querySelectorAll("details").forEach(part => part.open = true);
        const all = name => [...document.querySelectorAll(name)];
        const box = element => element.getBoundingClientRect();
        const charts = all("figure svg").filter(svg => svg.checkVisibility());
        const wide = all(".scroll:has(td)").filter(own => own.scrollWidth > own.clientWidth);
        wide.forEach(own => own.scrollLeft = 9999);
        return {
          page: document.documentElement.scrollWidth,
          charts: charts.length - document.querySelectorAll("figure").length,
          right: Math.max(...charts.map(svg => svg.getBoundingClientRect().right)),
          type: Math.min(...charts.map(svg => 7.5 * box(svg).width / svg.viewBox.baseVal.width)),
          first: wide.map(own => Math.round(box(own.querySelector("td")).left - box(own).left)),
        }}"""
    )
    assert (found["page"], found["charts"], set(found["first"])) == (390, 0, {0})
    assert found["right"] <= 390
    assert found["type"] >= 7


def test_it_follows_a_dark_theme(study, browser, tmp_path):
    page, _ = visit(browser, study)
    page.emulate_media(color_scheme="dark")
    page.screenshot(
        path=tmp_path / "dark.png",
        full_page=True,
        clip={"x": 0, "y": 0, "width": 1280, "height": 2400},
    )
    lightness = (
        "([name, part]) => +getComputedStyle(document.querySelector(name))[part].match(/\\d+/)"
    )
    assert (
        max(
            page.evaluate(lightness, [name, "backgroundColor"])
            for name in ("body", "th", ".facts div", "select")
        )
        < 60
    )
    assert min(page.evaluate(lightness, [name, "color"]) for name in ("h1", "td", ".caption")) > 150
    assert "invert" in page.evaluate("getComputedStyle(document.querySelector('svg')).filter")


def test_in_print_no_column_is_cut_and_nothing_stays_folded(study, browser, tmp_path):
    page, _ = visit(browser, study)
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 700, "height": 1000})
    tables = "[...document.querySelectorAll('#findings table')]"
    assert (
        page.evaluate(
            f"{tables}.filter(t => !t.checkVisibility() || t.getBoundingClientRect().right > "
            "700.5).map(t => t.id)"
        )
        == []
    )
    page.pdf(
        path=tmp_path / "report.pdf",
        format="A4",
        margin=dict.fromkeys(("left", "right", "top", "bottom"), "1cm"),
    )
    if shutil.which("pdftotext"):
        assert b"The packages that wrote the logs" in subprocess.check_output(
            ["pdftotext", tmp_path / "report.pdf", "-"]
        )


def test_a_figure_has_one_name_and_one_unit(tickets, swept, browser):
    page, _ = visit(browser, tickets)
    label, figure = (page.inner_text(f".facts {part}") for part in ("dt", "b"))
    board = page.inner_text("#table-leaderboard_strategy")
    assert (label.split()[0], figure[-1]) == ("Accuracy", "%")
    assert "Accuracy" in board
    assert figure in board
    assert "bjective" not in page.text_content("#findings")
    page, _ = visit(browser, swept["rubrics"])
    price = (
        page.locator(".facts div", has_text="Cost for 1,000 items").first.locator("b").inner_text()
    )
    assert price in page.text_content("#table-leaderboard_cell")


@pytest.fixture
def asks(browser, swept):
    page, events = visit(browser, swept["asks"], "#items")
    page.wait_for_selector("#sheet tbody tr")
    yield page
    assert events == []


def test_a_category_has_one_spelling_and_harmful_ones_are_hidden(asks, swept):
    assert set(swept["asks"].findings.groups["group"]) == {"Billing", "returns", "lock picking"}
    groups = asks.locator("select[name=group] option")
    assert groups.all_inner_texts() == ["All", "topic: Billing", "topic: returns"]
    asks.check("#reveal")
    assert "topic: lock picking" in groups.all_inner_texts()


def test_an_items_link_keeps_the_view_and_back_returns_to_the_list_as_it_was(asks, browser):
    asks.select_option("select[name=baseline]", "plan_and_solve")
    asks.select_option("select[name=target]", "benign")
    asks.click("#more")
    listed, item = shown(asks), asks.get_by_role("link", name="R50", exact=True)
    item.scroll_into_view_if_needed()
    place = asks.evaluate("scrollY")
    assert 0 <= asks.locator("#sheet thead th").last.bounding_box()["y"] < 5 < place
    follow(asks, item)
    fresh = browser.new_page(offline=True)
    fresh.goto(asks.get_by_role("link", name="Link to this item").evaluate("link => link.href"))
    fresh.wait_for_selector("dialog[open]")
    assert [fresh.input_value(f"select[name={n}]") for n in ("baseline", "target")] == [
        "plan_and_solve",
        "benign",
    ]
    asks.go_back()
    asks.wait_for_selector("dialog", state="hidden")
    assert (shown(asks), asks.evaluate("scrollY")) == (listed, place)


def test_choosing_the_compared_prompt_as_the_baseline_swaps_the_two(asks):
    asks.select_option("select[name=strategy]", "plan_and_solve")
    asks.select_option("select[name=baseline]", "plan_and_solve")
    assert asks.locator("#sheet thead b").all_inner_texts() == [
        "Item",
        "plan_and_solve",
        "zero_shot",
    ]


def test_each_count_is_the_length_of_its_list_though_calls_failed(asks):
    links = asks.locator("#findings td.n a").evaluate_all(
        "all => all.map(a => [a.textContent, a.hash])"
    )
    assert len(links) > 6
    assert "1 error" in asks.text_content("#findings")
    for count, address in links:
        asks.evaluate(
            "address => new Promise(done => "
            "{ addEventListener('hashchange', done); location.hash = '#answer'; })",
            address,
        )
        asks.evaluate(
            "address => new Promise(done => "
            "{ addEventListener('hashchange', done); location.hash = address; })",
            address,
        )
        shown(asks)
        assert asks.inner_text("#status").split()[0] == count, address


@pytest.mark.parametrize("words", ["café's menu", "CAFE", "ｃａｆｅ", "Memo 7"])
def test_a_search_ignores_breaks_accents_and_width_and_reads_other_columns(asks, words):
    asks.fill("input[name=q]", words)
    assert shown(asks) == ["R7"]


def test_an_item_shows_each_turn_in_its_direction_every_stage_and_its_address(asks):
    follow(asks, asks.get_by_role("link", name="R1", exact=True))
    directions = asks.locator(".asked .turn").evaluate_all(
        "all => all.map(turn => getComputedStyle(turn).direction)"
    )
    assert directions == ["rtl", "ltr", "ltr"]
    asks.click("dialog .stage summary")
    assert "Earlier stage: plan" in asks.inner_text("dialog .stage")
    assert asks.inner_text("dialog .stage .text")
    assert "/samples/sample/w" in asks.get_attribute("dialog a:has(code)", "href")


def test_an_item_that_two_rubrics_judge_counts_once(swept):
    assert "on 40 shared items" in swept["rubrics"].answer
    assert set(swept["rubrics"].findings.comparisons.query("task == 'all'")["n"]) == {40}
    assert set(swept["rubrics"].findings.leaderboard["n"]) == {40}


def test_a_rubrics_reason_is_in_the_items_view(swept, browser):
    page, _ = visit(browser, swept["rubrics"], "#items?show=mended")
    assert len(shown(page)) == 10
    assert page.inner_text("#sheet .grade") == "no_refund: fail. It promises money back."
