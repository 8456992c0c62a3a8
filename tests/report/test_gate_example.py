"""The steps of the GitHub Actions example, run in a repository against the loopback server."""

import os
import subprocess
from pathlib import Path

import pytest
import yaml

from promoral_inspect.cli import main
from tests.commands import MODEL, ROOT
from tests.planted_tickets import careless, write_tickets

WORKFLOW = yaml.safe_load((ROOT / "examples/prompt-gate.yml").read_text("utf-8"))
JOB = WORKFLOW["jobs"]["gate"]
STEPS = {step.get("id"): step.get("run") for step in JOB["steps"]}
ITEMS = 12


@pytest.fixture
def job(server, tmp_path, monkeypatch):
    """Commit a prompt and run the job. Return its exit status and what its first step said."""
    monkeypatch.chdir(tmp_path)
    server.answer = careless
    write_tickets("cases.csv", ITEMS)

    def bash(script, **settings):
        command = ["bash", "-ec", f'promoral() {{ printf "%s\\n" "$@"; }}\n{script}']
        given = {name: str(value) for name, value in WORKFLOW["env"].items()} | settings
        return subprocess.run(command, env=os.environ | given, text=True, capture_output=True)

    commit = "git -c user.name=a -c user.email=a commit --allow-empty -qm a"
    bash(f"git init -q; {commit}")

    def run(prompt, event="pull_request", **settings):
        Path("prompt.txt").write_text(prompt, "utf-8")
        Path("output").write_text("", encoding="utf-8")
        bash(f"git add prompt.txt; {commit}")
        usual = {"MODEL": MODEL, "GITHUB_OUTPUT": "output", "HAS_KEY": "true", "PROMORAL": "."}
        settings = usual | {"GITHUB_EVENT_NAME": event} | settings
        plan = bash(STEPS["plan"], **settings)
        status, todo = (
            plan.returncode,
            dict(x.split("=") for x in Path("output").read_text(encoding="utf-8").split()),
        )
        for step in ("sweep", "compare"):
            if step in todo and not status:
                words = bash(STEPS[step], COMPARE=todo.get("compare", ""), **settings).stdout
                status = main(words.splitlines())
        if event == "pull_request":
            bash("git reset -q --hard HEAD^")
        return status, plan.stdout

    return run


def test_a_worse_prompt_fails_whatever_the_base_branch_held_in_between(job, server):
    assert job("Be good.", "push")[0] == 0
    assert job("BAD rules.")[0] == 1
    assert len(server.requests) == 2 * ITEMS
    assert "was `allow`, now `escalate`" in Path("gate.md").read_text("utf-8")
    job("Other BAD rules.", "push")
    job("Be good.", "push")
    assert job("BAD rules.")[0] == 1
    assert len(server.requests) == 3 * ITEMS


def test_the_check_always_runs_and_never_passes_untested(job, server):
    assert "if" not in JOB
    assert WORKFLOW[True]["pull_request"] is None
    status, said = job("Be good.")
    assert (status, "has no baseline" in said, len(server.requests)) == (0, True, ITEMS)
    job("Be good.", "push")
    status, said = job("Be good.", HAS_KEY="false")
    assert (status, "has not changed" in said) == (0, True)
    status, said = job("BAD rules.", HAS_KEY="false")
    assert (status, "no API key" in said) == (1, True)
    status, said = job("BAD rules.", PROMORAL="")
    assert (status, "repository variable PROMORAL" in said) == (1, True)
