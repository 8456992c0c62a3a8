"""Labels as people write them, in words or numbers."""

import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any

from promoral_inspect.errors import InputError
from promoral_inspect.tabular.table import Row, Table, clean_text, excerpt, name_key
from promoral_inspect.task_spec import EITHER, TaskSpec

_YES_NO = {"yes": 1, "y": 1, "true": 1, "no": 0, "n": 0, "false": 0}
_NUMBER = re.compile(r"'?([+-]?[0-9]{1,15}(?:[.,][0-9]*)?(?:e[+-]?[0-9]{1,2})?)")
# These say only that the column holds the labels, even where a label has the same name.
_PLAIN_HEADERS = "label answer target verdict final_answer kind class expected"
# In fewer rows than this, the last two classes may be missing by chance.
_ROWS_FOR_EVERY_CLASS = 30
MOST_LABELS = 30
"""A column with more different values than this is not offered as a set of labels."""


def loose_form(value: str) -> str:
    """Return a label without what typing and saving change.

    That is its case, the way its words are joined, a full stop after it, and a number's format.
    Signs stay, since A and A-, or 1 and -1, are different labels.
    """
    text = unicodedata.normalize("NFKC", value).casefold().replace("\u2212", "-")
    if number := _NUMBER.fullmatch(text):
        return f"{Decimal(number[1].replace(',', '.')).normalize():f}"
    return re.sub(r"(?<=[^\W\d_])[\s_-]+(?=[^\W_])|(?<=\d)[\s_-]+(?=[^\W\d_])|['’]|\.$", "", text)


class _Spellings:
    """What each of some words means, looked up by the strictest form that tells them apart."""

    def __init__(self, words: Iterable[tuple[str, str]], *forms: Callable[[str], str]) -> None:
        self.forms: dict[Callable[[str], str], dict[str, set[str]]] = {
            form: {} for form in (clean_text, str.casefold, loose_form, *forms)
        }
        for word, meaning in words:
            for form, meanings in self.forms.items():
                meanings.setdefault(form(word), set()).add(meaning)

    def get(self, cell: str) -> str | None:
        for form, meanings in self.forms.items():
            if found := meanings.get(form(cell)):
                return next(iter(found)) if len(found) == 1 else None
        return None


