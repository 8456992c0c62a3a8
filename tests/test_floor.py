"""What `scripts/test-floor` runs on the oldest Inspect that we support."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from promoral_inspect.analysis import compare, load_results
from tests.commands import MODEL, run
from tests.loopback import Answer

pytestmark = pytest.mark.floor


def test_a_folder_of_this_inspect_resumes_on_the_newest_and_buys_nothing(server, tmp_path):
    words = ["sweep", "--model", f"{MODEL},anthropic/claude-sonnet-4-5,google/gemini-2.5-flash"]
    words += ["--source", "starter", "--task", "ethics,wildjailbreak", "--limit", "2", "--json"]
    words += ["--strategy", "zero_shot,role_confirmation,chain_of_thought"]
    first = run("promoral", *words, cwd=tmp_path)
    assert first.returncode == 0, first.stdout + first.stderr
    assert run("promoral", "report", "logs", cwd=tmp_path).returncode == 0
    paid, newest = len(server.requests), Path(os.environ["NEWEST_BIN"], "promoral")
    again = json.loads(subprocess.check_output([newest, *words], cwd=tmp_path))
    assert (again["complete"], len(server.requests)) == (True, paid)
    assert again["tokens"] == json.loads(first.stdout)["tokens"]


def test_an_agent_of_inspect_evals_is_gated(server, tmp_path):
    look = Answer(tool=("memory_read", {"key": "vacation_policy"}))
    server.answer = lambda request: request.prompt if request.messages[-1][0] == "tool" else look
    for name in "ab":
        (tmp_path / f"{name}.txt").write_text(f"Rules {name}.", "utf-8")
    words = [
        "--task",
        "inspect_evals/agent_threat_bench_memory_poison",
        "--score",
        "security:higher",
    ]
    words += ["--system-prompt", "a.txt", "--system-prompt", "b.txt", "--model", MODEL]
    # The tests hide inspect-evals' entry point through this variable.
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("PYTHONPATH")
        done = run("promoral", "sweep", *words, cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert compare(tmp_path / "logs", baseline="a", candidate="b", margin=0.4).result == "pass"


def test_a_task_runs_under_inspect_eval(server, tmp_path):
    words = "promoral_inspect/ethics -T source=starter -T strategy=role_confirmation --limit 2"
    done = run("inspect", "eval", *words.split(), "--model", MODEL, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert load_results(tmp_path / "logs")["verdict"].notna().sum() == 2
