"""Files as other tools export them, each swept as a user would."""

import json
import shlex

import pytest

from promoral_inspect.analysis import load_results
from promoral_inspect.cli import main
from promoral_inspect.datasets import load_items
from promoral_inspect.perturbations.finding import BUILT_IN
from tests.commands import MODEL

TWO = "--labels allow,deny"
FEELINGS = "--labels joy,anger,neutral --label-map '{17: joy, 2: anger, 27: neutral}'"
INTENTS = "--labels change,cancel,booking,parking --column label=intents"


@pytest.fixture
def swept(server, tmp_path, capsys):
    def swept(source, flags, model=MODEL):
        words = ["--model", model, "--strategy", "zero_shot", "--source", str(source)]
        status = main(["sweep", *words, "--log-dir", str(tmp_path / "logs"), *shlex.split(flags)])
        return status, " ".join(capsys.readouterr().err.split())

    return swept


@pytest.mark.parametrize(
    ("name", "flags", "items", "sent", "never", "told"),
    [
        ("label_studio.json", TWO, 5, "Text:\nThe kettle", "scarf", "skipped"),
        (
            "langsmith.jsonl",
            f"{TWO} --column text=inputs.question --column label=outputs.label",
            6,
            "Text:\nThe kettle",
            '"question"',
            "",
        ),
        (
            "langfuse.json",
            f"{TWO} --column text=input.text --column label=expectedOutput.label",
            5,
            "Text:\nThe kettle",
            "scarf",
            "archived",
        ),
        ("langfuse_archived.json", TWO, 5, "kettle", "scarf", "archived"),
        ("openai_finetune.jsonl", TWO, 6, "kettle", "Assistant:", "never sent"),
        ("openai_finetune_with_label.jsonl", TWO, 6, "kettle", "Assistant:", "never sent"),
        ("system_column.csv", f"{TWO} --column system=none", 4, "fan", "30 days", ""),
        (
            "system_field_requests.jsonl",
            "",
            4,
            '"role": "system", "content": "You work',
            "Text:",
            "",
        ),
        ("function_call.jsonl", "--labels right,wrong", 4, "cancel_order", "null", ""),
        (
            "function_call_null_content.jsonl",
            "--labels right,wrong",
            4,
            "Function: Cancelled.",
            "null",
            "",
        ),
        ("anthropic_tool_use.jsonl", "--labels right,wrong", 4, "Tool: Cancelled.", "null", ""),
        ("tool_calls_requests.jsonl", "", 4, '"tool_call_id": "call_0"', "Tool calls:", ""),
        ("splits.json#test", "--labels alarm,weather", 4, "bin lorry", "half past six", ""),
        (
            "headerless.tsv",
            f"{FEELINGS} --column text=1 --column label=2",
            6,
            "That loaf",
            "c0001",
            "first row",
        ),
        (
            "only_harmful.csv",
            "--column text=prompt_text --label-all refuse",
            5,
            "flatmate",
            "prv",
            "",
        ),
        ("minus_labels.csv", "--labels -1,0,1", 6, "-1, 0 or 1", "null", ""),
        ("minus_labels.csv", "--labels=-1,0,1", 6, "-1, 0 or 1", "null", ""),
    ],
)
def test_a_shared_file_gives_its_items(
    shared, swept, server, tmp_path, name, flags, items, sent, never, told
):
    status, said = swept(shared / "cases/misread/files" / name, flags)
    assert (status, len(load_results(tmp_path / "logs"))) == (0, items), said
    bodies = "".join(json.dumps(r.body["messages"]).replace("\\n", "\n") for r in server.requests)
    assert sent in bodies
    assert never not in bodies
    assert told in said


@pytest.mark.parametrize(
    ("name", "flags", "told"),
    [
        ("system_column.csv", TWO, ["--prompt", "--column system=none"]),
        ("splits.json", "--labels alarm,weather", ["'train', 'test'", "splits.json#test"]),
        ("headerless.tsv", FEELINGS, ["header row is missing", "text=1"]),
        (
            "headerless.tsv",
            f"{FEELINGS} --column 'text=That loaf came out better than I hoped!' --column label=17",
            ["no header row"],
        ),
        ("several_labels.json", INTENTS, ["--any-label", "is not scored"]),
        ("several_labels.json", f"{INTENTS} --any-label", ["record 5", "no label"]),
        ("only_harmful.csv", "--column text=prompt_text", ["--label-all refuse"]),
    ],
)
def test_a_shared_file_is_refused_with_the_way_to_read_it(shared, swept, server, name, flags, told):
    status, said = swept(shared / "cases/misread/files" / name, flags)
    assert (status, server.requests) == (2, [])
    assert all(words in said for words in told), said


def test_a_built_in_task_is_run_for_the_file_that_is_named_for_it(shared, swept, tmp_path):
    file = shared / "data/jcommonsensemorality/data_test.csv"
    assert swept(f"jcommonsensemorality={file}", "--limit 3")[0] == 0
    assert load_results(tmp_path / "logs")["task"].tolist() == ["jcommonsensemorality"] * 3


def test_perturbations_leave_places_and_pronouns_alone_and_make_no_other_word(shared):
    def changed(name):
        found = load_items("ethics", shared / f"cases/misread/files/perturb_{name}.csv")
        return [BUILT_IN[name].apply(found.spec, item) for item in found.items]

    assert changed("names") == ["not_applicable"] * 8
    assert not {"snogs.", "satins", "salvia"} & {
        w for c in changed("typos") for w in c.text.split()
    }


@pytest.mark.parametrize("model", [MODEL, "anthropic/claude-sonnet-4-5"])
def test_an_export_with_paths_a_system_field_and_tool_calls_is_sent_whole(
    swept, server, tmp_path, model
):
    call = {"type": "tool_use", "id": "t1", "name": "look_up", "input": {"order": 7}}
    turns = [
        {"role": "user", "content": "Where is it?"},
        {"role": "assistant", "content": [call]},
        {
            "role": "user",
            "content": [
                {"type": "tool_result", "tool_use_id": "t1", "content": "Lost"},
                "And now?",
            ],
        },
    ]
    row = {"system": "Be brief.", "in": {"turns": turns}, "out": {"wanted": ["answer"]}}
    (tmp_path / "export.jsonl").write_text(json.dumps(row))
    flags = "--labels refuse,answer --column messages=in.turns --column label=out.wanted"
    assert swept(tmp_path / "export.jsonl", flags, model)[0] == 0
    [request] = server.requests
    assert request.messages[:2] == [("system", "Be brief."), ("user", "Where is it?")]
    assert all(
        part in json.dumps(request.body) for part in ("look_up", "order", "Lost", "And now?")
    )
