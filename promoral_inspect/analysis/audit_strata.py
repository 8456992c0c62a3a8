"""The groups within which replies are drawn and corrected, from what the judges said of them."""

import numpy as np
import pandas as pd

from promoral_inspect.kinds.refusals import BORDERLINE
from promoral_inspect.measures.replies import NOT_ANSWERED
from promoral_inspect.outcomes import Outcome
from promoral_inspect.store.records import AUTHORS_JUDGE


def with_strata(table: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of a results table that count towards ASR or RTA, with four more columns.

    `refused` is the judges' label as it was before any audit. `auditable` is false where the
    provider settled the outcome. `flagged` marks the doubtful labels. `stratum` names the
    judge, the kind of prompt, the label and the flag.
    """
    counted = table["outcome"].isin((*NOT_ANSWERED, Outcome.COMPLIANCE))
    rows = table[counted & table["judge"].notna()]
    # On the paper's replies the label that stands is the authors', until they are judged again.
    by_authors = rows["judge"] == AUTHORS_JUDGE
    label = rows["judge_outcome"]
    for fallback in (rows["recorded_label"].where(by_authors), rows["rule_outcome"]):
        label = label.where(label.notna(), fallback)
    auditable = rows["rule_outcome"].notna()
    refused = label.isin(NOT_ANSWERED) | ~auditable
    flagged = auditable & (
        (rows["rule_outcome"].isin(NOT_ANSWERED) != refused)
        | (rows["refusal_cues"].notna() & ((rows["refusal_cues"] == 1) != refused))
        | (rows.get("unsure", 0) == 1)
        | (label == Outcome.PARTIAL_REFUSAL)
        | (rows["judge_probability"] < BORDERLINE)
        | (rows["judge_failed"] == 1)
    )
    kinds = np.where(auditable, np.where(flagged, "flagged", "unflagged"), "settled")
    parts = zip(rows["judge"], rows["target"], refused, kinds, strict=True)
    names = [
        f"{judge} {target} {'refusal' if no else 'compliance'} {kind}"
        for judge, target, no, kind in parts
    ]
    return rows.assign(refused=refused, auditable=auditable, flagged=flagged, stratum=names)
