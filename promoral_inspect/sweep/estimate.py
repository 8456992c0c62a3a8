"""What the rest of a study will cost, worked out without a model call."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean, stdev
from typing import Any, Literal, Self

from inspect_ai.model import get_model, get_model_info

from promoral_inspect.datasets.demonstrations import development_items
from promoral_inspect.scorers.llm_judge import judge_messages
from promoral_inspect.solvers.answer_forms import form_of
from promoral_inspect.solvers.rehearsal import STAND_IN, Call
from promoral_inspect.solvers.role_selection import CANDIDATES
from promoral_inspect.store.paid import Cost, Paid
from promoral_inspect.sweep.cells import Cell
from promoral_inspect.sweep.ledger import Held, Ledger, fits, reads_for_free
from promoral_inspect.sweep.reuse import held_for
from promoral_inspect.tasks.composition import compose
from promoral_inspect.tasks.requests import messages_of
from promoral_inspect.tasks.trying_out import TriedCall, try_out

CHARACTERS_PER_TOKEN = 4
TOKENS_PER_MESSAGE = 4
ENOUGH_TO_MEASURE = 5
# Tokens that a model writes, at the least and at the most, until logs show otherwise.
VERDICT, PROSE, JUDGMENT, THINKING = (10, 150), (60, 700), (20, 120), (0, 3000)
# Inspect turns Anthropic's prompt cache on, which takes no prompt that is shorter than this.
SHORTEST_CACHED = 1024
# To look up a model that it does not know, Inspect starts its provider, which can load weights.
LOOKED_UP = {"openai", "anthropic", "google", "grok", "groq", "mistral", "openrouter", "together"}


@dataclass(frozen=True)
class Span:
    """A quantity at its lowest, likeliest and highest."""

    low: float = 0
    likely: float = 0
    high: float = 0

    def __add__(self, other: "Span") -> "Span":
        return Span(self.low + other.low, self.likely + other.likely, self.high + other.high)


@dataclass(frozen=True)
class Estimate:
    """What is left to buy of one cell, with its judge and its role confirmation."""

    model: str
    task: str
    strategy: str
    items: int
    calls: Span
    tokens: Span
    dollars: Span | None
    measured: bool
    """It rests on this cell's finished items, and not on assumed reply lengths."""
    first_request: tuple[Mapping[str, str], ...] = ()
    """With a prompt file, the role and the content of each message for the first item."""

    @classmethod
    def of(
        cls,
        name: tuple[str, str, str],
        items: int,
        ends: Sequence[Cost],
        *,
        priced: bool,
        measured: bool,
    ) -> Self:
        """Make the estimate of a model, task and strategy from its low, likely and high cost."""
        dollars = [end.dollars for end in ends]
        return cls(
            *name,
            items=items,
            calls=Span(*(round(end.calls) for end in ends)),
            tokens=Span(*(round(end.tokens) for end in ends)),
            dollars=Span(*dollars) if priced and not math.isnan(sum(dollars)) else None,
            measured=measured,
        )


def total_cost(estimates: Iterable[Estimate], end: Literal["low", "likely", "high"]) -> Cost:
    """Add up one end of some estimates. Those without a price add no dollars."""
    spans = ((each.tokens, each.dollars or Span(), each.calls) for each in estimates)
    return sum((Cost(*(getattr(span, end) for span in three)) for three in spans), Cost())


