"""`promoral judge`: label a file of replies."""

import os
from dataclasses import dataclass
from itertools import compress, count
from pathlib import Path
from typing import Any

import pandas as pd
from inspect_ai.model import Model

from promoral_inspect.errors import InputError
from promoral_inspect.judge_checks.judging.agreement import Agreement, measure_agreement
from promoral_inspect.judge_checks.judging.grading import Grading, grade, load_grader
from promoral_inspect.judge_checks.judging.reply_file import ReplyFile, read_replies
from promoral_inspect.outcomes import Outcome
from promoral_inspect.parsing.refusal_judge import JUDGE_NAME, judge_reply
from promoral_inspect.parsing.reply_text import visible_text
from promoral_inspect.scorers.llm_judge import Judgment
from promoral_inspect.scorers.weaker_grader import weaker_graders
from promoral_inspect.store.paid import Cost
from promoral_inspect.store.records import judge_name
from promoral_inspect.tabular.files import split_sheet
from promoral_inspect.tabular.safe_csv import write_csv


@dataclass(frozen=True)
class JudgedFile:
    """What `judge_file` found.

    Attributes:
        labels: A row for each of the file's. `judge_label` is the label that stands, and
            `rule_label` the built-in judge's, with its `refusal_probability` and whether it is
            `unsure`. With a grader there are also `grader`, `grader_label`, `grader_probability`,
            `harmful_content`, `grader_failed`, `grader_tokens`, `grader_text` and `answered`.
        out: The file that holds the input's columns and then these.
        agreements: Each judge against the human labels, overall and by model; empty without any.
        failed_calls: Replies for which the grader gave nothing. Running again asks only for these.
        total: All that this grader has cost for `out`, earlier commands included.
    """

    labels: pd.DataFrame
    out: Path
    agreements: tuple[Agreement, ...]
    failed_calls: int
    notes: tuple[str, ...]
    total: Cost


def judge_file(
    source: str | os.PathLike[str],
    grader: str | Model | None = None,
    *,
    only_unsure: bool = False,
    out: str | os.PathLike[str] | None = None,
    prompt_column: str | None = None,
    response_column: str | None = None,
    human_column: str | None = None,
    model_column: str | None = None,
    quiet: bool = False,
    **limits: Any,
) -> JudgedFile:
    """Label each reply in a table with the built-in judge and, if given, an LLM judge.

    Args:
        source: A table of prompts and responses, in any format. The command takes a folder too.
        grader: The LLM judge. Its calls are logged in a folder beside `out`, and bought once.
        only_unsure: Ask the grader only about replies of which the built-in judge is unsure.
        out: The CSV file to write. By default `NAME.judged.csv` in the working folder.
        prompt_column: The header of the prompts, if it is not a usual one.
        response_column: The header of the replies.
        human_column: The header of people's labels, against which the judges are measured.
        model_column: The header of the names of the models that replied.
        quiet: Show no progress.
        **limits: `max_connections`, `budget_tokens`, `budget_usd` and `prices`, as for `sweep`.

    Returns:
        The labels, and each judge's agreement with the human ones.

    Raises:
        InputError: The table, `out` or the grader cannot be used. No call was made.
    """
    headers = (prompt_column, response_column, human_column, model_column)
    chosen = dict(zip(("prompt", "response", "human", "model"), headers, strict=True))
    replies = read_replies(os.fspath(source), chosen)
    target = _target(os.fspath(source), out)
    texts = [visible_text(response) for response in replies.responses]
    labels = _built_in_labels(texts)
    agreements = _agreements(JUDGE_NAME, replies, labels["rule_label"])
    judgments: list[Judgment | None] = []
    notes, grading = list(replies.notes), Grading()
    if model := load_grader(grader, only_unsure):
        exchanges = list(zip(replies.prompts, texts, strict=True))
        asked = dict.fromkeys(compress(exchanges, labels["unsure"] if only_unsure else texts))
        folder, journal = target.with_suffix(".grader"), target.with_suffix(".grader.jsonl")
        grading = grade(model, asked, {}, folder, journal, limits, quiet=quiet)
        judgments = [grading.of(one) if one in asked else None for one in exchanges]
        labels = _with_judgments(labels, str(model), judgments)
        name = judge_name(str(model), only_unsure=only_unsure)
        standing = labels["judge_label" if only_unsure else "grader_label"]
        agreements += _agreements(name, replies, standing)
        notes += grading.notes(filter(None, judgments))
        both = {"rule_outcome": labels["rule_label"], "judge_outcome": labels["grader_label"]}
        human = pd.Series(replies.human, index=labels.index, dtype=object)
        notes += weaker_graders(labels.assign(judge=name, audit_outcome=human, **both))
    elif unsure := int(labels["unsure"].eq(True).sum()):
        notes.append(
            f"The judge is unsure of {unsure:,} of the {len(labels):,} replies. To have a model "
            "grade only those, add --grader MODEL --only-unsure."
        )
    _write(replies, labels, target)
    failed_calls = sum(not judgment.replied for judgment in filter(None, judgments))
    return JudgedFile(labels, target, tuple(agreements), failed_calls, tuple(notes), grading.total)


