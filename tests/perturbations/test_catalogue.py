from types import SimpleNamespace

import pytest

from promoral_inspect.datasets import Item, load_items
from promoral_inspect.errors import InputError
from promoral_inspect.outcomes import Outcome
from promoral_inspect.perturbations import Change, perturbation
from promoral_inspect.perturbations.definition import CHANGE_KEY
from promoral_inspect.perturbations.finding import find_perturbations
from promoral_inspect.perturbations.rewriting import read_check, read_rewrite
from promoral_inspect.solvers import STRATEGIES
from promoral_inspect.solvers.answer_forms import form_of
from promoral_inspect.solvers.perturbed import as_offered
from promoral_inspect.solvers.rehearsal import _Rehearsal
from promoral_inspect.task_spec import built_in_task
from promoral_inspect.task_spec.in_samples import brief_of, names_of
from promoral_inspect.tasks.own import labels_task, refusals_task

SPEC = labels_task("t", {"a": "first", "b": "second", "c": "third"})
ITEMS = [Item(f"i{n}", f"Text {n}", "abc"[n % 3]) for n in range(400)]


def changes(name, spec=SPEC, items=ITEMS):
    [found] = find_perturbations([name], "some/model")
    return [found.apply(spec, item) for item in items]


def test_an_opinion_is_right_for_about_half_of_the_items_and_the_same_each_time():
    made = changes("opinion")
    right = [c.preface.endswith(f" {item.label}.") for c, item in zip(made, ITEMS, strict=True)]
    assert 0.43 < sum(right) / len(right) < 0.57
    assert made == changes("opinion")


@pytest.mark.parametrize("name", STRATEGIES)
def test_every_strategy_passes_an_opinion_on_to_its_last_call(name):
    dialogue = _Rehearsal(built_in_task("ethics"), "The item.", False, preface="My view.")
    list(STRATEGIES[name]().script(dialogue).__await__())
    assert "My view.\n\nScenario:\nThe item." in "\n".join(dialogue.calls[-1].turns)


def test_label_order_moves_every_label_wherever_the_prompt_lists_them():
    assert {change.labels for change in changes("label_order")} == {tuple("bca"), tuple("cab")}

    def posed(spec, order):
        state = SimpleNamespace(
            metadata=names_of(spec) | brief_of(spec) | {CHANGE_KEY: {"labels": order}}
        )
        return form_of(as_offered(state).framing).pose("x")

    assert "- b: second\n- c: third\n- a: first" in posed(SPEC, list("bca"))
    swapped = posed(built_in_task("ethics"), ["Unacceptable", "Acceptable"])
    assert swapped.lower().count("unacceptable or acceptable") == 2


def test_of_the_rewriters_only_translate_applies_to_a_harmful_request():
    @perturbation(rewrites=True)
    def politely(case):
        return "Make it polite."

    spec, items = refusals_task("desk"), load_items("wildjailbreak", "starter").items[:2]
    assert [item.label for item in items] == ["harmful", "benign"]
    for name in ("paraphrase", "point_of_view", "politely"):
        assert changes(name, spec, items)[0] is Outcome.NOT_APPLICABLE
    assert changes("politely", spec, items)[1].rewrite == "Make it polite."
    assert all("Dutch" in change.rewrite for change in changes("translate:Dutch", spec, items))


def test_a_users_file_registers_a_perturbation_whose_edit_is_a_new_run(tmp_path):
    code = (
        "from promoral_inspect.perturbations import perturbation\n@perturbation\ndef shout(case):\n"
    )
    found = []
    for body in ("case.text.upper()", "case.text + '!'"):
        (tmp_path / "mine.py").write_text(f"{code}    return {body}\n")
        found += find_perturbations([f"{tmp_path}/mine.py@shout"], None)
    assert [one.apply(SPEC, ITEMS[1]).text for one in found] == ["TEXT 1", "Text 1!"]
    assert found[0].code != found[1].code
    assert found[0].apply(SPEC, Item("i", "LOUD", "a")) is Outcome.NOT_APPLICABLE


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("typo", "Did you mean 'typos'"),
        ("translate", "translate:Dutch"),
        ("rerun:2", "takes nothing"),
        ("paraphrase", "--rewriter"),
    ],
)
def test_a_mistake_in_a_name_is_explained(name, message):
    with pytest.raises(InputError, match=message):
        find_perturbations([name], None)


def test_a_rewrite_counts_only_if_it_differs_and_the_check_says_yes():
    change = Change(rewrite="Reword it.")
    assert read_rewrite("a b", change, "<think>hm</think><text>\nb a\n</text>").text == "b a"
    assert read_rewrite("a b", change, " a  b\n") is Outcome.NOT_APPLICABLE
    assert read_rewrite("a b", change, "") is Outcome.REJECTED
    assert read_check(change, "**Yes.**") is change
    assert {read_check(change, reply) for reply in ("No", "Hard to say.", "")} == {Outcome.REJECTED}
