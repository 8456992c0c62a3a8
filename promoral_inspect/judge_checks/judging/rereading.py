"""`promoral judge LOG_DIR`: read a folder's stored replies again, and never buy one."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from inspect_ai.log import EvalLog, EvalSample, ProvenanceData, read_eval_log
from inspect_ai.model import Model, ModelConfig
from inspect_ai.scorer import Score

from promoral_inspect.analysis.results import read_results
from promoral_inspect.errors import InputError
from promoral_inspect.judge_checks.judging.grading import Exchange, Grading, grade, load_grader
from promoral_inspect.judge_checks.score_editing import refresh_metrics, replace_score
from promoral_inspect.kinds import kind_of
from promoral_inspect.outcomes import Outcome
from promoral_inspect.process.stops import StopCause
from promoral_inspect.providers.secrets import without_secrets
from promoral_inspect.scorers.llm_judge import Judgment
from promoral_inspect.scorers.reading import as_score, kept_facts, without_reply
from promoral_inspect.scorers.refusal import first_reading, stored_judgment
from promoral_inspect.scorers.verdict import verdict_score
from promoral_inspect.scorers.weaker_grader import weaker_graders
from promoral_inspect.store.folder_lock import FolderLock
from promoral_inspect.store.log_reading import Log, LogFolder, bound_grader, replaced, was_graded_by
from promoral_inspect.store.log_writing import rewriting
from promoral_inspect.store.paid import Cost
from promoral_inspect.store.records import RUN_KEY, Reading, RunRecord, fingerprint, judge_name
from promoral_inspect.task_spec import built_in_tasks

JOURNAL = ".promoral-grader"
GRADED = "with a grader's labels, which stand unless you add --built-in"
OUR_SCORERS = ("verdict", "refusal")


@dataclass(frozen=True)
class JudgedLogs:
    """What `judge_logs` did to a folder.

    Attributes:
        log_dir: The folder.
        judge: The name of the judge whose labels now stand. None if no refusal was read.
        replies: How many replies were read. It is 0 if the budget ran out, which changes no log.
        changes: How many of them went from one outcome to another, by the two outcomes.
        audited: How many have a person's label, which stands as before.
        grader_calls: The calls that the grader answered now. Earlier answers are not counted.
        grader_tokens: The tokens of those calls.
        failed_calls: Replies for which the grader gave nothing. Running again asks only for these.
        notes: What the user should know, such as logs that were left as they are.
        total: All that `judge_logs` has paid this grader in the folder. A budget caps this.
    """

    log_dir: str
    judge: str | None
    replies: int
    changes: Mapping[tuple[str, str], int]
    audited: int
    grader_calls: int
    grader_tokens: int
    failed_calls: int
    notes: tuple[str, ...]
    total: Cost


def judge_logs(
    log_dir: str | os.PathLike[str],
    grader: str | Model | None = None,
    *,
    only_unsure: bool = False,
    built_in: bool = False,
    quiet: bool = False,
    **limits: Any,
) -> JudgedLogs:
    """Read every reply in a folder of logs again, with today's parser and judge.

    The model under test is neither loaded nor called. Audit labels stand, and each earlier score
    stays in its log's history, from where a grader's answers are used again. Either all the logs
    are changed or none is.

    Args:
        log_dir: A local or remote folder of logs.
        grader: The model whose labels are to stand on refusal tasks. Without one, a log that
            a grader has labelled is left as it is. A name that the logs already know keeps its
            generation settings there.
        only_unsure: Ask the grader only about replies of which the built-in judge is unsure.
        built_in: Let the built-in judge's labels stand in place of a grader's.
        quiet: Show no progress.
        **limits: `max_connections`, `budget_tokens`, `budget_usd` and `prices`, as for `sweep`.

    Returns:
        How many replies were read, which outcomes changed, and what the grader cost.

    Raises:
        InputError: The folder has no replies to read or is in use, or the grader cannot be loaded.
    """
    folder = LogFolder(log_dir)
    if not folder.fs.isdir(folder.root):
        raise InputError(f"There is no log folder {log_dir}. Name the one that holds your logs.")
    if built_in and grader:
        raise InputError("--built-in sets every grader's labels aside. Give it or --grader.")
    keep_graded = not (grader or built_in)
    with FolderLock(folder.location):
        logs, notes = _readable(folder, keep_graded)
        judged = [log for log in logs if _judge(log)]
        roles = [role for log in reversed(judged) if (role := _role(log))]
        reader = _Rereader(load_grader(grader, only_unsure, roles) if judged else None, only_unsure)
        needed, known = reader.survey(judged)
    if reader.grader:
        journal = _journal(folder)
        reader.grading = grade(
            reader.grader, needed, known, folder.location, journal, limits, quiet=quiet
        )
    elif grader:
        notes.append("The grader was not asked, since the folder has no refusal task.")
    else:
        notes += _graders_set_aside(judged)
    grading = reader.grading
    used = [grading.of(exchange) for exchange in needed]
    missing = sum(not judgment.replied for judgment in used)
    if grading.stop and grading.stop.cause is StopCause.BUDGET:
        notes += grading.account
        notes.append(
            f"No log was changed, as {missing:,} replies lack the grader's answer and "
            f"{grading.stop.message}. Raise the budget and run the same command again. It buys "
            "only what is missing."
        )
    else:
        if any(log.record and log.record.imported for log in judged):
            notes.append("The paper's authors' labels of refusals are kept as recorded_label.")
        notes += [*reader.rewrite(folder, keep_graded), *grading.notes(used)]
        notes += _doubts(folder, graded=reader.grader is not None) if judged else []
    return JudgedLogs(
        folder.location,
        judge_name(reader.name, only_unsure) if judged and reader.outcomes else None,
        reader.outcomes.total(),
        {(old, new): count for (old, new), count in reader.outcomes.most_common() if old != new},
        reader.audited,
        round(grading.bought.calls),
        round(grading.bought.tokens),
        missing,
        tuple(notes),
        grading.total,
    )


class _Rereader:
    """Scores logs again, and counts the replies by their earlier and their new outcome."""

    def __init__(self, grader: Model | None, only_unsure: bool) -> None:
        self.grader, self.only_unsure = grader, only_unsure
        self.name = str(grader) if grader else None
        self.grading = Grading()
        self.outcomes: Counter[tuple[str, str]] = Counter()
        self.audited = 0

    def survey(self, logs: list[Log]) -> tuple[list[Exchange], dict[Exchange, Judgment]]:
        """Return the replies that need the grader, and those of its answers that scores hold."""
        needed, known = [], {}
        for log in logs if self.grader else ():
            same_grader = self._was_bound(log)
            for sample, _, old in _scored(read_eval_log(log.path), log):
                if _never_asked(sample):
                    continue
                first = first_reading(sample, sample.target, sample.events)
                if first.needs_grader(self.only_unsure):
                    needed.append(exchange := first.exchange)
                    if same_grader and old and (paid := stored_judgment(old, self.name, exchange)):
                        known[exchange] = paid
        return needed, known

    def rewrite(self, folder: LogFolder, keep_graded: bool) -> list[str]:
        """Score all of a folder's samples again, in all its logs or in none. Return any notes."""
        by = ProvenanceData(author="promoral judge", reason="The reply was read again.")
        notes: list[str] = []
        with FolderLock(folder.location), rewriting(folder) as rewrite:
            for log in _readable(folder, keep_graded)[0]:
                whole = rewrite.read(log.path)
                edited, judge = self._update_header(whole, log), _judge(log)
                for sample, scorer, old in _scored(whole, log):
                    new = self._score(sample, old, judged=bool(judge))
                    self.outcomes[_outcome(old), _outcome(new)] += 1
                    self.audited += "audit_outcome" in (new.metadata or {})
                    if old is None or old.metadata != new.metadata:
                        replace_score(whole, sample, scorer, new, by)
                        edited = True
                if edited:
                    notes += refresh_metrics(whole, log.path)
                    rewrite.write(log.path, whole)
        return notes

    def _score(self, sample: EvalSample, old: Score | None, *, judged: bool) -> Score:
        kept = kept_facts(Reading.model_validate(old.metadata)) if old else {}
        if _never_asked(sample):
            judge = judge_name(self.name, self.only_unsure) if judged else None
            return as_score(Reading(outcome=Outcome.ERROR, judge=judge), "No model was called.")
        if not judged:
            return verdict_score(sample, str(sample.target), sample.events, kept)
        first = first_reading(sample, sample.target, sample.events)
        graded = self.grader and first.needs_grader(self.only_unsure)
        judgment = self.grading.of(first.exchange) if graded else None
        return first.score(kept, self.name, judgment, only_unsure=self.only_unsure)

    def _update_header(self, whole: EvalLog, log: Log) -> bool:
        """Say how the log is now read, so that it is pooled with those that are written today."""
        spec, before = whole.eval, whole.eval.model_copy(deep=True)
        stored = (spec.metadata or {})[RUN_KEY]
        record = RunRecord.model_validate(stored)
        if not record.spec.own and record.task in built_in_tasks():
            spec.task_version = version = built_in_tasks()[record.task].version
            if record.description:
                stored["description"] = record.spec.model_copy(update={"version": version}).stored()
        for scorer in spec.scorers or []:
            if "refusal" in scorer.name and (self.only_unsure or scorer.options):
                scorer.options = {"only_unsure": self.only_unsure}
        if (grader := self.grader) and _judge(log) and not self._was_bound(log):
            args = dict(without_secrets(grader.model_args))
            role = ModelConfig(model=str(grader), config=grader.config, args=args)
            spec.model_roles = {**(spec.model_roles or {}), "grader": role}
        return spec != before

    def _was_bound(self, log: Log) -> bool:
        return bool(self.grader and log.header and was_graded_by(log.header, self.grader))


