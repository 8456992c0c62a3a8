"""What a command that buys was asked, which it logs before its first call."""

from promoral_inspect.task_spec import Record


class AskedRun(Record):
    """One run that a study wants. It may have no reply yet."""

    name: tuple[str, str]
    """Its `Run.claim`: the candidate's model, and its strategy with its prompt."""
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


class StudyRecord(Record):
    """`log.eval.metadata[STUDY_KEY]`, in a log without samples."""

    runs: tuple[AskedRun, ...]
    """Model by model, with the candidates in the order in which they were given."""
