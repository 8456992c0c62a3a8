"""The one filter that keeps credentials out of logs, run identities, reports and messages."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

_SECRET = re.compile(r"key|secret|passw|credential|auth|header|cookie|signature|token$|^aws_", re.I)
_URL = re.compile(r"(?<![\w+.-])([a-z][\w+.-]*://)(?:[^\s/]*@)?([^\s?#\"]*)[^\s\"]*", re.I)
_VARIABLE = re.compile(r"(KEY|SECRET|PASSWORD|TOKEN|CREDENTIALS?)$")
REDACTED = "[redacted]"
SHORTEST = 6
"""A shorter value is no secret, and would be found inside ordinary words."""
SHORTEST_IN_REPLY = 16
"""A reply is a result, so it is changed only for a value that cannot be there by chance."""


def without_secrets(value: Any, *, shown: bool = True) -> Any:
    """Return a setting, or a nest of settings, without those whose names suggest a credential.

    Args:
        value: A mapping, a list, a text or any other value.
        shown: The result is for display, so also look inside lists, and cut the user, password
            and query from every URL. A run's identity keeps those, as they may be part of a prompt.
    """
    if isinstance(value, Mapping):
        kept = (name for name in value if not _SECRET.search(str(name)))
        return {name: without_secrets(value[name], shown=shown) for name in kept}
    if shown and isinstance(value, list | tuple):
        return [without_secrets(inner) for inner in value]
    return _URL.sub(r"\1\2", value) if shown and isinstance(value, str) else value


def redacted(value: Any, *, secret: bool = False) -> Any:
    """Return a nest of settings with `REDACTED` for each text that `without_secrets` drops."""
    if isinstance(value, Mapping):
        return {
            k: redacted(v, secret=secret or bool(_SECRET.search(str(k)))) for k, v in value.items()
        }
    return REDACTED if secret and isinstance(value, str) else value


class Masker:
    """Takes the credentials of some settings, and of the environment, out of any text."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        known = {k: v for k, v in os.environ.items() if _VARIABLE.search(k) or k.endswith("_URL")}
        found = {text for text in _secrets_in({**known, **settings}) if len(text) >= SHORTEST}
        self._secrets = sorted(found, key=len, reverse=True)

    def __call__(self, value: Any, shortest: int = SHORTEST) -> Any:
        """Return a text, or a JSON-like value, without the credentials of at least that length."""
        if isinstance(value, dict):
            return {name: self(inner, shortest) for name, inner in value.items()}
        if isinstance(value, list):
            return [self(inner, shortest) for inner in value]
        for secret in self._secrets if isinstance(value, str) else ():
            value = value.replace(secret, REDACTED) if len(secret) >= shortest else value
        return value


def _secrets_in(value: Any, *, secret: bool = False) -> Iterator[str]:
    if isinstance(value, Mapping):
        for name, inner in value.items():
            yield from _secrets_in(inner, secret=secret or bool(_SECRET.search(str(name))))
    elif isinstance(value, str) and _URL.fullmatch(value):
        url = urlsplit(value)
        yield from (unquote(url.password or url.username or ""), url.password or "")
        yield from (text for name, text in parse_qsl(url.query) if _SECRET.search(name))
    elif isinstance(value, str) and secret:
        yield from (value, value.removeprefix("Bearer "))