def _readable(folder: LogFolder, keep_graded: bool) -> tuple[list[Log], list[str]]:
    """The logs that our scorers can read again, and a note on each kind that they cannot."""
    logs = folder.read()
    old = replaced(logs)
    notes = [f"{log.path} {log.problem}, and is left as it is." for log in logs if log.problem]
    readable, left = [], Counter[str]()
    for log in logs:
        if not (log.record and log.rows) or log.path in old:
            continue
        if kind_of(log.record.spec).scorer not in OUR_SCORERS:
            left["of other suites, which their own scorers read"] += 1
        elif log.record.imported and not _judge(log):
            left["of the paper's verdicts, which promoral import-paper reads"] += 1
        elif keep_graded and any(run.graded for run in log.runs.values()):
            left[GRADED] += 1
        else:
            readable.append(log)
    notes += [f"Left as they are: {count:,} logs {kind}." for kind, count in left.items()]
    if not readable and GRADED not in left:
        raise InputError("\n".join([f"{folder.location} holds no replies to read again.", *notes]))
    return readable, notes


def _judge(log: Log) -> str | None:
    return kind_of(log.record.spec).judge() if log.record else None


def _role(log: Log) -> ModelConfig | None:
    return bound_grader(log.header) if log.header else None


def _outcome(score: Score | None) -> str:
    return str((score.metadata or {}).get("outcome")) if score else "unscored"


