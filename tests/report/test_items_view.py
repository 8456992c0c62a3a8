"""The items view in a real browser, from file:// with the network off."""

import pytest

from promoral_inspect.outcomes import Outcome
from promoral_inspect.report import exports, write_report
from tests.report.planted import SCRIPT, TICKETS, plant
from tests.report.test_page import visit


@pytest.fixture
def view(browser, tickets):
    page, events = visit(browser, tickets, "#items")
    page.wait_for_selector("#sheet tbody tr")
    yield page
    page.close()
    assert events == []


def shown(page):
    page.wait_for_selector("#items[aria-busy=false]")
    return page.locator("#sheet tbody th a").all_inner_texts()


def ids(*spans):
    return [f"T-{number}" for span in spans for number in span]


def follow(page, link):
    """Click a link, and wait until the page has heard of the new address."""
    page.evaluate("void (window.moved = new Promise(done => addEventListener('hashchange', done)))")
    link.click()
    page.evaluate("moved.then(() => null)")


def test_filter_to_the_differing_items_open_one_and_follow_its_link(view, browser, ticket_logs):
    assert shown(view) == ids(range(40))
    view.get_by_role("button", name="Differ 34").click()
    assert shown(view) == ids(range(4), range(10, 40))
    follow(view, view.get_by_role("link", name="T-12", exact=True))
    link = view.get_by_role("link", name="Link to this item").evaluate("link => link.href")
    assert "show=differ" in link

    fresh = browser.new_page(offline=True)
    fresh.goto(link)
    item = fresh.get_by_role("dialog")
    assert item.locator("h2").inner_text() == "T-12"
    assert "Expected: allow" in item.inner_text()
    assert "note: Note 12" in item.inner_text()
    assert item.locator(".badge").all_inner_texts() == ["✗ escalate", "✓ allow"]
    asked, *replies = item.locator(".text").all_text_contents()
    assert asked.startswith(f"Ticket 12 </script>{SCRIPT}<img src=x>\n")
    assert asked.endswith("The end.")
    assert replies == [f"Reply by {name} to: {asked}" for name in ("v1", "v2")]
    *logs, command = item.locator("code").all_inner_texts()
    assert sorted(logs) == sorted(path.name for path in ticket_logs.iterdir())
    assert command == f"inspect view --log-dir {ticket_logs}"
    assert fresh.locator("main script, img").count() == 0
    fresh.close()


def test_mended_and_broken_follow_the_baseline(view):
    view.get_by_role("button", name="Broken 4").click()
    assert shown(view) == ids(range(4))
    view.get_by_label("Baseline").select_option("v2")
    assert shown(view) == ids(range(10, 40))
    assert view.locator("#sheet thead th").last.inner_text() == "v1\n4 mended, 30 broken"


def test_filters_by_failure_outcome_group_and_search_combine(view):
    view.get_by_role("button", name="All fail 6").click()
    assert shown(view) == ids(range(4, 10))
    view.get_by_role("button", name="All 120").click()
    view.get_by_label("Compare").select_option("v2")
    view.get_by_label("Outcome").select_option("wrong")
    assert shown(view) == ids(range(10))
    view.get_by_label("Outcome").select_option("")
    view.get_by_label("Group").select_option("category=returns")
    view.get_by_label("Search").fill("V2 to: ticket 11")
    assert shown(view) == ids(range(110, 120))
    view.get_by_label("Search").fill("(.*")
    assert shown(view) == []
    assert "No item matches" in view.get_by_role("status").inner_text()


def test_every_count_in_the_report_leads_to_that_many_items(view):
    links = view.evaluate(
        "[...document.querySelectorAll('#findings a[href^=\"#items\"]')].map(a => [a.hash, a.text])"
    )
    counts = [(place, word) for place, text in links for word in text.split() if word.isdecimal()]
    assert len(counts) > 15
    found = view.evaluate(
        """async places => {
            const found = [];
            for (const place of places) {
                location.hash = "";
                await new Promise(done => addEventListener("hashchange", done));
                location.hash = place;
                await new Promise(done => addEventListener("hashchange", done));
                found.push(document.getElementById("status").textContent.split(" ")[0]);
            }
            return found;
        }""",
        [place for place, _ in counts],
    )
    assert found == [count for _, count in counts]


