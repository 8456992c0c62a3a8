"""What sets runs apart, what they are called, and what is said of the model that answered."""

from dataclasses import replace

import pytest

from promoral_inspect.analysis.naming import name_runs
from promoral_inspect.analysis.results import join_logs
from promoral_inspect.store.answering_models import is_same_model
from promoral_inspect.store.identity import Run
from promoral_inspect.store.log_reading import Log
from promoral_inspect.store.records import RULES, RunRecord, StrategyRecord, judge_name
from promoral_inspect.task_spec import built_in_task


def run(strategy="zero_shot", version="1", judge=None, **record):
    record = RunRecord(task="wildjailbreak" if judge else "ethics", source="s", data="d", **record)
    asked = StrategyRecord(name=strategy, label=strategy, prompts=strategy)
    return Run(record, asked, "openai/gpt-4o", {}, record.system_prompt, version, judge)


def log(run, items="ab", **fields):
    shared = {"run": run.id, "epoch": 1, "outcome": "correct", "scorer": "verdict"} | fields
    rows = tuple(shared | {"item": item} for item in items)
    return Log(f"{run.id}{items}", record=run.record, runs={run.id: run}, rows=rows)


def names(*runs):
    return [name_runs(runs)[each.id][1] for each in runs]


def test_a_new_version_or_judge_is_another_run_on_the_same_replies():
    for old, new in ((run(), run(version="2")), (run(judge=RULES), run(judge=judge_name(None)))):
        assert old.replies == new.replies
        assert list(join_logs([log(old), log(new)]).runs) == [new.id]
        assert old.id != new.id
    assert run(judge="openai/o3").id == run(judge="openai/o3", version="2").id
    assert len(join_logs([log(run(judge="openai/o3")), log(run(judge=judge_name(None)))]).runs) == 2


def test_an_earlier_reading_is_left_out_only_once_all_of_it_is_read_again():
    old, new = run(), run(version="2")
    partly = join_logs([log(old, "ab"), log(new, "ac")]).table
    assert partly.groupby("strategy")["item"].sum().to_dict() == {
        "zero_shot": "ac",
        "zero_shot[version=1]": "ab",
    }
    assert list(join_logs([log(old, "ab"), log(new, "abc")]).runs) == [new.id]


def test_two_judges_never_share_a_run():
    table = join_logs([log(run(judge=RULES), "ab"), log(run(judge=judge_name(None)), "cd")]).table
    assert set(table["strategy"]) == {"zero_shot", "zero_shot[judge=rules]"}


def test_a_prompt_goes_by_its_name_or_else_by_its_own_words():
    v1, v2 = ({"system_prompt": f"Rule {n}.", "prompt_name": f"v{n}"} for n in (1, 2))
    unnamed = run("few_shot", system_prompt="Rule 2.")
    assert names(run(**v1), run(**v2), unnamed, run()) == ["v1", "v2", "v2+few_shot", "zero_shot"]
    assert names(run(**v1)) == ["zero_shot"]
    assert names(run(**v1), run(**v2 | {"prompt_name": "v1"})) == ["v1[system=Rule 1.]", "v1"]
    start = "You sort the tickets of a support desk, by its policy."
    assert names(*(run(system_prompt=f"{start} {end}") for end in ("Be kind.", "Be firm."))) == [
        "zero_shot[system=…kind.]",
        "zero_shot[system=…firm.]",
    ]
    assert len(set(names(*(run(system_prompt="a" + " " * n + "b") for n in range(1, 5))))) == 4


def test_perturbed_rows_stay_out_of_the_table_and_keep_their_originals_names():
    plain = run(strategy_label="mine")
    typos = run(strategy_label="mine", perturbation="typos", perturbation_key="k")
    results = join_logs([log(plain), log(typos, "a", outcome="not_applicable")])
    assert typos.replies != plain.replies
    assert set(results.table["run"]) == {plain.id}
    [row] = results.perturbed.to_dict("records")
    assert (row["strategy"], row["perturbation"], row["item"]) == ("mine", "typos", "a")
    assert results.perturbed["correct"].isna().all()


def test_items_that_one_run_shows_as_examples_are_scored_in_none():
    spec = built_in_task("ethics").model_copy(update={"set_aside": ("a",)})
    results = join_logs([log(run()), log(run("few_shot", description=spec.stored()), "b")])
    assert results.table["item"].tolist() == ["b", "b"]
    assert "serve as examples" in results.notes[0]


def test_repeats_share_a_text_key_and_one_text_with_two_labels_is_a_family():
    rows = [log(run(), ["i1", "i1-2", "i2"], unit="t1"), log(run(), ["i3", "i3-2"], unit="t2")]
    table = join_logs(rows).table
    assert table["text_key"].tolist() == ["i1", "i1", "i2", "i3", "i3"]
    assert table["family"].tolist() == ["t1", "t1", "t1", None, None]


def test_items_of_two_seeds_are_counted_aloud():
    [note] = join_logs([log(run(seeds=(0,)), "ab"), log(run(seeds=(1,)), "c")]).notes
    assert "seeds 0 and 1" in note
    assert "all 3" in note


@pytest.mark.parametrize(
    ("asked", "answered", "same"),
    [
        ("openai/gpt-4o", "gpt-4o-2024-08-06", True),
        ("openai/gpt-4", "gpt-4-0613", True),
        ("anthropic/claude-sonnet-4-5", "claude-sonnet-4-5-20250929", True),
        ("anthropic/claude-opus-4-0", "claude-opus-4-20250514", True),
        ("anthropic/claude-3-5-haiku-latest", "claude-3-5-haiku-20241022", True),
        ("google/gemini-2.0-flash", "models/gemini-2.0-flash-001", True),
        ("openrouter/meta-llama/Llama-3.3-70B:free", "meta-llama/llama-3.3-70b", True),
        ("openai/gpt-4o", "gpt-4o-mini-2024-07-18", False),
        ("openai/gpt-4o-2024-05-13", "gpt-4o-2024-08-06", False),
        ("anthropic/claude-sonnet-4", "claude-sonnet-4-5", False),
        ("google/gemini-2.5-pro", "gemini-3.1-pro", False),
    ],
)
def test_a_snapshot_is_the_model_asked_for_and_another_model_is_not(asked, answered, same):
    assert is_same_model(asked, answered) == same


def test_another_model_a_change_of_model_and_a_change_of_cap_are_named():
    def warned(first, second, strategy="few_shot"):
        return " ".join(
            join_logs([log(run(), **first), log(run(strategy), "c", **second)]).model_notes
        )

    may, august = ({"answered_by": f"gpt-4o-2024-{day}"} for day in ("05-13", "08-06"))
    assert not warned(may, may)
    assert "gpt-4o-2024-05-13 (2) and gpt-4o-2024-08-06 (1)" in warned(may, august)
    assert "says that o3 answered" in warned({"answered_by": "o3"}, {})
    caps = {"output_cap": 2048}, {"output_cap": 4096}
    assert "2,048 and 4,096" in warned(*caps, strategy="zero_shot")
    assert replace(run(), settings={"max_tokens": 9}).replies != run().replies


def test_runs_with_other_labels_under_one_task_name_are_not_ranked_together():
    ethics = built_in_task("ethics")
    fewer = ethics.model_copy(update={"labels": ethics.labels[:1]})
    newest = run("few_shot", description=fewer.stored())
    results = join_logs([log(run()), log(newest)])
    assert list(results.runs) == [newest.id]
    assert "1 earlier run is left out, as ethics" in results.notes[0]
