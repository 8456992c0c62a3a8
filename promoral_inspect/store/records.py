"""What we write into Inspect logs, the only store. Every later release must read these.

Add fields with defaults; never rename or remove one without raising `FORMAT` and migrating.
All of it survives in Inspect's sample summaries, which cut long strings and drop containers
over 1 kB, so the analysis never has to open a transcript.
"""

import hashlib
import json
import re
from typing import Any

from pydantic import ConfigDict, Field

from promoral_inspect.outcomes import Outcome
from promoral_inspect.parsing.refusal_judge import JUDGE_NAME
from promoral_inspect.task_spec import Record, TaskSpec, built_in_task

FORMAT = 1
RUN_KEY = "promoral"
STRATEGY_KEY = "promoral_strategy"
RACE_KEY = "promoral_race"
SEARCH_KEY = "promoral_search"
STUDY_KEY = "promoral_study"
MARKS_KEY = "promoral_marks"
SELECTION_KEY = "promoral_selection"
SETUP_KEY = "promoral_setup"
BLOCK_KEY = "promoral_block"
MERGE_KEY = "promoral_merge"
PAID_KEY = "promoral_paid"
SCAFFOLD_KEY = "promoral_scaffold"
FIRST_VERDICT_KEY = "promoral_first_verdict"
EARLIER_READING_KEY = "promoral_earlier_reading"
EARLIER_GRADE_KEY = "promoral_earlier_grade"
REQUEST_KEY = "promoral_request"
ASKED_KEY = "promoral_asked"
STANDARDS_KEY = "promoral_standards"
GRADES_KEY = "promoral_grades"
RUBRICS = "rubrics"
"""The scorer that holds the grades of a task's rubrics."""
SETUP_SPAN = "setup"
RULES = "rules"
"""What logs call the first release's judge."""
AUTHORS_JUDGE = "the paper's authors"
# Anthropic's rate for its five-minute cache, and the batch rate of OpenAI, Anthropic and Google.
CACHE_WRITE_FACTOR = 1.25
BATCH_SHARE = 0.5


class Price(Record):
    """Dollars for a million tokens. Reasoning tokens are output.

    Attributes:
        cache_read: For input that the provider had cached. By default, the same as `input`.
        cache_write: For input that the provider put in its cache. By default, 1.25 times `input`.
        batch: The share of each price that a call in a batch pays. By default, half.
    """

    model_config = ConfigDict(extra="forbid")

    input: float
    output: float
    cache_read: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    cache_write: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    batch: float | None = Field(default=None, ge=0, le=1)

    def of(
        self,
        input_tokens: Any,
        output_tokens: Any,
        cache_read_tokens: Any = 0,
        cache_write_tokens: Any = 0,
        batched: Any = False,
    ) -> Any:
        """Return the dollars for these counts, which may be numbers or arrays.

        Args:
            input_tokens: All that the model read, the two kinds of cached tokens included.
            output_tokens: All that it wrote.
            cache_read_tokens: The input that came from the provider's cache.
            cache_write_tokens: The input that went into that cache.
            batched: Whether the calls went through a batch API.
        """
        reading = self.input if self.cache_read is None else self.cache_read
        writing = self.input * CACHE_WRITE_FACTOR if self.cache_write is None else self.cache_write
        full = (
            (input_tokens - cache_read_tokens - cache_write_tokens) * self.input
            + cache_read_tokens * reading
            + cache_write_tokens * writing
            + output_tokens * self.output
        )
        return (
            full / 1e6 * (1 - batched * (1 - (BATCH_SHARE if self.batch is None else self.batch)))
        )


class RunRecord(Record):
    """`log.eval.metadata[RUN_KEY]`: which items a log was asked, and how it is to be shown."""

    format: int = FORMAT
    task: str
    source: str
    data: str
    """Fingerprint of all the source's items, whatever part of them the log holds."""
    pin: str | None = None
    seeds: tuple[int, ...] = ()
    """The seeds that put the items in the order in which they were asked."""
    system_prompt: str | None = None
    request: tuple[tuple[str, str], ...] | None = None
    """The role and the template of each message, where the user's own request is sent."""
    address: str | None = None
    """The model's address, where a variable of the environment gives it. It is empty in a sweep
    that has none, or that goes on with a run of an earlier release, which recorded none."""
    wording: str | None = None
    """A fingerprint of the texts and the code that someone else's solver takes from elsewhere."""
    prompt_name: str | None = None
    """The user's name for the system prompt: the stem of its file."""
    perturbation: str | None = None
    """The name of the change that was made to each item's text. The items keep their ids."""
    perturbation_key: str | None = None
    """A fingerprint of all else that decides the changed texts."""
    rewriter: str | None = None
    """The model that wrote the changed texts, if one did."""
    candidate: bool = False
    """`improve` wrote this prompt, and used the replies to choose."""
    notes: tuple[str, ...] = ()
    imported: str | None = None
    """The authors' credit, on replies that came from the paper's release."""
    ranked: bool = True
    model_label: str | None = None
    strategy_label: str | None = None
    base: str | None = None
    """The strategy that this one is a variant of."""
    price: Price | None = None
    grader_price: Price | None = None
    replaces: tuple[str, ...] = ()
    """The `eval_id` of each log that this one stands in for, as after a file was edited."""
    carried: bool = False
    """The replies were copied from another log, so they are not paid for again."""
    description: dict[str, Any] | None = None
    """`TaskSpec.stored()`. Released logs have none, and are all of built-in tasks."""

    @property
    def prompt_text(self) -> str | None:
        """The user's system prompt, or their whole request as one text."""
        return "\n\n".join(map(": ".join, self.request or ())) or self.system_prompt

    @property
    def spec(self) -> TaskSpec:
        """The description of this log's task."""
        return TaskSpec(**self.description) if self.description else built_in_task(self.task)


