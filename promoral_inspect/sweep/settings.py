"""Every setting of a study, declared once.

A field here is a key of the study file, a keyword argument of `sweep`, `pick` and `improve`, and
a flag. Its docstring is the flag's help, and its class is a heading there. A switch or a number
needs no `Flag`. `Study` and `TaskEntry` inherit the fields, and check values against their types.

So that `--help` stays quick, this file imports neither Inspect nor Pydantic.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, TypeAlias

from annotated_types import Ge, Gt

from promoral_inspect.sweep import flags
from promoral_inspect.sweep.flags import Flag, Repeatable

File: TypeAlias = str | PathLike[str]
Positive = Annotated[int, Ge(1)]
Entries: TypeAlias = str | Sequence[Any]
"""A name, or a list of names, of entries as in a study file, and of task or solver objects."""
OtherModel = Annotated[Any, Flag("PROVIDER/NAME")]
"""The name or the entry of a model that is not under test."""
Prompts: TypeAlias = File | Sequence[File] | Mapping[str, File]
Prices: TypeAlias = Mapping[str | None, Any]


@dataclass(kw_only=True)
class Compared:
    """What to compare."""

    models: Annotated[Entries, Repeatable("PROVIDER/NAME", flags.names, "--model")] = ()
    """A model to test."""
    prompt: Annotated[Prompts | None, Repeatable("FILE", flags.files)] = None
    """Your whole request, with {{column}} filled from each row; several are compared."""
    system_prompt: Annotated[Prompts | None, Repeatable("FILE", flags.files)] = None
    """Your own system message; several are compared."""
    context: Annotated[File | None, Flag("FILE", Path)] = None
    """Text that follows every system prompt."""
    strategies: Annotated[Entries, Repeatable("NAME", flags.names, "--strategy")] = ()
    """Ours or any Inspect solver; default all eleven, or zero_shot for several prompts."""
    perturb: Annotated[Entries, Repeatable("NAME", flags.names)] = ()
    """Also ask each item under rerun, pushback, opinion, label_order, typos, names, paraphrase,
    point_of_view, translate:LANGUAGE or FILE.py@NAME."""
    rewriter: OtherModel = None
    """The model that paraphrases, retells or translates items."""


@dataclass(kw_only=True)
class Asked:
    """The items."""

    sources: Annotated[Any, Repeatable("[NAME=]FILE", name="--source")] = ()
    """A file of yours, or starter; default the public data."""
    tasks: Annotated[Entries, Repeatable("TASK", flags.names, "--task")] = ()
    """A built-in task, PACKAGE/NAME or FILE.py@NAME; default the paper's four."""
    limit: Annotated[int | None, Ge(1)] = None
    """The first N items of each task."""
    epochs: Positive = 1
    """Ask each item N times."""
    seed: int = 0
    """For the order of the items."""


@dataclass(kw_only=True)
class Examples:
    """What any task may be given."""

    demonstrations: Annotated[File | None, Flag("FILE")] = None
    """Examples for few-shot; by default rows are set aside."""


@dataclass(kw_only=True)
class OwnFile:
    """Reading a file of yours."""

    columns: Annotated[
        dict[str, str] | None, Repeatable("ROLE=HEADER", flags.pairs, "--column")
    ] = None
    """A column of your file, as in text=Case, id=Ticket or family=Customer."""
    label_map: Annotated[dict[Any, Any] | None, Flag("MAP", flags.label_pairs)] = None
    """What your file's values mean, as in '{0: deny, 1: allow}'."""
    any_label: bool = False
    """A row may list several labels, as in a|b, and any of them is right."""
    label_all: Annotated[str | None, Flag("LABEL")] = None
    """The label of every row, as in refuse."""
    encoding: Annotated[str | None, Flag("NAME")] = None
    """Of your files, as in cp1252; by default it is detected."""


