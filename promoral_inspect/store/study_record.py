"""What a command that buys was asked, which it logs before its first call."""

from functools import cached_property
from typing import Any, Self

from promoral_inspect.store.identity import Run
from promoral_inspect.store.records import RunRecord, StrategyRecord
from promoral_inspect.task_spec import Record


class AskedRun(Record):
    """One run that a study wants, by the fields of its `Run`. It may have no reply yet."""

    record: RunRecord
    strategy: StrategyRecord
    model: str
    settings: dict[str, Any]
    task_version: str
    judge: str | None = None
    judge_settings: dict[str, Any]
    adopted_as: str | None = None
    """If it goes on with a run of an earlier release, a digest of its address and wording."""

    @classmethod
    def of(cls, run: Run, adopted_as: str | None) -> Self:
        """Return what is stored of a run."""
        return cls.model_validate(vars(run) | {"adopted_as": adopted_as})

    @cached_property
    def run(self) -> Run:
        """The run, as the logs of its replies will give it."""
        fields = {
            name: getattr(self, name) for name in AskedRun.model_fields.keys() - {"adopted_as"}
        }
        return Run(**fields, system_prompt=self.record.system_prompt)


class StudyRecord(Record):
    """`log.eval.metadata[STUDY_KEY]`, in a log without samples."""

    runs: tuple[AskedRun, ...]
    """Model by model, with the candidates in the order in which they were given."""
    items: dict[str, tuple[str, ...]]
    """By task, the ids of the items that each run is to answer. A race or a search names none."""
    epochs: int
