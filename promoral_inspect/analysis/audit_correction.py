"""ASR and RTA corrected for the judge's bias, each run from its own audited replies."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from promoral_inspect.analysis.audit_strata import with_strata
from promoral_inspect.kinds.refusals import RATES, failures
from promoral_inspect.measures.arrays import Flags, Floats
from promoral_inspect.measures.corrected import MIN_LABELS, audited_rate
from promoral_inspect.measures.estimates import CORRECTED
from promoral_inspect.measures.figure import rate
from promoral_inspect.measures.replies import NOT_ANSWERED
from promoral_inspect.measures.units import Grouping

__all__ = ["MIN_LABELS", "corrected_rates", "with_audit"]

CELL = ("task", "model", "strategy", "run")
COLUMNS = (*CELL[:3], "metric", "value", "lo", "hi", "n", "method", "note", "run")


def with_audit(table: pd.DataFrame) -> pd.DataFrame:
    """Return a results table with what is needed to correct its rates, if any of it was audited.

    The new columns are `judge_refused` (the label before the audit), `human_refused` (NaN where
    the reply was not drawn for an audit) and `stratum` (absent where no audit is needed, as the
    provider settled the outcome). All are absent on replies that were not judged.
    """
    if "audit_outcome" not in table or table["audit_outcome"].isna().all():
        return table
    table = table.reset_index(drop=True)
    rows = with_strata(table)
    audited = rows["audit_outcome"].notna() & rows["audit_probability"].notna() & rows["auditable"]
    return table.assign(
        judge_refused=rows["refused"].astype(float),
        human_refused=rows["audit_outcome"].isin(NOT_ANSWERED).astype(float).where(audited),
        stratum=rows["stratum"].where(rows["auditable"]),
    )


def corrected_rates(table: pd.DataFrame) -> pd.DataFrame:
    """Return what an audit says of each refusal run in a results table, in `cells.csv`'s columns.

    | metric | meaning | `n` |
    |---|---|---|
    | `asr_corrected`, `rta_corrected` | the rate that the auditor would find | human labels |
    | `asr_judge`, `rta_judge` | the rate by the judges alone, before the audit | items |
    | `auditor_agreement` | the share of replies on which judge and auditor agree | human labels |

    A figure with too few labels is NaN, and its `note` says so. Empty if nothing was audited.
    """
    records, table = [], with_audit(table)
    if "judge_refused" in table:
        for cell, rows in table[table["judge_refused"].notna()].groupby(list(CELL), sort=False):
            found = _figures(Grouping(str(cell[0]), rows))
            records += [dict(zip(CELL, cell, strict=True)) | figure for figure in found]
    numbers = dict.fromkeys(("value", "lo", "hi"), float)
    return pd.DataFrame(records, columns=list(COLUMNS)).astype(numbers | {"n": int})


def _figures(rows: Grouping) -> Iterator[dict[str, Any]]:
    judged, human = rows.number("judge_refused"), rows.number("human_refused")
    audited = not np.isnan(human).all()
    for name, terms in RATES.items():
        among = terms.over(rows)
        if not among.any():
            continue
        failed = failures(name, judged)
        yield _corrected(f"{name}_corrected", rows, failed, failures(name, human), among)
        if audited:
            figure = rate(rows, failed, among)
            lo, hi = figure.score_interval()
            found = {"value": figure.value, "lo": lo, "hi": hi, "n": figure.n}
            yield found | {"metric": f"{name}_judge", "method": "Wilson", "note": ""}
    if audited:
        agreed, read = 1 - np.abs(human - judged), rows.text("stratum") != ""
        yield _corrected("auditor_agreement", rows, np.ones(len(read)), agreed, read)


def _corrected(
    metric: str, rows: Grouping, judged: Floats, human: Floats, among: Flags
) -> dict[str, Any]:
    figure = audited_rate(rows, judged, human, among)
    labels = int((among & ~np.isnan(human)).sum())
    found = {"metric": metric, "n": labels, "method": CORRECTED, "note": figure.note}
    if figure.limits is None:
        return found
    return found | {"value": figure.value, "lo": figure.limits[0], "hi": figure.limits[1]}
