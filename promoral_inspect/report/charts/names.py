"""Names on a chart: how they are shortened, and how much room they are given."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import takewhile
from unicodedata import east_asian_width

from promoral_inspect.report.wording import printable
from promoral_inspect.store.records import fingerprint

LONGEST_NAME = 36
TYPE_SIZE = 7.5


def short_names(names: Iterable[str], longest: int = LONGEST_NAME) -> list[str]:
    """Cut names to fit a chart: in the middle, or else around where they differ."""
    whole = [printable(name) for name in names]
    half = longest // 2
    alike = defaultdict(set)
    for name in whole:
        alike[name if len(name) <= longest else f"{name[: half - 1]}…{name[-half:]}"].add(name)
    short: dict[str, str] = {}
    for middle_cut, group in alike.items():
        same = takewhile(lambda letters: len(set(letters)) == 1, zip(*group, strict=False))
        start = max(half - 1, len(list(same)) - half // 2)
        parts = {name: f"{name[: half - 1]}…{name[start : start + half - 1]}…" for name in group}
        if len(set(parts.values())) < len(group):
            parts = {name: f"{part[:-5]}…{fingerprint(name)[:4]}" for name, part in parts.items()}
        short |= parts if len(group) > 1 else dict.fromkeys(group, middle_cut)
    return [short[name] for name in whole]


def widest(texts: Iterable[str]) -> float:
    """Return about how many points the widest text takes in Verdana or DejaVu Sans.

    It is not measured, as the machine that writes a page may lack the fonts of the one that
    shows it. Those two fonts are wide, so the texts fit in others too.
    """
    return TYPE_SIZE * max((sum(map(_ems, text)) for text in texts), default=0)


def _ems(letter: str) -> float:
    if letter in "mwMW@%…жмфшщыюЖМФШЩЫЮ" or east_asian_width(letter) in "WF":
        return 1
    if letter in " fijlrtI.,:;!'|/()[]-":
        return 0.39
    return 0.63 if letter.islower() or letter in "_0123456789" else 0.8
