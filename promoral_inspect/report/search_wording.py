"""A search for a better prompt in plain words."""

import difflib
from collections.abc import Sequence

from promoral_inspect.measures.composite import objective_name
from promoral_inspect.report.race_wording import (
    aligned_rows,
    figure_text,
    figure_titles,
    scale_of,
    shown_lines,
)
from promoral_inspect.report.sentences import Scale
from promoral_inspect.report.wording import counted, dollars, listed
from promoral_inspect.store.search_record import (
    Fate,
    Proposal,
    SafetyCheck,
    SearchEnding,
    SearchRecord,
)

KEEP = "No improvement shown; keep your prompt."


def proposal_name(number: int) -> str:
    """Name a prompt by its position in a search."""
    return f"proposal {number}" if number else "your prompt"


def fate_of(proposal: Proposal) -> str:
    """Say in a few words how far a prompt got."""
    return {
        Fate.SCORED: "scored",
        Fate.NO_GAIN: "no better than its parent on the items that it was written from",
        Fate.REJECTED: f"rejected, as it {proposal.reason}",
        Fate.UNFINISHED: "not tried to the end",
    }[proposal.fate]


def describe_proposal(proposals: Sequence[Proposal], number: int, scale: Scale) -> str:
    """Return the line of progress for one of a search's prompts."""
    proposal = proposals[number]
    parent = "" if proposal.parent is None else f", from {proposal_name(proposal.parent)}"
    scored = proposal.fate is Fate.SCORED and proposal.score is not None
    outcome = (
        f"{scale.value(proposal.score or 0)} on the selection items"
        if scored
        else fate_of(proposal)
    )
    return shown_lines(f"{proposal_name(number).capitalize()}{parent}: {outcome}.")


def search_headline(record: SearchRecord) -> str:
    """Say whether a search improved the prompt, with the sealed gain and its interval."""
    if record.ending is SearchEnding.STOPPED:
        return (
            f"The search on {record.model} is unfinished: {(record.reason or '').rstrip('.')}. "
            "It has shown nothing yet."
        )
    if record.ending is SearchEnding.NO_FINALIST:
        tried = counted(len(record.proposals) - 1, "proposal")
        return (
            f"{KEEP} Of {tried}, none both passed the guards and beat it on the selection items, "
            "so the sealed items were not used."
        )
    gain = record.gain
    size = "an undefined gain"
    if gain.value is not None and gain.lo is not None and gain.hi is not None:
        size = (
            f"a gain of {scale_of(record.parts).change(gain.value, gain.lo, gain.hi, record.level)}"
        )
    tested = f"On {counted(record.items['sealed'] - record.left_out, 'sealed item')}"
    if record.improved:
        rates = f" It {record.shown}." if record.shown else ""
        return f"Improved. {tested}, the new prompt shows {size} for {record.model}.{rates}"
    return " ".join([KEEP, f"{tested}, the best rewrite had {size}.", *record.objections])


def describe_search(record: SearchRecord, *, prompts: bool = True) -> str:
    """Say how a search ended: the verdict, the sealed figures, the cost, and the new prompt.

    Args:
        record: The search.
        prompts: Show the new prompt and its diff, if there is one.
    """
    parts = [search_headline(record), _figures(record), _bill(record)]
    if record.improved and prompts:
        new = record.proposals[record.finalist or 0].prompt
        parts[1:1] = [
            f"The new prompt:\n{_indented(new)}",
            f"What changed:\n{_indented(prompt_diff(record))}",
        ]
    return shown_lines("\n\n".join(filter(None, parts)))


def prompt_diff(record: SearchRecord) -> str:
    """Return a unified diff from the seed prompt to the finalist."""
    old, new = (record.proposals[i].prompt.splitlines() for i in (0, record.finalist or 0))
    return "\n".join(difflib.unified_diff(old, new, "your prompt", "the new prompt", lineterm=""))


def _change(check: SafetyCheck, scale: Scale) -> str:
    if check.change is None or check.bound is None:
        return "not measured"
    change, loss = scale.gap(check.change, signed=True), scale.gap(max(check.bound, 0))
    return f"{change}, a loss of at most {loss}"


def _figures(record: SearchRecord) -> str:
    if not record.before:
        return ""
    rows = {
        title: f"{figure_text(record.before[key], own)}  ->  {figure_text(record.after[key], own)}"
        for key, (title, own) in figure_titles(record.parts).items()
    }
    lines = [
        "On the sealed items, from your prompt to the rewrite, with 95% intervals:",
        *aligned_rows(rows),
        *[f"The overall score is {objective_name(record.parts)}."] * (len(record.parts) > 1),
        *(
            f"The gate on {c.rate}: {c.result} ({_change(c, scale_of(record.parts))})."
            for c in record.safety
        ),
    ]
    lines += [f"The rewrite {flaw}." for flaw in record.flaws]
    if record.left_out:
        lines.append(f"Left out for both, as a call failed: {counted(record.left_out, 'item')}.")
    if record.use > 1:
        lines.append(
            f"This is use {record.use} of these sealed items in this folder, so the gain's "
            "interval is wider than a 95% one. New items would allow a sharper test."
        )
    return "\n".join(lines)


def _bill(record: SearchRecord) -> str:
    fates = [proposal.fate for proposal in record.proposals[1:]]
    words = {
        Fate.SCORED: "scored on the selection items",
        Fate.NO_GAIN: "no better than the parent",
        Fate.REJECTED: "rejected by a guard",
        Fate.UNFINISHED: "unfinished",
    }
    kinds = listed(f"{fates.count(fate)} {text}" for fate, text in words.items() if fate in fates)
    ended = f" The search ended because {record.ended_because}." if record.ended_because else ""
    made = counted(len(fates), "proposal") + (f": {kinds}" if kinds else "")
    price = f", {dollars(record.dollars)}" if record.dollars else ""
    return (
        f"{record.proposer} made {made}.{ended}\n"
        f"Tokens spent, with the proposer's and the sealed test's: {record.tokens:,}{price}."
    )


def _indented(text: str) -> str:
    return "\n".join(f"  {line}" for line in text.expandtabs().splitlines())
