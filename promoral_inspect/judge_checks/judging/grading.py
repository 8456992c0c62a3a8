"""Put stored replies to a grader, through the sweep's engine, and buy no answer twice."""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from inspect_ai.model import GenerateConfig, Model, ModelConfig

from promoral_inspect.errors import InputError, unknown_name
from promoral_inspect.process.stops import Stop
from promoral_inspect.scorers.judge_answer import read_judgment
from promoral_inspect.scorers.llm_judge import Judgment, judge_messages, judgment_of
from promoral_inspect.store.identity import generation_settings
from promoral_inspect.store.paid import Cost
from promoral_inspect.store.records import fingerprint
from promoral_inspect.sweep.coordinator import Coordinator
from promoral_inspect.sweep.overrides import study_from
from promoral_inspect.sweep.setup_calls import SetupCalls
from promoral_inspect.sweep.study import ModelEntry
from promoral_inspect.sweep.workers.worker import load_model

Exchange = tuple[str, str]
"""A prompt and the reply to it."""
LIMITS = {"max_connections": 10, "budget_tokens": None, "budget_usd": None, "prices": None}
"""The settings that a command that judges takes, with their defaults."""


@dataclass(frozen=True)
class Grading:
    """A grader's answers, and what they cost.

    Attributes:
        judgments: By exchange. Those for which the grader gave nothing are not among them.
        bought: What this command paid, with the number of calls that were answered.
        total: All that `promoral judge` has paid this grader here, which is what a budget caps.
        stop: Why some exchanges have no judgment, if any has none.
        account: Sentences on that cost, and on any calls that it does not show.
    """

    judgments: Mapping[Exchange, Judgment] = field(default_factory=dict)
    bought: Cost = field(default_factory=Cost)
    total: Cost = field(default_factory=Cost)
    stop: Stop | None = None
    account: tuple[str, ...] = ()

    def of(self, exchange: Exchange) -> Judgment:
        """Return the judgment of an exchange, which says so if the grader gave nothing."""
        why = self.stop.message if self.stop else "the reply was logged after it had been asked"
        return self.judgments.get(exchange) or Judgment(None, f"No answer, as {why}", False)

    def notes(self, used: Iterable[Judgment]) -> list[str]:
        """Say what the grader cost, and how many of these judgments are unreadable or missing."""
        failures = [judgment for judgment in used if not judgment.answer]
        notes = list(self.account)
        stands = "The built-in judge's label stands there"
        if unreadable := sum(failure.replied for failure in failures):
            notes.append(f"Unreadable grader answers: {unreadable:,}. {stands}.")
        if errors := [failure.text for failure in failures if not failure.replied]:
            notes.append(
                f"Failed grader calls: {len(errors):,}. {stands}; run the same command again to "
                f"ask for only those. {errors[0]}"
            )
        return notes


def load_grader(
    grader: str | Model | None, only_unsure: bool, logged: Sequence[ModelConfig] = ()
) -> Model | None:
    """Load a command's grader, if it has one.

    Args:
        grader: A model, or its name.
        only_unsure: The command's option of that name, which needs a grader.
        logged: The graders of earlier runs, newest first. One that is only named now keeps the
            generation settings that it last had.

    Raises:
        InputError: A grader is lacking or unknown, or its provider lacks a key or a package.
    """
    if only_unsure and grader is None:
        raise InputError(
            "--only-unsure sends the unsure replies to a grader. Name one with --grader MODEL."
        )
    if not isinstance(grader, str):
        return copy(grader)
    try:
        model = load_model(ModelEntry(model=grader), GenerateConfig())
    except InputError as error:
        raise InputError(f"Cannot load the grader. {error}") from None
    if last := next((role for role in logged if role.model == str(model)), None):
        model.config = last.config.model_copy(update={"batch": None, "max_connections": None})
    return model


def grade(
    grader: Model,
    exchanges: Iterable[Exchange],
    known: Mapping[Exchange, Judgment],
    log_dir: str | Path,
    journal: Path,
    limits: Mapping[str, Any],
    *,
    quiet: bool,
) -> Grading:
    """Get a judgment of each exchange: one that was paid for before, or else a new one.

    Each call is a sample of a log in `log_dir`, and is retried, kept and budgeted as a sweep's is.

    Args:
        grader: The model that judges.
        exchanges: The prompts and replies. Repeats are asked once.
        known: The judgments that this grader has given elsewhere, as in the scores of a sweep.
        log_dir: Where the calls are logged.
        journal: The file in which release 6f51b96 kept this grader's answers, if it is there.
        limits: Some of `LIMITS`, which mean what they do in a study.
        quiet: Show no progress.

    Raises:
        InputError: A setting will not do, or the folder is in use. No call was made.
        KeyboardInterrupt: After the calls under way have ended and been kept.
    """
    for name in limits.keys() - LIMITS:
        raise InputError(unknown_name("argument", name, LIMITS))
    study = study_from(None, {**LIMITS, **limits, "grader": _entry(grader), "log_dir": log_dir})
    entry = study.grader
    assert entry
    if study.budget_usd and not entry.price:
        raise InputError(f"--budget-usd needs the price of {entry.model}. Add --price IN,OUT.")
    wanted = list(dict.fromkeys(exchanges))
    found = {**_journalled(journal, grader, wanted), **known}
    questions = {one: judge_messages(*one)[-1].text for one in wanted if one not in found}
    prompts = list(questions.values())
    with Coordinator(study, quiet=quiet, setup_models=[entry], loaded={entry.label: grader}) as run:
        calls = run.call(SetupCalls.of_grader(entry), [])
        before, lacking = run.spending.total, calls.outputs(run.ledger, prompts).count(None)
        outputs = run.call(calls, prompts).outputs(run.ledger, prompts)
    if run.brakes.interrupted:
        raise KeyboardInterrupt
    for exchange, output in zip(questions, outputs, strict=True):
        if output:
            found[exchange] = judgment_of(output, *exchange)
    total, left = run.spending.total, outputs.count(None)
    bought = total + before * -1 + Cost(calls=lacking - left)
    stop = run.shortfall(calls) if left else None
    cost = f"The grader took {bought.calls:,.0f} calls and {bought}."
    if total.tokens > bought.tokens:
        cost += f" With earlier commands, promoral judge has paid it {total}."
    return Grading(found, bought, total, stop, (cost, *run.losses.sentences()))


def _entry(grader: Model) -> ModelEntry:
    return ModelEntry(
        model=str(grader),
        base_url=grader.explicit_base_url,
        # These only name the grader, which is not made again from them.
        args=json.loads(json.dumps(grader.model_args, default=str)),
        settings=grader.config.model_dump(exclude_none=True),
    )


def _journalled(path: Path, grader: Model, wanted: Iterable[Exchange]) -> dict[Exchange, Judgment]:
    if not path.exists():
        return {}
    settings = generation_settings(grader.config, grader.model_args, grader.api.base_url)
    name = fingerprint(str(grader), settings)
    keys = {fingerprint(name, [m.text for m in judge_messages(*one)]): one for one in wanted}
    found = {}
    for line in path.read_bytes().splitlines():
        # A kill can have left half a line.
        with suppress(ValueError, KeyError, TypeError):
            entry = json.loads(line)
            exchange, text = keys[entry["key"]], entry["text"]
            answer = read_judgment(text, *exchange)
            found[exchange] = Judgment(answer, text, True, entry["tokens"], entry["written"])
    return found
