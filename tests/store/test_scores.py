import pytest
from inspect_ai.scorer import value_to_float

from promoral_inspect.errors import InputError
from promoral_inspect.store.scores import score_number, scores_in


@pytest.mark.parametrize("value", [*"CIPN", True, False, 3, -0.25, "0.5", "Yes", "no", "TRUE"])
def test_a_score_is_the_number_that_inspect_takes_it_for(value):
    assert score_number(value) == score_number({"a": 9, "b": value}, "b") == value_to_float()(value)


@pytest.mark.parametrize("value", [None, float("nan"), float("inf"), {"a": None}])
def test_an_unscored_reply_is_not_zero(value):
    assert score_number(value) is None


@pytest.mark.parametrize(("value", "key"), [("B", None), ([1, 0], None), ({"a": 1}, "b")])
def test_what_is_no_number_is_refused(value, key):
    with pytest.raises(InputError):
        score_number(value, key)


def test_the_main_score_is_the_first_that_is_a_number_for_every_sample():
    # "C" alone would pass for correct.
    scores = [{"letter": "C", "both": {"why": "x", "ok": True}}, {"letter": "A"}]
    assert [(one.scorer, one.key) for one in scores_in(scores, None)] == [("both", "ok")]
