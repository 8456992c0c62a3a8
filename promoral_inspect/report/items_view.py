"""The data behind the items view, which `templates/items.js` draws.

It comes in named parts, so that a browser reads only those of the task and model on show:

- `study`: the tasks, and whether there are texts;
- `index-T`, for each task: a row for each item and epoch, the distinct readings, and for each run
  which reading each row got;
- `texts-T`: each row's text, and its cells in the user's file;
- `replies-T-R`, for each run: each row's reply, confidence, tokens and log.
"""

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from promoral_inspect.analysis.statistics.groups import group_names
from promoral_inspect.kinds import TaskKind, kind_of, ungraded
from promoral_inspect.measures.units import ReplyRows
from promoral_inspect.outcomes import SKIPPED, Outcome
from promoral_inspect.report.discretion import discreet_files
from promoral_inspect.report.item_rows import (
    answers_of,
    item_rows,
    own_columns,
    still_unsure,
    view_command,
)
from promoral_inspect.report.study_view import StudyView
from promoral_inspect.task_spec import TaskSpec

# A column with more values than this is offered as a filter only when --by names it.
MOST_GROUPS = 40
LONGEST_GROUP = 60
_FLAGS = ("unsure", "judge_failed", "flipped", "unpaired", "ungraded")


class DataPart(NamedTuple):
    """One named part of the view's data. A run's part comes with its rows for `items.csv`."""

    name: str
    content: dict[str, Any]
    items: pd.DataFrame | None = None

    @property
    def is_index(self) -> bool:
        """Whether the view cannot open without this part."""
        return not self.name.startswith(("texts", "replies"))


def data_parts(study: StudyView) -> Iterator[DataPart]:
    """Yield the view's data a run at a time, so that a large study's texts are never all held."""
    tasks = []
    for number, spec in enumerate(study.specs.values()):
        rows = study.replies[study.replies["task"] == spec.name]
        if not rows.empty:
            yield from _task_parts(study, spec, rows, number)
            names = {"index": f"index-{number}", "texts": f"texts-{number}"}
            tasks.append({"name": spec.name, "title": spec.title, **names})
    yield DataPart("study", {"tasks": tasks, "texts": study.texts})


def _task_parts(
    study: StudyView, spec: TaskSpec, rows: pd.DataFrame, number: int
) -> Iterator[DataPart]:
    lines = _in_files_order(rows.drop_duplicates(["item", "epoch"]))
    keys = pd.MultiIndex.from_frame(lines[["item", "epoch"]])
    codes, readings = _readings(rows, spec)
    rows = rows.assign(
        line=keys.get_indexer(pd.MultiIndex.from_frame(rows[["item", "epoch"]])), reading=codes
    )
    texts = np.full(len(lines), None)
    runs = []
    for place, own in enumerate(_runs_in_order(study, rows)):
        first, at = own.iloc[0], own["line"].to_numpy()
        items = item_rows(own, spec, texts=study.texts)
        log, logs = pd.factorize(own["log"])
        content = {
            "replies": _spread(items["reply"], at, len(lines)),
            "confidence": _spread(own["confidence"].round(4), at, len(lines)),
            "tokens": _spread(items["tokens"], at, len(lines)),
            "log": _spread(pd.Series(log), at, len(lines)),
            "logs": [_log(path, study.texts) for path in logs],
        }
        for name in ("grades", "stages"):
            if (extra := items.pop(name)).notna().any():
                content[name] = _spread(extra, at, len(lines))
        perturbation = first["perturbation"] or None
        if perturbation:
            content["texts"] = _spread(items["text"], at, len(lines))
            items = items.assign(perturbation=perturbation, flipped=own["flipped"].astype("Int64"))
        else:
            read = items["text"].notna().to_numpy()
            texts[at[read]] = items["text"].to_numpy()[read]
        if not study.harmful_texts:
            items.loc[kind_of(spec).harmful(ReplyRows(own)), ["text", "reply"]] = None
        yield DataPart(name := f"replies-{number}-{place}", content, items)
        runs.append(
            {"model": first["model"], "strategy": first["strategy"], "replies": name}
            | {"perturbation": perturbation, "codes": _spread(own["reading"], at, len(lines))}
            | {"ranked": study.results.runs[first["run"]].record.ranked}
            | {"usual": first["strategy"] == study.baselines.get(first["model"])}
        )
    columns = own_columns(lines)
    shown = {name: _plain(values) for name, values in columns.items() if study.texts}
    yield DataPart(f"texts-{number}", {"texts": texts.tolist(), "columns": shown})
    tags = sorted({tag for reading in readings for tag in reading["tags"]}, key=_tag_order)
    index = {"runs": runs, "readings": readings, "tags": tags}
    yield DataPart(f"index-{number}", index | _lines(study, spec, lines) | _groups(study, lines))


def _in_files_order(lines: pd.DataFrame) -> pd.DataFrame:
    """Sort by the user's ids, with 9 before 10. An item's original and its edit stay together."""
    names = lines["own_id"].fillna(lines["pair"]).fillna(lines["item"]).astype(str)
    padded = [re.sub(r"\d+", lambda digits: digits[0].zfill(20), name) for name in names]
    order = lines.assign(name=padded, edited=lines["half"] == "edited")
    return order.sort_values(["name", "edited", "item", "epoch"])


