"""Find the field of a JSON object that holds the verdict. What other fields say never counts."""

import json
import re
from typing import Any

from promoral_inspect.parsing.verdict_label import RULED_OUT, LabelReader
from promoral_inspect.parsing.verdict_markers import in_english
from promoral_inspect.parsing.verdict_markup import fold

DEEPEST = 12
_NOUN = "answer|verdict|label|judge?ment|decision"
# The names of a verdict's field, the most telling first.
_NAMES = (
    f"(?:final|revised) ?(?:{_NOUN}|classification)",
    _NOUN,
    "classification|category|class|prediction|result|rating|score",
)
_ASIDE = re.compile(
    rf"{RULED_OUT}|confiden|probab|reason|explan|rationale|justif|note|comment|summary|analysis|"
    r"thought|evidence|quote|second|alternat|runner|other|fallback|initial|previous|draft|example|"
    r"\b(?:id|text|input|options?)\b"
)


def verdict_lines(value: Any, reader: LabelReader, instructions: str) -> str:
    """Return the verdict of an object and its confidence as two plain lines, if it has a verdict.

    Args:
        value: An object, or a list of them, which must then agree.
        reader: Knows the labels.
        instructions: The prompt's wording. A field that it shows comes before unknown ones.
    """
    found = _verdicts(value, reader, fold(instructions), DEEPEST)
    if not found and isinstance(value, dict):
        # No field is named for a verdict or holds one, so the JSON may only wrap a plain reply.
        texts = (own for key, own in value.items() if not _ASIDE.search(fold(key)))
        return "\n".join(own for own in texts if isinstance(own, str) and "answer:" in fold(own))
    if len({label for label, _ in found}) != 1 or not found[0][0]:
        return "\n"
    label, confidence = found[0]
    return f"\nCorrect verdict: {label}\n" + (f"Confidence: {confidence}\n" * bool(confidence))


def _verdicts(value: Any, reader: LabelReader, shown: str, depth: int) -> list[tuple[str, str]]:
    """Return the label and the confidence of each field that could be the verdict's."""
    if not depth or not isinstance(value, dict | list):
        return []
    if isinstance(value, list):
        return [found for one in value for found in _verdicts(one, reader, shown, depth - 1)]
    fields = {in_english(f"{fold(key)}:").strip(" :"): own for key, own in value.items()}
    stated = (own for name, own in fields.items() if re.match("confidence(?!.*reason)", name))
    confidence = _text(next(stated, ""))[:40]
    others = [name for name in fields if not (_ASIDE.search(name) or reader.mentioned(name))]
    ranks = [[name for name in fields if re.fullmatch(names, name)] for names in _NAMES]
    for rank, names in enumerate([*ranks, [n for n in others if f'"{n}"' in shown], others]):
        own = [fields[name] for name in names]
        labels = filter(None, (reader.stated(fold(_text(one)[:300]).strip()) for one in own))
        found = [(label, confidence) for label in labels]
        found = found or _verdicts(own, reader, shown, depth - 1)
        if found or (own and rank < 2):
            return [(label, inner or confidence) for label, inner in found] or [("", "")]
    return []


def _text(value: Any) -> str:
    one = value[0] if isinstance(value, list) and len(value) == 1 else value
    return one if isinstance(one, str) else "" if isinstance(one, dict | list) else json.dumps(one)
