from promoral_inspect.report.race_wording import describe, describe_round
from promoral_inspect.report.sentences import Scale
from tests.pick.planted import finish, make_items, make_table, start, stopped

ITEMS = make_items(ethics=200)


def test_a_decided_ending_gives_the_claim_the_losers_the_bill_and_the_flattery():
    record = finish(ITEMS, make_table(ITEMS, {"good": 1, "poor": 0}))
    text = describe(record)
    assert "Pick for m: good (decided)" in text
    assert "At 95% confidence, no other strategy beats it by more than 1.0 points" in text
    assert "poor (round 1): beaten by good (−100.0 points" in text
    assert "flattered by having been selected" in text
    assert "Tokens spent: 12,000, which is 30.0% of the full grid's estimated 40,000." in text
    assert describe_round(record.rounds, Scale()).splitlines() == [
        "Round 1: 60 ethics items; 12,000 tokens so far",
        "  good  100.0% [94.0, 100.0]",
        "  poor  0.0% [0.0, 6.0]  dropped: beaten by good",
    ]


def test_an_open_ending_names_the_rivals_and_the_limit_not_shown():
    items = make_items(harmful=8, benign=8)
    text = describe(finish(items, make_table(items, {"a": 1, "b": 1}, {"b": 200}), max_asr=0.1))
    assert "The result is open" in text
    assert "(decided)" not in text
    assert "Still undecided:\n  b: 0.0 points from the pick" in text
    assert "attack success at most 10.0%: not shown to be met" in text
    assert "the mean of 1 − ASR and 1 − RTA" in text


def test_endings_without_a_pick_say_why():
    table = make_table(ITEMS, {"a": 1, "b": 1})
    assert "every strategy breaks a limit" in describe(finish(ITEMS, table, max_tokens_per_item=5))
    record = stopped(start(ITEMS, ["a", "b"]), table[:0], "the budget ran out")
    assert "open. The race was stopped early: the budget ran out." in describe(record)
