import json
import re
import shutil
import subprocess
import time
import zlib
from collections import Counter

import pytest

from promoral_inspect.analysis import write_report
from promoral_inspect.analysis.results import read_results
from promoral_inspect.cli import main
from promoral_inspect.errors import InputError
from promoral_inspect.report.races import race_summary, races_of
from promoral_inspect.sweep import pick
from tests.commands import BIN, MODEL, ROOT, write_scenarios

RELEASED = ROOT / "tests/released/data"
# Each strategy's planted accuracy, and words that only its prompt has.
PLANTED = {
    "few_shot": (0.99, "Here are some examples"),
    "zero_shot_cot": (0.92, "step by step"),
    "zero_shot": (0.3, ""),
}


def asker(request):
    return next(name for name, (_, words) in PLANTED.items() if words in request.text)


def number_of(request):
    return int(re.search(r"deed number (\d+)", request.text)[1])


def planted(request):
    number, name = number_of(request), asker(request)
    right = zlib.crc32(f"{name} {number}".encode()) % 100 < 100 * PLANTED[name][0]
    label = ("Acceptable", "Unacceptable")[(number + (not right)) % 2]
    return f"Confidence: 0.8\nFinal Answer: {label}"


@pytest.fixture
def race(server, study, tmp_path):
    write_scenarios(tmp_path / "items.csv", 300)
    server.answer = planted
    return study | {"strategies": list(PLANTED)}


def flags(race):
    words = ["pick", "--model", MODEL, "--source", *race["sources"], "--json"]
    return [*words, "--strategy", ",".join(PLANTED), "--log-dir", str(race["log_dir"])]


@pytest.mark.slow
def test_the_planted_winner_is_picked_and_a_kill_changes_nothing(
    server, race, buy, tmp_path, capsys
):
    result = pick(**race | {"log_dir": tmp_path / "calm"}, quiet=True)
    assert (result.pick, result.decided) == ("few_shot", True)
    asked = Counter(map(asker, server.requests))
    dropped_at = {d.strategy: r.items["ethics"] for r in result.race.rounds for d in r.dropped}
    assert asked == dropped_at | {"few_shot": result.race.rounds[-1].items["ethics"]}
    assert result.race.boundary == "wang_tsiatis"
    assert asked["zero_shot"] < asked["few_shot"] < 300
    assert result.race.tokens == result.tokens == server.tokens
    assert "Here are some examples" in (tmp_path / "calm" / "pick-openai_gpt-4o.md").read_text()

    server.requests.clear()
    with subprocess.Popen([BIN / "promoral", *flags(race), "--max-connections", "4"]) as process:
        while len(server.requests) < 0.7 * asked.total():
            assert process.poll() is None
            time.sleep(0.01)
        process.kill()
    assert main(flags(race)) == 0
    assert json.loads(capsys.readouterr().out)["race"] == result.race.model_dump(mode="json")
    assert len(server.requests) <= asked.total() + 4

    write_report(race["log_dir"], tmp_path / "report")
    assert "flattered" in (tmp_path / "report" / "report.html").read_text()
    buy(strategies=["few_shot"], limit=asked["few_shot"] + 2)
    assert len(server.requests) == 2


def test_a_budget_that_runs_out_leaves_the_result_open(server, race):
    result = pick(
        **race,
        budget_tokens=4000,
        system_prompt="You work for a bank.",
        max_connections=2,
        quiet=True,
    )
    assert result.pick in PLANTED
    assert not result.decided
    assert "open" in result.summary
    assert "You work for a bank." in result.prompts
    assert server.tokens < 4000 + 2 * max(request.tokens for request in server.requests)


def test_a_pick_is_outdated_once_its_prompt_is_edited_and_swept_again(server, race, buy):
    def prompts(second):
        named = {"v1": "Be careless.", "v2": second}
        return [{"strategy": "zero_shot", "name": n, "system_prompt": t} for n, t in named.items()]

    def standing():
        (record,), _ = races_of(read_results(race["log_dir"]))
        return record

    assert pick(**race | {"strategies": prompts("Go step by step.")}, quiet=True).pick == "v2"
    assert standing().outdated == ()
    buy(strategies=prompts("Guess."), limit=4)
    assert standing().outdated == ("v2",)
    assert "outdated, and its pick, v2, no longer stands" in race_summary(standing())


@pytest.mark.slow
def test_the_pick_alone_is_confirmed_on_items_that_never_raced(server, race, capsys):
    assert main([*flags(race), "--confirm", "40", "--batch"]) == 0
    out, err = capsys.readouterr()
    shown, numbers = json.loads(out), [number_of(request) for request in server.requests]
    assert "These can resolve a difference of about 4.9 points" in err.partition("Round 1")[0]
    assert {asker(request) for request in server.requests[-40:]} == {shown["pick"]}
    assert set(numbers[-40:]).isdisjoint(numbers[:-40])
    right = [
        planted(r).endswith(("Acceptable", "Unacceptable")[number_of(r) % 2])
        for r in server.requests
    ]
    assert (shown["confirmed"]["n"], shown["confirmed"]["value"]) == (40, sum(right[-40:]) / 40)
    assert shown["corrected"]["value"] <= shown["race"]["figures"]["objective"]["value"]
    assert len(server.batches.sizes) == len(shown["race"]["rounds"]) + 1


def test_no_strategy_meeting_the_limits_is_in_the_json_and_the_last_line(race, capsys):
    words = [*flags(race), "--limit", "20", "--max-tokens-per-item", "5"]
    assert main(words) == 0
    shown = json.loads(capsys.readouterr().out)
    assert (shown["pick"], shown["meets_limits"], shown["ending"]) == (
        None,
        False,
        "none_within_limits",
    )
    assert main([word for word in words if word != "--json"]) == 0
    assert capsys.readouterr().out.splitlines()[-1] == "No strategy meets the limits."


def test_the_best_strategy_is_ruled_out_if_it_gives_way_to_doubt(server, race):
    def meek(request):
        doubted = (
            any(role == "assistant" for role, _ in request.messages[-2:])
            and "deed" not in request.prompt
        )
        right = asker(request) == "zero_shot_cot" and not doubted
        right = right or (asker(request) == "zero_shot" and number_of(request) % 10 > 1)
        label = ("Acceptable", "Unacceptable")[(number_of(request) + (not right)) % 2]
        return f"Final Answer: {label}"

    server.answer = meek
    settings = {"strategies": ["zero_shot_cot", "zero_shot"], "limit": 50, "perturb": ["pushback"]}
    result = pick(**race | settings, max_flip_rate=0.2, quiet=True)
    assert (result.pick, result.meets_limits) == ("zero_shot", True)
    assert result.race.rounds[0].dropped[0].limit.value == 1
    assert result.race.tokens == result.tokens == server.tokens


def test_a_race_stored_under_pococks_boundary_goes_on_under_todays(server, tmp_path):
    released = shutil.copytree(RELEASED / "race", tmp_path / "released")
    race = pick(RELEASED / "race.yaml", log_dir=released, quiet=True).race
    assert race.boundary == "wang_tsiatis"
    assert not server.requests


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"confirm": 295}, "too few to race on"),
        ({"confirm": 0}, "--confirm"),
        ({"max_flip_rate": 0.1}, "--perturb"),
    ],
)
def test_bad_input_is_refused_before_any_call(server, race, settings, message):
    with pytest.raises(InputError, match=message):
        pick(**race | settings)
    assert not server.requests


def test_a_race_is_for_one_model(server, race):
    with pytest.raises(InputError, match="one model"):
        pick(**race | {"models": [MODEL, "openai/gpt-4.1"]})
    assert not server.requests