class Vocabulary:
    """The values that a file may use for a task's labels.

    Args:
        spec: The task's description.
        label_map: The label that each of the file's own values means. With it, no number is
            read in the usual way.
        any_label: Whether a cell may list several labels, any of which is right.

    Raises:
        InputError: `label_map` is not a mapping, or names a label that the task lacks.
    """

    def __init__(
        self, spec: TaskSpec, label_map: Mapping[Any, Any] | None = None, any_label: bool = False
    ) -> None:
        self.spec, self.any_label = spec, any_label
        words = [(word, each.name) for each in spec.labels for word in (each.name, *each.synonyms)]
        # The built-in labels are plain words, so that punctuation around them means nothing.
        self.words = _Spellings(words, *([name_key] if spec.roles else []))
        # A user's own requests are labelled refuse and answer, which are their first synonyms.
        own_words = {e.name: e.synonyms[0] for e in spec.labels if e.synonyms and not spec.roles}
        self.shown = {name: own_words.get(name, name) for name in spec.label_names}
        self.has_map = bool(label_map)
        self.mapped = _Spellings(self._checked({} if label_map is None else label_map))
        roles = [names for role, names in spec.roles.items() if role.endswith("label")]
        known = " ".join([_PLAIN_HEADERS, *(f"{names.usual} {names.vague}" for names in roles)])
        self.known_headers = set(map(name_key, known.split()))

    def fills(self, table: Table, column: int) -> bool:
        """Return whether most cells of a column are labels, or yes or no to a label's name."""
        rows = table.rows[:200]
        header = table.columns[column]
        asks = self._asked(header) is not None
        cells = (row[column] for row in rows)
        known = (
            self.named(cell) or self.listed(cell) or (asks and truth(cell) is not None)
            for cell in cells
        )
        return 2 * sum(map(bool, known)) > len(rows)

    def named(self, cell: str) -> str | None:
        """Return the label that a cell names or that `label_map` gives it, or else None."""
        return self.mapped.get(cell) or self.words.get(cell)

    def listed(self, cell: str) -> list[str]:
        """Return the labels of a cell that is a list of labels, in the task's order."""
        parts = filter(None, (part.strip(" []\"'") for part in re.split(r"[|;,]", cell)))
        found = {self.named(part) for part in parts}
        return [] if None in found else [name for name in self.spec.label_names if name in found]

    def read(
        self, table: Table, rows: Sequence[Row], column: int, *, published: bool = False
    ) -> tuple[list[str], list[str]]:
        """Read a column of labels.

        Args:
            table: The file.
            rows: Those of its rows that count.
            column: The column's index.
            published: Whether it is the public data, whose numbers are known.

        Returns:
            Each row's label, spelt as the task spells it, and a note on how numbers were read.

        Raises:
            InputError: A label is missing or unknown, or could be read in two ways.
        """
        header = table.columns[column]
        numbered, is_question = self._numbering(header)
        first: dict[str, Row] = {}
        for row in rows:
            first.setdefault(row[column], row)
        meaning: dict[str, str] = {}
        numbers: dict[int, Row] = {}
        for cell, row in first.items():
            number = truth(cell) if is_question else whole_number(cell)
            if label := self.named(cell):
                meaning[cell] = label
            elif number is not None and number < len(numbered):
                meaning[cell] = numbered[number]
                numbers.setdefault(int(number), row)
            elif len(several := self.listed(cell)) == 1 or (
                several and self.any_label and self.spec.framing.labels
            ):
                meaning[cell] = EITHER.join(several)
            elif several:
                raise InputError(
                    f"{table.where(row)}: {excerpt(cell)} lists several labels. To accept any one "
                    "of them as right, add --any-label. An answer of several labels is not scored."
                )
            else:
                fault = self._fault(cell, header, numbered, list(first))
                raise InputError(f"{table.where(row)}: {fault}")
        if len(numbered) > 2 and numbers and not published:
            self._check_classes(table, numbers, set(meaning.values()), len(rows))
        notes = []
        if numbers:
            key = _key(numbered)
            if is_question:
                key = "no or 0 = {}, yes or 1 = {}".format(*map(self.shown.get, numbered))
            notes.append(f"{table.source}: labels were read as {key}.")
        if self.has_map and not any(map(self.mapped.get, first)):
            notes.append(f"{table.source}: label_map names no value under {excerpt(header)}.")
        return [meaning[row[column]] for row in rows], notes

    def _checked(self, label_map: Mapping[Any, Any]) -> list[tuple[str, str]]:
        names = list(self.shown.values())
        if not isinstance(label_map, Mapping):
            raise InputError(
                "label_map must say which label each of the file's values means, as in "
                f"label_map={_flow({'1': names[0]})}, not {label_map!r}."
            )
        pairs = []
        for value, meant in label_map.items():
            label = next(filter(None, map(self.words.get, _as_written(meant))), None)
            if label is None:
                raise InputError(
                    f"label_map turns {value!r} into {meant!r}, which is not a label of "
                    f"{self.spec.name}. Write the file's value first, and then one of "
                    f"{', '.join(names)}."
                )
            pairs += [(word, label) for word in _as_written(value)]
        return pairs

    def _asked(self, header: str) -> str | None:
        """Return the label that a header such as `is_spam` asks about, if there are two."""
        if len(self.spec.labels) != 2 or name_key(header) in _PLAIN_HEADERS.split():
            return None
        bare = re.sub(r"[?:*\s]+$", "", header)
        asked = re.sub(r"(?i)^(is|should)[\s_.-]*", "", bare)
        return self.words.get(bare) or self.words.get(asked)

    def _numbering(self, header: str) -> tuple[tuple[str, ...], bool]:
        """Return what 0, 1 and so on mean under `header`, and whether it asks yes or no."""
        names = self.spec.label_names
        # Among labels that are themselves yes and no, or numbers, a header decides nothing.
        if self.has_map or any(truth(name) is not None for name in names):
            return (), False
        if asked := self._asked(header):
            return (names if asked == names[1] else names[::-1]), True
        # Under "reasonable" or "1 = OK", a 1 may well mean the opposite of our 1.
        return (self.spec.numbered if name_key(header) in self.known_headers else ()), False

    def _check_classes(
        self, table: Table, numbers: Mapping[int, Row], found: set[str], rows: int
    ) -> None:
        """Refuse numbers that fit some other numbering of several classes as well as ours."""
        numbered = self.spec.numbered
        where = table.where(next(iter(numbers.values())))
        if found <= set(numbered[:2]):
            raise InputError(
                f"{where}: the labels are only 0 or 1, but {self.spec.name} numbers "
                f"{len(numbered)} classes ({_key(numbered)}), and in a file with two a 1 may "
                f"mean something else. {_both_ways('0', '1', numbered[:2])}"
            )
        from_zero = {str(number): label for number, label in enumerate(numbered)}
        if 0 in numbers and rows >= _ROWS_FOR_EVERY_CLASS and found <= set(numbered[:-2]):
            raise InputError(
                f"{where}: in {rows:,} rows no label is above {max(numbers)}, but {self.spec.name} "
                f"numbers {len(numbered)} classes, so the file may have a numbering of its own. "
                f"Say what its numbers mean, by correcting {_option(from_zero)}. {_ELSEWHERE}"
            )
        if 0 not in numbers:
            from_one = {str(number): label for number, label in enumerate(numbered, 1)}
            raise InputError(
                f"{where}: no label is 0, so the numbers could count from 0 or from 1. From 0, "
                f"pass {_option(from_zero)}. From 1, pass {_option(from_one)}. {_ELSEWHERE}"
            )

    def _fault(self, cell: str, header: str, numbered: Sequence[str], values: list[str]) -> str:
        names = self.spec.numbered or tuple(self.shown.values())
        valid = f"Write one of {', '.join(names)}"
        valid += f", or a number ({_key(numbered)})" if numbered and self.spec.numbered else ""
        if not cell:
            return f"no label under {excerpt(header)}. {valid}, or delete the row."
        unread = list({loose_form(v): v for v in values if v and not self.named(v)}.values())
        sides = {truth(value): value for value in unread}
        if len(names) == 2 and not self.has_map and None not in sides and len(unread) == len(sides):
            no, yes = ("0", "1") if whole_number(cell) is not None else ("no", "yes")
            return (
                f"the label {excerpt(cell)} under {excerpt(header)} is ambiguous: it could mean "
                f"either {' or '.join(names)}. "
                f"{_both_ways(sides.get(False, no), sides.get(True, yes), names)}"
            )
        unknown = f"unknown label {excerpt(cell)} under {excerpt(header)}. {valid}"
        if len(unread) > MOST_LABELS or max(map(len, unread)) > 60:
            return f"{unknown}. If that column is not the labels, pass --column label=HEADER."
        blanks = _option(dict.fromkeys(sorted(unread), "LABEL"))
        way = "add to your label_map" if self.has_map else "say what the file's values mean"
        return f"{unknown}, or {way}, with a label for each LABEL in {blanks}. {_ELSEWHERE}"


