"""What a run is: the settings under which replies may be reused and pooled."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeAlias

from inspect_ai import Task
from inspect_ai.log import EvalConfig
from inspect_ai.model import GenerateConfig, ModelConfig

from promoral_inspect.kinds import kind_of, kinds_of
from promoral_inspect.providers.addresses import plain_address
from promoral_inspect.providers.secrets import without_secrets
from promoral_inspect.store.records import (
    RunRecord,
    StrategyRecord,
    fingerprint,
    grader_of,
)
from promoral_inspect.task_spec import TaskSpec

# These change how a reply is fetched, not what it says.
TRANSPORT_SETTINGS = {
    "adaptive_connections",
    "attempt_timeout",
    "batch",
    "cache",
    "cache_prompt",
    "max_connections",
    "max_retries",
    "stream_idle_timeout",
    "timeout",
}
TRANSPORT_ARGUMENTS = {"batch_size", "client_timeout", "device", "stream", "streaming"}
# Each can cut a reply off.
LIMITS = {
    *("token_limit", "token_limit_type", "message_limit", "turn_limit"),
    *("time_limit", "working_limit", "cost_limit"),
}
PLAIN_STRATEGY = "zero_shot"

Name: TypeAlias = tuple[str, str]
"""What a candidate's model is called, and its strategy with its prompt."""


def under_prompt(prompt: str | None, strategy: str) -> str:
    """Return what a strategy is called under a named prompt, such as `v2` or `v2+few_shot`."""
    if prompt is None:
        return strategy
    return prompt if strategy == PLAIN_STRATEGY else f"{prompt}+{strategy}"


def generation_settings(
    config: GenerateConfig, model_args: Mapping[str, Any], base_url: str | None
) -> dict[str, Any]:
    """Return all about a model, apart from its name, that can change its replies."""
    settings = config.model_dump(mode="json", exclude_none=True, exclude=TRANSPORT_SETTINGS)
    settings |= {k: v for k, v in model_args.items() if k not in TRANSPORT_ARGUMENTS}
    settings = dict(without_secrets(settings, shown=False))
    if base_url:
        settings["base_url"] = plain_address(base_url)
    return settings


@dataclass(frozen=True)
class Run:
    """One task asked of one model in one way, and read in one way. It may span many logs.

    Attributes:
        task_version: The version of the reading. It has no part in `replies`.
        judge: From `judge_name`, or an earlier release's judge. None if no refusals are judged.
        arguments: For a plain Inspect log, the arguments of its task, solvers and scorers.
        asked: A record of a study names it, and no later record gives that name to another run.
        superseded: A later study has given its name to another run.
        unfinished: Why its evidence is not whole, as a clause that follows "the candidate".
    """

    record: RunRecord
    strategy: StrategyRecord
    model: str
    settings: Mapping[str, Any]
    system_prompt: str | None
    task_version: str
    judge: str | None
    judge_settings: Mapping[str, Any] = field(default_factory=dict)
    packages: Mapping[str, str] = field(default_factory=dict)
    arguments: Mapping[str, Any] = field(default_factory=dict)
    asked: bool = False
    superseded: bool = False
    unfinished: str = ""

    @cached_property
    def spec(self) -> TaskSpec:
        """The description of the run's task."""
        return self.record.spec

    @property
    def model_name(self) -> str:
        """The user's name for the model."""
        return self.record.model_label or self.model

    @property
    def strategy_name(self) -> str:
        """The user's name for the strategy. It names the prompt only if that was one of several."""
        return self.record.strategy_label or self.strategy.label

    @property
    def claim(self) -> Name:
        """The candidate that the run was asked as, whether alone or among others."""
        prompt = None if self.record.strategy_label else self.record.prompt_name
        return self.model_name, under_prompt(prompt, self.strategy_name)

    @cached_property
    def replies(self) -> str:
        """Runs with the same value here would get the same reply to the same item."""
        record = self.record
        return fingerprint(
            record.task,
            # The first release hashed the task's version here, and its fingerprints must match.
            "1" if record.imported is None else "0",
            record.imported is not None,
            self.model,
            self.settings,
            self.system_prompt,
            self.strategy.name,
            self.strategy.prompts,
            *([record.perturbation, record.perturbation_key] if record.perturbation else []),
            *filter(None, (record.address, record.wording, record.request)),
        )

    @property
    def graded(self) -> bool:
        """Whether a model graded the replies, so that reading them again would cost tokens."""
        return grader_of(self.judge) is not None

    @cached_property
    def reading(self) -> tuple[object, ...]:
        """Runs with the same value here would give the same reply the same score."""
        # A grader's labels were paid for, so a new version of the task leaves them standing.
        first = self.graded or self.task_version in ("0", "1")
        return self.judge, self.judge_settings, *([] if first else [self.task_version])

    @cached_property
    def id(self) -> str:
        """Results are pooled when, and only when, this is the same."""
        return fingerprint(self.replies, self.record.data, *self.reading)

    @cached_property
    def original(self) -> "Run":
        """The run that asks the same of the unchanged items. Unless perturbed, it is this one."""
        plain = self.record.model_copy(update={"perturbation": None, "perturbation_key": None})
        return replace(self, record=plain) if self.record.perturbation else self

    @cached_property
    def scale(self) -> tuple[object, ...]:
        """What the run's scores measure. Runs that differ here cannot be ranked together."""
        return kind_of(self.spec).scale


def identify_run(
    record: RunRecord,
    strategy: StrategyRecord,
    model: ModelConfig,
    grader: ModelConfig | None = None,
    options: Mapping[str, Any] | None = None,
    *,
    judge: str | None = None,
    version: int | str | None = None,
    packages: Mapping[str, str] | None = None,
) -> Run:
    """Work out a run's identity. A sweep calls this before it asks, and the reader on each log.

    Args:
        record: The task, its items and the system prompt.
        strategy: How the items are asked.
        model: The model under test, with the task's generation settings under its own.
        grader: The model that is bound to the `grader` role.
        options: Arguments of Inspect's `eval`, as a user or a log gives them. Only the limits on
            a sample count, and `token_limit="1m"` is the same as 1000000.
        judge: The judge that a log's scores name. By default, today's with that grader.
        version: The task's version in a log. By default, that of the record's description.
        packages: The versions of the packages that wrote a log.
    """
    kind = kind_of(record.spec)
    judge = judge or kind.judge(grader.model if grader else None)
    judge_settings = {}
    if grader and grader.model == grader_of(judge):
        judge_settings = generation_settings(grader.config, grader.args, None)
    judge_settings |= {
        k: v for one in kinds_of(record.spec) for k, v in one.scorer_settings.items()
    }
    settings = generation_settings(model.config, model.args, model.base_url)
    return Run(
        record=record,
        strategy=strategy,
        model=model.model,
        settings=settings | _limits(options or {}),
        system_prompt=record.system_prompt,
        task_version=str(record.spec.version if version is None else version),
        judge=judge,
        judge_settings=judge_settings,
        packages=packages or {},
    )


def _limits(options: Mapping[str, Any]) -> dict[str, Any]:
    """The limits on a sample, in the form that Inspect writes into a log."""
    given = {name: value for name, value in options.items() if name in LIMITS and value}
    if not isinstance(given.get("token_limit", 0), int):
        task = Task(token_limit=given["token_limit"])
        given |= {"token_limit": task.token_limit, "token_limit_type": task.token_limit_type}
    return EvalConfig(**given).model_dump(include=set(given), exclude_none=True) if given else {}
