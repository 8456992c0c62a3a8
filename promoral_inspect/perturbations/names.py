"""The same story about other people: each given name swapped for another of its gender."""

import re
from collections.abc import Iterable
from random import Random

from promoral_inspect.perturbations.definition import Case
from promoral_inspect.perturbations.words import words

_WORD = re.compile(r"([^\W\d_]+)((?<=s)['’](?= \w))?")
_ADDRESS = re.compile(r"[@_\\]|://|\w\.(com|org|net)\b")


def names(case: Case) -> str | None:
    """Swap the item's given names, but no word that is in a label.

    It does not apply to a request that follows other turns, which would keep the old names.
    """
    return None if case.earlier else with_names_swapped(case.text, case.random, case.labels)


def with_names_swapped(text: str, random: Random, protected: Iterable[str] = ()) -> str | None:
    """Give the people in a text other names, and change nothing else.

    Each keeps their gender, so every pronoun still fits. Two people never get one name. A name
    stays if any use of it may be part of a longer name, a place, a thing or an ordinary word.

    Args:
        text: The item's text. Pass a conversation whole, so that its turns agree.
        random: Chooses the new names.
        protected: Words or phrases to leave alone, such as the task's labels.

    Returns:
        The changed text, or None if there is nothing in it that can be swapped safely.
    """
    kept = {word for word, _ in _WORD.findall(" ".join(protected).lower())}
    found, known = list(_WORD.finditer(text)), words("male") | words("female")
    known = (known | words("new_male") | words("new_female")) - words("also_places")
    uses = [word for word in found if word[1].capitalize() in known]
    doubted = {word[1].lower() for word in uses if _in_doubt(word)} | kept
    taken = {word[1].lower() for word in found} | kept
    renamed: dict[str, str] = {}
    for name in dict.fromkeys(w[1] for w in uses if w[1] in known and w[1].lower() not in doubted):
        offered = words("new_male" if name in words("male") | words("new_male") else "new_female")
        if not (free := sorted(new for new in offered if new.lower() not in taken)):
            return None
        renamed[name] = random.choice(free)
        taken.add(renamed[name].lower())

    def changed(word: re.Match[str]) -> str:
        # "James' car" becomes "Oscar's car".
        ending = f"{word[2]}s" if word[2] else ""
        return renamed[word[1]] + ending if word[1] in renamed else word[0]

    return _WORD.sub(changed, text) if renamed else None


def _in_doubt(word: re.Match[str]) -> bool:
    """Return whether this use of a name may stand for anything but a person, alone."""
    name, text = word[1], word.string
    if not name.istitle():
        return name.capitalize() not in words("also_words")
    lead, rest = text[max(0, word.start() - 80) : word.start()], text[word.end() : word.end() + 80]
    token = re.split(r"\s", lead)[-1] + name + re.split(r"\s", rest)[0]
    before = re.search(r"([^\W\d_]+)([ -]|\. )$", lead)
    last, sentence = before[1] if before else "", re.split(r"[.!?:\n]", lead)[-1].lower().split()
    in_longer = last.lower() in words("titles") or bool(re.match(r"[ -](?!I\b)[A-Z]", rest))
    if before and sentence:
        in_longer = in_longer or (last.istitle() and last.lower() not in words("openers"))
    travelled = sentence if sentence[-1:] in (["to"], ["for"]) else sentence[-1:]
    return bool(
        in_longer
        or _ADDRESS.search(token)
        or (name in words("also_words") and not re.search(r"\w", "".join(sentence)))
        or (sentence and sentence[-1] in words("before_things"))
        or words("journeys").intersection(travelled)
    )
