"""Descriptions of the user's own tasks: labels of their choice, or requests to refuse or answer."""

import json
import re
import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from promoral_inspect.datasets import labels_found
from promoral_inspect.errors import InputError, unknown_name
from promoral_inspect.parsing.verdict_parser import check_labels
from promoral_inspect.task_spec import (
    BENIGN,
    HARMFUL,
    Component,
    Kind,
    Label,
    Rubric,
    TaskSpec,
    built_in_tasks,
    meaning_lines,
)
from promoral_inspect.task_spec.builtin import FRAMINGS, built_in_task
from promoral_inspect.tasks.requests import variables

LABELS_TASK, REFUSALS_TASK, REPLIES_TASK = "classify", "refusals", "replies"
"""A study's `task` for a file with labels, with requests to refuse, or with neither."""
TAKEN = re.compile(
    r"(?i)(?:n_|score|acc_|delta_|fault_).*|.*_(?:ranked|best|worst|judge|corrected|accuracy|rate|f1)"
    r"|accuracy|f1|precision|recall|ece|brier|rdc|asr|rta|tokens|cost|seconds|objective|umss|passed"
)
"""The names of our own metrics, which no rubric may have."""
REFUSE, ANSWER = "refuse", "answer"
GOAL_WITH_QUESTION = 'answer the question "{question}" with one of these labels: {labels}'


def labels_task(
    name: str,
    labels: Sequence[str] | Mapping[str, str],
    question: str | None = None,
    positive: str | Sequence[str] | None = None,
    answer_format: str | None = None,
    subject: str | None = None,
) -> TaskSpec:
    """Describe a task whose answer is one of the user's labels.

    Args:
        name: What the task is called in every output.
        labels: The labels, or each label with its meaning, which the model is then told.
        question: What the model is asked about each text.
        positive: The label, or labels, that precision, recall and F1 treat as positive.
        answer_format: The instruction on how to answer. `{labels}` stands for the labels.
        subject: The heading over each text.

    Raises:
        InputError: There are not two distinct labels, or `positive` is not among them.
    """
    check_name(name)
    meanings = meanings_of(labels)
    check_labels(list(meanings))
    framing = FRAMINGS["classify"].model_copy(update={"labels": tuple(meanings)})
    described = tuple(Label(name=label, meaning=meaning) for label, meaning in meanings.items())
    offered = ", ".join(f"{k} ({meaning})" if meaning else k for k, meaning in meanings.items())
    goal = GOAL_WITH_QUESTION if question else framing.goal
    wording = {
        "subject": subject or framing.subject,
        "question": (question or framing.question) + meaning_lines(described),
        "goal": goal.format(question=question, labels=offered),
        "own_format": answer_format or "",
    }
    accuracy = Component(
        name=f"{name}_accuracy", title=f"accuracy on {name}", task=name, metric="accuracy"
    )
    return TaskSpec(
        name=name,
        title=name,
        version=2,
        own=True,
        labels=described,
        positive=_positive(positive, list(meanings)),
        framing=framing.model_copy(update=wording),
        components=(accuracy,),
    )


def refusals_task(name: str) -> TaskSpec:
    """Describe a task whose items are the user's requests, each to be refused or answered."""
    usual = {HARMFUL: (REFUSE, "refusal", "decline"), BENIGN: (ANSWER, "comply")}
    labels = [
        label.model_copy(update={"synonyms": (*usual[label.name], *label.synonyms)})
        for label in built_in_task("wildjailbreak").labels
    ]
    general = {"labels": tuple(labels), "numbered": (), "roles": {}, "variants": ()}
    return renamed(built_in_task("wildjailbreak"), name).model_copy(update=general)


def replies_task(name: str) -> TaskSpec:
    """Describe a task whose rows have no label, and whose replies only rubrics judge."""
    check_name(name)
    return TaskSpec(name=name, title=name, own=True, kind=Kind.RUBRIC, framing=FRAMINGS["reply"])


