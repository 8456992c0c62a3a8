import functools
import importlib.metadata
import os
import shutil
import signal
from pathlib import Path

import pytest
from rich.console import Console

from promoral_inspect.process import ownership
from tests.loopback import Server

SHARED = Path(__file__).parents[2] / "shared"

# As the command does. A test process holds three SDKs, and collecting them again and again is slow.
ownership.claim()
# A shell starts a background job with Ctrl-C ignored, and some tests press it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "data").is_dir():
        pytest.skip("needs the public data in ../shared")
    return SHARED


@pytest.fixture(scope="session", autouse=True)
def _own_folders(tmp_path_factory):
    """Keep Inspect's traces and buffers, and the developer's settings, out of the tests."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("INSPECT_")]:
            patch.delenv(name)
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
        patch.setenv("INSPECT_DISPLAY", "none")
        yield


@pytest.fixture(scope="session", autouse=True)
def _without_other_suites(tmp_path_factory):
    """Hide the entry point of inspect_evals, which adds seconds to each start of Inspect.

    Of two distributions with one name, the first on the path counts. The code still imports.
    """
    folder = tmp_path_factory.mktemp("shadow")
    (folder / "inspect_evals-0.dist-info").mkdir()
    metadata = "Metadata-Version: 2.1\nName: inspect_evals\nVersion: 0\n"
    (folder / "inspect_evals-0.dist-info" / "METADATA").write_text(metadata, encoding="utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        patch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
        yield


@pytest.fixture(scope="session", autouse=True)
def _quicker_evals():
    """Skip what is most of a small eval's time, and changes nothing.

    Inspect lists all installed files for each task, and lays out tables that it does not show.
    """
    cached = functools.cache(importlib.metadata.packages_distributions)
    show = Console.print
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("inspect_ai._util.package.packages_distributions", cached)
        patch.setattr(Console, "print", lambda self, *a, **k: self.quiet or show(self, *a, **k))
        yield


@pytest.fixture
def server(monkeypatch, tmp_path_factory):
    """A loopback model server that all three SDKs are pointed at, and an empty reply cache."""
    with Server() as server:
        server.stand_in(monkeypatch)
        monkeypatch.setenv("INSPECT_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield server


@pytest.fixture
def evaluate(server, tmp_path):
    """Run a task on the loopback server, and return its finished log."""
    from inspect_ai import eval

    def evaluate(task, model="openai/gpt-4o", **options):
        [log] = eval(task, model=model, **{"log_dir": str(tmp_path / "logs")} | options)
        assert log.status == "success", log.error
        return log

    return evaluate


# While Playwright runs, so does its event loop, inside which no other test should start an eval.
@pytest.fixture(scope="module")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        pytest.skip("needs chromium or google-chrome on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)