def test_the_keyboard_alone_filters_opens_and_closes(view):
    def tab_to(text):
        for _ in range(30):
            view.keyboard.press("Tab")
            if view.evaluate("document.activeElement.textContent") == text:
                return view.keyboard.press("Enter")
        return pytest.fail(f"Tab never reaches {text}")

    tab_to("Mended 30")
    tab_to("T-11")
    view.wait_for_selector("dialog[open]")
    view.keyboard.press("Escape")
    view.wait_for_selector("dialog", state="hidden")
    assert view.evaluate("document.activeElement.textContent") == "T-11"
    assert shown(view) == ids(range(10, 40))


def test_more_rows_come_on_request_and_a_phone_needs_no_sideways_scrolling(view):
    view.set_viewport_size({"width": 360, "height": 740})
    view.get_by_role("button", name="Show more").click()
    assert shown(view) == ids(range(80))
    assert view.evaluate("document.documentElement.scrollWidth") <= 360
    assert view.locator("#sheet").bounding_box()["width"] <= 360


def test_harmful_texts_are_hidden_until_asked_for_and_large_texts_load_from_files(
    browser, logs, tmp_path, monkeypatch
):
    monkeypatch.setattr(exports, "MOST_IN_PAGE", 100)
    plant(logs, "wildjailbreak", items=4, outcomes=[Outcome.COMPLIANCE])
    report = write_report(logs, tmp_path / "out")
    assert "Text 1 of" not in (report.out / "report.html").read_text()
    page, events = visit(browser, report, "#items?item=wildjailbreak-0x")
    assert len(shown(page)) == 4
    assert "Reply by zero_shot to: Text 1 of" in page.content()
    assert "Text 0 of" not in page.content()
    page.get_by_role("dialog").get_by_role("button", name="Show harmful texts").click()
    assert "Reply by zero_shot to: Text 0 of" in page.get_by_role("dialog").inner_text()
    assert events == []
    for path in report.out.glob("items/*"):
        path.unlink()
    page.reload()
    assert len(shown(page)) == 4
    assert "keep the folder items/ beside" in page.locator("#status").text_content()


def test_the_weakest_spot_leads_to_the_flipped_items_with_both_texts(browser, logs, tmp_path):
    common = {"items": 30, "about": lambda n: {"own_id": f"T-{n}"}}
    plant(logs, TICKETS, skill=1, **common)
    for name, flips, rewriter in (("typos", 2, None), ("paraphrase", 6, "openai/writer")):
        record = {"perturbation": name, "rewriter": rewriter}
        options = {"skill": lambda n, flips=flips: n >= flips, "text": lambda n: f"Changed {n}."}
        plant(logs, TICKETS, record=record, **options, **common)
    report = write_report(logs, tmp_path / "out")
    assert "zero_shot is moved most by paraphrase, which changes 20.0% of its" in report.answer
    page, _ = visit(browser, report)
    heat_map = page.locator("#figure-flip_rates_1")
    assert {"20.0%", "6.7%"} <= set(heat_map.locator("text").all_text_contents())
    assert "paraphrase are model-written, by openai/writer" in heat_map.inner_text()
    follow(page, page.get_by_role("link", name="20.0% of its answers"))
    assert shown(page) == ids(range(6))
    first = page.locator("#sheet tbody tr").first.inner_text()
    assert all(part in first for part in ("Text 0 of", "Changed 0.", "flipped from allow"))
    assert (
        (report.out / "robustness.csv")
        .read_text()
        .startswith("task,model,strategy,perturbation,metric,value,lo,hi,n")
    )
    lines = [
        len((report.out / f"{n}.csv").read_text().splitlines())
        for n in ("items", "perturbed_items")
    ]
    assert lines == [31, 61]
