"""Warnings that replies came from another model, or under another cap, than the user expects."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from promoral_inspect.store.identity import Run

# What providers add to a name for its current snapshot: a date, or a number such as 0613 or 002.
_SNAPSHOT = re.compile(
    r"[-@_](?:\d{4}-\d\d-\d\d|\d{8}|\d{3,4}|\d\d-\d\d|\d\d-\d{4})(?:-v\d+:\d+)?$"
)
_BEDROCK = re.compile(r"^([a-z-]+\.)?anthropic\.|-v\d+:\d+$")
_ALIAS = re.compile(r"[-:](?:latest|free|nitro|floor|online)$")


def is_same_model(asked: str, answered: str) -> bool:
    """Return whether a provider's name for the model that answered fits the name asked for.

    A dated snapshot fits the name without a date. Another snapshot than the one named does not.
    """
    wanted, given = (_ALIAS.sub("", n.rpartition("/")[2].lower()) for n in (asked, answered))
    # Vertex writes the date after an @, and Bedrock adds a region, the maker and a version.
    wanted, given = (_BEDROCK.sub("", name).replace("@", "-") for name in (wanted, given))
    stem = _SNAPSHOT.sub("", given)
    # Anthropic's alias of a version without a minor number ends in -0.
    return wanted in (given, stem, f"{stem}-0") or _SNAPSHOT.sub("", wanted) == given


def answering_notes(runs: Mapping[str, Run], rows: Iterable[Mapping[str, Any]]) -> list[str]:
    """Return a warning for each model whose replies did not all come from it, under one cap.

    Args:
        runs: The runs by id.
        rows: Rows of those runs' logs.
    """
    answered: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    caps: dict[str, set[int]] = defaultdict(set)
    for row in rows:
        if by := row.get("answered_by"):
            run = runs[row["run"]]
            answered[run.model_name, run.model].update(by.split(" + "))
        if row.get("output_cap"):
            caps[row["run"]].add(row["output_cap"])
    notes = []
    for (label, asked), counts in answered.items():
        shares = " and ".join(f"{name} ({count:,})" for name, count in counts.most_common())
        if len(counts) > 1:
            notes.append(
                f"More than one model answered for {label}, with these numbers of replies: "
                f"{shares}. The figures pool them, so a difference may be the model's and not the "
                "prompt's. Name one snapshot of the model, and sweep again. In load_results, the "
                "column answered_by says which model gave each reply."
            )
        # On Azure, the user chooses what a deployment is called.
        elif "azure" not in asked.rpartition("/")[0] and not is_same_model(
            asked, name := next(iter(counts))
        ):
            notes.append(
                f"{asked} was asked for, but the provider says that {name} answered. The figures "
                f"shown for {label} are that model's."
            )
    for key, found in caps.items():
        if len(found) > 1:
            run = runs[key]
            notes.append(
                f"{run.model_name} answered {run.record.task} under output "
                f"caps of {' and '.join(f'{cap:,}' for cap in sorted(found))} tokens, and the "
                "figures pool those replies. Set --max-tokens to hold the cap fixed."
            )
    return list(dict.fromkeys(notes))
