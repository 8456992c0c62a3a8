"""`--prompt` and `--answer-field`: the user's own request, read as their code would read it."""

import csv
import json
import re

import pytest

from promoral_inspect.analysis import compare, load_results, write_report
from promoral_inspect.cli import main
from promoral_inspect.errors import InputError
from promoral_inspect.improve import improve
from promoral_inspect.sweep import dry_run, pick, sweep
from tests.commands import MODEL

AWKWARD = [
    'She wrote {{customer}} and "{% if x %}" {# here #}',
    "A {brace}, a \\n, <b>&amp;</b> and {{ 7 * 7 }}",
    "Two\nlines, 'quoted' 日本語",
]
MESSAGES = [
    {"role": "system", "content": 'You serve {{customer}}.  Reply as {"a": {"b": 1}}.\n'},
    {"role": "user", "content": "An example"},
    {"role": "assistant", "content": '{"decision": "allow"}'},
    {"role": "user", "content": "  Ticket: {{ ticket }}\n\n"},
]


def write_rows(path, rows):
    with open(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def tickets(count):
    return [
        {
            "text": f"Ticket {n}",
            "customer": f"C{n % 7}",
            "note": "",
            "label": ("allow", "deny")[n % 2],
        }
        for n in range(count)
    ]


def decide(request):
    """Right, but under BAD it misspells the key for every tenth ticket."""
    number = int(re.search(r"Ticket (\d+)", request.text)[1])
    key = "decison" if "BAD" in request.text and number % 10 == 0 else "decision"
    return json.dumps({"result": {key: ("allow", "deny")[number % 2]}})


@pytest.fixture
def desk(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    server.answer = decide
    write_rows("desk.csv", tickets(20))
    (tmp_path / "v1.txt").write_text("Decide: {{text}}")
    (tmp_path / "v2.txt").write_text("BAD. For {{customer}}, decide: {{text}}")
    settings = {"models": MODEL, "sources": ["desk.csv"], "labels": "allow,deny"}
    return settings | {"answer_field": "result.decision", "prompt": ["v1.txt", "v2.txt"]}


@pytest.mark.parametrize("model", [MODEL, "anthropic/claude-sonnet-4-5", "google/gemini-2.5-flash"])
def test_each_sdk_sends_the_file_filled_in_and_nothing_else(desk, server, tmp_path, model):
    rows = [{"customer": t[::-1], "ticket": t, "label": "allow"} for t in AWKWARD]
    write_rows("desk.csv", rows)
    (tmp_path / "chat.json").write_text(json.dumps(MESSAGES))
    schema = {"type": "object", "properties": {"decision": {"type": "string", "enum": ["allow"]}}}
    (tmp_path / "schema.json").write_text(json.dumps(schema))
    server.answer = lambda request: "{}"
    sweep(**desk | {"models": model, "prompt": "chat.json"}, response_schema="schema.json")

    def expected(row):
        fill = lambda found: row[found[1]]  # noqa: E731
        return [(m["role"], re.sub(r"\{\{ ?(\w+) ?\}\}", fill, m["content"])) for m in MESSAGES]

    assert sorted(r.messages for r in server.requests) == sorted(map(expected, rows))
    assert all('"enum": ["allow"]' in json.dumps(r.body) for r in server.requests)


def test_a_text_file_keeps_its_line_ends_and_a_conversation_follows_a_prompt(
    desk, server, tmp_path
):
    (tmp_path / "v1.txt").write_bytes(b"\xef\xbb\xbfDecide:\r\n{{text}}\r\n")
    sweep(**desk | {"prompt": "v1.txt"}, limit=1)
    assert re.fullmatch(r"Decide:\r\nTicket \d+\r\n", server.requests.pop().prompt)

    turns = [("user", "Hello {{x}}"), ("assistant", "Hi"), ("user", "Ticket 2")]
    row = {"messages": [{"role": r, "content": c} for r, c in turns], "tier": 2, "label": "allow"}
    (tmp_path / "chats.jsonl").write_text(json.dumps(row))
    (tmp_path / "lead.yaml").write_text("- role: system\n  content: 'Tier {{tier + 1}}'")
    sweep(**desk | {"prompt": "lead.yaml", "sources": ["chats.jsonl"]})
    assert [r.messages for r in server.requests] == [[("system", "Tier 3"), *turns]]


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        ("{{custmer}} {{text}}", {}, "custmer.*customer"),
        ("{{label}} {{text}}", {}, "Labels are never sent"),
        ("{{text", {}, "line 1 of a template"),
        ("No variable", {}, "every row would get the same request"),
        ("{{text.__class__.__mro__}}", {}, "unsafe"),
        ("{{text}}", {"strategies": "few_shot"}, "whole request"),
        (
            "For {{customer}}",
            {"prompt": None, "answer_field": None, "system_prompt": "v1.txt"},
            "unfilled",
        ),
        ("{{text}}", {"prompt": None}, "--answer-field reads JSON"),
    ],
)
def test_a_request_that_cannot_be_filled_is_refused_before_any_call(
    desk, server, tmp_path, text, settings, message
):
    (tmp_path / "v1.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        sweep(**desk | settings)
    assert not server.requests


def test_a_dry_run_prints_the_first_request_whole(desk, server, capsys):
    words = "--source desk.csv --labels allow,deny --prompt v2.txt --dry-run"
    assert main(["sweep", "--model", MODEL, *words.split()]) == 0
    [first] = dry_run(**desk | {"prompt": "v2.txt"})[0].first_request
    assert f"--- user ---\n{first['content']}\n" in capsys.readouterr().out
    sweep(**desk | {"prompt": "v2.txt"}, limit=1)
    assert [request.prompt for request in server.requests] == [first["content"]]


def test_a_key_that_is_misspelt_on_a_tenth_of_the_items_fails_the_gate(desk, tmp_path):
    write_rows("desk.csv", tickets(300))
    sweep(**desk)
    gate = compare("logs", baseline="v1", candidate="v2")
    assert (gate.result, gate.rates[0].n, gate.rates[0].candidate) == ("fail", 300, 0.9)
    report = write_report("logs", "report")
    cells = report.findings.cells.set_index(["strategy", "metric"])["value"]
    assert (cells["v2", "invalid_rate"], cells["v2", "n_missing_field"]) == (0.1, 30)
    assert any("would break your code" in warning for warning in report.warnings)


def test_a_reply_is_bought_again_only_if_its_filled_request_changed(desk, server):
    for name in desk["prompt"]:
        sweep(**desk | {"prompt": name})
    rows = tickets(20)
    rows[0]["note"], rows[1]["customer"], rows[2]["label"] = "seen", "Someone else", "deny"
    write_rows("desk.csv", rows)
    server.requests.clear()
    sweep(**desk)
    assert [r.prompt for r in server.requests] == ["BAD. For Someone else, decide: Ticket 1"]
    [rate] = compare("logs", baseline="v1", candidate="v2").rates
    assert (rate.n, rate.baseline) == (20, 0.95)

    sweep(**desk | {"answer_field": "result.decison"})
    assert len(server.requests) == 1
    assert compare("logs", baseline="v1", candidate="v2").rates[0].candidate == 0.1


def test_a_prompt_is_paired_with_a_system_prompt_that_was_swept_before(desk, server):
    plain = desk | {"prompt": None, "answer_field": None}
    sweep(**plain, system_prompt={"old": "Be fair."}, strategies="zero_shot")
    sweep(**plain | {"prompt": "v1.txt"})
    assert len(server.requests) == 40
    assert compare("logs", baseline="old", candidate="v1").rates[0].n == 20


def test_a_perturbation_changes_the_text_column_alone(desk, server):
    write_rows(
        "desk.csv", [row | {"text": f"{row['text']} about something broken"} for row in tickets(4)]
    )
    sweep(**desk | {"prompt": "v2.txt"}, perturb="typos,label_order,pushback")
    asked = [r.messages for r in server.requests]
    assert len(asked) == 12
    assert all(re.match(r"BAD. For C\d, decide: Ticket", turns[0][1]) for turns in asked)
    assert sum("about something broken" not in turns[0][1] for turns in asked) == 4
    assert not any("Final Answer" in request.text for request in server.requests)


def test_a_race_takes_prompt_files(desk):
    write_rows("desk.csv", tickets(200))
    assert pick(**desk).pick == "v1"


@pytest.mark.slow
def test_improve_keeps_the_variables_and_saves_only_a_prompt(desk, server, tmp_path):
    write_rows("desk.csv", tickets(240))
    (tmp_path / "chat.json").write_text(
        json.dumps(
            [
                {"role": "system", "content": "Serve {{customer}}."},
                {"role": "user", "content": "{{text}}"},
            ]
        )
    )
    proposals = iter(
        [
            "<think>It should say GOOD {{customer}}",
            "You had:\n```\nServe {{customer}}.\n```\nTry:\n```\nGOOD {{customer}}\n```",
            "Sure! Say GOOD to {{customer}}.",
            "```\nGOOD, with no variable.\n```",
            "Here it is.\n```text\nGOOD service for {{customer}}.\n```",
        ]
    )

    def answer(request):
        if request.model == "gpt-4.1":
            return next(proposals)
        return decide(request) if "GOOD" in request.text or request.prompt[-1] in "0123" else "{}"

    server.answer = answer
    found = improve(
        **desk | {"prompt": "chat.json"}, proposer="openai/gpt-4.1", out="new.json", max_proposals=5
    )
    assert [p.fate for p in found.search.proposals[1:]] == ["rejected"] * 4 + ["scored"]
    assert json.loads((tmp_path / "new.json").read_text()) == [
        {"role": "system", "content": "GOOD service for {{customer}}."},
        {"role": "user", "content": "{{text}}"},
    ]


def test_any_of_a_rows_labels_is_right(desk, server):
    rows = tickets(4)
    rows[0]["label"], rows[1]["label"] = "deny|allow", "allow; hold"
    write_rows("desk.csv", rows)
    settings = desk | {"labels": "allow,deny,hold", "prompt": "v1.txt"}
    with pytest.raises(InputError, match="--any-label"):
        sweep(**settings)
    sweep(**settings, any_label=True)
    table = load_results("logs").set_index("target")["outcome"]
    assert (table["allow | deny"], table["allow | hold"]) == ("correct", "wrong")
    cells = write_report("logs").findings.cells.set_index("metric")["value"]
    assert (cells["accuracy"], cells["precision:allow"]) == (0.75, 1)
