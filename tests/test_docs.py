"""The manual's commands and examples run as printed, against the loopback server.

A block after `<!-- not run: why -->` is skipped, and one after `<!-- file: NAME -->` is saved.
One after `<!-- output -->` is what the commands above it print, with "…" for what is left out.
"""

import importlib
import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from promoral_inspect.cli import main
from tests import manual_model
from tests.commands import BIN, MODEL, ROOT

PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("datasets/*.md")])
BLOCK = re.compile(
    r"^(?:<!-- (not run|file|output):? ([^\n]*?) ?-->\n)?```(\w+)\n(.*?)^```$", re.M | re.S
)
PROGRAMS = {"bash": ["bash", "-euc"], "python": [sys.executable, "-c"]}


def text_of(page):
    return page.read_text(encoding="utf-8")


def runs_code(page):
    return any(not mark and kind in PROGRAMS for mark, _, kind, _ in BLOCK.findall(text_of(page)))


def succeed(command, folder):
    environment = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, f"{command[-1]}\n{done.stdout}\n{done.stderr}"
    return done.stdout


def commands_of(code):
    """The words of each command of a shell block, or None if it is more than `promoral` calls."""
    lines = [shlex.split(line, comments=True) for line in code.replace("\\\n", " ").splitlines()]
    plain = all(words[0] == "promoral" for words in lines if words)
    return (
        [words[1:] for words in lines if words]
        if plain and not re.search("[|>$*&;]", code)
        else None
    )


@pytest.mark.parametrize(
    "page",
    list(filter(runs_code, PAGES)),
    ids=lambda page: "/".join(page.parts[-2:]) if page.parent != ROOT else page.name,
)
def test_the_examples_run(page, server, tmp_path, monkeypatch, capsys):
    """The README's run in a shell. To save seconds of imports, most others run in this process."""
    if page.parent.name == "guides":
        server.answer = manual_model.answer
    else:
        for folder in ("datasets", "tasks"):
            shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    for mark, name, kind, code in BLOCK.findall(text_of(page)):
        if mark == "file":
            (tmp_path / name).write_text(code, encoding="utf-8")
        elif mark == "output":
            parts = (re.escape(" ".join(part.split())) for part in code.split("…"))
            printed = " ".join(capsys.readouterr().out.split())
            assert re.search(".*".join(parts), printed), printed
        elif mark or kind not in PROGRAMS:
            continue
        elif "inspect_evals/" in code:
            # The other tests hide that package's entry point.
            monkeypatch.delenv("PYTHONPATH")
            print(succeed([*PROGRAMS[kind], code], tmp_path))
        elif kind == "python" and "inspect_ai" not in code:
            exec(code, {"__name__": "__main__"})
        elif kind == "bash" and page != ROOT / "README.md" and (commands := commands_of(code)):
            assert [main(words) for words in commands] == [0] * len(commands), code
        else:
            print(succeed([*PROGRAMS[kind], code], tmp_path))
    # Inspect exits with 0 even when an eval fails.
    from inspect_ai.log import read_eval_log

    for log in tmp_path.rglob("*.eval"):
        assert read_eval_log(log, header_only=True).status == "success"


@pytest.mark.slow
def test_the_analysis_examples_run(server, tmp_path):
    examples = ROOT / "analysis"
    answer = succeed([sys.executable, examples / "sweep_and_report.py", MODEL, "logs"], tmp_path)
    assert "Accuracy of " in answer
    assert len(server.requests) == 20 * 4
    assert "accuracy" in succeed([sys.executable, examples / "hardest_items.py", "logs"], tmp_path)


def test_links_lead_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text_of(page)):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", text_of(target).lower(), re.M)
                assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_the_listed_names_are_the_public_ones():
    rows = re.findall(
        r"^\| `(promoral_inspect\.\w+)` \| (.*) \|$", text_of(ROOT / "docs/api.md"), re.M
    )
    assert len(rows) == 10
    for name, cell in rows:
        module, listed = importlib.import_module(name), set(re.findall(r"`(\w+)`", cell))
        assert all(hasattr(module, one) for one in listed)
        assert listed == set(getattr(module, "__all__", listed))
