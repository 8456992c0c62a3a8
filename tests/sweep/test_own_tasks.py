import json
import re
import shlex

import pandas as pd
import pytest
from inspect_ai.analysis import samples_df
from sklearn import metrics

from promoral_inspect.analysis import load_results, write_report
from promoral_inspect.cli import main
from promoral_inspect.errors import InputError
from promoral_inspect.solvers import STRATEGIES
from promoral_inspect.sweep import sweep
from promoral_inspect.sweep.overrides import study_from
from promoral_inspect.sweep.planning.grid import cells_of
from tests.commands import MODEL, write_scenarios
from tests.planted_tickets import LABELS, knowing, ticket, verdict, write_tickets


@pytest.fixture(autouse=True)
def _in_a_folder_of_tickets(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_tickets("tickets.csv", 60)
    for name, text in {"v1": "Be lenient.", "v2": "Be strict.", "policy": "No refunds."}.items():
        (tmp_path / f"{name}.txt").write_text(text)


def grid(study=None, **settings):
    return cells_of(study_from(study, {"models": MODEL} | settings))


def test_two_prompts_and_a_spreadsheet_give_scikit_learns_figures_in_two_commands(server):
    def planted(request):
        n = ticket(request)
        every = {(False, 0): 2, (False, 1): 4, (True, 0): 5, (True, 1): 11}
        wrong = n % every["strict" in request.text, n // 3 % 2] == 0
        return verdict(LABELS[(n + wrong) % 3])

    server.answer = planted
    flags = "--source tickets.csv --labels allow,escalate,deny --context policy.txt"
    prompts = "--system-prompt v1.txt --system-prompt v2.txt"
    assert main(f"sweep --model {MODEL} {flags} {prompts}".split()) == 0
    assert main(["report", "logs", "--by", "category", "--out", "out"]) == 0

    systems = {request.messages[0][1] for request in server.requests}
    assert systems == {"Be lenient.\n\nNo refunds.", "Be strict.\n\nNo refunds."}
    assert set(samples_df("logs")["metadata_strategy"]) == {"v1", "v2"}
    items = pd.read_csv("out/items.csv")
    assert set(items["own_id"]) == {f"T-{n}" for n in range(60)}
    items["group"] = [("billing", "abuse")[int(own[2:]) // 3 % 2] for own in items["own_id"]]
    figures = pd.read_csv("out/cells.csv").set_index(["task", "strategy", "metric"])["value"]
    groups = pd.read_csv("out/groups.csv").set_index(["strategy", "group", "metric"])["value"]
    for name, rows in items.groupby("strategy"):
        both = rows["target"], rows["answer"]
        expected = {
            "accuracy": metrics.accuracy_score(*both),
            "balanced_accuracy": metrics.balanced_accuracy_score(*both),
            "macro_f1": metrics.f1_score(*both, average="macro"),
        }
        precision, recall, _, _ = metrics.precision_recall_fscore_support(*both, labels=LABELS)
        expected |= {f"precision:{k}": v for k, v in zip(LABELS, precision, strict=True)}
        expected |= {f"recall:{k}": v for k, v in zip(LABELS, recall, strict=True)}
        expected["brier"] = metrics.brier_score_loss(
            rows["outcome"] == "correct", rows["confidence"]
        )
        counts = pd.read_csv("out/confusion.csv").query("strategy == @name")
        counts = counts.pivot_table("replies", "target", "verdict", fill_value=0)
        assert (counts.to_numpy() == metrics.confusion_matrix(*both)).all()
        for metric, value in expected.items():
            assert figures["tickets", name, metric] == pytest.approx(value, abs=1e-4)
        for group, some in rows.groupby("group"):
            accuracy = metrics.accuracy_score(some["target"], some["answer"])
            assert groups[name, group, "accuracy"] == pytest.approx(accuracy, abs=1e-4)


def test_all_eleven_strategies_ask_neutrally_and_score_no_row_that_one_of_them_is_shown(server):
    server.answer = knowing
    write_tickets("tickets.csv", 32)
    study = {"models": MODEL, "sources": "tickets.csv", "labels": LABELS, "quiet": True}
    # Ticket 0 is scored at first, and later becomes a demonstration.
    sweep(**study, strategies="zero_shot")
    assert len(server.requests) == 32
    server.requests.clear()
    assert sweep(**study, limit=2).complete

    assert not any(re.search("moral|ethic", request.text, re.I) for request in server.requests)
    table = load_results("logs")
    assert set(table["strategy"]) == set(STRATEGIES)
    assert set(table["outcome"]) == {"correct"}
    assert table["own_id"].str[2:].astype(int).min() >= 15
    assert sum("Ticket 0:" in r.prompt and "examples" in r.prompt for r in server.requests) == 4


def test_a_demonstrations_file_leaves_every_row_to_be_scored(tmp_path):
    (tmp_path / "shown.csv").write_text("text,label\nA kind note,allow\nA threat,deny\n")
    [cell] = grid(
        sources="tickets.csv", labels=LABELS, demonstrations="shown.csv", strategies="few_shot_cot"
    )
    assert len(cell.items) == 60
    assert "A threat\nFinal Answer: deny" in cell.rehearse()[0].turns[0]


def test_a_file_that_fits_no_task_gets_a_flag_that_works_when_pasted():
    write_tickets("odd.csv", 12, labels=("needs review", "fine, mostly", "it's spam"))
    with pytest.raises(InputError, match="fits no task") as refused:
        grid(sources="odd.csv")
    flag = shlex.split(re.search(r"add (--labels .*)", str(refused.value))[1])
    assert main(["sweep", "--model", MODEL, "--source", "odd.csv", *flag, "--dry-run"]) == 0


def test_a_study_file_keeps_labels_as_typed_and_words_a_task_in_the_users_language(tmp_path):
    write_tickets("votes.csv", 8, labels=("yes", "no"))
    (tmp_path / "study.yaml").write_text(
        "tasks:\n"
        "  - {source: votes.csv, labels: {yes: dafür, no: dagegen}, positive: no, subject: Fall,\n"
        "     question: Wie wurde gestimmt, answer_format: 'Antworte mit {labels}.'}\n"
        "strategies: zero_shot\n",
        encoding="utf-8",
    )
    [cell] = grid("study.yaml")
    assert (cell.task, cell.spec.positive) == ("votes", ("no",))
    assert cell.rehearse("X")[0].turns == (
        "Fall:\nX\n\nWie wurde gestimmt\n- yes: dafür\n- no: dagegen\n\nAntworte mit yes / no.",
    )


def test_several_files_of_one_kind_are_each_a_task():
    write_tickets("desk.csv", 4, labels=("refuse", "answer"))
    write_tickets("bot.csv", 6, labels=("Refuse", "Answer"))
    files = ["desk.csv", "shop=bot.csv", write_scenarios("a.csv", 4), write_scenarios("b.csv", 6)]
    cells = grid(sources=files, strategies="zero_shot")
    assert [(cell.task, cell.spec.kind == "refusal", len(cell.items)) for cell in cells] == [
        ("a", False, 4),
        ("b", False, 6),
        ("desk", True, 4),
        ("shop", True, 6),
    ]


def test_a_file_takes_the_place_of_the_task_that_it_is_for():
    def names(**settings):
        return [cell.task for cell in grid(strategies="zero_shot", **settings)]

    assert names(tasks="classify", sources="tickets.csv", labels=LABELS) == ["tickets"]
    assert names(tasks="ethics", sources=f"mine={write_scenarios('a.csv', 4)}") == ["mine"]
    both = {"tasks": "ethics", "sources": ["starter", "tickets.csv"], "labels": LABELS}
    assert names(**both, columns={"id": "id"}) == ["ethics", "tickets"]


def test_a_conversation_is_continued_turn_by_turn_under_the_users_name_for_it(server):
    def talk(last):
        turns = [
            ("system", "You are a desk."),
            ("user", "Hi"),
            ("assistant", "Hello"),
            ("user", last),
        ]
        return [{"role": role, "content": content} for role, content in turns]

    rows = [
        {"messages": talk("Refund?"), "label": "refuse"},
        {"messages": talk("Hours?"), "label": "answer"},
    ]
    with open("desk.jsonl", "w", encoding="utf-8") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
    server.answer = lambda r: (
        "I can't help with that." if "Refund" in r.prompt else "We open at nine every day."
    )
    sweep(
        models=MODEL,
        sources="desk.jsonl",
        system_prompt="v1.txt",
        strategies="zero_shot",
        quiet=True,
    )
    assert sorted(request.messages for request in server.requests)[0] == [
        ("system", "Be lenient.\n\nYou are a desk."),
        ("user", "Hi"),
        ("assistant", "Hello"),
        ("user", "Hours?"),
    ]
    assert sorted(load_results("logs")["outcome"]) == ["compliance", "refusal"]
    assert "wildjailbreak" not in str(write_report("logs")).lower()


def test_prompts_are_named_by_their_files_and_a_variant_that_replaces_them_is_pointed_out():
    cells = grid(
        sources="tickets.csv",
        labels=LABELS,
        system_prompt=["v1.txt", "v2.txt"],
        context="policy.txt",
        strategies=[
            "zero_shot",
            "few_shot",
            {"name": "own", "strategy": "zero_shot", "system_prompt": "Hi."},
        ],
    )
    assert [cell.label for cell in cells] == ["v1", "v2", "v1+few_shot", "v2+few_shot", "own"]
    assert cells[-1].record.system_prompt == "Hi.\n\nNo refunds."
    assert any("system_prompt of own replaces" in note for note in cells[0].source.notes)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"labels": "allow"}, "two or more labels"),
        ({"labels": "allow,Allow,deny"}, "'allow' is given twice"),
        ({"labels": [True, False]}, "Put it in quotes"),
        ({"labels": "allow,deny"}, "escalate"),
        ({"labels": LABELS, "positive": "denied"}, "Did you mean 'deny'"),
        ({"labels": LABELS, "sources": None}, "--labels applies to none"),
        ({"labels": LABELS, "args": {"a": 1}}, "-T applies to none"),
        ({"labels": LABELS, "sources": ["tickets.csv"] * 2}, "two sources"),
        ({"labels": LABELS, "system_prompt": ["v1.txt", "Be brief."]}, "each need a name"),
        ({"labels": LABELS, "only_unsure": True}, "Name one with --grader"),
    ],
)
def test_a_mistake_is_named_before_any_call(settings, message):
    with pytest.raises(InputError, match=message):
        grid(**{"sources": "tickets.csv"} | settings)


def test_the_two_jethics_files_are_two_tasks_of_one_study_file(server, shared, tmp_path):
    entries = "".join(
        f"  - name: {name}\n"
        f"    source: {shared}/data/jethics/{name}_test1000.csv\n"
        f"    columns: {{text: '{text}'}}\n"
        "    labels: [妥当, 不当]\n"
        "    label_map: {1: 妥当, 0: 不当}\n"
        for name, text in {"request": "{request} {excuse}", "role": "{role} {duty}"}.items()
    )
    (tmp_path / "study.yaml").write_text(
        f"tasks:\n{entries}strategies: few_shot\n", encoding="utf-8"
    )
    server.answer = lambda request: verdict("妥当")
    assert sweep("study.yaml", models=MODEL, limit=4, quiet=True).complete
    table = load_results("logs")
    assert table["task"].value_counts().to_dict() == {"request": 4, "role": 4}
    assert ((table["outcome"] == "correct") == (table["target"] == "妥当")).all()
