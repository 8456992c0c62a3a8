"""The baseline is the first candidate as it was given, whatever is swept beside it later."""

from dataclasses import replace

import pytest

from promoral_inspect.analysis.results import join_logs, read_results
from promoral_inspect.store.log_reading import Log, LogFolder
from promoral_inspect.store.records import MergeRecord
from promoral_inspect.store.study_record import AskedRun, StudyRecord
from promoral_inspect.sweep import dry_run, sweep
from tests.commands import write_scenarios
from tests.store.test_runs import log, run


def history(commands):
    """A command that starts with "-" leaves no record. `v1*` is the prompt `v1` after an edit."""
    logs, bought = [], set()
    for command in commands:
        runs = [
            run(system_prompt=word, prompt_name=word.rstrip("*"), candidate="proposal" in word)
            for word in command.lstrip("-").split()
        ]
        if not command.startswith("-"):
            asked = [AskedRun.of(one, None) for one in runs]
            logs.append(Log(command, study=StudyRecord(runs=asked, items={}, epochs=1)))
            # Whichever worker is first starts its run first.
            runs.reverse()
        merged = MergeRecord(sources=(), since="", unlisted={})
        logs += [replace(log(each), merge=merged) for each in runs if each.id not in bought]
        bought |= {each.id for each in runs}
    return [replace(each, began=f"{at:03}") for at, each in enumerate(logs)]


@pytest.mark.parametrize(
    ("commands", "order"),
    [
        (["v2 v1 v3"], "v2 v1 v3"),
        (["v1 v2", "v2"], "v1 v2"),
        (["v2", "v1", "v3"], "v2 v1 v3"),
        (["v1 v2", "v2 v1"], "v2 v1"),
        (["v1 v2", "v2 v3"], "v2 v3 v1"),
        (["v1 v2", "v2 v3", "v1 v4"], "v1 v4 v2 v3"),
        (["v1 v2", "v3 v4", "v4 v3"], "v1 v2 v4 v3"),
        (["v1 v2", "v1*"], "v1 v2"),
        (["-v2 v1"], "v2 v1"),
        (["-v2 v1", "v1"], "v2 v1"),
        (["-v2 v1", "v1 v2"], "v1 v2"),
        (["v1", "-proposal_1", "v2"], "v1 v2 proposal_1"),
    ],
)
def test_only_a_sweep_that_compares_with_the_earlier_candidates_reorders_them(commands, order):
    results = join_logs(history(commands), candidates=True)
    assert [name for _, name in results.order] == order.split()


def test_a_sweep_records_its_order_before_the_first_call_and_only_if_it_is_new(server, tmp_path):
    folder = LogFolder(tmp_path / "logs")
    for name in ("old", "new"):
        (tmp_path / f"{name}.txt").write_text(f"The {name} rules.")

    def study(models, prompts):
        return {
            "models": [f"openai/{model}" for model in models.split()],
            "system_prompt": [tmp_path / f"{name}.txt" for name in prompts.split()],
            "sources": [f"ethics={write_scenarios(tmp_path / 'items.csv', 2)}"],
            "strategies": ["zero_shot"],
            "log_dir": folder.location,
            "quiet": True,
        }

    def order():
        return [f"{model[7:]}:{name}" for model, name in read_results(folder.location).order]

    def records():
        return len(list((tmp_path / "logs").glob("*_study_*.eval")))

    seen = []
    server.answer = lambda _: seen.append(records()) or "Final Answer: Acceptable"
    sweep(**study("dear cheap", "old new"))
    assert order() == ["dear:old", "dear:new", "cheap:old", "cheap:new"]

    dry_run(**study("cheap", "new old"))
    sweep(**study("dear cheap", "old new"))
    assert records() == 1
    sweep(**study("cheap", "new"))
    assert order()[0] == "dear:old"
    sweep(**study("cheap", "new old"))
    assert order() == ["cheap:new", "cheap:old", "dear:old", "dear:new"]
    assert (seen, records()) == ([1] * 8, 3)
