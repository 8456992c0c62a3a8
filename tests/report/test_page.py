"""The page in a real browser with the network off."""

import pytest

from promoral_inspect.report import write_report
from tests.report.planted import HOSTILE_STRATEGIES, SCRIPT, plant

OPEN_ALL = "document.querySelectorAll('details').forEach(fold => fold.open = true)"
# Each chart's labels that leave it or cover another, as the browser has set them.
COLLISIONS = """() => [...document.querySelectorAll('figure')].flatMap(figure => {
    const frame = figure.querySelector('svg').getBoundingClientRect();
    const labels = [...figure.querySelectorAll('svg:first-child text')]
        .filter(label => label.textContent.trim())
        .map(label => [label, label.getBoundingClientRect()]);
    const slanted = label => /rotate\\(-45/.test(label.getAttribute('transform'));
    const overlap = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 2
        && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 3;
    return labels.filter(([label, box], index) =>
        box.left < frame.left - 2 || box.right > frame.right + 2
        || box.top < frame.top - 2 || box.bottom > frame.bottom + 2
        || (!slanted(label) && labels.slice(0, index).some(
            ([other, place]) => !slanted(other) && overlap(box, place)))
    ).map(([label]) => `${figure.id}: ${label.textContent}`);
})"""


def visit(browser, report, place=""):
    """The page with everything unfolded, and all that it did besides loading itself."""
    page, address = browser.new_page(offline=True), (report.out / "report.html").as_uri()
    events = []
    page.on(
        "request",
        lambda request: request.url.startswith(report.out.as_uri()) or events.append(request.url),
    )
    page.on("console", lambda message: events.append(message.text))
    page.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))
    page.goto(address + place)
    page.evaluate(OPEN_ALL)
    return page, events


@pytest.fixture(scope="module")
def visited(browser, hostile):
    return visit(browser, hostile)


def test_the_page_fetches_nothing_and_shows_every_chart(visited):
    page, events = visited
    assert events == []
    for name in (
        *(
            "differences",
            "variants",
            "umss_tokens",
            "objective_tokens",
            "asr_rta",
            "reliability_1",
            "reliability_2",
        ),
        *("contrast", "heat_map", "beta"),
    ):
        assert page.locator(f"#figure-{name} svg").first.bounding_box()["height"] > 50


def test_the_answer_and_the_warnings_come_first_and_provenance_last(visited):
    sections = visited[0].evaluate(
        "[...document.querySelectorAll('#findings > section')].map(s => s.id)"
    )
    assert sections[:3] == ["answer", "warnings", "leaderboard"]
    assert sections[-1] == "provenance"


def test_names_stay_text_in_prose_tables_and_charts(visited):
    page, _ = visited
    assert page.locator("main script, img").count() == 0
    assert SCRIPT in page.locator("#answer .model").all_inner_texts()
    for part in ("#table-leaderboard_strategy td", "#figure-umss_tokens text"):
        shown = page.locator(part).all_text_contents()
        assert {name.replace("\x1b", "\\x1b") for name in HOSTILE_STRATEGIES} <= set(shown)


def test_ids_are_unique_so_that_no_chart_borrows_anothers_clipping(visited):
    ids = visited[0].evaluate("[...document.querySelectorAll('[id]')].map(element => element.id)")
    assert len(ids) == len(set(ids))


def test_no_label_covers_another_or_leaves_its_chart(visited):
    assert visited[0].evaluate(COLLISIONS) == []


def test_labels_stay_apart_for_25_strategies_with_long_names(browser, logs, tmp_path):
    for n in range(25):
        name = f"self_correct[max_iterations={n}, tolerance=0.05]" if n % 2 else f"strategy_{n}"
        plant(logs, "wildjailbreak", name, items=12, seed=n, tokens=100 + 40 * (n % 9))
    page, _ = visit(browser, write_report(logs, tmp_path / "out"))
    assert page.evaluate(COLLISIONS) == []
    labels = page.locator("#figure-asr_rta text").all_text_contents()
    assert len({label for label in labels if label.startswith(("self_", "strategy_"))}) == 25


def test_a_phone_needs_no_sideways_scrolling_of_the_page(visited):
    page, _ = visited
    size = page.viewport_size
    page.set_viewport_size({"width": 390, "height": 800})
    width = page.evaluate("document.documentElement.scrollWidth")
    page.set_viewport_size(size)
    assert width <= 390
