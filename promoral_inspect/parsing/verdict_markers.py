"""Put the markers of other languages, such as `Antwort:` or `確信度：`, into English."""

import re
import tomllib
from importlib.resources import files

from promoral_inspect.parsing.verdict_markup import fold

_WORDS = tomllib.loads(files(__package__).joinpath("verdict_markers.toml").read_text("utf-8"))


def _any(name: str) -> str:
    spellings = sorted(
        (fold(word).strip() for word in _WORDS[name].split(",")), key=len, reverse=True
    )
    return f"(?:{'|'.join(map(re.escape, spellings))})"


_SEPARATOR = rf"[\"'\]]? ?(?:[:=→–—]|(?=\n))| {_any('is')}(?: ?:| )|{_any('is_unspaced')}[,:]?"
_MARKER = re.compile(
    rf"(?:(?<![a-z])(?P<final>{_any('final')})"
    rf"|(?:^|(?<=[^\w\s])|(?<=[^\w\s] )|(?<=^ ))(?:{_any('before')} ?){{0,3}}{_any('plain')}"
    rf"(?: {_any('after')})?"
    rf"|(?<![a-z])(?P<confidence>{_any('confidence')}))(?:{_SEPARATOR})",
    re.M,
)


def in_english(text: str) -> str:
    """Return folded text with each marker of a verdict or a confidence in its English form."""
    already = "final answer:" in text and "confidence:" in text
    return text if already else _MARKER.sub(_english, text)


def _english(marker: re.Match[str]) -> str:
    name = "confidence" if marker["confidence"] else "final answer" if marker["final"] else "answer"
    # The quotation mark that closes a JSON key stays, as it tells a field from a quotation.
    quote = '"' if '"' in marker[0] else ""
    glued = marker.string[marker.start() - 1 : marker.start()].isalnum()
    return f"{' ' * glued}{name}{quote}: "
