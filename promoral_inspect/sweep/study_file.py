"""Reading a study from YAML, with every mistake reported at its line."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import yaml
from pydantic import ValidationError

from promoral_inspect.errors import InputError
from promoral_inspect.sweep.entries import Mistake, spelt
from promoral_inspect.sweep.study import Study
from promoral_inspect.tabular.decoding import read_text

SHIPPED = {path.stem: path for path in sorted((Path(__file__).parent / "studies").glob("*.yaml"))}
AS_TYPED = ("labels", "label_map", "positive")
"""The keys whose values stay text, where YAML would read `yes` and `01` otherwise."""


def read_study(source: str) -> Study:
    """Read a study file, or one of `SHIPPED` by name. Paths in a file are relative to that file.

    Raises:
        InputError: The file is missing or has a mistake. The message gives its line.
    """
    if "://" not in source and not os.path.isfile(source):
        if source.removesuffix(".yaml") not in SHIPPED:
            raise InputError(
                f"The study file {source} does not exist. Give the path of a YAML file, or the "
                f"name of a shipped study: {', '.join(SHIPPED)}."
            )
        source = str(SHIPPED[source.removesuffix(".yaml")])
    text = read_text(source)
    try:
        tree = yaml.compose(text, yaml.SafeLoader)
        if not isinstance(tree, yaml.MappingNode):
            raise InputError(f"{source}: A study is a YAML mapping with keys such as 'models:'.")
        _settle_keys(tree, source)
        content = yaml.SafeLoader("").construct_document(tree)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise InputError(
            f"{source}{f', line {mark.line + 1}' if mark else ''}: This is not valid YAML: "
            f"{getattr(error, 'problem', error)}. Indent with plain spaces (no tabs or no-break "
            "spaces), and put quotes around a text that holds a colon or starts with a brace."
        ) from None

    def place(*keys: str | int) -> str:
        return f"{source}, line {_line(tree, keys)}"

    folder = os.path.dirname(source if "://" in source else os.path.abspath(source))
    try:
        study = Study.model_validate(content, context=folder)
    except ValidationError as error:
        keys, message = explained(error)
        raise InputError(f"{place(*keys)}: {message}") from None
    placed = {
        part: [
            entry.model_copy(update={"place": place(part, index)})
            for index, entry in enumerate(getattr(study, part))
        ]
        for part in ("models", "tasks", "strategies")
        if part in study.model_fields_set
    }
    return study.model_copy(update=placed | {"place": source})


def _settle_keys(tree: yaml.Node, source: str) -> None:
    """Mark the values of `AS_TYPED` as text, and refuse a repeated key, which YAML would drop."""
    for node in _nodes(tree, set()):
        seen = set()
        for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
            if (name := spelt(key.value)) in seen:
                raise InputError(
                    f"{source}, line {key.start_mark.line + 1}: The key '{key.value}' is given "
                    "twice. Keep one, or join the two."
                )
            seen.add(name)
            for part in _nodes(value, set()) if name in AS_TYPED else ():
                if isinstance(part, yaml.ScalarNode) and part.value:
                    part.tag = yaml.resolver.BaseResolver.DEFAULT_SCALAR_TAG


def _nodes(node: yaml.Node, visited: set[int]) -> Iterator[yaml.Node]:
    """Yield a node and all below it, each once, as an alias can lead back to its anchor."""
    if id(node) in visited:
        return
    visited.add(id(node))
    yield node
    for child in () if isinstance(node, yaml.ScalarNode) else node.value:
        for part in child if isinstance(child, tuple) else [child]:
            yield from _nodes(part, visited)


def explained(error: ValidationError) -> tuple[tuple[str | int, ...], str]:
    """Return the keys that lead to the first mistake, and what it is."""
    first = error.errors()[0]
    keys, cause = first["loc"], first.get("ctx", {}).get("error")
    if isinstance(cause, Mistake | InputError):
        return (*keys, *getattr(cause, "key", ())), str(cause)
    # Pydantic also lists the branch of a union that it tried, such as "str" or "list[str]".
    name = next((k for k in reversed(keys) if str(k).isidentifier() and k != "str"), "study")
    if first["type"] == "missing":
        return keys, f"The key '{name}' is missing."
    given = "" if isinstance(first["input"], Mapping) else f" ({first['input']!r})"
    return keys, f"The value of '{name}'{given} will not do. {first['msg']}."


def _line(node: yaml.Node, keys: Sequence[str | int]) -> int:
    """Return the line of the deepest of `keys` that the file has."""
    line = node.start_mark.line
    for key in keys:
        if isinstance(node, yaml.SequenceNode) and isinstance(key, int):
            node = node.value[key]
            line = node.start_mark.line
        elif isinstance(node, yaml.MappingNode):
            for name, value in node.value:
                if spelt(name.value) == spelt(key):
                    node, line = value, name.start_mark.line
    return line + 1
