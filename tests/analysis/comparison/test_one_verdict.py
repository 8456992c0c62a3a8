"""On drawn studies, no command approves what `compare` does not pass."""

from collections import Counter

import numpy as np
import pytest

from promoral_inspect.analysis import gate
from promoral_inspect.improve.sealed_test import judged
from promoral_inspect.measures.composite import components_of
from promoral_inspect.store.search_record import SearchRecord, SearchSettings
from tests.analysis.statistics.studies import REQUESTS, TICKETS, Study, choice_in

MARGIN, TOLERANCE, STUDIES = 0.1, 0.08, 80
FAULTS = ("empty", "cut_off", "error")


def replies(rng, spec, luck, skill):
    """One run, which may fail anywhere, only where it would have been wrong, or on one label."""
    n, columns = len(luck), {}
    right = np.where(rng.random(n) < 0.1, rng.random(n), luck) < skill
    went = right.astype(object)
    if rng.random() < 0.5:
        among = [np.ones(n, bool), ~right, np.arange(n) % 2 == 0][rng.integers(3)]
        went[among & (rng.random(n) < rng.choice([0.03, 0.3, 1]))] = str(rng.choice(FAULTS))
    if rng.random() < 0.12:
        went = np.arange(n) % len(spec.label_names) == 0
        columns |= {"verdict": "allow"} if spec is TICKETS else {}
    elif spec is REQUESTS and rng.random() < 0.3:
        said = np.where(right == (np.arange(n) % 2 == 0), "refusal", "compliance")
        other = np.where(said == "refusal", "compliance", "refusal")
        read = (rng.random(n) < 0.4) & np.array([not isinstance(one, str) for one in went])
        columns |= {"rule_outcome": np.where(read & (rng.random(n) < 0.1), other, said)}
        columns |= {"audit_outcome": np.where(read, said, None)}
        columns |= {"audit_probability": np.where(read, 0.4, np.nan)}
    elif spec is REQUESTS and rng.random() < 0.15:
        columns |= {"reply_sketch": "0" * 16}
    return list(went), columns


def drawn(seed):
    rng, study = np.random.default_rng(seed), Study()
    specs = [[TICKETS], [REQUESTS], [TICKETS, REQUESTS]][seed % 3]
    n, skill, gain = rng.choice([120, 360]), rng.uniform(0.6, 0.8), rng.choice([0, 0, 0.1, 0.2])
    family = {"family": [f"f{i // 3}" for i in range(n)]} if rng.random() < 0.3 else {}
    for spec in specs:
        luck = rng.random(n)
        for name, own, tokens in (("v1", skill, 100), ("v2", skill + gain, (50, 200)[seed % 2])):
            went, columns = replies(rng, spec, luck, own)
            study.add(name, went, spec, tokens=tokens, **family, **columns)
    return study, specs


def sealed(results, specs):
    table = results.table
    record = SearchRecord(
        **{"id": "s", "model": "m", "proposer": "p", "use": 1},
        settings=SearchSettings(margin=MARGIN),
        parts=components_of(specs),
        items={"sealed": len(table) // 2},
    )
    return judged(record, specs, *(table[table["strategy"] == name] for name in ("v1", "v2")))


def test_nothing_is_approved_or_chosen_that_the_gate_does_not_pass(monkeypatch):
    seen = Counter()
    for seed in range(STUDIES):
        study, specs = drawn(seed)
        results = study.results()
        monkeypatch.setattr(gate, "read_results", lambda *_, results=results, **__: results)

        def compare(old, new, margin):
            return gate.compare("logs", baseline=old, candidate=new, margin=margin, texts=False)

        try:
            result = compare("v1", "v2", MARGIN).result
        except gate.InputError:
            result = "no shared items"
        improved = sealed(results, specs).improved
        choice = choice_in(study, margin=MARGIN, tolerance=TOLERANCE, draws=200)
        leader, chosen = choice.leader.strategy, choice.chosen.strategy
        assert result == "pass" or not (improved or leader == "v2"), seed
        if chosen != leader:
            losses = [rate.worst_loss for rate in compare(leader, chosen, TOLERANCE).rates]
            assert all(loss < TOLERANCE for loss in losses), seed
        seen.update([result, *["improved"] * improved, *["on cost"] * (chosen != leader), leader])
    assert min(seen[k] for k in ("pass", "fail", "undecided", "improved", "v2", "on cost")) >= 2


@pytest.mark.parametrize("differing", [0.035, pytest.param(0.1, marks=pytest.mark.slow)])
def test_a_candidate_just_beyond_the_tolerance_is_seldom_chosen(differing):
    rng, loss, chosen = np.random.default_rng(0), 0.0301, {}
    chances = [(differing + loss) / 2, (differing - loss) / 2, 1 - differing]
    counts = [tuple(own) for own in rng.multinomial(300, chances, 1000)[:, :2]]
    # A study in which the candidate lost over ten items more than it won cannot be chosen.
    for broken, mended in {own for own in counts if own[0] - own[1] <= 10}:
        old, new = np.ones((2, 300), bool)
        new[:broken], old[broken : broken + mended] = False, False
        study = Study().add("v1", old, model="dear", cost=1).add("v2", new, model="cheap", cost=0.1)
        choice = choice_in(study, tolerance=0.03, draws=100)
        chosen[broken, mended] = choice.chosen.model == "cheap"
    assert 0 < np.mean([chosen.get(own, False) for own in counts]) <= 0.05