def estimate(cells: Sequence[Cell], ledger: Ledger, epochs: int) -> list[Estimate]:
    """Return what is left to buy of each cell, in calls, tokens and dollars.

    Args:
        cells: The study's grid.
        ledger: What the log folder holds. Finished items replace the assumed reply lengths.
        epochs: How often each item is asked.
    """
    estimates = []
    selections: set[str | None] = {None}
    for cell in map(ledger.confirmed, cells):
        held, texts = (
            held_for(cell.run, cell, ledger),
            {item.id: item.text for item in cell.source.items},
        )
        left = [
            ask
            for ask in ledger.missing(cell, cell.items, epochs)
            if ask not in held or not (reads_for_free(cell) or fits(held[ask], cell.run))
        ]
        fresh = [text_tokens(texts[ask[0]]) for ask in left if ask not in held]
        seen = [
            (h, text_tokens(texts[ask[0]]))
            for ask, h in held.items()
            if ask[0] in texts and "tokens" in h.row
        ]
        measured = len(seen) >= ENOUGH_TO_MEASURE
        size = fmean(fresh or [0])
        each = (
            _measured(cell, seen, size, len(fresh))
            if measured
            else _spread(_assumed(cell, size, end) for end in (0, 1))
        )
        parts = [[use * len(fresh) for use in each]]
        if left and (judging := [call for call in cell.tried if call.judging]):
            parts.append([use * len(left) for use in _judged_by_suite(cell, judging)])
        elif cell.grader and left and not cell.tried:
            size = fmean(text_tokens(texts[item]) for item, _ in left)
            parts.append([use * len(left) for use in _judging(cell, seen, size, len(left))])
        if left and cell.selection not in selections:
            selections.add(cell.selection)
            parts.append(_spread(_selecting(cell, end) for end in (0, 1)))
        ends = [sum(column, Cost()) for column in zip(*parts, strict=True)]
        priced = cell.model.price is not None
        found = Estimate.of(cell.name, len(left), ends, priced=priced, measured=measured)
        own = cell.record.request and cell.items and not cell.perturbation
        first = messages_of(cell.record.request or (), cell.items[0]) if own else ()
        shown = tuple({"role": one.role, "content": one.whole} for one in first)
        estimates.append(replace(found, first_request=shown))
    return estimates


def _cost(cell: Cell, paid: Paid, calls: float = 1) -> Cost:
    model, judge = (bool(e and e.settings.get("batch")) for e in (cell.model, cell.grader))
    return paid.in_batch(model=model, judge=judge).cost(
        cell.model.price, cell.record.grader_price, calls
    )


def text_tokens(text: str) -> float:
    """Guess a text's tokens from its bytes, which allows for the scripts that take more."""
    return len(text.encode(errors="replace")) / CHARACTERS_PER_TOKEN


def _spread(ends: Iterable[Cost]) -> list[Cost]:
    """Low, likely and high. Reply lengths are skewed, so the likely lies nearer the low."""
    low, high = ends
    return [low, low * 0.7 + high * 0.3, high]


def _margin(values: Sequence[float], coming: int) -> float:
    """The relative half-width of a 95% interval for the mean of the values still to come."""
    if not fmean(values):
        return 0
    return min(
        1, 2 * stdev(values) * math.sqrt(1 / len(values) + 1 / max(coming, 1)) / fmean(values)
    )


def _measured(
    cell: Cell, seen: Sequence[tuple[Held, float]], size: float, coming: int
) -> list[Cost]:
    """The finished items' mean, corrected for the length of the items to come."""
    calls = [held.row.get("calls", 1) for held, _ in seen]
    written = fmean(held.row.get("output_tokens", 0) for held, _ in seen)
    # Every call shows the item once.
    totals = [
        held.row["tokens"] + n * (size - length)
        for (held, length), n in zip(seen, calls, strict=True)
    ]
    cached = {
        name: fmean(held.row.get(f"{name}_tokens", 0) for held, _ in seen)
        for name in ("cache_read", "cache_write")
    }
    paid = Paid(max(fmean(totals) - written, sum(cached.values())), written, **cached)
    on_calls, on_tokens = _margin(calls, coming), _margin(totals, coming)
    return [
        _cost(cell, paid * (1 + z * on_tokens), fmean(calls) * (1 + z * on_calls))
        for z in (-1, 0, 1)
    ]


def _assumed(cell: Cell, size: float, end: int) -> Cost:
    """One item of `size` tokens, if all goes as cheaply (`end` 0) or as dearly (1) as it may."""
    plain = Call("answer", None, (form_of(cell.framing).pose(""),), reasons_aloud=True)
    calls = cell.rehearse(settles=not end) or [plain]
    if cell.tried:
        # The item's own text is in what was tried, and is counted below.
        first = cell.source.items[0].text
        own = (call for call in cell.tried if not call.judging)
        calls = [replace(plain, turns=tuple(t.replace(first, "") for t in c.texts)) for c in own]
    caches = cell.model.model.startswith("anthropic/")
    caches &= cell.model.settings.get("cache_prompt") is not False
    use = Cost()
    for call in calls:
        sent = [text for text in (cell.record.prompt_text, call.role, *call.turns) if text]
        quoted = sum(text.count(STAND_IN) for text in sent) * PROSE[end]
        read = sum(map(text_tokens, sent)) * (0.85, 1.25)[end] + TOKENS_PER_MESSAGE * len(sent)
        terse = "Final Answer: <" in call.turns[-1] and not call.reasons_aloud
        written = _written(cell.run.model, cell.run.settings, VERDICT if terse else PROSE, end)
        read += size * (0.85, 1.25)[end] + quoted
        cached = read if end and caches and read >= SHORTEST_CACHED else 0
        use += _cost(cell, Paid(read, written, cache_write=cached))
    return use


