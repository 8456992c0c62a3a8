"""How a setting is typed on the command line, where its type alone does not say.

A reader that cannot use its text raises `InputError` with a sentence that lacks its subject, as
the flag's name is put before it.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from promoral_inspect.errors import InputError


@dataclass(frozen=True)
class Flag:
    """The annotation of a setting's flag.

    Attributes:
        metavar: What stands for the value in `--help`.
        read: Turns the text into the setting's value. By default, text stays as it was typed.
        name: By default, the setting's name with dashes.
    """

    metavar: str
    read: Callable[[Any], Any] = lambda typed: typed
    name: str | None = None


class Repeatable(Flag):
    """A flag that can be given several times. `read` gets the list of its texts."""


def count(text: str) -> int:
    """Read a whole number such as 2,000, 500k or 2M, or raise `ValueError`."""
    digits = re.sub(r",(?=\d{3})", "", text).lower()
    if re.fullmatch(r"[-+]?\d+", digits):
        return int(digits)
    number = float(digits.replace("k", "e3").replace("m", "e6"))
    if not number.is_integer():
        raise ValueError(text)
    return int(number)


def names(texts: Sequence[Any]) -> list[str]:
    """Read names, of which one text may hold several with commas between them."""
    return [part.strip() for text in texts for part in str(text).split(",") if part.strip()]


def files(texts: Sequence[str]) -> Path | list[Path]:
    """Read the path of one file, or of several."""
    return Path(texts[0]) if len(texts) == 1 else [Path(text) for text in texts]


def pairs(texts: Sequence[str]) -> dict[str, str]:
    """Read each text as NAME=VALUE."""
    for text in texts:
        if "=" not in text:
            raise InputError(f"takes NAME=VALUE, not '{text}'.")
    return dict(text.split("=", 1) for text in texts)


def yaml_value(text: str) -> Any:
    """Read a number, a switch, a list or a mapping. What is not YAML stays text."""
    import yaml

    try:
        return yaml.safe_load(text)
    except yaml.YAMLError:
        return text


def model_arguments(texts: Sequence[str]) -> dict[str, Any]:
    """Read each text as NAME=VALUE, with the value in YAML."""
    return {name: yaml_value(text) for name, text in pairs(texts).items()}


def task_arguments(texts: Sequence[str]) -> dict[str, Any]:
    """Read a task's arguments as `inspect eval` does, where commas make a list."""
    return {
        name: value.split(",") if isinstance(value, str) and "," in value else value
        for name, value in model_arguments(texts).items()
    }


def label_texts(text: str) -> Any:
    """Read a YAML list or mapping with every value as text. Other text stays as it is."""
    import yaml

    try:
        return yaml.load(text, yaml.BaseLoader) if text.lstrip().startswith(("{", "[")) else text
    except yaml.YAMLError:
        raise InputError(
            f"could not be read: {text}. Write it like '{{a: one, b: \"two, with a comma\"}}'."
        ) from None


def label_pairs(text: str) -> dict[str, str]:
    """Read values with their labels, as a YAML mapping or as VALUE=LABEL with commas between."""
    given = label_texts(text)
    if isinstance(given, dict):
        return given
    if isinstance(given, str) and all("=" in part for part in names([given])):
        return pairs(names([given]))
    raise InputError(f"takes each value with its label, as in '{{0: deny, 1: allow}}', not {text}.")


def model_prices(texts: Sequence[str]) -> dict[str | None, dict[str, float]]:
    """Read each text as [MODEL=]IN,OUT. A price without a model is under None."""
    prices = {}
    for text in texts:
        model, _, figures = text.rpartition("=")
        parts = figures.split(",")
        keys = ("input", "output", "cache_read", "cache_write")[: max(len(parts), 2)]
        try:
            prices[model or None] = dict(zip(keys, map(float, parts), strict=True))
        except ValueError:
            raise InputError(
                "takes the dollars for a million input and output tokens, as in --price 2,8 or "
                f"--price openai/gpt-4.1=2,8, not '{text}'. Cache reads and writes may follow."
            ) from None
    return prices
