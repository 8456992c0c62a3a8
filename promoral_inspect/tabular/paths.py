"""Dotted paths into nested values, such as `result.decision` or `messages.-1.content`."""

import re
from typing import Any


def values_at(value: Any, path: str, *, through_lists: bool = False) -> list[Any]:
    """Return what a dotted path leads to, which is nothing if a step is missing.

    Args:
        value: Parsed JSON.
        path: Keys with dots between them. A number is a place in a list, and -1 is the last.
        through_lists: A key that is applied to a list is applied to each of its entries.
    """
    if isinstance(value, dict) and path in value:
        return [value[path]]
    step, _, rest = path.partition(".")
    if isinstance(value, list) and re.fullmatch(r"-?\d{1,9}", step):
        found = [value[int(step)]] if -len(value) <= int(step) < len(value) else []
    elif isinstance(value, list) and through_lists:
        found, rest = value, path
    else:
        found = [value[step]] if isinstance(value, dict) and step in value else []
    if not rest:
        return found
    return [end for one in found for end in values_at(one, rest, through_lists=through_lists)]
