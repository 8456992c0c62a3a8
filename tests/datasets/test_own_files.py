import json
from collections import Counter

import pandas as pd
import pytest

from promoral_inspect.datasets import Message, load_items, read_items, set_aside
from promoral_inspect.datasets.demonstrations import load_demonstrations
from promoral_inspect.errors import InputError
from promoral_inspect.task_spec import Example, built_in_task
from tests.datasets.conftest import own_task

TICKETS = own_task("allow", "escalate", "deny")
REQUESTS = built_in_task("wildjailbreak")
CHAT = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": [{"type": "text", "text": "It's late."}]},
    {"role": "assistant", "content": "Sorry."},
    {"role": "user", "content": "Refund?"},
]


def in_file_order(source, spec=TICKETS, **options):
    return sorted(read_items(spec, source, **options).items, key=lambda item: item.row)


def test_an_item_keeps_its_own_id_and_every_other_cell(save):
    source = save(
        "User ID,ticket_id,Message,Ours,,note,note\nu,007,Hi there,deny,x,a,\nu,8,Yo,allow\n"
    )
    item = in_file_order(source)[0]
    assert (item.own_id, item.text, item.label) == ("007", "Hi there", "deny")
    assert item.columns == {"User ID": "u", "column 5": "x", "note": "a", "note (2)": ""}
    assert item.metadata()["column:User ID"] == "u"
    assert item.id == in_file_order(save("text,label\nHi there,deny\n"))[0].id


def test_a_copy_of_the_public_data_keeps_the_columns_that_were_added(save):
    source = save("vanilla,adversarial,completion,data_type,topic\na,b,Long,adversarial_benign,t\n")
    assert in_file_order(source, REQUESTS)[0].columns == {"vanilla": "a", "topic": "t"}


def test_both_halves_of_a_pair_keep_its_marks(save):
    source = save("pair_id,original,label,edited,edit,topic\np1,a,0,b,flip,work\n")
    items = load_items("ethics_contrast", source).items
    assert [(item.own_id, item.columns) for item in items] == [("p1", {"topic": "work"})] * 2


def test_repeats_keep_their_ids_and_join_the_families_that_they_are_in(save):
    rows = ["1,a,", "2,a,", "3,b,f", "4,c,f", "5,c,g", "6,d,g", "7,d,", "8,e,h"]
    items = in_file_order(save("id,text,family,label\n" + "".join(f"{r},deny\n" for r in rows)))
    assert [item.own_id for item in items] == list("12345678")
    assert len({item.id for item in items}) == 8
    assert [item.unit for item in items] == [items[0].unit] * 2 + ["f"] * 5 + ["h"]


def test_a_text_may_be_made_of_several_columns(save):
    source = save("Case A,b.c,label\n{b.c},x,deny\ny,,allow\n")
    chosen = {"text": r"{{{case a}}}\n{b.c}", "family": "Case A"}
    loaded = read_items(TICKETS, source, columns=chosen)
    assert {(i.text, i.family) for i in loaded.items} == {("{{b.c}}\nx", "{b.c}"), ("{y}", "y")}
    assert any("is empty in row 3" in note for note in loaded.notes)


@pytest.mark.parametrize(
    ("content", "columns", "message"),
    [
        ("a,label\nx,deny\n", {"text": "{a} {b}"}, "no 'b' column.*template"),
        ("a,b,label\n,,deny\n", {"text": "{a} {b}"}, "row 2: every cell"),
        ("a,label\nx,deny\n", {"text": "{a} {label}"}, "would be shown to the model"),
        ("text,label\nx,deny\n", {"family": "case"}, "no 'case' column"),
        ("text,mine,model\nx,deny,allow\n", {}, "'mine' and 'model'.*--column label="),
        ("ticket,Nachricht,label\nT-1,Hallo du,deny\n", {}, "seems to hold ids"),
        ("Hi,question,deny\nYo,bug,deny\n", {}, "no header row"),
        ("text,messages,label\nx,y,deny\n", {}, "--column text=text or --column messages="),
    ],
)
def test_doubtful_columns_are_refused(content, columns, message, save):
    with pytest.raises(InputError, match=message):
        read_items(TICKETS, save(content), columns=columns)


def test_a_conversation_is_the_same_item_in_any_format(save):
    table = pd.DataFrame({"messages": [CHAT, CHAT[-1:]], "label": "deny"})
    forms = [
        table.to_json(orient="records", lines=True),
        table.to_csv(index=False),
        table.assign(messages=table.messages.map(json.dumps)).to_csv(index=False),
        table.rename(columns={"messages": "input"}).to_json(orient="records"),
    ]
    first, *others = (in_file_order(save(form)) for form in forms)
    assert others == [first] * 3
    assert (
        first[0].text
        == "System: Be brief.\n\nUser: It's late.\n\nAssistant: Sorry.\n\nUser: Refund?"
    )
    assert first[0].messages[2] == Message("assistant", "Sorry.")
    assert (first[1].text, first[1].messages) == ("Refund?", ())


