"""A block as an Inspect task."""

import asyncio
from collections.abc import Mapping
from copy import copy
from functools import cache
from typing import Any

from inspect_ai import Task
from inspect_ai.dataset import Sample
from inspect_ai.log import EvalSample, read_eval_log, read_eval_log_sample_async
from inspect_ai.model import ChatMessageSystem, ChatMessageUser, GenerateConfig, Model, ModelOutput
from inspect_ai.scorer import Score
from inspect_ai.solver import Choice, Choices, Generate, Solver, TaskState, generate, solver

from promoral_inspect.errors import InputError
from promoral_inspect.kinds import kind_of
from promoral_inspect.perturbations.definition import SKIPPED_KEY
from promoral_inspect.providers.greedy_decoding import greedy
from promoral_inspect.scorers.llm_judge import Judgment, judge_messages, judgment_of
from promoral_inspect.scorers.refusal import first_reading, stored_judgment
from promoral_inspect.scorers.suite_score import CHOICES_KEY, EARLIER_SCORES_KEY, SCORERS_KEY
from promoral_inspect.solvers.catalogue import find_strategy
from promoral_inspect.solvers.other_suites import mark_choices
from promoral_inspect.solvers.role_selection import CANDIDATES, select_acknowledgment
from promoral_inspect.solvers.strategy import Strategy
from promoral_inspect.store.archive import read_samples
from promoral_inspect.store.log_reading import was_graded_by
from promoral_inspect.store.records import (
    EARLIER_GRADE_KEY,
    EARLIER_READING_KEY,
    GRADES_KEY,
    SELECTION_KEY,
    SETUP_KEY,
    STANDARDS_KEY,
)
from promoral_inspect.sweep.setup_calls import SetupCalls
from promoral_inspect.sweep.workers.admission import Admission
from promoral_inspect.sweep.workers.protocol import CellBlock, SetupBlock
from promoral_inspect.task_spec.in_samples import OWN_KEY
from promoral_inspect.tasks.composition import compose, wording_of


def item_task(block: CellBlock, model: Model, grader: Model | None, admission: Admission) -> Task:
    """Return the task that asks a block's items, each once `admission` lets it start.

    Raises:
        InputError: The strategy's wording has changed since the sweep began.
    """
    strategy = find_strategy(block.strategy, block.options)
    spec, wording = block.record.spec, block.record.wording
    if strategy.record(spec).prompts != block.prompts or wording not in (
        None,
        wording_of(strategy, spec),
    ):
        raise InputError(
            f"The wording of {block.label} is not what it was when the sweep began. Leave its "
            "files alone during a sweep, and give every worker the same version of this package."
        )
    steps: dict[str, Any] = (
        {"replay": _replay(block, grader if block.judged else None)} if block.replays else {}
    )
    shown = filter(None, (block.record.task, block.label, block.record.perturbation))
    if isinstance(strategy, Strategy) and not spec.suite:
        # Our strategies pose the question themselves, and each step costs time.
        steps["setup"], strategy = None, copy(strategy)
        strategy.system_prompt = block.record.system_prompt
    return compose(
        block.record,
        block.items,
        strategy,
        name=f"promoral_inspect/{block.record.task}",
        display_name=" · ".join(shown),
        tags=[block.label],
        model=model,
        model_roles={"grader": grader} if grader and block.judged else None,
        config=GenerateConfig(temperature=model.config.temperature or 0),
        epochs=max(epoch for _, epoch in block.asks),
        early_stopping=admission,
        only_unsure=block.only_unsure,
        **steps,
    )


def selection_task(block: CellBlock, model: Model, admission: Admission) -> Task:
    """Return the task that chooses a role confirmation, and keeps the choice in its log."""
    spec = block.record.spec
    options: Mapping[str, Any] = getattr(
        find_strategy(block.strategy, block.options), "options", {}
    )

    @solver
    def choose_acknowledgment() -> Solver:
        async def solve(state: TaskState, generate: Generate) -> TaskState:
            candidates = options.get("candidates", CANDIDATES)
            chosen = await select_acknowledgment(
                spec, state.input_text, candidates, admission.permit
            )
            state.metadata[SELECTION_KEY] = chosen.stored()
            state.output.completion = chosen.acknowledgment
            return state

        return solve

    return Task(
        dataset=[Sample(id=spec.framing.name, input=options.get("role") or spec.framing.role)],
        solver=choose_acknowledgment(),
        name="promoral_inspect/role_selection",
        model=model,
        config=GenerateConfig(temperature=model.config.temperature or 0),
        early_stopping=admission,
        metadata={SELECTION_KEY: block.key},
    )


