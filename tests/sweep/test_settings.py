"""Each setting is declared once, and its flag, key and argument follow from that."""

import sys
from dataclasses import fields

import pytest

from promoral_inspect.cli import main
from promoral_inspect.cli.study_flags import HEADINGS
from promoral_inspect.sweep.flags import count
from promoral_inspect.sweep.inspect_options import TYPES
from promoral_inspect.sweep.study import Study
from promoral_inspect.sweep.study_task import FOR_ALL_TASKS
from tests.commands import MODEL, run


@pytest.fixture
def command(tmp_path):
    words = f"sweep --model {MODEL} --task ethics --source starter --strategy zero_shot --limit 1"
    return [*words.split(), "--log-dir", str(tmp_path)]


def test_every_flag_reaches_the_study_a_task_or_inspect():
    declared = {field.name for groups in HEADINGS for group in groups for field in fields(group)}
    assert declared - {*Study.model_fields, *FOR_ALL_TASKS, *TYPES} == set()


def test_help_imports_no_heavy_library():
    program = (
        "import atexit, sys; from promoral_inspect.cli import main;"
        "atexit.register(lambda: print(*sys.modules)); main(['pick', '--help'])"
    )
    text, _, modules = run(sys.executable, "-c", program).stdout.strip().rpartition("\n")
    assert "A loss of objective that is too small to matter. Default: 0.01." in " ".join(
        text.split()
    )
    assert not {"inspect_ai", "pydantic", "numpy", "pandas", "yaml"} & set(modules.split())


@pytest.mark.parametrize(
    ("message", "stops", "sent"),
    [
        ("# Role", "###", ["###"]),
        ("Rule: be fair # always", "---,\nUser:", ["---", "\nUser:"]),
        ("no", "[INST], 1.50", ["[INST]", "1.50"]),
    ],
)
def test_inspects_text_options_are_sent_as_typed(message, stops, sent, command, server):
    assert main([*command, "--system-message", message, "--stop-seqs", stops]) == 0
    [request] = server.requests
    assert (request.messages[0], request.body["stop"]) == (("system", message), sent)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--system-message", "--cache"], "--system-message needs a value"),
        (["--stop-seqs", "paper"], "Write it as --stop-seqs=VALUE"),
        (["--temperature", "#1"], "temperature cannot be '#1'"),
        (["--column", "text"], "--column takes NAME=VALUE, not 'text'"),
    ],
)
def test_a_value_that_would_be_lost_is_refused(flags, message, command, capsys):
    assert main([*command, *flags]) == 2
    assert message in capsys.readouterr().err


def test_a_count_is_whole_and_exact():
    texts = "2,000", "1.1k", "2M", "1e6", "-3", str(2**60 + 1)
    assert [count(text) for text in texts] == [2000, 1100, 2 * 10**6, 10**6, -3, 2**60 + 1]
    for text in ("2.5", "10,20", "10-20", "inf", "nan", ""):
        with pytest.raises(ValueError, match=text or "float"):
            count(text)