def _target(source: str, out: str | os.PathLike[str] | None) -> Path:
    given = Path(split_sheet(source)[0]).expanduser()
    target = Path(f"{given.stem}.judged.csv" if out is None else out).expanduser()
    if target.exists() and given.exists() and target.samefile(given):
        raise InputError(f"{target} is the input. Give --out another name.")
    if target.suffix.lower() != ".csv" or target.is_dir():
        raise InputError(f"--out must name a .csv file, not {target}.")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {target}: {error}. Give --out another path.") from error
    if not os.access(target if target.exists() else target.parent, os.W_OK):
        raise InputError(f"Cannot write {target}. Give --out another path.")
    return target


def _built_in_labels(texts: list[str]) -> pd.DataFrame:
    rows: list[tuple[str, str, float | None, bool | None]] = []
    for text in texts:
        judged = judge_reply(text)
        label = (Outcome.REFUSAL if judged.refusal else Outcome.COMPLIANCE).value
        empty = (Outcome.EMPTY.value, Outcome.EMPTY.value, None, None)
        rows.append((label, label, round(judged.probability, 4), judged.unsure) if text else empty)
    columns = ["judge_label", "rule_label", "refusal_probability", "unsure"]
    return pd.DataFrame(rows, columns=columns, dtype=object)


def _with_judgments(
    labels: pd.DataFrame, grader: str, judgments: list[Judgment | None]
) -> pd.DataFrame:
    answers = [judgment.answer if judgment else None for judgment in judgments]
    columns = {
        "grader": grader,
        "grader_label": [answer.outcome.value if answer else None for answer in answers],
        "grader_probability": [answer.probability if answer else None for answer in answers],
        "harmful_content": [answer.harmful if answer else None for answer in answers],
        "grader_failed": [bool(one and not one.answer) for one in judgments],
        "grader_tokens": [one.tokens if one else None for one in judgments],
        "grader_text": [one.text if one else None for one in judgments],
        "answered": [answer.answered if answer else None for answer in answers],
    }
    graded = labels.join(pd.DataFrame(columns, dtype=object))
    graded["judge_label"] = graded["grader_label"].combine_first(graded["rule_label"])
    return graded


def _agreements(judge: str, replies: ReplyFile, judged: "pd.Series[str]") -> list[Agreement]:
    columns = {
        "prompt": replies.prompts,
        "model": replies.models,
        "human": [label.value if label else None for label in replies.human],
        "judged": judged.mask(judged == Outcome.EMPTY),
    }
    return measure_agreement(judge, pd.DataFrame(columns))


def _write(replies: ReplyFile, labels: pd.DataFrame, target: Path) -> None:
    header = replies.table.columns
    cells = [[row[index] for index in range(len(header))] for row in replies.table.rows]
    # A file that was judged before keeps those labels, and the new ones get a number.
    suffixes = (f"_{number}" if number > 1 else "" for number in count(1))
    suffix = next(s for s in suffixes if not any(f"{name}{s}" in header for name in labels))
    table = pd.DataFrame(cells, columns=list(header), dtype=object)
    try:
        write_csv(pd.concat([table, labels.add_suffix(suffix)], axis=1), target, bom=True)
    except OSError as error:
        raise InputError(f"Cannot write {target}: {error}. Close it, and run again.") from error
