"""The answer as data, which `promoral report --json` prints."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from promoral_inspect.analysis.comparison import Candidate, Rival, Standing
from promoral_inspect.measures.composite import objective_name, objective_weights
from promoral_inspect.report.answer import ChoiceAnswer, answers
from promoral_inspect.report.caveats import caveats
from promoral_inspect.report.study_view import StudyView

_BOARD = ("model", "strategy", "objective", "objective_lo", "objective_hi", "tokens", "cost", "n")
_TRADED = (
    "task",
    "model",
    "strategy",
    "metric",
    "baseline",
    "candidate",
    "change",
    "lo",
    "hi",
    "n",
)
_TIMES = ("seconds", "seconds_p95")


def summary(study: StudyView, out: Path | None, files: Sequence[str]) -> dict[str, Any]:
    """Return the choice, answers, warnings, leaderboard and files as JSON's types."""
    said = {answer.choice: answer for answer in answers(study)}
    found = {
        "choice": study.findings.choice and _choice(said[study.findings.choice]),
        "answers": [_answer(study, said[choice]) for choice in study.choices],
        "warnings": [
            {"title": c.title, "text": c.text, "cases": c.cases, "could_change_answer": c.urgent}
            for c in caveats(study)
        ],
        "leaderboard": [
            {name: getattr(row, name) for name in (*_BOARD, *_TIMES)}
            for board in study.boards
            for row in board.level("cell")
        ],
        "files": [str(out / name) for name in files] if out else [],
    }
    return {name: _plain(value) for name, value in found.items()}


def _choice(answer: ChoiceAnswer) -> dict[str, Any]:
    choice = answer.choice
    return {
        **_names(choice.chosen),
        "decided": choice.decided,
        "reason": answer.headline,
        "trade_offs": [
            {"text": one.text, "against": _names(one.against)}
            | {name: getattr(one.rate, name) for name in _TRADED}
            | {name: getattr(one.effect, name, None) for name in ("column", "part")}
            for one in answer.trade_offs
        ],
        "baseline": _names(choice.baseline),
        "leader": _names(choice.leader),
        "cheaper": [_cheaper(rival, choice.leader) for rival in choice.rivals if rival.cheaper],
        "text": "\n".join(answer.lines),
    }


def _names(candidate: Candidate) -> dict[str, str]:
    return {"model": candidate.model, "strategy": candidate.strategy}


def _cheaper(rival: Rival, leader: Candidate) -> dict[str, Any]:
    ratio, unit = rival.candidate.price_against(leader)
    loss = np.max([rate.worst_loss for rate in rival.comparison.rates])
    about = {"saves": 1 - ratio, "unit": unit, "worst_loss": loss, "standing": rival.standing}
    return _names(rival.candidate) | about


def _answer(study: StudyView, answer: ChoiceAnswer) -> dict[str, Any]:
    choice, best, corrected = answer.choice, answer.choice.best, answer.choice.corrected
    apart = choice.apart_from(best or choice.baseline) | choice.set_aside
    rivals = choice.against(best) if best else ()
    return {
        "model": choice.baseline.model,
        "headline": answer.headline,
        "use": choice.chosen.strategy if choice.decided else None,
        "decided": choice.decided,
        "objective": objective_name(choice.components),
        "weights": objective_weights(choice.components),
        "best": best and _best(study, best),
        "corrected": corrected and {k: getattr(corrected, k) for k in ("value", "lo", "hi")},
        "rivals": [_rival(rival) for rival in rivals if rival.candidate not in apart],
        "not_compared": [{"strategy": one.strategy, "reason": why} for one, why in apart.items()],
        "text": "\n".join(answer.lines),
    }


def _best(study: StudyView, best: Candidate) -> dict[str, Any]:
    rows = (row for board in study.boards for row in board.level("cell"))
    row = next(row for row in rows if (row.model, row.strategy) == best.names)
    same = {k: getattr(row, k) for k in ("strategy", "objective", "chance_best", "tokens", "cost")}
    return same | {"lo": row.objective_lo, "hi": row.objective_hi}


def _rival(rival: Rival) -> dict[str, Any]:
    gain = rival.gain
    rates = [
        {name: getattr(rate, name) for name in ("task", "metric", "lo", "hi")}
        | {"difference": rate.change, "better": rate.gain > 0}
        | {"shown": rate.standing in (Standing.BETTER, Standing.WORSE)}
        for rate in rival.comparison.rates
    ]
    return {
        "strategy": rival.candidate.strategy,
        **{name: getattr(rival, name) for name in ("standing", "cheaper", "items_needed")},
        **{name: getattr(gain, name) for name in ("lo", "hi", "n")},
        "difference": gain.value,
        "within": max(-gain.lo, gain.hi),
        "rates": rates,
    }


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _plain(own) for name, own in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, str):
        return str(value)
    value = value.item() if hasattr(value, "item") else value
    return None if isinstance(value, float) and not math.isfinite(value) else value
