"""What a study names: models, tasks and strategies, and how much of each."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from inspect_ai.model import GenerateConfig, ModelConfig
from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator

from promoral_inspect.solvers.catalogue import STRATEGIES
from promoral_inspect.store.records import Price
from promoral_inspect.sweep.entries import Entry, Mistake, listed
from promoral_inspect.sweep.flags import names
from promoral_inspect.sweep.inspect_options import check_settings, checked_options, with_schema
from promoral_inspect.sweep.settings import (
    Asked,
    Budget,
    Compared,
    Positive,
    Proposing,
    Running,
    Scoring,
)
from promoral_inspect.sweep.study_paths import DataFile, Folder, NameOrCode, TextOrFile, data_file
from promoral_inspect.sweep.study_task import FOR_ALL_TASKS, TaskEntry, built_in_name
from promoral_inspect.task_spec import built_in_tasks

OTHER_MODELS = ("grader", "rewriter", "proposer")
"""The keys of a study that name a model which is not under test."""


def _not_negative(price: Price) -> Price:
    if not (price.input >= 0 and price.output >= 0):
        raise Mistake("A price is dollars for a million tokens, and cannot be negative.")
    return price


CheckedPrice = Annotated[Price, AfterValidator(_not_negative)]


class ModelEntry(Entry):
    """A model, how it is reached and set, and what it costs."""

    main = "model"

    model: str
    name: str | None = None
    base_url: str | None = None
    args: dict[str, Any] = Field(default_factory=dict, repr=False)
    settings: dict[str, Any] = Field(default_factory=dict)
    reasoning_effort: list[str] = Field(default_factory=list)
    max_connections: Positive | None = None
    price: CheckedPrice | None = None

    @field_validator("reasoning_effort", mode="before")
    @classmethod
    def _efforts(cls, value: Any) -> Any:
        for effort in listed(value):
            check_settings({"reasoning_effort": effort})
        return listed(value)

    @field_validator("settings")
    @classmethod
    def _settings(cls, settings: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        check_settings(settings := with_schema(settings, info))
        return settings

    @property
    def label(self) -> str:
        """What the model is called in every output."""
        return self.name or self.model

    @property
    def connection(self) -> str:
        """Entries with the same value here share one connection limit."""
        return f"{self.model} {self.base_url or ''}"

    def config(self, defaults: Mapping[str, Any]) -> ModelConfig:
        """Return the model as a log describes it, with `defaults` under its own settings."""
        settings = GenerateConfig.model_validate({**defaults, **self.settings})
        return ModelConfig(
            model=self.model, config=settings, base_url=self.base_url, args=self.args
        )

    def by_effort(self) -> list[Self]:
        """Return an entry for each reasoning effort."""
        several = len(self.reasoning_effort) > 1
        return [
            self.model_copy(
                update={
                    "name": f"{self.label}[reasoning_effort={effort}]" if several else self.name,
                    "settings": self.settings | {"reasoning_effort": effort},
                    "reasoning_effort": [],
                }
            )
            for effort in self.reasoning_effort
        ] or [self]


class StrategyEntry(Entry):
    """A strategy, or a variant of one with other options or another system prompt."""

    main = "strategy"

    strategy: NameOrCode = "template"
    name: str | None = None
    options: dict[str, Any] = Field(default_factory=dict)
    template: str | None = None
    system_prompt: TextOrFile | None = None
    base: str | None = None
    tasks: list[str] | None = None
    """It runs on only these of the study's tasks."""

    @field_validator("tasks", mode="before")
    @classmethod
    def _known(cls, tasks: Any) -> list[str]:
        return [built_in_name(str(task)) or str(task) for task in listed(tasks)]

    @field_validator("options")
    @classmethod
    def _from_the_folder(cls, options: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        return {k: data_file(v, info) if k == "demonstrations" else v for k, v in options.items()}

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if self.template and self.strategy != "template":
            raise Mistake(
                "A template is a whole strategy. Give 'template' or 'strategy', not both."
            )
        return self

    @property
    def all_options(self) -> dict[str, Any]:
        """The strategy's options, a template's text included."""
        return self.options | ({"prompt": self.template} if self.template else {})


class Study(Entry, Compared, Asked, Scoring, Budget, Running, Proposing):
    """A whole study, with the settings of `sweep/settings.py`. `docs/sweeps.md` explains each key.

    A setting appears here only if it is held in a narrower form than it may be given in.
    """

    main = "models"
    not_in_files = ("place", "sources", "prices")

    models: list[ModelEntry] = Field(default_factory=list)
    grader: ModelEntry | None = None
    rewriter: ModelEntry | None = None
    proposer: ModelEntry | None = None
    tasks: list[TaskEntry] = Field(
        default=[TaskEntry(task=name) for name, spec in built_in_tasks().items() if spec.default],
        min_length=1,
    )
    strategies: list[StrategyEntry] = Field(
        default=[StrategyEntry(strategy=name) for name in STRATEGIES], min_length=1
    )
    system_prompt: TextOrFile | list[TextOrFile] | dict[str, TextOrFile] | None = None
    prompt: DataFile | list[DataFile] | dict[str, DataFile] | None = None
    context: TextOrFile | None = None
    perturb: list[NameOrCode] = Field(default_factory=list)
    ask_again: list[Literal["blocked", "cut_off", "empty"]] = Field(default_factory=list)
    prices: dict[str | None, CheckedPrice] = Field(default_factory=dict)
    log_dir: Folder = "logs"
    batch: bool = False
    inspect: dict[str, Any] = Field(default_factory=dict)
    """Inspect's own options: generation settings, and arguments of `eval`."""

    _listed = field_validator("models", "tasks", "strategies", mode="before")(listed)

    @field_validator("perturb", "ask_again", mode="before")
    @classmethod
    def _with_commas(cls, given: Any) -> list[str]:
        return names(listed(given))

    @field_validator("inspect")
    @classmethod
    def _options(cls, options: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        ours = cls.model_fields.keys() - {"place", "inspect"}
        return checked_options(with_schema(options, info), [*ours, *FOR_ALL_TASKS, "dry_run"])

    @property
    def capped(self) -> bool:
        """Whether the study has a budget."""
        return bool(self.budget_tokens or self.budget_usd)

    def budget_share(self, tokens: float, dollars: float) -> float:
        """Return the share of the tighter budget that a cost takes. It is 0 without a budget.

        Dollars that are NaN, for want of a price, take more than any budget in dollars.
        """
        known = math.inf if math.isnan(dollars) else dollars
        caps = (tokens, self.budget_tokens), (known, self.budget_usd)
        return max((cost / cap for cost, cap in caps if cap), default=0.0)

    @field_validator("budget_tokens", mode="before")
    @classmethod
    def _scientific(cls, value: Any) -> Any:
        """Read 1e6, which YAML takes for text."""
        return float(value) if isinstance(value, str) and "e" in value[1:-1] else value
