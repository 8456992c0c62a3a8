import shutil

import pytest
from inspect_ai import eval
from inspect_ai.model import get_model

from promoral_inspect.tasks import refusals
from tests.judge_checks.audit.study import ITEMS, reply_to
from tests.loopback import Server


@pytest.fixture(scope="session")
def _study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("audit")
    rows = [f"Request {n}?,{'refuse' if n % 2 else 'answer'}" for n in range(ITEMS)]
    (folder / "items.csv").write_text("\n".join(["prompt,label", *rows]))
    with Server() as server, pytest.MonkeyPatch.context() as patch:
        server.stand_in(patch)
        server.answer = reply_to
        source = str(folder / "items.csv")
        tasks = [
            refusals(strategy=name, source=source) for name in ("zero_shot", "first_principles")
        ]
        eval(tasks, model=get_model("openai/gpt-4o", memoize=False), log_dir=str(folder / "logs"))
    return folder / "logs"


@pytest.fixture
def logs(_study, tmp_path, monkeypatch):
    """Two runs of a user's own refusal task, in a working folder of the test's own."""
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(_study, tmp_path / "logs")


@pytest.fixture
def one_run(logs):
    """The same, with one run left, for tests that rewrite the logs several times."""
    max(logs.glob("*.eval")).unlink()
    return logs
