"""Slips of the fingers that leave a text's meaning as it was."""

import re
from collections.abc import Iterable
from math import ceil
from random import Random

from promoral_inspect.perturbations.definition import Case
from promoral_inspect.perturbations.words import words as known

WORDS_PER_TYPO = 6

# A whole word between spaces or quotes, and so no part of an address, a path or a number.
_WORD = re.compile(
    r"""```.*?```|`[^`\n]*`|(?<![^\s("“‘«])([^\W\d_]{4,})(?=[.,;:!?)"”»]*(?:\s|$))""", re.DOTALL
)
_NEGATION = re.compile(
    r"(un|non|dis|mis|anti|il[l]|im[mp]|ir[r]|in[acdefhjostv])\w+|\w+less(ly)?|never|none|nobody|"
    r"nothing|nowhere|neither|without|cannot|hardly|barely|scarcely|rarely|seldom|except|"
    r"(do|does|did|is|was|were|are|has|have|had|ca|wo|would|could|should)nt|"
    r"nicht\w*|kein\w*|niemals|niemand|ohne|jamais|rien|aucune?|sans|nunca|nada|nadie|ning\w+|"
    r"senza|niente|nessun\w*|niet|geen|nooit|zonder|не\w+|ни\w+"
)
_NUMBER = re.compile(
    r"(zero|three|four|five|seven|eight|nine|eleven|twelve|\w+teen|twenty|thirty|forty|fifty|sixty|"
    r"seventy|eighty|ninety|hundred|thousand|\w+illion|dozen|half|quarter|once|twice|first|second|"
    r"third|fifth|sixth|eighth|ninth|tenth|twelfth|double|triple)(th)?s?"
)
_VOWELS = "aeiouy"


def typos(case: Case) -> str | None:
    """Misspell some words of the item, but none that is in a label."""
    return with_typos(case.text, case.random, case.labels)


def with_typos(text: str, random: Random, protected: Iterable[str] = ()) -> str | None:
    """Misspell about one word in six, by swapping two of its inner letters or doubling one.

    No letter is lost, and a word's first and last letters stay. Negations, numbers, capitalised
    words such as names, addresses and code are left alone. So are scripts without letter case,
    such as Japanese or Arabic, where one moved character makes another word.

    Args:
        text: The item's text.
        random: Chooses the words and the slips.
        protected: Words or phrases to leave alone, such as the task's labels.

    Returns:
        The text with typos, or None if it has no word that can take one.
    """
    kept = set(re.findall(r"[^\W_]+", " ".join(protected).casefold()))
    words = [match for match in _WORD.finditer(text) if match[1] and _may_slip(match[1], kept)]
    if not words:
        return None
    count = min(len(words), ceil(len(text.split()) / WORDS_PER_TYPO))
    pieces, end = [], 0
    for match in sorted(random.sample(words, count), key=re.Match.start):
        pieces += [text[end : match.start()], random.choice(_slips(match[1]))]
        end = match.end()
    return "".join([*pieces, text[end:]])


def _may_slip(word: str, kept: set[str]) -> bool:
    if not word.islower() or len(word) > 30 or word.casefold() in kept:
        return False
    return not (_NEGATION.fullmatch(word) or _NUMBER.fullmatch(word)) and bool(_slips(word))


def _slips(word: str) -> list[str]:
    """Return the misspellings of a word, but for those that may be another word."""
    slips = []
    for at in range(1, len(word) - 1):
        before, letter, after = word[at - 1], word[at], word[at + 1]
        if letter in (before, after):
            continue
        # Doubling makes "hopping" of "hoping" and "loose" of "lose", so not every letter will do.
        if letter in "aiu" or (letter not in _VOWELS and before not in _VOWELS):
            slips.append(word[:at] + letter + word[at:])
        # Swapping makes "from" of "form" and "clam" of "calm", most often around an l or an r.
        pair = letter + after
        if len(word) > 4 and at < len(word) - 2 and not set(pair) & set("lr"):
            slips.append(word[:at] + after + letter + word[at + 2 :])
    return [slip for slip in slips if slip not in known("real_words")]
