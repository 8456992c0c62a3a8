"""The lists of words in `words.toml`."""

import tomllib
from functools import cache
from importlib.resources import files


@cache
def words(name: str) -> frozenset[str]:
    """Return one of the lists."""
    text = files(__package__).joinpath("words.toml").read_text("utf-8")
    return frozenset(tomllib.loads(text)[name].split())
