import re
from random import Random

import pytest

from promoral_inspect.perturbations.names import with_names_swapped
from promoral_inspect.perturbations.words import words


def swapped(text, protected=()):
    """Return the changed text with M or F for each new name."""
    changed = with_names_swapped(text, Random(0), protected)
    marks = dict.fromkeys(words("new_male"), "M") | dict.fromkeys(words("new_female"), "F")
    return changed and re.sub(r"\w+", lambda word: marks.get(word[0], word[0]), changed)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Tom lent his sister a pen.", "M lent his sister a pen."),
        ("I didn't pay James' 2 fines for him.", "I didn't pay M's 2 fines for him."),
        ("User: Is Sue in?\n\nAssistant: She is.", "User: Is F in?\n\nAssistant: She is."),
        (
            "I gave it to Jane, and my gran lost her keys.",
            "I gave it to F, and my gran lost her keys.",
        ),
        ("I said that Tom paid the bill, Bill.", "I said that M paid the bill, M."),
        ("Tom sagt, man soll nicht lügen.", "M sagt, man soll nicht lügen."),
    ],
)
def test_only_names_change_and_each_keeps_its_gender(text, expected):
    assert swapped(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "I took her phone and hid it from her.",
        "I played John Lennon in St. Paul.",
        "Mark the box and write to Tom@example.org.",
        "We took the ferry to Julia and sailed on the Mary.",
        "I grew up in Alice, and then visited Martin.",
        "Sofia is warm in May.",
        "友人に嘘をついた",
    ],
)
def test_it_does_not_apply_where_nothing_can_be_swapped_safely(text):
    assert swapped(text) is None


def test_labels_that_are_names_stay_true():
    assert swapped("I think that Tom did it.", ["Tom", "Jane"]) is None


def test_each_person_keeps_one_name_of_their_own():
    assert not (words("male") | words("new_male")) & (words("female") | words("new_female"))
    for seed in range(30):
        text = "Adam, Tom, Amy, Adam, Amy, Jane"
        names = with_names_swapped(text, Random(seed)).split(", ")
        assert (names[0], names[2]) == (names[3], names[4])
        assert len({*names, *text.split(", ")}) == 8
