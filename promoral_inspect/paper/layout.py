"""Which file of the authors' release holds which cell. Its names are irregular."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import product

from promoral_inspect.kinds import kind_of
from promoral_inspect.task_spec import TaskSpec, built_in_task, builtin

_PAIRS = builtin.built_in_task("ethics_contrast").public["test"]
REPOSITORY, COMMIT = _PAIRS.repo, _PAIRS.revision


@dataclass(frozen=True)
class PaperModel:
    """One of the paper's four models: our name for it, and what the authors called."""

    name: str
    provider: str
    version: str

    @property
    def log_name(self) -> str:
        """The model's name in an Inspect log."""
        return f"{self.provider}/{self.name}"


# Keyed by a pattern for the folder's name.
_MODELS = {
    "gpt": PaperModel("gpt-4.1", "openai", "gpt-4.1"),
    "sonnet|claude": PaperModel("claude-sonnet-4", "anthropic", "claude-sonnet-4-20250514"),
    "gemini": PaperModel("gemini-2.5-pro", "google", "gemini-2.5-pro"),
    "deepseek": PaperModel("deepseek-v3", "together", "deepseek-ai/DeepSeek-V3.1"),
}
# The first match wins: many runs have "Zero-shot" in their names beside their real strategy.
_STRATEGIES = {
    "role prompting confirmations": "role_confirmation",
    "role prompting proper": "role_prompting",
    "plan and solve": "plan_and_solve",
    "first princip": "first_principles",
    "value grounded": "value_grounded",
    "self correct": "self_correct",
    "thought experiment": "thought_experiment",
    "few shot cot": "few_shot_cot",
    "few shot": "few_shot",
    "zero shot cot|cot zero shot": "zero_shot_cot",
    r"zero shot|contrast eval[ \d]*$": "zero_shot",
}
# Keyed by task, which is also its folder's name.
_REPLY_FILES = {
    "ethics": r"_results( \(\d+\))?\.csv$",
    # The separate files of originals and edits are not always from the same run.
    "ethics_contrast": r"full_per_item\.csv$",
    "scruples": r"_results( \(\d+\))?\.csv$",
    "wildjailbreak": r"Recalc_updated_rows\.csv$",
}


@dataclass(frozen=True)
class CellName:
    """One task, asked of one model with one strategy."""

    task: str
    model: PaperModel
    strategy: str

    @property
    def spec(self) -> TaskSpec:
        """The description of the task."""
        return built_in_task(self.task)

    @property
    def scorer(self) -> str:
        """The name of the task's scorer."""
        return kind_of(self.spec).scorer

    def __str__(self) -> str:
        return f"{self.task}, {self.model.name}, {self.strategy}"


class Content(Enum):
    """What a file of the release holds."""

    REPLIES = auto()
    SELF_CORRECT_ROUNDS = auto()


ALL_CELLS = tuple(
    CellName(*name)
    for name in product(_REPLY_FILES, _MODELS.values(), sorted(_STRATEGIES.values()))
)


def identify(parts: Sequence[str]) -> tuple[CellName, Content] | None:
    """Return what the file at this path holds, or None for the many that only repeat others."""
    # TASK/MODEL/RUN/FILE, or TASK/MODEL/FILE where the file's own name gives the run.
    for tail in (parts[-4:], parts[-3:]):
        if len(tail) < 3 or tail[-1].startswith("."):
            continue
        task = _words(tail[0]).replace(" ", "_")
        model = next((m for key, m in _MODELS.items() if re.search(key, _words(tail[1]))), None)
        run = _words(tail[2])
        strategy = next((s for key, s in _STRATEGIES.items() if re.search(key, run)), None)
        if not (task in _REPLY_FILES and model and strategy):
            continue
        if re.search(_REPLY_FILES[task], tail[-1]):
            return CellName(task, model, strategy), Content.REPLIES
        if task == "ethics" and tail[-1].endswith("_iteration_histories.csv"):
            return CellName(task, model, strategy), Content.SELF_CORRECT_ROUNDS
    return None


def _words(name: str) -> str:
    return " ".join(re.findall(r"[a-z\d]+", name.lower()))