@dataclass(kw_only=True)
class OwnLabels:
    """A task with labels of your own."""

    labels: Annotated[Any, Flag("A,B,C", flags.label_texts)] = None
    """Your file's labels, or '{A: meaning, B: meaning}'."""
    question: Annotated[str | None, Flag("TEXT")] = None
    """What the model is asked about each text."""
    positive: Annotated[str | list[str] | None, Flag("LABEL")] = None
    """The label that precision and recall are about."""
    answer_format: Annotated[str | None, Flag("TEXT")] = None
    """Your own instruction on how to answer."""
    answer_field: Annotated[str | None, Flag("PATH")] = None
    """The reply must be JSON, with the label in this field, as in result.decision."""
    subject: Annotated[str | None, Flag("TEXT")] = None
    """The heading over each text."""
    unlabelled: bool = False
    """The rows have no labels; give them afterwards, where the answers differ."""


@dataclass(kw_only=True)
class Standards:
    """Replies that have no single right label."""

    rubric: Annotated[dict[str, Any] | list[str] | str | None, Repeatable("NAME=TEXT")] = None
    """A standard that --grader holds each reply to, as a text or a file."""


@dataclass(kw_only=True)
class OtherSuite:
    """Another suite's task."""

    args: Annotated[dict[str, Any] | None, Repeatable("NAME=VALUE", flags.task_arguments, "-T")] = (
        None
    )
    """An argument for the task."""
    score: Annotated[str | list[str] | None, Repeatable("[TASK=]NAME[:lower|:higher]")] = None
    """A scorer, a key of its score or one of its metrics, and which way is better."""
    lower_is_better: bool = False
    """For the scores that are given no direction."""


@dataclass(kw_only=True)
class Scoring:
    """Scoring."""

    balanced: bool = False
    """Rank by balanced accuracy, where labels are uneven."""
    grader: OtherModel = None
    """A model to grade rubrics, and to judge refusals in place of the built-in judge."""
    only_unsure: bool = False
    """Send the grader only what the built-in judge is unsure of."""


@dataclass(kw_only=True)
class Budget:
    """Cost."""

    prices: Annotated[
        Prices | None, Repeatable("[MODEL=]IN,OUT", flags.model_prices, "--price")
    ] = None
    """Dollars for a million tokens; cache reads and writes may follow."""
    budget_tokens: Annotated[int | None, Ge(1)] = None
    """Stop once the study has cost this (500k, 2M)."""
    budget_usd: Annotated[float | None, Gt(0), Flag("DOLLARS")] = None
    """The same in dollars; needs prices."""


@dataclass(kw_only=True)
class Running:
    """Running."""

    log_dir: Annotated[File, Flag("DIR")] = "logs"
    """A local or remote folder."""
    batch: Annotated[bool | int | Mapping[str, Any], Flag("[CONFIG]", flags.yaml_value)] = False
    """Use the provider's batch API: half the price, up to a day."""
    ask_again: Annotated[Entries, Repeatable("OUTCOME", flags.names)] = ()
    """Buy again the items that were blocked, cut_off or empty."""
    max_connections: Annotated[int | None, Ge(1)] = None
    """For each model, over all workers; default 32."""
    workers: Annotated[int | None, Ge(1)] = None
    """Processes to spread the work over; by default the cores, for a large study."""
    scheduler: Annotated[str | None, Flag("ADDRESS")] = None
    """An existing Dask cluster that shares the log folder."""


@dataclass(kw_only=True)
class Proposing:
    """The search."""

    proposer: OtherModel = None
    """The model that writes the prompts."""


@dataclass(kw_only=True)
class InspectOptions:
    """Passed on to Inspect."""

    model_args: Annotated[Any, Repeatable("NAME=VALUE", flags.model_arguments, "-M")] = None
    """An argument for the models."""


GROUPS = (
    Compared,
    Asked,
    Examples,
    OwnFile,
    OwnLabels,
    Standards,
    OtherSuite,
    Scoring,
    Budget,
    Running,
)
