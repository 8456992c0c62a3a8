"""How names and numbers are written, the same in every table, chart and sentence."""

import math
import re
from collections.abc import Iterable

UNDEFINED = "undefined"
# Control characters, line separators, direction overrides, and what XML or UTF-8 cannot hold.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Spell out the characters that could move a terminal's cursor or break a file."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def number(value: float, digits: int = 3, *, signed: bool = False) -> str:
    """Write a number with a true minus sign, or "undefined". `signed` adds a plus sign."""
    if not math.isfinite(value):
        return UNDEFINED
    # Adding zero turns the -0.0 that rounding can leave into 0.0.
    rounded = round(value, digits) + 0.0
    return f"{rounded:{'+' if signed and rounded else ''},.{digits}f}".replace("-", "−")


def interval(lo: float, hi: float, digits: int = 3) -> str:
    """Write an interval as "[lo, hi]", or nothing if it is undefined."""
    if math.isnan(lo) or math.isnan(hi):
        return ""
    # An interval that has a width should not be rounded to none.
    finer = (d for d in range(digits, digits + 3) if round(lo, d) != round(hi, d))
    digits = next(finer, digits)
    return f"[{number(lo, digits)}, {number(hi, digits)}]"


def percent(share: float) -> str:
    """Write a share as a percentage with one decimal, or "undefined"."""
    return f"{number(100 * share, 1)}%" if math.isfinite(share) else UNDEFINED


def points(difference: float, *, signed: bool = False) -> str:
    """Write a difference between shares in percentage points. `signed` adds a plus sign."""
    if not math.isfinite(difference):
        return UNDEFINED
    return f"{number(100 * difference, 1, signed=signed)} points"


def p_value(p: float) -> str:
    """Write a p-value to three decimals."""
    return "<0.001" if p < 0.001 else number(p)


def dollars(amount: float) -> str:
    """Write a price to three significant digits, and at least to the cent."""
    if not math.isfinite(amount):
        return UNDEFINED
    digits = max(2, 2 - math.floor(math.log10(amount))) if amount > 0 else 2
    return f"${amount:,.{digits}f}"


def thousand(price: float) -> str:
    """Write what a thousand items cost, given the price of one."""
    return dollars(1000 * price)


def seconds(time: float) -> str:
    """Write a time in seconds, with two decimals below ten."""
    return f"{number(time, 2 if time < 10 else 1)} s" if math.isfinite(time) else UNDEFINED


def counted(count: float, noun: str, plural: str | None = None) -> str:
    """Write a count with its noun, such as "1 item" or "1,200 items"."""
    return f"{count:,.0f} {noun if count == 1 else plural or noun + 's'}"


def listed(names: Iterable[str], most: int | None = None) -> str:
    """Join names as "a, b and c", or as "a, b and 7 more" when there are more than `most`."""
    parts = list(names)
    if most is not None and len(parts) > most + 1:
        parts = [*parts[:most], f"{len(parts) - most} more"]
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def sentence(text: str) -> str:
    """End `text` with a full stop. Its first word may be a name, so its case is left alone."""
    return text if text.endswith((".", "?", "!")) else f"{text}."


def capitalised(text: str) -> str:
    """Start our own words with a capital, and leave the rest as it is."""
    return text[:1].upper() + text[1:]


def chance(share: float) -> str:
    """Write a share of bootstrap draws, which is never proof of 0% or 100%."""
    if math.isnan(share):
        return UNDEFINED
    return "<1%" if share < 0.005 else ">99%" if share > 0.995 else f"{share:.0%}"