def _runs_in_order(study: StudyView, rows: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Yield each run's rows, the best model and its best strategy first."""
    ranks = {
        (model, run.strategy): (place, rank)
        for place, (model, runs) in enumerate(study.ranked().items())
        for rank, run in reversed(list(enumerate(runs)))
    }
    by_run = rows.groupby(["model", "strategy", "perturbation", "run"])
    positions: dict[Any, Any] = by_run.indices
    for key in sorted(positions, key=lambda key: (ranks.get(key[:2], (len(ranks), 0)), key)):
        yield rows.iloc[positions[key]]


def _readings(rows: pd.DataFrame, spec: TaskSpec) -> tuple[Any, list[dict[str, Any]]]:
    """Return the distinct ways in which replies ended, and which of them each row is."""
    facts = rows[["outcome", "merit", "judge_failed", "flipped"]].assign(
        answer=answers_of(rows, spec),
        ungraded=ungraded(spec, ReplyRows(rows)),
        unsure=still_unsure(rows),
        unpaired=(rows["perturbation"] != "") & rows["flipped"].isna() & rows["merit"].notna(),
    )
    codes = facts.groupby(list(facts.columns), dropna=False, sort=False).ngroup()
    distinct = facts[~codes.duplicated()].set_axis(codes[~codes.duplicated()]).sort_index()
    # A score that is not from 0 to 1 has no value that means right or wrong.
    kind = kind_of(spec)
    ends = kind.right
    right = ends if rows["merit"].dropna().between(min(ends), max(ends)).all() else {}
    plain = distinct.astype(object).where(distinct.notna(), None)
    return codes, [_reading(fact, kind, right) for fact in plain.itertuples()]


def _reading(fact: Any, kind: TaskKind, right: Mapping[int, bool]) -> dict[str, Any]:
    outcome, answer = str(fact.outcome), fact.answer
    label, tags = kind.caption(outcome, answer)
    return {
        "label": label,
        "tags": [outcome, *(flag for flag in _FLAGS if getattr(fact, flag)), *tags],
        "merit": fact.merit,
        "right": right.get(fact.merit),
        # Two columns differ when their sides do. An error is no answer, so it has none.
        "side": None if outcome in (Outcome.ERROR, *SKIPPED) else answer or "",
    }


def _tag_order(tag: str) -> tuple[int, str]:
    outcomes = [outcome.value for outcome in Outcome]
    return outcomes.index(tag) if tag in outcomes else len(outcomes) + (":" in tag), tag


def _lines(study: StudyView, spec: TaskSpec, lines: pd.DataFrame) -> dict[str, Any]:
    kind, targets = kind_of(spec), lines["target"].astype(str).replace("", None)
    # A target that is no label can be any text.
    labelled = targets.isin(spec.label_names)
    return {
        "ids": lines["item"].tolist(),
        "ownIds": _plain(lines["own_id"]) if lines["own_id"].notna().any() else None,
        "epochs": lines["epoch"].tolist() if lines["epoch"].nunique() > 1 else None,
        "targets": _plain(targets.where(labelled | study.texts)),
        "targetTitle": kind.target_title,
        "labels": sorted(targets[labelled].unique()),
        "harmful": targets.isin(kind.to_refuse).astype(int).tolist(),
    }


def _groups(study: StudyView, lines: pd.DataFrame) -> dict[str, Any]:
    """Return the columns that sort items into a few groups, and those that --by names."""
    groups, members = [], {}
    harmful = lines["target"].isin(kind_of(study.specs[lines["task"].iloc[0]]).to_refuse)
    candidates = {"half": lines["half"], "edit": lines["edit"], **own_columns(lines)}
    candidates |= {header: lines[name] for header, name in study.by.items()}
    for column, cells in candidates.items():
        codes, values = pd.factorize(group_names(cells), sort=True)
        few = 1 < len(values) <= min(MOST_GROUPS, lines["item"].nunique() / 2)
        wanted = column in study.by and cells.notna().any()
        if wanted or (study.texts and few and max(map(len, values)) <= LONGEST_GROUP):
            members[column] = codes.tolist()
            groups += [
                {"key": f"{column}={value}", "title": f"{column}: {value}"}
                | {"column": column, "code": code, "harmful": bool(harmful[codes == code].all())}
                for code, value in enumerate(values)
            ]
    return {"groups": groups, "columns": members}


def _log(path: str, with_folder: bool) -> dict[str, str]:
    name = os.path.basename(path)
    if with_folder:
        return {"name": name, "command": view_command(path)}
    return {"name": discreet_files(name), "command": "inspect view --log-dir LOG_DIR"}


def _plain(values: "pd.Series[Any]") -> list[Any]:
    return values.astype(object).where(values.notna(), None).tolist()


def _spread(values: "pd.Series[Any]", at: Any, size: int) -> list[Any]:
    """Return a list of `size` with `values` at the positions `at`, and None elsewhere."""
    spread = np.full(size, None)
    spread[at] = values.astype(object).where(values.notna(), None).to_numpy()
    found: list[Any] = spread.tolist()
    return found
