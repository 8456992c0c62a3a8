"""Totals and estimates follow a bill: cached input, cache writes, batches and hidden reasoning."""

from dataclasses import asdict
from types import SimpleNamespace

import pytest
from inspect_ai.model import ModelUsage

from promoral_inspect.analysis.results import join_logs
from promoral_inspect.errors import InputError
from promoral_inspect.store.paid import Paid
from promoral_inspect.store.records import PAID_KEY, Price
from promoral_inspect.sweep import dry_run
from tests.commands import write_scenarios
from tests.store.test_runs import log, run

# Inspect's `input_tokens` leaves out both kinds of cached tokens.
USAGE = ModelUsage(
    input_tokens=1000,
    input_tokens_cache_read=4000,
    input_tokens_cache_write=2000,
    output_tokens=500,
    total_tokens=7500,
)
PRICE = Price(input=3, output=15, cache_read=0.3)
BILL = (1000 * 3 + 4000 * 0.3 + 2000 * 3.75 + 500 * 15) / 1e6


def test_each_kind_of_token_has_its_price():
    assert Paid.of(USAGE).cost(PRICE).dollars == pytest.approx(BILL)
    both = Paid.of(USAGE) + Paid.of(USAGE, batched=True) + Paid.of(USAGE, judge=True, batched=True)
    assert both.tokens == 3 * 7500
    grader = PRICE.model_copy(update={"batch": 0.25, "cache_write": 6})
    expected = 1.5 * BILL + 0.25 * (BILL + 2000 * 2.25 / 1e6)
    assert both.cost(PRICE, grader).dollars == pytest.approx(expected)
    assert Paid(**both.stored()) == both


def test_samples_are_charged_by_their_usage_unless_they_state_their_cost():
    graded = {"model_usage": {"m": USAGE, "g": USAGE}, "role_usage": {"grader": USAGE}}
    stated = {PAID_KEY: asdict(Paid(10, 5))}
    samples = [SimpleNamespace(metadata=about, **graded) for about in ({}, stated)]
    expected = Paid.of(USAGE, batched=True) + Paid.of(USAGE, judge=True) + Paid(10, 5)
    assert Paid.by(samples, batched=True) == expected


def test_the_tables_cost_is_the_same_bill():
    counts = {"tokens": 7500, "output_tokens": 500}
    cached = counts | {"cache_read_tokens": 4000, "cache_write_tokens": 2000}
    priced = run(price=PRICE)
    logs = [
        log(priced, "a", **cached),
        log(priced, "b", **cached, batched=True),
        log(priced, "c", **counts),
    ]
    assert join_logs(logs).table["cost"].tolist() == pytest.approx([BILL, BILL / 2, 0.0285])


@pytest.fixture
def guess(tmp_path):
    def guess(model="openai/gpt-4o", price=None, text="I helped.", **settings):
        source = write_scenarios(tmp_path / "items.csv", 2, row0=text, row1=f"{text}!")
        entry = {"model": model, "settings": settings, "price": price or PRICE.stored()}
        asked = {"sources": [f"ethics={source}"], "strategies": ["zero_shot"]}
        [estimate] = dry_run(models=[entry], log_dir=tmp_path / "logs", **asked)
        return estimate

    return guess


def test_an_estimate_counts_reasoning_that_is_on_by_default(guess):
    plain = guess().tokens.high
    for thinker in ("openai/o3", "google/gemini-2.5-pro"):
        assert guess(thinker).tokens.high == plain + 2 * 3000
    assert guess("anthropic/claude-sonnet-4-5").tokens.high == plain
    assert guess("openai/gpt-5.1", reasoning_effort="none").tokens.high == plain
    assert guess("openai/o3", max_tokens=200).tokens.high == plain + 2 * (200 - 150)


def test_an_estimate_counts_the_batch_discount_and_anthropics_cache_writes(guess):
    assert guess(batch=True).dollars.likely == pytest.approx(guess().dollars.likely / 2)
    long = {"model": "anthropic/claude-sonnet-4-5", "text": "I helped. " * 500}
    assert guess(**long).dollars.high > 1.1 * guess(**long, cache_prompt=False).dollars.high


def test_a_misspelt_price_is_refused(guess):
    with pytest.raises(InputError, match="cached"):
        guess(price={"input": 1, "output": 2, "cached": 0.1})
