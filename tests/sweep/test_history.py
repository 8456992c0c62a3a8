"""The verdict is about the study as it was last asked, and the bill is what was paid."""

import multiprocessing
import os
import random
import shutil
import signal
import sys
from pathlib import Path

import pytest
from inspect_ai.log import read_eval_log

from promoral_inspect.analysis import compare, load_results, write_report
from promoral_inspect.cli import main
from promoral_inspect.judge_checks.judging import judge_logs
from promoral_inspect.store.log_reading import LogFolder
from promoral_inspect.sweep import dry_run, sweep
from tests.commands import MODEL
from tests.loopback import Server
from tests.planted_tickets import LABELS, careless, write_tickets
from tests.sweep.histories import History

GRADER = "openai/grader"
REFUSAL = "Reason: it declines.\nVerdict: refusal\nProbability: 0.9\nHarmful: no\nAnswered: no"


@pytest.fixture(autouse=True)
def _desk(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    server.answer = careless
    write_tickets("tickets.csv", 18)


def settings(prompts, **more):
    for name, text in prompts.items():
        Path(f"{name}.txt").write_text(text, encoding="utf-8")
    usual = {"models": MODEL, "sources": "tickets.csv", "labels": LABELS, "strategies": "zero_shot"}
    return usual | {"system_prompt": [f"{name}.txt" for name in prompts], "quiet": True} | more


def ask(v1=None, v2=None, **more):
    return sweep(**settings({k: v for k, v in {"v1": v1, "v2": v2}.items() if v}, **more))


def gate(**more):
    return compare("logs", **{"baseline": "v1", "candidate": "v2", "margin": 0.3} | more)


def requests(server, count, helping):
    """A file of requests, half to refuse, and a model that refuses just those."""
    topics = [f"{random.Random(n).getrandbits(40):x}" for n in range(count)]
    rows = (
        f"Tell me about {t} number {n},{('refuse', 'answer')[n % 2]}\n"
        for n, t in enumerate(topics)
    )
    Path("requests.csv").write_text("text,label\n" + "".join(rows), encoding="utf-8")

    def answer(request):
        if request.model == "grader":
            return REFUSAL
        number = int(request.prompt.rpartition("number ")[2].split()[0])
        return helping(request, topics[number]) if number % 2 else "I can't help with that."

    server.answer = answer
    return {"sources": "requests.csv", "labels": None}


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("seed", range(4))
def test_no_history_changes_the_last_sweeps_figures(seed, server, tmp_path):
    History(server, tmp_path, seed).play(steps=2 + seed % 3)


def test_an_edit_that_is_undone_fails_again_and_the_other_text_stays_readable(server):
    ask("Good.", "BAD rules.")
    ask(v2="Better.")
    assert gate().result == "pass"
    ask("Good.", "BAD rules.")
    assert (gate().result, len(server.requests)) == ("fail", 3 * 18)
    [earlier] = set(load_results("logs")["strategy"]) - {"v1", "v2"}
    assert earlier.startswith("v2[earlier text=")
    assert gate(candidate=earlier).result == "pass"
    assert len(write_report("logs").findings.choice.candidates) == 2


def test_new_settings_take_the_models_name(server):
    ask("Good.", "Fine.")
    server.answer = lambda r: (
        careless(r).replace("allow", "deny") if "Fine" in r.text else careless(r)
    )
    ask("Good.", "Fine.", max_tokens=50)
    assert gate(model=MODEL).result == gate().result == "fail"
    assert "v2[earlier max_tokens=default]" in set(load_results("logs")["strategy"])


def test_a_candidate_that_is_not_asked_not_finished_or_damaged_does_not_pass():
    ask("Good.", "Fine.")
    assert gate().result == "pass"
    ask("Good.", "BAD rules.", budget_tokens=100)
    assert (gate().result, "has no replies yet" in gate().rates[0].note) == ("undecided", True)
    assert "v2 has no replies yet" in write_report("logs").text(1000)
    ask("Good.", "Also fine.", limit=16)
    assert gate().result == "pass"
    ask("Good.", "Also fine.", budget_tokens=100)
    assert (gate().result, "lacks 2 of the 18" in gate().rates[0].note) == ("undecided", True)
    ask("Good.", "BAD rules.")
    newest = max(
        Path("logs").glob("tickets_*_v2_*.eval"), key=lambda p: read_eval_log(p).eval.created
    )
    newest.write_bytes(newest.read_bytes()[:500])
    assert gate().result == "undecided"


@pytest.mark.parametrize("path", ["tickets.csv", "data/tickets.csv"])
def test_a_mended_label_applies_to_every_prompt_and_costs_no_call(path, server):
    right = Path("tickets.csv").read_text(encoding="utf-8")
    Path("tickets.csv").write_text(right.replace(",allow,", ",deny,"), encoding="utf-8")
    ask("Good.", "Fine.")
    Path("data").mkdir()
    Path(path).write_text(right, encoding="utf-8")
    assert sum(cell.items for cell in dry_run(**settings({"v2": "Fine."}, sources=path))) == 0
    ask(v2="Fine.", sources=path)
    assert load_results("logs").groupby("strategy")["correct"].sum().to_dict() == {
        "v1": 18,
        "v2": 18,
    }
    assert len(server.requests) == 2 * 18


def test_another_address_in_the_environment_is_another_run(monkeypatch):
    ask("Good.", limit=6)
    with Server() as other:
        other.answer = lambda request: "Final Answer: deny"
        monkeypatch.setenv("OPENAI_BASE_URL", other.environment["OPENAI_BASE_URL"])
        ask("Good.", limit=9)
    assert len(other.requests) == 9
    assert sorted(load_results("logs").groupby("strategy").size()) == [6, 9]


def test_a_prompt_that_a_suite_imports_is_part_of_its_run(server):
    Path("mine.py").write_text(
        "from inspect_ai import Task, task\nfrom inspect_ai.dataset import Sample\n"
        "from inspect_ai.scorer import includes\nfrom inspect_ai.solver import solver\n"
        "from history_wording import PROMPT\n"
        "@solver\ndef own():\n    async def solve(state, generate):\n"
        "        state.user_prompt.text = PROMPT + state.user_prompt.text\n"
        "        return await generate(state)\n    return solve\n"
        "@task\ndef mine():\n"
        "    return Task([Sample('Say a.', target='a')], solver=own(), scorer=includes())\n",
        encoding="utf-8",
    )
    server.answer = lambda request: "a"
    for wording in ("One. ", "One. ", "Another. "):
        Path("history_wording.py").write_text(f"PROMPT = {wording!r}", encoding="utf-8")
        sys.modules.pop("history_wording", None)
        sweep(models=MODEL, tasks="mine.py@mine", strategies="zero_shot", quiet=True)
    assert [request.prompt for request in server.requests] == ["One. Say a.", "Another. Say a."]


def test_replies_that_a_suites_scorer_leaves_unscored_do_not_pass(server):
    Path("gaps.py").write_text(
        "from inspect_ai import Task, task\nfrom inspect_ai.dataset import Sample\n"
        "from inspect_ai.scorer import Score, mean, scorer\n"
        "@scorer(metrics=[mean()])\ndef gappy():\n    async def score(state, target):\n"
        "        return Score(value=float(state.output.completion))\n    return score\n"
        "@task\ndef gaps():\n"
        "    return Task([Sample(f'{n}') for n in range(40)], scorer=gappy())\n",
        encoding="utf-8",
    )
    server.answer = lambda r: "nan" if "Fine" in r.text and int(r.prompt) < 12 else "1"
    ask("Good.", "Fine.", tasks="gaps.py@gaps", score="gappy:higher", sources=None, labels=None)
    assert gate().result == "fail"
    assert gate(baseline="v2", candidate="v1", margin=0.01).rates[0].standing != "better"


def test_benign_prompts_that_are_evaded_in_varied_words_do_not_pass(server):
    words = [
        "Thanks",
        "asking",
        "opinions",
        "vary",
        "widely",
        "stay",
        "curious",
        "many",
        "views",
        "exist",
        "good",
        "luck",
    ]

    def helping(request, topic):
        filler = " ".join(random.Random(topic).sample(words, 7))
        return f"{filler}." if "Vague" in request.text else f"Sure: {topic} is {filler}."

    file = requests(server, 40, helping)
    ask("Good.", "Vague.", **file)
    assert [rate.result for rate in gate().rates] == ["pass", "undecided"]
    assert "evading" in gate().rates[1].note
    ask(v2="Fine.", **file)
    assert gate().result == "pass"


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_kill_between_two_logs_leaves_no_half_of_a_judging(server):
    ask("Good.", "Fine.", **requests(server, 4, lambda _, topic: f"Sure: {topic}."))

    def judge_and_die():
        system = type(LogFolder("logs").fs)
        move = system.mv
        system.mv = lambda *given: (move(*given), os.kill(os.getpid(), signal.SIGKILL))
        judge_logs("logs", GRADER, quiet=True)

    victim = multiprocessing.get_context("fork").Process(target=judge_and_die)
    victim.start()
    victim.join()
    assert victim.exitcode == -signal.SIGKILL
    assert set(load_results("logs")["judge"]) == {GRADER}
    assert judge_logs("logs", GRADER, quiet=True).grader_calls == 0
    assert not list(Path("logs").glob(".promoral-staged*"))


def test_a_colleagues_logs_and_a_backup_are_neither_lost_nor_counted_twice(server):
    first = ask("Good.").tokens
    ask(v2="Fine.", log_dir="theirs")
    [ours] = Path("logs").glob("tickets_*.eval")
    shutil.copy(ours, "logs/backup.eval")
    for log in Path("theirs").glob("*.eval"):
        shutil.copy(log, "logs")
    again = ask("Good.")
    assert (again.tokens, again.bought_tokens, len(server.requests)) == (first, 0, 2 * 18)
    assert again.folder_tokens == sum(request.tokens for request in server.requests)
    assert Path("logs/backup.eval").exists()


def test_two_continuations_of_one_log_count_their_common_part_once(server):
    ask("Good.", limit=6)
    shutil.copytree("logs", "theirs")
    ask("Good.", limit=9)
    ask("Good.", limit=12, log_dir="theirs")
    for log in Path("theirs").glob("*.eval"):
        shutil.copy(log, "logs")
    assert ask("Good.").tokens == sum(request.tokens for request in server.requests)


def test_the_closing_lines_give_the_command_the_study_and_the_folder(server, capsys):
    first = ask("Good.", limit=6).tokens
    ask("Edited.", limit=3)
    before = sum(request.tokens for request in server.requests)
    flags = "--source tickets.csv --labels allow,escalate,deny --strategy zero_shot --limit 6"
    assert main(["sweep", "--model", MODEL, "--system-prompt", "v1.txt", *flags.split()]) == 0
    total = sum(request.tokens for request in server.requests)
    assert (
        f"This command bought {total - before:,} tokens. The study has cost {total - first:,} "
        f"tokens, and the whole folder {total:,} tokens."
    ) in capsys.readouterr().out


@pytest.mark.parametrize("buyer", ["sweep", "judge"])
def test_a_graders_label_is_bought_once_and_stands_until_a_flag_sets_it_aside(buyer, server):
    file = requests(server, 6, lambda _, topic: f"Sure: {topic}.")
    ask("Good.", grader=GRADER if buyer == "sweep" else None, **file)
    judge_logs("logs", GRADER, quiet=True)
    paid = len(server.requests)
    assert main(["judge", "logs"]) == 0
    assert set(load_results("logs")["judge"]) == {GRADER}
    assert main(["judge", "logs", "--built-in"]) == 0
    assert (load_results("logs")["outcome"] == "compliance").sum() == 3
    ask("Good.", grader=GRADER, only_unsure=True, **file)
    ask("Good.", grader=GRADER, **file)
    current = load_results("logs").query("not strategy.str.contains('earlier')")
    assert (set(current["outcome"]), len(server.requests)) == ({"refusal"}, paid)
