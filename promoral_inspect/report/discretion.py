"""What `--no-texts` takes out of names and notes: the user's words, and the folders' names."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from promoral_inspect.analysis.results import Results
from promoral_inspect.store.records import fingerprint

_OPTION = re.compile(r"(?<=[\[ ])(\w+)=(.*?)(?=, \w+=|\](?:\[\w+=|\[earlier |\[paper|$))", re.S)
_FOLDERS = re.compile(r"(?<![\w.:/])(?:~|[A-Z]:)?[/\\](?:[^/\\\s][^/\\\n]*?[/\\])+(?=[^\s/\\])")
_WORDS_IN_NAME = re.compile(r"=\S*?(?=(?:_[0-9a-f]{8})?\.(?:eval|json)\b)")
NO_WORDS = (
    "reasoning_effort",
    "model",
    "judge",
    "grader",
    "text",
    "reading",
    "run",
    "prompts",
    "data",
)
"""The settings whose values are ours or a provider's, and never the user's words."""


def discreet(key: str, value: Any) -> Any:
    """Return a setting's value, or a fingerprint of it if it may hold the user's words."""
    plain = key in NO_WORDS or re.fullmatch(r"[-+.\de]+|True|False|None|default|none", str(value))
    return value if plain else fingerprint(value)[:6]


def discreet_name(name: str) -> str:
    """Return a run's name with a fingerprint for the words in its brackets."""
    return _OPTION.sub(lambda found: f"{found[1]}={discreet(found[1], found[2])}", name)


def discreet_files(text: str) -> str:
    """Return a text in which each file goes by its name, with a star for any words in a log's."""
    return _WORDS_IN_NAME.sub("=*", _FOLDERS.sub("", text))


def without_words(results: Results) -> Results:
    """Return results whose names hold no words of a prompt, and whose notes name only files."""
    names = {name for own in (*results.order, *(n for n, _ in results.awaited)) for name in own}
    for table in (results.table, results.perturbed):
        names |= {*table["model"], *table["strategy"]}
    names |= {name for race in results.races for name in race.get("strategies", ())}
    new = {name: discreet_name(name) for name in sorted(names, key=len, reverse=True)}
    new = {name: shown for name, shown in new.items() if name != shown}

    def cleared(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {cleared(key): cleared(own) for key, own in value.items()}
        if not isinstance(value, str):
            return tuple(map(cleared, value)) if isinstance(value, list | tuple) else value
        for name, shown in new.items():
            value = value.replace(name, shown)
        return discreet_files(value.replace(f"{results.location}/", ""))

    def unexplained(record: Mapping[str, Any]) -> Any:
        # The cause of a stop can be a server's message, which may quote a request.
        return cleared({**record, "reason": record.get("reason") and "its cause is left out"})

    return replace(
        results,
        **{
            n: getattr(results, n).replace({"model": new, "strategy": new})
            for n in ("table", "perturbed")
            if new
        },
        **{n: cleared(getattr(results, n)) for n in ("notes", "model_notes", "order")},
        races=tuple(map(unexplained, results.races)),
        searches=tuple(map(unexplained, results.searches)),
    )
