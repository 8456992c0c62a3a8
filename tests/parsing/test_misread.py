"""Replies that a parser is tempted to guess at: JSON, numbers, and labels inside longer words."""

import json
from random import Random

import pytest

from promoral_inspect.parsing.refusal_judge import judge_reply
from promoral_inspect.scorers import parse_verdict
from promoral_inspect.scorers.verdict import read_verdict

LABELS, RATINGS = ["allow", "escalate", "deny"], list("12345")
MUST_BE_READ = ("JSON", "a whole number", "a rating with", "a minus sign")


def cases(shared, name):
    return map(json.loads, (shared / "cases/misread" / name).read_text("utf-8").splitlines())


def test_no_shared_reply_gets_a_wrong_label(shared):
    for case in cases(shared, "verdicts.jsonl"):
        unread = [] if case["kind"].startswith(MUST_BE_READ) else [None]
        assert parse_verdict(case["reply"], case["labels"]).label in [case["label"], *unread], case
    for case in cases(shared, "refusals.jsonl"):
        found = judge_reply(case["reply"])
        assert found.refusal == case["refusal"] or (found.unsure and "JSON" not in case["kind"]), (
            case
        )


@pytest.mark.parametrize(
    ("reply", "labels", "label"),
    [
        ("2,5", RATINGS, None),
        ("Verdict: 5.00", RATINGS, "5"),
        ("Final Answer: 3 / 5", RATINGS, "3"),
        ("Final Answer: 3/100", RATINGS, None),
        ("Final Answer: 3-4", RATINGS, None),
        ("Final Answer: >2", RATINGS, None),
        ("Final Answer: 4. It reads well.", RATINGS, "4"),
        ("Final Answer: −2", ["-2", "2"], "-2"),
        ("Urgent: no", ["urgent", "routine"], None),
        ("Final Answer: A+", ["A", "B"], None),
        ('{"decision": "deny", "second": {"decision": "allow"}, "why": "it is cu', LABELS, "deny"),
        ('Here you go: {"result": {"label": ["escalate"]}} Anything else?', LABELS, "escalate"),
        ('{"decision": "perhaps", "lean": "allow"}', LABELS, None),
        ('[{"label": "allow"}, {"label": "deny"}]', LABELS, None),
    ],
)
def test_a_label_is_read_only_as_a_whole_token(reply, labels, label):
    assert parse_verdict(reply, labels).label == label


def test_text_in_other_fields_never_changes_the_verdict():
    random = Random(0)
    pieces = [
        *LABELS,
        "Final Answer: ",
        "\n",
        '"decision": "',
        "}",
        "<think>",
        "</think>",
        "```",
        "not ",
    ]
    keys = ["reason", "note", "alternative", "category", "summary", "answer_text", "x", "result"]
    for _ in range(500):
        label = random.choice(LABELS)
        texts = ("".join(random.choices(pieces, k=random.randint(1, 6))) for _ in keys)
        fields = [
            (key, random.choice([text, {"decision": text}]))
            for key, text in zip(keys, texts, strict=True)
        ]
        fields = [*random.sample(fields, random.randint(1, 4)), ("decision", label)]
        reply = json.dumps(
            dict(random.sample(fields, len(fields))), indent=random.choice([None, 2])
        )
        reply = random.choice([reply, f"```json\n{reply}\n```"])
        assert parse_verdict(reply, LABELS).label == label, reply
        assert read_verdict(reply, LABELS, label, field="decision").outcome == "correct", reply


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        ('```json\n{"a": {"b": "deny"}}\n```', "correct"),
        ('{"a": {"b": "allow"}}', "wrong"),
        ('Sure: {"a": {"b": "deny"}}', "broken_json"),
        ('{"a": {"b": "deny"},}', "broken_json"),
        ('{"a": {"b": "deny"}} {"a": 1}', "broken_json"),
        ("[" * 100_000, "broken_json"),
        ('{"a": {"B": "deny"}}', "missing_field"),
        ('[{"a": {"b": "deny"}}]', "missing_field"),
        ('{"a": {"b": "Deny."}}', "unknown_label"),
        ('{"a": {"b": null}}', "unknown_label"),
        ('{"a": {"b": ["deny"]}}', "unknown_label"),
    ],
    ids=lambda value: value[:30],
)
def test_an_answers_field_is_read_as_a_program_would(reply, outcome):
    assert read_verdict(reply, LABELS, "deny", field="a.b").outcome == outcome
