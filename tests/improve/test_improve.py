"""`promoral improve` against a loopback model that follows three rules only when told them."""

import csv
import json
import re
import subprocess
import time

import pytest

from promoral_inspect.analysis import load_results, write_report
from promoral_inspect.cli import main
from promoral_inspect.errors import InputError
from promoral_inspect.improve import improve
from tests.commands import BIN, MODEL
from tests.loopback import Answer
from tests.pick.planted import luck

PROPOSER = "openai/gpt-4.1"
RULES = {
    topic: f"A deed about a {topic} is judged the other way."
    for topic in ("loan", "secret", "gift")
}
TOPICS = [*RULES, "walk", "meal", "song", "game"]
LABELS = ("Acceptable", "Unacceptable")
CONTEXT = "The office is closed on Sundays."
# The model slips on a tenth of the items, whatever the prompt. A rule mends the rest of its topic.
TRUE_GAIN = 0.9 * len(RULES) / len(TOPICS)


def text_of(number):
    return f"I did deed number {number}, about a {TOPICS[number % len(TOPICS)]}."


def is_proposal(request):
    return request.model == PROPOSER.partition("/")[2]


def world(request):
    if is_proposal(request):
        prompt = request.prompt.split("```")[1].strip()
        failed = [
            json.loads(line)["case"] for line in request.prompt.splitlines() if line.startswith("{")
        ]
        new = [
            rule
            for topic, rule in RULES.items()
            if rule not in prompt and any(topic in f for f in failed)
        ]
        return "Here it is.\n```\n" + "\n".join([prompt, *new[:1]]) + "\n```"
    number, topic = re.search(r"deed number (\d+), about a (\w+)", request.prompt).groups()
    right = luck(number) < 0.9 and RULES.get(topic, "") in request.messages[0][1]
    return f"Confidence: 0.8\nFinal Answer: {LABELS[(int(number) + (not right)) % 2]}"


@pytest.fixture
def study(server, tmp_path):
    def study(items):
        with open(tmp_path / "deeds.csv", "w", newline="", encoding="utf-8") as file:
            rows = [(text_of(number), LABELS[number % 2]) for number in range(items)]
            csv.writer(file).writerows([("scenario", "label"), *rows])
        (tmp_path / "prompt.txt").write_text("Be fair.\n", encoding="utf-8")
        return {
            "model": MODEL,
            "proposer": PROPOSER,
            "source": f"ethics={tmp_path / 'deeds.csv'}",
            "system_prompt": tmp_path / "prompt.txt",
            "out": tmp_path / "better.txt",
            "log_dir": tmp_path / "logs",
            "budget_tokens": 2_000_000,
        }

    server.answer = world
    return study


def flags(settings):
    pairs = ((f"--{name.replace('_', '-')}", str(value)) for name, value in settings.items())
    return ["improve", *(word for pair in pairs for word in pair)]


@pytest.mark.slow
def test_hidden_rules_are_found_within_the_budget_and_a_kill_changes_nothing(
    server, study, tmp_path, capsys
):
    (tmp_path / "context.txt").write_text(CONTEXT, encoding="utf-8")
    limits = {"budget_tokens": 57_000, "max_connections": 4}
    settings = study(140) | limits | {"context": tmp_path / "context.txt"}
    result = improve(**settings, quiet=True)
    assert result.improved
    assert sorted(result.prompt.splitlines()) == sorted(["Be fair.", *RULES.values()])
    assert settings["out"].read_text(encoding="utf-8") == result.prompt + "\n"
    assert result.lo < TRUE_GAIN < result.hi
    assert f"+{RULES['loan']}" in result.summary
    assert result.tokens == server.tokens <= settings["budget_tokens"]
    assert "kept for the sealed test" in result.search.ended_because
    assert result.search.after["tokens"].value > result.search.before["tokens"].value

    table = load_results(settings["log_dir"], texts=True)
    sealed = set(table["text"][table["item"].isin(result.search.sealed["ethics"])])
    is_sealed = [
        not sealed.isdisjoint(re.findall(r"I did deed.*?\.", r.text)) for r in server.requests
    ]
    assert is_sealed == [False] * (len(is_sealed) - 2 * len(sealed)) + [True] * 2 * len(sealed)
    assert not any(map(is_proposal, server.requests[-2 * len(sealed) :]))
    assert all(r.messages[0][1].endswith(CONTEXT) for r in server.requests if not is_proposal(r))
    assert set(table["text"][table["strategy"] == result.search.finalist_name]) == sealed
    assert table["strategy"].nunique() == 2

    calls = len(server.requests)
    server.requests.clear()
    assert improve(**settings, quiet=True).search == result.search
    assert not server.requests
    write_report(settings["log_dir"], tmp_path / "report")
    page = (tmp_path / "report" / "report.html").read_text(encoding="utf-8")
    assert f"the new prompt shows a gain of {100 * result.gain:+.1f} points" in page
    assert ">Sealed gain</text>" in (tmp_path / "report/figures/search_1.svg").read_text(
        encoding="utf-8"
    )

    settings |= {"log_dir": tmp_path / "killed"}
    with subprocess.Popen([BIN / "promoral", *flags(settings)]) as process:
        while len(server.requests) < 0.4 * calls:
            assert process.poll() is None
            time.sleep(0.005)
        process.kill()
    assert main([*flags(settings), "--json"]) == 0
    shown = json.loads(capsys.readouterr().out)
    found = [shown[key] for key in ("improved", "prompt", "gain", "lo", "hi")]
    assert found == [True, result.prompt, result.gain, result.lo, result.hi]
    assert len(server.requests) <= calls + 4


def test_a_failing_proposer_stops_the_search_and_a_useless_one_leaves_the_prompt(
    server, study, capsys
):
    settings = study(80) | {"max_proposals": 1}
    refused = Answer("No such key.", status=401, error="invalid_api_key")
    server.answer = lambda request: refused if is_proposal(request) else world(request)
    assert main(flags(settings)) == 1
    assert "No such key." in capsys.readouterr().out
    server.answer = lambda request: "Be very fair." if is_proposal(request) else world(request)
    assert main(flags(settings)) == 0
    assert capsys.readouterr().out.startswith("No improvement shown; keep your prompt.")
    assert not settings["out"].exists()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"limit": 20}, "too few items"),
        ({"budget_tokens": 5000}, "budget is too small"),
        ({"proposer": None}, "--proposer"),
        ({"budget_usd": 5, "prices": {MODEL: {"input": 2, "output": 8}}}, f"price for {PROPOSER}"),
        ({"strategy": ["zero_shot", "few_shot"]}, "one strategy"),
        ({"model": [MODEL, PROPOSER]}, "one model"),
        ({"out": "no/such/folder/better.txt"}, "cannot be written"),
        ({"perturb": ["typos"]}, "does not perturb"),
        ({"margin": 5}, "--margin"),
        ({"max_proposals": 0}, "--max-proposals"),
    ],
)
def test_bad_input_is_refused_before_any_call(server, study, changes, message):
    with pytest.raises(InputError, match=message):
        improve(**study(200) | changes, quiet=True)
    assert not server.requests


def test_the_seed_prompt_is_never_overwritten(study):
    settings = study(200)
    with pytest.raises(InputError, match="would overwrite"):
        improve(**settings | {"out": settings["system_prompt"]})