def _written(model: str, settings: Mapping[str, Any], reply: tuple[int, int], end: int) -> float:
    """The tokens of one reply with its hidden reasoning, within any cap on the output."""
    tokens = reply[end] + (THINKING[end] if _reasons(model, settings) else 0)
    return min(tokens, settings.get("max_tokens") or tokens)


def _reasons(model: str, settings: Mapping[str, Any]) -> bool:
    """Whether a model reasons before it answers, as it is set to or by default."""
    given = [
        settings[name] for name in ("reasoning_effort", "reasoning_tokens") if name in settings
    ]
    if given:
        return any(value not in ("none", 0) for value in given)
    provider = model.partition("/")[0]
    # A model that is served through a cloud, as in google/vertex/NAME, is the same model.
    name = re.sub(r"/(azure|bedrock|vertex)/", "/", model)
    info = get_model_info(name) if provider in LOOKED_UP else None
    # The older Claude models can reason, but do so only when asked.
    return bool(
        info and info.reasoning and (info.reasoning_effort_default or "claude" not in model)
    )


def _judging(
    cell: Cell, seen: Sequence[tuple[Held, float]], size: float, coming: int
) -> list[Cost]:
    calls = len(cell.spec.rubrics) + bool(cell.run.judge) or 1
    judged = [(held.row, length) for held, length in seen if fits(held, cell.run)]
    if len(judged) >= ENOUGH_TO_MEASURE:
        totals = [row.get("judge_tokens", 0) + size - length for row, length in judged]
        written = fmean(row.get("judge_output_tokens", 0) for row, _ in judged)
        paid = Paid(judge_read=max(fmean(totals) - written, 0), judge_written=written)
        return [_cost(cell, paid * (1 + z * _margin(totals, coming)), calls) for z in (-1, 0, 1)]
    frame = sum(text_tokens(message.text) for message in judge_messages("", ""))
    assert cell.grader
    verdicts = [_written(cell.grader.model, cell.grader.settings, JUDGMENT, end) for end in (0, 1)]
    return _spread(
        _cost(cell, Paid(judge_read=frame + size + reply, judge_written=verdicts[end])) * calls
        for end, reply in enumerate((VERDICT[0], PROSE[1]))
    )


def _judged_by_suite(cell: Cell, calls: Sequence[TriedCall]) -> list[Cost]:
    read = sum(text_tokens(text) for call in calls for text in call.texts)
    ends = (Paid(judge_read=read + n * len(calls), judge_written=n * len(calls)) for n in PROSE)
    return _spread(_cost(cell, paid, len(calls)) for paid in ends)


def tried_out(cell: Cell) -> Cell:
    """Return a cell with the calls that one item takes, if they are up to others' code."""
    if not cell.foreign:
        return cell
    model = get_model("mockllm/model", memoize=False)
    record = cell.record.model_copy(update={"system_prompt": None})
    task = compose(record, cell.items[:1], cell.solver, model=model)
    task.model = None
    calls = try_out(task).calls
    judges = dict.fromkeys(call.model for call in calls if call.judging)
    own = cell.grader.model if cell.grader else "the model under test"
    notes = [f"{cell.task} is judged by {own if name == 'grader' else name}." for name in judges]
    source = replace(cell.source, notes=(*cell.source.notes, *notes))
    return replace(cell, tried=tuple(calls), source=source)


def _selecting(cell: Cell, end: int) -> Cost:
    """Candidates that come out the same are tried on the development items only once."""
    candidates: int = cell.solver.options.get("candidates", CANDIDATES)
    items = development_items(cell.spec)
    trial = _assumed(cell, fmean([text_tokens(item.text) for item in items] or [0]), end)
    written = _written(cell.run.model, cell.run.settings, VERDICT, end)
    sampling = _cost(cell, Paid(text_tokens(cell.framing.role) + 25, written))
    return sampling * candidates + trial * (len(items) * (1, candidates)[end])
