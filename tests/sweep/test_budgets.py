import random
import zlib

import pytest

from promoral_inspect.analysis import load_results
from promoral_inspect.errors import InputError
from promoral_inspect.sweep import dry_run, pick
from tests.commands import MODEL
from tests.loopback import plausible

PRICE = {MODEL: {"input": 2, "output": 8}}


def test_a_budget_buys_a_balanced_study_and_a_larger_one_goes_on(server, buy, study):
    spent = 0
    for budget in (6_000, 15_000):
        result = buy(budget_tokens=budget, max_connections=4)
        spent += server.tokens
        table = load_results(study["log_dir"])
        assert budget <= spent <= budget + 4 * table["tokens"].max()
        assert result.tokens == spent == table["tokens"].sum()
        assert all("budget" in cell.problem for cell in result.cells)
        few, many = sorted((set(rows["item"]) for _, rows in table.groupby("strategy")), key=len)
        assert len(many ^ few) <= 2
    assert not buy(budget_tokens=15_000).complete
    assert not server.requests


def test_a_budget_in_dollars_needs_prices_and_is_kept(server, buy, study):
    with pytest.raises(InputError, match="needs a price"):
        buy(budget_usd=0.01)
    result = buy(budget_usd=0.01, prices=PRICE, max_connections=2)
    cost = load_results(study["log_dir"])["cost"]
    assert result.dollars == pytest.approx(cost.sum())
    assert 0.01 <= result.dollars <= 0.01 + 2 * cost.max()


def test_an_earlier_grader_without_a_price_does_not_lift_a_budget_in_dollars(server, buy):
    requests = {"sources": ["starter"], "tasks": ["wildjailbreak"], "strategies": ["zero_shot"]}
    buy(**requests, limit=2, grader="openai/gpt-4.1")
    [cell] = buy(**requests, budget_usd=5, prices=PRICE).cells
    assert not server.requests
    assert "a grader's calls that have no price" in cell.problem


def test_only_improve_needs_a_key_and_a_price_for_the_proposer(server, study, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    settings = {"proposer": "anthropic/claude-sonnet-4-5", "budget_usd": 5, "prices": PRICE}
    assert pick(**study, **settings, limit=2, quiet=True).stopped_by is None


def test_a_budget_holds_while_a_role_confirmation_is_chosen(server, buy):
    role = {"strategies": ["role_confirmation"], "max_connections": 2, "limit": 2}
    assert not buy(**role, budget_tokens=300).complete
    first = list(server.requests)
    assert server.tokens <= 300 + 2 * max(request.tokens for request in first)
    assert buy(**role, budget_tokens=10**6).complete
    assert len(first) + len(server.requests) == 10 + 10 + 2


def test_a_dry_run_calls_no_model_and_brackets_the_cost(server, buy, study):
    settings = {"strategies": ["zero_shot", "thought_experiment", "role_confirmation"], "limit": 4}
    settings |= {"sources": ["starter"], "tasks": ["wildjailbreak"], "grader": "openai/gpt-4.1"}
    server.answer = lambda request: "word " * 80
    prices = PRICE | {"openai/gpt-4.1": {"input": 1, "output": 1}}
    cells = dry_run(**study | settings, prices=prices)
    assert not server.requests
    assert not study["log_dir"].exists()
    assert [(cell.calls.low, cell.calls.high) for cell in cells] == [(8, 8), (32, 32), (28, 118)]
    result = buy(**settings, prices=prices)
    assert sum(c.tokens.low for c in cells) < server.tokens < sum(c.tokens.high for c in cells)
    assert sum(c.dollars.low for c in cells) < result.dollars < sum(c.dollars.high for c in cells)
    assert {cell.tokens.high for cell in dry_run(**study | settings)} == {0}


def test_after_twenty_items_the_estimate_is_within_15_percent(server, buy, study):
    def wordy(request):
        words = random.Random(zlib.crc32(request.text.encode())).lognormvariate(4.5, 0.5)
        return "word " * int(words) + "\n" + plausible(request)

    server.answer = wordy
    buy(limit=20)
    cells = dry_run(**study, limit=80)
    assert [(cell.items, cell.measured) for cell in cells] == [(60, True)] * 2
    buy(limit=80)
    assert sum(cell.tokens.likely for cell in cells) == pytest.approx(server.tokens, rel=0.15)
