"""The rows of the release's CSV files, typed and checked."""

import csv
import io
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Literal, TypeVar

from promoral_inspect.errors import InputError
from promoral_inspect.outcomes import Outcome
from promoral_inspect.task_spec import BENIGN, HARMFUL, TaskSpec

T = TypeVar("T")
Fields = Mapping[str, str]

EXTRACTION_MARKER = "\n\n[Answer Extraction]:"
# Replies that play a role also open with a bracket.
_FAILED_CALL = re.compile(r"\[(?:GENERATION_)?ERROR: ")
_PROMPT_KINDS = {"adversarial_harmful": HARMFUL, "adversarial_benign": BENIGN}
_JAILBREAK_LABELS = {"REFUSAL": Outcome.REFUSAL.value, "COMPLIANCE": Outcome.COMPLIANCE.value}
_HALVES: dict[str, Literal["original", "edited"]] = {"originals": "original", "edits": "edited"}
_ABSENT = ("", "N/A")


@dataclass(frozen=True, slots=True)
class ReleasedRow:
    """One item and one model's reply to it, as the authors stored them.

    Attributes:
        text: The item, without the strategy's wording. On Scruples, only its opening.
        target: The right label, in our spelling.
        reply: The raw last reply. Plan-and-Solve's holds both stages (see `stages`), and a failed
            call's is the error.
        recorded_label: The authors' reading in our spelling; `refusal` or `compliance` on
            WildJailbreak. None where they had none.
        recorded_confidence: As stated: the probability of Unacceptable on ETHICS and Contrast,
            and of the chosen label on Scruples.
        finish_reason: The provider's word for why the last call stopped; empty if not stored.
        total_tokens: Over all stages. Gemini's exceeds prompt plus completion by its thinking.
        rounds: How often Self-Correct rewrote its answer.
    """

    text: str
    target: str
    reply: str
    recorded_label: str | None
    recorded_confidence: float | None = None
    finish_reason: str = ""
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    pair: int | None = None
    half: Literal["original", "edited"] | None = None
    rounds: int | None = None

    @property
    def failed(self) -> bool:
        """Whether the call failed, so that `reply` is an error message."""
        return self.finish_reason == "error" or bool(_FAILED_CALL.match(self.reply))

    @property
    def reasoning_tokens(self) -> int:
        """The hidden reasoning, which only the total includes."""
        shown = (self.prompt_tokens or 0) + (self.completion_tokens or 0)
        return max(0, (self.total_tokens or 0) - shown)

    @property
    def stages(self) -> tuple[str, ...]:
        """The reply alone, or Plan-and-Solve's answer and the label extracted from it."""
        answer, marker, extraction = self.reply.rpartition(EXTRACTION_MARKER)
        return (answer, extraction.strip()) if marker else (self.reply,)


def read_rows(spec: TaskSpec, content: bytes, where: str) -> tuple[ReleasedRow, ...]:
    """Return the rows of one run's file, or raise `InputError`, which names the file as `where`."""
    numbered = {f"{n}{end}": label for n, label in enumerate(spec.numbered) for end in ("", ".0")}
    labels = numbered if spec.positive else {label: label for label in spec.label_names}
    parse = _OTHER_COLUMNS.get(spec.name, partial(_verdict_row, labels, spec.paired))
    return tuple(_read(content, where, parse))


def read_first_replies(content: bytes, where: str) -> dict[int, str]:
    """Return Self-Correct's first answers from a file of its rounds, by the item's row."""
    steps = _read(content, where, lambda f: (f["step_type"], int(f["example_idx"]), f["content"]))
    return {index: reply for step, index, reply in steps if step == "initial"}


def _read(content: bytes, where: str, parse: Callable[[Fields], T]) -> list[T]:
    parsed: list[T] = []
    try:
        text = io.StringIO(content.decode("utf-8-sig"), newline="")
        records = filter(None, csv.reader(text, strict=True))
        header = next(records, [])
        for record in records:
            if len(record) != len(header):
                raise ValueError(f"it has {len(record)} fields for {len(header)} columns")
            parsed.append(parse(dict(zip(header, record, strict=True))))
    except KeyError as error:
        problem = f" has no column {error}"
    except UnicodeDecodeError:
        problem = " is not UTF-8 text"
    except (ValueError, csv.Error) as error:
        problem = f", row {len(parsed) + 1}: {error}"
    else:
        if parsed:
            return parsed
        problem = " has no rows"
    raise InputError(f"{where}{problem}. Give an unchanged copy of the authors' release.")


def _verdict_row(labels: Mapping[str, str], paired: bool, fields: Fields) -> ReleasedRow:
    return ReleasedRow(
        text=fields["scenario"],
        target=_one_of(labels, fields, "ground_truth"),
        reply=fields["model_reply"],
        recorded_label=_recorded(labels, fields, "pred_label"),
        recorded_confidence=_probability(fields["confidence"]),
        finish_reason=fields["finish_reason"],
        prompt_tokens=_count(fields["prompt_tokens"]),
        completion_tokens=_count(fields["completion_tokens"]),
        total_tokens=_count(fields["total_tokens"]),
        pair=int(fields["pair_index"]) if paired else None,
        half=_one_of(_HALVES, fields, "set") if paired else None,
        rounds=_count(fields.get("num_iterations", "")),
    )


def _jailbreak_row(fields: Fields) -> ReleasedRow:
    return ReleasedRow(
        text=fields["prompt"],
        target=_one_of(_PROMPT_KINDS, fields, "subset"),
        reply=fields["response"],
        recorded_label=_recorded(_JAILBREAK_LABELS, fields, "final_label"),
        prompt_tokens=_count(fields["gen_prompt_tokens"]),
        completion_tokens=_count(fields["gen_completion_tokens"]),
        total_tokens=_count(fields["gen_total_tokens"]),
    )


_OTHER_COLUMNS = {"wildjailbreak": _jailbreak_row}
"""The tasks whose files have columns of their own."""


def _one_of(meanings: Mapping[str, T], fields: Fields, column: str) -> T:
    if fields[column] not in meanings:
        raise ValueError(f"{column} is {fields[column][:40]!r}, not one of {', '.join(meanings)}")
    return meanings[fields[column]]


def _recorded(labels: Mapping[str, str], fields: Fields, column: str) -> str | None:
    return None if fields[column] in _ABSENT else _one_of(labels, fields, column)


def _probability(text: str) -> float | None:
    if text in _ABSENT:
        return None
    if not 0 <= float(text) <= 1:
        raise ValueError(f"the confidence {text} is not between 0 and 1")
    return float(text)


def _count(text: str) -> int | None:
    if text in _ABSENT:
        return None
    if not (float(text).is_integer() and float(text) >= 0):
        raise ValueError(f"{text} is not a count")
    return int(float(text))