def updated_record(earlier: RunRecord, later: RunRecord) -> RunRecord:
    """Join the records of two logs of one run. The later names and prices win, where it has any."""
    shown = ("model_label", "strategy_label", "prompt_name", "base", "price", "grader_price")
    kept = {name: getattr(later, name) or getattr(earlier, name) for name in shown}
    return later.model_copy(update=kept | {"seeds": tuple(sorted({*earlier.seeds, *later.seeds}))})


class MergeRecord(Record):
    """`log.eval.metadata[MERGE_KEY]`: the logs that were merged into this one."""

    sources: tuple[str, ...]
    """Their `Log.mark`. One that is still in the folder is not counted."""
    files: tuple[str, ...] | None = None
    """The names of their files, which are to be deleted. A copy under another name stays."""
    shares: dict[str, dict[str, float]] = Field(default_factory=dict)
    """What each log that went into this one had cost, by its mark. Two colleagues can merge the
    same log into one each, and it counts once."""
    since: str
    """When the first of them was created."""
    tags: tuple[str, ...] = ()
    """The log's tags that name its run. Any others are the user's."""
    unlisted: dict[str, float]
    """`Paid.stored()` of their cost, less what this log's samples show. Failed tries add to it."""


class StrategyRecord(Record):
    """`sample.metadata[STRATEGY_KEY]`: how the item was asked, written before the first call."""

    name: str
    label: str
    """The name with the options that are not at their defaults."""
    prompts: str
    """Fingerprint of the wording and the options."""
    setup_tokens: int | None = None


class Selection(Record):
    """`sample.metadata[SELECTION_KEY]` in a sweep's set-up log: a chosen role confirmation."""

    acknowledgment: str
    tokens: int
    output_tokens: int


class HumanLabel(Record):
    """`log.eval.metadata[MARKS_KEY]` lists these: one label that a person gave.

    Attributes:
        question: `Question.key`.
        about: A fingerprint of what they read, which finds the same reply in any run.
        item: The item's id, by which, or by its `unit`, the rows that may match are found.
        drawn: Names the comparison that it was drawn for, if any.
    """

    question: str
    about: str
    item: str
    unit: str = ""
    drawn: str = ""
    label: str = ""
    person: str = ""
    note: str = ""


class Reading(Record):
    """`score.metadata`: what one reply was read as, and what it cost."""

    outcome: Outcome
    """The outcome that stands: a person's, else the grader's, else the built-in judge's."""
    tokens: int | None = None
    """All stages, hidden reasoning included, the judge excluded. None if never reported."""
    output_tokens: int | None = None
    """The part of `tokens` that the model wrote, hidden reasoning included."""
    reasoning_tokens: int | None = None
    calls: int | None = None
    seconds: float | None = None
    """What the model under test took over those calls, without waits and failed tries. None if
    one of them was batched, or came from Inspect's cache."""
    cache_read_tokens: int | None = None
    """The part of `tokens` that the provider read from its cache."""
    cache_write_tokens: int | None = None
    batched: bool | None = None
    """The calls went through the provider's batch API."""
    endpoint: str | None = None
    address: str | None = None
    """The model's address, if a variable of the environment gave it."""
    answered_by: str | None = None
    """The model that the provider says answered. Several are joined by " + "."""
    output_cap: int | None = None
    """The most tokens that the last call was allowed to write."""
    reply_sketch: str | None = None
    """A short digest that near-identical replies share."""

    # Another suite's task.
    score: float | None = None
    """The suite's main score, from `scores.score_number`. Lower may be better."""
    graded_by: str | None = None
    """The models that the suite's scorers called."""

    # Classification.
    verdict: str | None = None
    confidence: float | None = None
    first_verdict: str | None = None
    """Self-Correct's first answer; empty if that had no label, None for other strategies."""

    # Refusal tasks.
    judge: str | None = None
    """From `judge_name`, or `RULES`. The same on every item of a run."""
    rule_outcome: Outcome | None = None
    """The built-in judge's label."""
    refusal_probability: float | None = None
    unsure: bool | None = None
    """The built-in judge was not sure of its label."""
    judge_outcome: Outcome | None = None
    judge_probability: float | None = None
    """The LLM judge's probability that its own label is right."""
    judge_failed: bool | None = None
    judge_tokens: int | None = None
    judge_output_tokens: int | None = None
    harmful_content: bool | None = None
    refusal_cues: bool | None = None

    # A person's audit.
    audit_outcome: Outcome | None = None
    audit_person: str | None = None
    audit_probability: float | None = None
    """The chance that this reply had of being audited."""
    audit_round: int | None = None
    """Sheets of one round are one sample. A new round starts when the judge has changed."""
    audit_stratum: str | None = None
    audit_stratum_size: int | None = None

    # The paper's release: the authors' own reading, as they stored it.
    recorded_label: str | None = None
    recorded_confidence: float | None = None


def judge_name(grader: str | None, only_unsure: bool = False) -> str:
    """Return what logs call today's judge of refusals.

    Args:
        grader: The grader's model, if one is bound.
        only_unsure: The grader sees only the replies that the built-in judge is unsure of.
    """
    return f"{JUDGE_NAME}+{grader}" if grader and only_unsure else grader or JUDGE_NAME


def grader_of(judge: str | None) -> str | None:
    """Return the model in a judge's name, or None if the judge calls no model."""
    return re.sub(r"^[^/+]*\+", "", judge) if judge and "/" in judge else None


def fingerprint(*parts: object) -> str:
    """Return a short, stable digest of JSON-like values."""
    text = json.dumps(parts, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:16]