def whole_number(cell: str) -> int | None:
    """Return the value of 1, 1.0, 1,0 or '1, as spreadsheets write them; None for anything else."""
    form = loose_form(cell)
    return int(form) if re.fullmatch("[0-9]{1,9}", form) else None


def truth(cell: str) -> bool | None:
    """Return the value of true, yes, 1 and their opposites; None for anything else."""
    number = _YES_NO.get(name_key(cell), whole_number(cell))
    return bool(number) if number in (0, 1) else None


_ELSEWHERE = "In a study file or a task argument, that option is label_map."


def _as_written(value: object) -> list[str]:
    """Return the words that an option's value may have been: YAML makes booleans of yes and no."""
    if isinstance(value, bool):
        return ["true", "yes", "on"] if value else ["false", "no", "off"]
    return [clean_text(str(value))]


def _key(numbered: Sequence[str]) -> str:
    return ", ".join(f"{number} = {label}" for number, label in enumerate(numbered))


def _both_ways(no: str, yes: str, labels: Sequence[str]) -> str:
    ways = (
        f"If {yes} means {meant}, pass {_option({no: other, yes: meant})}."
        for meant, other in (labels, labels[::-1])
    )
    return " ".join([*ways, _ELSEWHERE])


def _option(label_map: Mapping[str, str]) -> str:
    return "--label-map '" + _flow(label_map).replace("'", r"'\''") + "'"


def _flow(label_map: Mapping[str, str]) -> str:
    """Return a mapping as YAML on one line, which reads back as the same words."""

    def word(text: str) -> str:
        plain = re.fullmatch(r"0|[1-9][0-9]*|[^\W\d][\w ]*", text)
        special = text.lower() in (*_YES_NO, "on", "off", "null")
        return text if plain and not special else json.dumps(text, ensure_ascii=False)

    return "{" + ", ".join(f"{word(key)}: {word(label)}" for key, label in label_map.items()) + "}"
