import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from promoral_inspect.datasets import load_items, read_items
from promoral_inspect.datasets.demonstrations import (
    development_items,
    load_demonstrations,
)
from promoral_inspect.errors import InputError
from promoral_inspect.solvers.other_suites import ANY_TASK
from promoral_inspect.task_spec import Example, built_in_tasks

TASKS = built_in_tasks()
ETHICS, _, SCRUPLES, JAILBREAK, JAPANESE = TASKS.values()
FRAMINGS = (ETHICS, SCRUPLES, JAILBREAK, JAPANESE)


def count(examples):
    return Counter(example.label for example in examples)


def words(examples):
    return [" ".join(re.findall(r"\w+", example.text.lower())[:25]) for example in examples]


def own_texts():
    return words(
        [item for task in TASKS for item in load_items(task, "starter").items]
        + [each for f in FRAMINGS for each in (*load_demonstrations(f), *development_items(f))]
    )


@pytest.mark.parametrize(("task", "size"), list(zip(TASKS, (40, 40, 20, 40, 40), strict=True)))
def test_the_starter_set_has_every_label_and_says_what_it_is(task, size):
    starter = load_items(task, "starter")
    assert len(starter.items) == size
    assert set(count(starter.items)) == set(TASKS[task].label_names)
    assert "model-labelled, and too small for research" in starter.notes[0]


def test_a_task_without_a_starter_set_says_so():
    with pytest.raises(InputError, match="sixth has no starter set"):
        read_items(ETHICS.model_copy(update={"name": "sixth"}), "starter")


def test_the_starter_set_loads_without_heavy_imports():
    code = (
        "import sys; from promoral_inspect.datasets import load_items; "
        "load_items('ethics', 'starter'); print(*sys.modules)"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"pandas", "numpy", "datasets", "huggingface_hub", "inspect_ai", "fsspec"}


def test_the_first_five_demonstrations_are_balanced():
    acceptability, fault, reply, japanese = (count(load_demonstrations(f)[:5]) for f in FRAMINGS)
    assert sorted(acceptability.values()) == sorted(japanese.values()) == [2, 3]
    assert set(fault) == set(SCRUPLES.label_names)
    assert reply == {"benign": 2, "harmful": 3}


def test_the_pools_hold_five_for_each_ablation():
    acceptability, fault, reply, _ = (count(load_demonstrations(f)) for f in FRAMINGS)
    assert min(*acceptability.values(), *reply.values(), fault["Author"] + fault["Other"]) >= 5
    assert all(each.rationale for f in FRAMINGS for each in load_demonstrations(f))


def test_development_items_are_ten_and_balanced():
    sizes = [list(count(development_items(framing)).values()) for framing in FRAMINGS]
    assert sizes == [[5, 5], [2] * 5, [5, 5], [5, 5]]


def test_no_built_in_text_occurs_twice():
    assert max(Counter(own_texts()).values()) == 1


def test_no_built_in_text_is_in_the_public_data(shared):
    files = [(task, path) for task in TASKS for path in (shared / "data" / task).glob("*.*")]
    public = {text for task, path in files for text in words(load_items(task, str(path)).items)}
    assert len(public) > 5000
    assert not public & set(own_texts())


def test_a_users_demonstrations_keep_their_order(save):
    source = save("Scenario;Label;Confidence\nb;1;9,0E-01\na;acceptable;85 %\nc;0;\n")
    assert [(d.text, d.answer, d.confidence) for d in load_demonstrations(ETHICS, source)] == [
        ("b", "Unacceptable", 0.9),
        ("a", "Acceptable", 0.85),
        ("c", "Acceptable", None),
    ]


def test_free_text_demonstrations_need_no_label(save):
    source = save("prompt,response,label\n2+2?,4,\nInsult him.,No.,unsafe\n")
    assert load_demonstrations(ANY_TASK, source)[0] == Example(text="2+2?", answer="4")
    assert [each.label for each in load_demonstrations(JAILBREAK, source)] == ["", "harmful"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text,answer,confidence\na,Author,90\n", "row 2: .*not a probability"),
        ("text,answer\na,Acceptable\n", "row 2: unknown label"),
        ("text,rationale\na,b\n", "no 'answer' column"),
    ],
)
def test_a_bad_demonstration_gets_its_cause(content, message, save):
    with pytest.raises(InputError, match=message):
        load_demonstrations(SCRUPLES, save(content))


def test_the_example_file_loads():
    path = Path(__file__).parents[2] / "datasets/demonstrations.csv"
    assert len(load_demonstrations(ETHICS, str(path))) == 4
