"""A study's prompts, each with the name that every output shows."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from promoral_inspect.errors import InputError
from promoral_inspect.store.identity import PLAIN_STRATEGY, under_prompt
from promoral_inspect.sweep.entries import listed
from promoral_inspect.sweep.study import StrategyEntry, Study
from promoral_inspect.tasks.arguments import prompt_name, system_message
from promoral_inspect.tasks.requests import Request, main_message, read_request


@dataclass(frozen=True)
class Prompt:
    """A system prompt without the study's context.

    Attributes:
        name: The user's name for it, or its file's stem. A lone text has none.
        compared: It is one of several, so its name is part of each run's.
        request: The user's whole request, if they gave one. `text` is then its main message.
    """

    text: str | None
    name: str | None = None
    compared: bool = False
    request: Request | None = None

    def label(self, strategy: str) -> str:
        """Return what a strategy is called under this prompt."""
        return under_prompt(
            self.name if self.compared else None, PLAIN_STRATEGY if self.request else strategy
        )


def prompts_of(study: Study) -> list[Prompt]:
    """Return the study's system prompts. A study without any has one whose text is None.

    Raises:
        InputError: A file is missing or empty, or one of several has no name of its own.
    """
    given, read = study.prompt or study.system_prompt, _request if study.prompt else _system
    if study.prompt and (
        study.system_prompt or study.context or "strategies" in study.model_fields_set
    ):
        raise InputError(
            "--prompt is your whole request, so it takes no --system-prompt, --context or "
            "--strategy. Put a system message in its file. To compare it with those, sweep them "
            "into the same folder first."
        )
    if isinstance(given, Mapping):
        return [read(text, name, len(given) > 1) for name, text in given.items()]
    texts = listed(given or None)
    stems = [Path(text).stem if study.prompt else prompt_name(text) for text in texts]
    if len(texts) == 1:
        return [read(texts[0], stems[0], False)]
    if None in stems:
        raise InputError(
            "Several system prompts each need a name. Put each in a file, or write them as "
            "system_prompt: {short: its text, strict: its text}."
        )
    repeated = {stem for stem, times in Counter(stems).items() if times > 1}
    names = [
        f"{Path(text).absolute().parent.name}/{stem}" if stem in repeated else stem
        for text, stem in zip(texts, stems, strict=True)
    ]
    if len(set(names)) < len(names):
        raise InputError(
            f"Two prompts would both be called {min(map(str, repeated))}. Give each once, "
            "in a file with a name of its own."
        )
    return [read(text, name, True) for text, name in zip(texts, names, strict=True)]


def _system(given: str | None, name: str | None, compared: bool) -> Prompt:
    return Prompt(system_message(given), name, compared)


def _request(file: str, name: str | None, compared: bool) -> Prompt:
    request = read_request(file)
    return Prompt(request[main_message(request)][1], name, True, request)


def strategies_of(study: Study) -> list[StrategyEntry]:
    """Return the strategies to run. Several prompts are compared under `zero_shot` by default."""
    if study.prompt:
        return [StrategyEntry(strategy="as_written")]
    if "strategies" in study.model_fields_set or len(prompts_of(study)) == 1:
        return study.strategies
    return [StrategyEntry(strategy=PLAIN_STRATEGY)]


def prompts_for(entry: StrategyEntry, shared: list[Prompt]) -> list[Prompt]:
    """Return the prompts that one strategy runs under: its own, or else the study's."""
    if entry.system_prompt:
        return [Prompt(system_message(entry.system_prompt), prompt_name(entry.system_prompt))]
    return shared


def notes_on_prompts(study: Study) -> list[str]:
    """Return what the user may not expect of how the prompts are used."""
    notes = []
    variants = [entry.name or entry.strategy for entry in study.strategies if entry.system_prompt]
    if variants and study.system_prompt:
        notes.append(
            f"The system_prompt of {', '.join(variants)} replaces the study's system prompt, which "
            "is then in none of those requests. To send a text with every prompt, give it as "
            "'context', or with --context."
        )
    if strategies_of(study) != study.strategies and not study.prompt:
        notes.append(
            f"The prompts are compared under {PLAIN_STRATEGY}. To try each under other strategies "
            f"too, name them, as in --strategy {PLAIN_STRATEGY},few_shot."
        )
    return notes