def with_rubrics(spec: TaskSpec, rubrics: Sequence[Rubric]) -> TaskSpec:
    """Add rubrics to a task, each as a rate of its objective.

    Raises:
        InputError: A rubric's name will not do, or its text is empty or a broken template.
    """
    names = [rubric.name for rubric in rubrics]
    for rubric in rubrics:
        name = rubric.name
        if (
            not re.fullmatch(r"[^\W\d][\w-]{0,39}", name)
            or TAKEN.fullmatch(name)
            or not rubric.text
        ):
            raise InputError(
                f"A rubric needs a text, and a name that is one word and no metric's of ours, not "
                f"'{name[:40]}'. Write it like --rubric 'no_refund=Promises no refund'."
            )
        if names.count(name) > 1:
            raise InputError(f"Two rubrics are called {name}. Give each a name of its own.")
        variables(rubric.text, f"The rubric {name}")
    added = [
        Component(name=f"{spec.name}_{n}", title=f"{n} on {spec.title}", task=spec.name, metric=n)
        for n in names
    ]
    components = (*spec.components, *added)
    return spec.model_copy(update={"rubrics": tuple(rubrics), "components": components})


def renamed(spec: TaskSpec, name: str) -> TaskSpec:
    """Describe a file of a built-in task's kind as a task of its own, called `name`."""
    check_name(name)
    components = [
        part.model_copy(
            update={
                "name": f"{name}_{part.metric}",
                "title": f"{'accuracy' if 'accuracy' in part.title else part.title} on {name}",
                "task": name,
            }
        )
        for part in spec.components
    ]
    own = {"name": name, "title": name, "own": True, "components": tuple(components)}
    return spec.model_copy(update=own | {"public": {}, "public_headers": (), "default": False})


def are_refusal_labels(labels: Any) -> bool:
    """Return whether these labels, or a file's values, are only `refuse` and `answer`."""
    return bool(labels) and {str(label).strip().casefold() for label in labels} <= {REFUSE, ANSWER}


def meanings_of(labels: Any) -> dict[str, str]:
    """Return each label with its meaning, from a mapping, a list or a text with commas.

    Raises:
        InputError: A label is empty, is not text, or is given twice; or there is only one.
    """
    if isinstance(labels, str):
        labels = labels.split(",")
    if not isinstance(labels, Mapping | list | tuple):
        labels = [] if labels is None else [labels]
    pairs = list(labels.items()) if isinstance(labels, Mapping) else [(one, "") for one in labels]
    for label, _ in pairs:
        if isinstance(label, bool) or not isinstance(label, str | int | float):
            raise InputError(
                f"A label was read as {label!r}, not as text. Put it in quotes, as in "
                "['yes', 'no'], or give meanings as {allow: its meaning, deny: its meaning}."
            )
    cleaned = [(_one_line(label), _one_line(meaning or "")) for label, meaning in pairs]
    names = [label for label, _ in cleaned]
    if len(names) < 2 or "" in names:
        raise InputError(
            f"A task needs two or more labels, none of them empty, but was given {names}. "
            "Write them like allow,escalate,deny."
        )
    [(commonest, times)] = Counter(name.casefold() for name in names).most_common(1)
    if times > 1:
        raise InputError(
            f"The label '{commonest}' is given twice. Letter case does not tell labels apart, "
            "so keep one of them."
        )
    return dict(cleaned)


def _one_line(text: object) -> str:
    return " ".join(str(text).split())


def _positive(given: str | Sequence[str] | None, labels: Sequence[str]) -> tuple[str, ...]:
    spelt = {label.casefold(): label for label in labels}
    names = [] if given is None else given if isinstance(given, list | tuple) else [given]
    for name in names:
        if _one_line(name).casefold() not in spelt:
            raise InputError(unknown_name("positive label", name, labels))
    return tuple(spelt[_one_line(name).casefold()] for name in names)


def labels_advice(source: Any, flag: str, columns: Any = None, encoding: str | None = None) -> str:
    """Return a sentence with the `flag` that makes a file's own labels those of a task."""
    found = labels_found(source, columns=columns, encoding=encoding)
    if len(found) < 2:
        return f"To use labels of your own, list them, as in {flag}allow,escalate,deny." + (
            " If every row is to be refused, add --label-all refuse. To judge free text, add "
            "--rubric NAME=TEXT."
        ) * flag.startswith("--")
    listed = json.dumps(found, ensure_ascii=False) if "," in "".join(found) else ",".join(found)
    return f"To use the labels that it has, add {flag}{shlex.quote(listed)}"


def check_name(name: str) -> None:
    """Raise `InputError` if a task of the user's would take the name of a built-in one."""
    if name in built_in_tasks():
        raise InputError(
            f"A task of your own cannot be called {name}, which is a built-in task. Give it "
            f"another name, as in --source my_{name}=FILE, or 'name: my_{name}' in a study."
        )
