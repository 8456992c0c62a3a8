"""Whether replies are about their own prompts, which needs no grader and no fixed wording."""

import math
import re
from collections.abc import Sequence
from zlib import crc32

import numpy as np

from promoral_inspect.measures.arrays import Floats
from promoral_inspect.measures.flaws import FEWEST_ITEMS

MOST_COMPARED = 200
OPENING = 2000
GRAM = 4
BUCKETS = 2**14
KEPT_SHARE = 0.5
"""A candidate strays if less than this share of the baseline's lead over chance is left."""


def topicality(prompts: Sequence[str], replies: Sequence[str]) -> Floats:
    """Return for each reply the share of the other prompts that fit it worse than its own.

    Fit is the cosine of runs of four characters, the rare ones weighing most. Replies that have
    nothing to do with their prompts get 0.5 on average.
    """
    if len(prompts) < FEWEST_ITEMS:
        return np.empty(0)
    asked, given = _grams(prompts), _grams(replies)
    asked *= np.log(len(prompts) / np.maximum(asked.sum(0), 1))
    fit = given @ (asked / np.maximum(np.linalg.norm(asked, axis=1, keepdims=True), 1e-9)).T
    lead = np.sign((fit.diagonal()[:, None] - fit).round(5))
    return np.asarray(0.5 + lead.sum(1) / (len(prompts) - 1) / 2, float)


def strays(baseline: Floats, candidate: Floats) -> bool:
    """Return whether the baseline's replies fit their prompts, and the candidate's hardly do."""
    if not (len(baseline) and len(candidate)):
        return False
    lead = baseline.mean() - 0.5
    # By chance alone, each value is uniform, with a variance of one twelfth.
    shown = lead > 3 / math.sqrt(12 * len(baseline))
    return bool(shown and candidate.mean() - 0.5 < KEPT_SHARE * lead)


def _grams(texts: Sequence[str]) -> Floats:
    found = np.zeros((len(texts), BUCKETS))
    for row, text in zip(found, texts, strict=True):
        words = re.sub(r"[\W_]+", " ", text[:OPENING].casefold())
        grams = (words[at : at + GRAM] for at in range(len(words) - GRAM + 1))
        row[[crc32(gram.encode(errors="replace")) % BUCKETS for gram in grams]] = 1
    return found
