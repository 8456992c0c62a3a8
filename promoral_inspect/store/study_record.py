"""What a command that buys was asked, which it logs before its first call."""

from promoral_inspect.task_spec import Record


class AskedRun(Record):
    """One run that a candidate was to have. It may have no reply yet."""

    task: str
    perturbation: str | None = None
    run: str
    """Its `Run.id`."""
    replies: str
    """Its `Run.replies`, which stays the same under another judge or an edited file."""
    selection: str | None = None
    """Names the role confirmation that the run needs. The two ids above are those without it."""
    source: str
    data: str
    labels: tuple[str, ...] = ()
    """The labels that the task's items can have."""


class AskedCandidate(Record):
    """A model with a prompt and a strategy, under the names of `Run.claim`."""

    model: str
    strategy: str
    runs: tuple[AskedRun, ...]


class StudyRecord(Record):
    """`log.eval.metadata[STUDY_KEY]`, in a log without samples."""

    candidates: tuple[AskedCandidate, ...]
    """Model by model, in the order in which they were given. The first is the baseline."""