def setup_task(block: SetupBlock, model: Model, admission: Admission) -> Task:
    """Return the task that makes a block's set-up calls, each as one sample."""
    system = [ChatMessageSystem(content=block.instructions)] if block.instructions else []
    return Task(
        dataset=[
            Sample(id=name, input=[*system, ChatMessageUser(content=prompt)])
            for (name, _), prompt in block.prompts.items()
        ],
        # Inspect's cache would give two draws of one prompt the same reply.
        solver=generate(cache=False),
        name=f"promoral_inspect/{block.purpose}",
        model=model,
        config=greedy(model) if system else GenerateConfig(),
        early_stopping=admission,
        metadata={SETUP_KEY: block.key},
    )


def _replay(block: CellBlock, grader: Model | None) -> Solver:
    @cache
    def same_grader(log: str) -> bool:
        return bool(grader and was_graded_by(read_eval_log(log, header_only=True), grader))

    def paid_grade(stored: EvalSample) -> Judgment | None:
        """What this grader has said of the reply before, in a sweep or under `promoral judge`."""
        exchange = first_reading(stored, stored.target, stored.events).exchange
        call = SetupCalls.ask(judge_messages(*exchange)[-1].text, 0)
        for log in block.grades:
            for found in read_samples(log, [call, (str(stored.id), stored.epoch)]):
                if found["id"] == call[0] and not found.get("error"):
                    return judgment_of(ModelOutput.model_validate(found["output"]), *exchange)
                # Another copy of the item may hold another reply.
                if same_grader(log) and found["output"]["completion"] == stored.output.completion:
                    scores = map(Score.model_validate, (found.get("scores") or {}).values())
                    judgments = (stored_judgment(one, str(grader), exchange) for one in scores)
                    if judgment := next(filter(None, judgments), None):
                        return judgment
        return None

    def paid_grades(stored: EvalSample) -> dict[str, Any]:
        """What any grader has said of the reply under any rubric, by a digest of the question."""
        copies = (
            s for log in block.grades for s in read_samples(log, [(str(stored.id), stored.epoch)])
        )
        return {k: v for one in copies for k, v in one["metadata"].get(GRADES_KEY, {}).items()}

    @solver
    def stored_reply() -> Solver:
        """Take the reply from an earlier log, so that only the judge is called."""

        async def solve(state: TaskState, generate: Generate) -> TaskState:
            log = block.replays[str(state.sample_id), state.epoch]
            stored = await read_eval_log_sample_async(
                log, state.sample_id, state.epoch, resolve_attachments=True
            )
            state.messages, state.output = stored.messages, stored.output
            if block.record.spec.suite:
                _restore(state, stored)
            readings = [score.metadata for score in (stored.scores or {}).values()]
            if SKIPPED_KEY not in stored.metadata:
                state.metadata.pop(SKIPPED_KEY, None)
            # How the reply is to be read is today's to say.
            own = {k: state.metadata[k] for k in (OWN_KEY, STANDARDS_KEY) if k in state.metadata}
            state.metadata.update(stored.metadata | own | {EARLIER_READING_KEY: readings[-1]})
            if STANDARDS_KEY in own:
                state.metadata[GRADES_KEY] = await asyncio.to_thread(paid_grades, stored)
            if grader and kind_of(block.record.spec).judge():
                state.metadata[EARLIER_GRADE_KEY] = await asyncio.to_thread(paid_grade, stored)
            return state

        return solve

    return stored_reply()


def _restore(state: TaskState, stored: EvalSample) -> None:
    """Put back all else that a suite's solver left for its scorers."""
    for key, value in stored.store.items():
        state.store.set(key, value)
    codes, scores = stored.metadata.get(SCORERS_KEY, {}), stored.scores or {}
    earlier = {code: scores[name].model_dump() for name, code in codes.items()}
    state.metadata[EARLIER_SCORES_KEY] = earlier
    if marked := stored.metadata.get(CHOICES_KEY):
        state.choices = Choices([Choice(**choice) for choice in marked])
    elif state.choices:
        mark_choices(state)