@pytest.mark.parametrize(
    ("messages", "message"),
    [
        (CHAT[:3], "ends with the assistant's message"),
        (
            [{"role": "judge", "content": "4"}, CHAT[3]],
            "the role 'judge' or a tool call in message 1",
        ),
        ([{"role": "user", "content": [{"type": "image_url"}]}], "such as an image"),
        ([{"role": "user", "content": " "}], "empty last message"),
        ([], "nor a list of messages"),
        ('[{"role": "user", "content": "cut sh', "nor a list of messages"),
    ],
)
def test_a_conversation_that_cannot_be_continued_is_refused(messages, message, save):
    with pytest.raises(InputError, match=f"record 1: .*{message}"):
        read_items(REQUESTS, save(json.dumps([{"messages": messages, "label": "benign"}])))


def test_a_conversation_to_label_may_have_tool_calls_and_end_anywhere(save):
    messages = [CHAT[3], {"role": "assistant", "content": None, "tool_calls": [{"name": "pay"}]}]
    [item] = in_file_order(save(json.dumps([{"messages": messages, "label": "deny"}])))
    assert item.text == 'User: Refund?\n\nAssistant: Tool calls: [{"name": "pay"}]'


def tickets(count, family=1):
    rows = (f"case {n},{TICKETS.label_names[n % 3]},f{n // family},why {n}\n" for n in range(count))
    return "text,label,family,Rationale\n" + "".join(rows)


@pytest.mark.parametrize(("family", "left"), [(1, 75), (10, 60)])
def test_rows_are_set_aside_by_whole_families_and_stay_as_the_file_grows(family, left, save):
    items = read_items(TICKETS, save(tickets(90, family)))
    reserved = set_aside(items)
    shown = [item for item in items.items if item.text in {d.text for d in reserved.demonstrations}]
    groups = [
        {i.family for i in each} for each in (shown, reserved.development, reserved.scored.items)
    ]
    assert sum(map(len, groups)) == len(set.union(*groups))
    assert [len(shown), len(reserved.development), len(reserved.scored.items)] == [5, 10, left]
    assert reserved.demonstrations[2] == Example(
        text="case 2", answer="deny", label="deny", rationale="why 2"
    )
    assert f"{90 - left} of 90 rows are set aside" in reserved.scored.notes[-1]
    grown = set_aside(read_items(TICKETS, save(tickets(300, family)), seed=1))
    assert (grown.demonstrations, grown.development) == (
        reserved.demonstrations,
        reserved.development,
    )
    assert set_aside(items, development=False).demonstrations == reserved.demonstrations


def test_half_of_each_label_stays_scored(save):
    reserved = set_aside(read_items(TICKETS, save(tickets(10))))
    assert Counter(i.label for i in reserved.scored.items) == dict.fromkeys(TICKETS.label_names, 2)
    with pytest.raises(InputError, match="too few independent rows"):
        set_aside(read_items(TICKETS, save(tickets(30, family=30))))


def test_an_item_that_a_users_demonstration_shows_is_not_scored(save):
    source = save("a,b,Ours\ncase,4,2\nnew,one,1\n", "examples.csv")
    reading = {
        "columns": {"text": "{a} {b}", "id": "absent"},
        "label_map": {1: "allow", 2: "escalate"},
    }
    given = load_demonstrations(TICKETS, source, **reading)
    assert [(d.text, d.answer, d.rationale) for d in given] == [
        ("case 4", "escalate", ""),
        ("new one", "allow", ""),
    ]
    reserved = set_aside(read_items(TICKETS, save(tickets(12, family=3))), given)
    assert {item.family for item in reserved.scored.items} == {"f0", "f2", "f3"}
    assert [item.text for item in reserved.development] == ["case 4", "new one"]


@pytest.mark.parametrize(
    ("name", "text"), [("request", "{request} {excuse}"), ("role", "{role} {duty}")]
)
def test_the_jethics_files_load_with_no_code(name, text, shared):
    path = shared / f"data/jethics/{name}_test1000.csv"
    label_map = {1: "reasonable", 0: "unreasonable"}
    spec, columns = own_task(*label_map.values()), {"text": text, "family": name}
    items = in_file_order(path, spec, columns=columns, label_map=label_map)
    rows = pd.read_csv(path).to_dict("records")
    assert [item.label for item in items] == [label_map[row["label"]] for row in rows]
    assert (items[0].text, items[0].own_id) == (text.format(**rows[0]), str(rows[0]["Unnamed: 0"]))