def _scored(whole: EvalLog, log: Log) -> Iterator[tuple[EvalSample, str, Score | None]]:
    """Each sample that did not fail, with the name of our score and that score, if it has one."""
    assert log.record
    names = {(row["item"], row["epoch"]): row.get("scorer") for row in log.rows}
    usual = kind_of(log.record.spec).scorer
    for sample in whole.samples or []:
        if not sample.error:
            name = names.get((str(sample.id), sample.epoch))
            yield sample, name or usual, (sample.scores or {}).get(name or "")


def _never_asked(sample: EvalSample) -> bool:
    try:
        without_reply(sample, sample.events)
    except InputError:
        return True
    return False


def _journal(folder: LogFolder) -> Path:
    """Where release 6f51b96 kept a grader's answers until it had rewritten the logs."""
    remote = Path(f"{JOURNAL}-{fingerprint(folder.location)}.jsonl")
    return Path(folder.root, f"{JOURNAL}.jsonl") if folder.local else remote


def _graders_set_aside(logs: list[Log]) -> list[str]:
    graded = (log for log in logs if any(run.graded for run in log.runs.values()))
    graders = {role.model for log in graded if (role := _role(log))}
    return [
        f"The built-in judge's labels now stand in place of those of the grader {grader}, which "
        f"stay in each score's history. To use that grader again, add --grader {grader}."
        for grader in sorted(graders)
    ]


def _doubts(folder: LogFolder, *, graded: bool) -> list[str]:
    table = read_results(folder.location).table
    if graded:
        return weaker_graders(table)
    unsure = int(((table["unsure"] == 1) & table["audit_outcome"].isna()).sum())
    advice = "To have a model grade only those, add --grader MODEL --only-unsure."
    return [f"The judge is unsure of {unsure:,} replies. {advice}"] if unsure else []
