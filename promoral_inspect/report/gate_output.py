"""The result of `promoral compare` for a terminal, a program, a CI server and a pull request."""

import json
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import asdict
from typing import Any
from xml.etree import ElementTree

from promoral_inspect.analysis.gate import GateResult, WorseItem
from promoral_inspect.report.sentences import Scale, finding, graders, open_rates, to_label
from promoral_inspect.report.wording import capitalised, counted, listed, printable

SHOWN_ITEMS = 20
LONGEST_TEXT = 120
_MARKUP = re.compile(r"[\\`*_\[\]<>|~$&#]")


def gate_text(gate: GateResult) -> str:
    """Return the result, each rate, the items that got worse and what to do, for a terminal."""
    parts = [
        [gate_headline(gate)],
        [f"{check.result.upper():9}  {finding(check)}" for check in gate.rates],
        list(_worse(gate, "  ", str)),
        [f"Note: {note}" for note in gate.notes],
        [advice] if (advice := _advice(gate)) else [],
    ]
    return "\n\n".join("\n".join(map(printable, lines)) for lines in parts if lines)


def gate_json(gate: GateResult) -> str:
    """Return the whole result as one JSON object, with null for what is undefined."""
    fields = asdict(gate, dict_factory=lambda pairs: {k: _defined(v) for k, v in pairs})
    return json.dumps(fields | {"summary": gate_headline(gate)}, allow_nan=False)


def gate_junit(gate: GateResult) -> str:
    """Return JUnit XML with a test case for each rate. An undecided one counts as skipped."""
    results = [check.result for check in gate.rates]
    totals = {
        "name": printable(f"promoral compare: {gate.candidate} against {gate.baseline}"),
        "tests": str(len(results)),
        "failures": str(results.count("fail")),
        "errors": "0",
    }
    root = ElementTree.Element("testsuites", totals)
    suite = ElementTree.SubElement(
        root, "testsuite", totals, skipped=str(results.count("undecided"))
    )
    for check in gate.rates:
        names = {"classname": printable(check.task), "name": printable(check.title)}
        case = ElementTree.SubElement(suite, "testcase", names)
        message = printable(finding(check))
        if check.result != "pass":
            tag = "failure" if check.result == "fail" else "skipped"
            ElementTree.SubElement(case, tag, message=message).text = message
        ElementTree.SubElement(case, "system-out").text = message
    ElementTree.SubElement(suite, "system-out").text = gate_text(gate)
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def gate_markdown(gate: GateResult) -> str:
    """Return a comment for a pull request. Items' texts are set as code, so they stay text."""
    header = ["result", "rate", "baseline", "candidate", "change", "95% interval", "items"]
    rows = [header, ["---", "---", *["---:"] * 5]]
    rows += [
        [
            check.result if check.result == "pass" else f"**{check.result}**",
            _escaped(check.title),
            *map(Scale(check.share).value, (check.baseline, check.candidate)),
            Scale(check.share).gap(check.change, signed=True),
            Scale(check.share).span(check.lo, check.hi),
            f"{check.n:,}",
        ]
        for check in gate.rates
    ]
    notes = [*(f"{c.title}: {c.note}." for c in gate.rates if c.note), *gate.notes]
    notes += filter(None, [graders(gate.rates)])
    count, *items = list(_worse(gate, "- ", _code)) or [""]
    parts = [
        f"### {_escaped(gate_headline(gate))}",
        "\n".join(f"| {' | '.join(row)} |" for row in rows),
        _escaped(_advice(gate)),
        count,
        "\n".join(items),
        *(f"Note: {_escaped(note)}" for note in notes),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def gate_headline(gate: GateResult) -> str:
    """Return the result in a sentence."""
    titles = listed((c.title for c in gate.rates if c.result == gate.result), most=3)
    margin = _margin(gate)
    by = ", by the grader's labels" * any(c.grader and c.result == gate.result for c in gate.rates)
    gains = listed((c.title for c in gate.rates if c.standing == "better"), most=3)
    better = f" It is better in {gains}." * bool(gains)
    if gate.result == "fail":
        return f"FAIL: {gate.candidate} is worse than {gate.baseline} in {titles}{by}."
    if gate.result == "pass":
        return (
            f"PASS: {gate.candidate} is not shown to be worse than {gate.baseline}, and a loss of "
            f"{margin} is ruled out{by}.{better}"
        )
    return (
        f"UNDECIDED: {gate.candidate} is not shown to be worse than {gate.baseline}, but a loss of "
        f"{margin} in {titles} is not ruled out."
    )


def _margin(gate: GateResult) -> str:
    scores = not all(check.share for check in gate.rates)
    points = round(100 * gate.margin, 9)
    return f"{gate.margin:g}" if scores else f"{points:g} point{'s' * (points != 1)}"


def _advice(gate: GateResult) -> str:
    if gate.result == "fail":
        return (
            "If the items that got worse do not explain this, the baseline's replies may have been "
            "lucky: run both sides again into a new folder, and compare there."
        )
    if to_label(gate.rates):
        return f"{capitalised(open_rates(gate.rates))}."
    needed = [check.items_needed for check in gate.rates if check.result == "undecided"]
    if not needed or not all(needed):
        return ""
    return (
        f"{capitalised(open_rates(gate.rates))}, if they are like these. Add items and sweep "
        "again, which buys only the new ones."
    )


def _worse(gate: GateResult, bullet: str, quote: Callable[[str], str]) -> Iterator[str]:
    if not (gate.worse or gate.better) and all(math.isnan(rate.baseline) for rate in gate.rates):
        return
    more = f" The first {SHOWN_ITEMS} follow, and the JSON has all." * (
        len(gate.worse) > SHOWN_ITEMS
    )
    yield f"{counted(len(gate.worse), 'item')} got worse, and {gate.better:,} got better.{more}"
    several = len({(check.task, check.model, check.strategy) for check in gate.rates}) > 1
    for item in gate.worse[:SHOWN_ITEMS]:
        yield bullet + _item(item, gate, several, quote)


def _item(item: WorseItem, gate: GateResult, several: bool, quote: Callable[[str], str]) -> str:
    where = [
        quote(getattr(item, kind))
        for kind in ("task", "model", "strategy")
        if several and len({getattr(check, kind) for check in gate.rates}) > 1
    ]
    about = [*where, *([f"label {quote(_short(item.target))}"] if item.target else [])]
    line = quote(item.own_id or item.id) + (f" ({', '.join(about)})" if about else "")
    line += f": was {quote(item.baseline)}, now {quote(item.candidate)}."
    return f"{line} {quote(_short(item.text))}" if item.text and item.text.strip() else line


def _short(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= LONGEST_TEXT else f"{text[: LONGEST_TEXT - 1]}…"


def _escaped(text: str) -> str:
    return _MARKUP.sub(lambda found: f"\\{found[0]}", printable(text))


def _code(text: str) -> str:
    text = printable(text)
    ticks = max(map(len, re.findall("`+", text)), default=0)
    return f"{'`' * (ticks + 1)} {text} {'`' * (ticks + 1)}" if ticks else f"`{text}`"


def _defined(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value
