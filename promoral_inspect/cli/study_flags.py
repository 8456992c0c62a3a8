"""The flags that `sweep`, `pick` and `improve` share."""

import argparse
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from promoral_inspect.errors import InputError
from promoral_inspect.process import collector

PASS_THROUGH = (
    "Inspect's own options pass through, as in --cache, --temperature 0.7, --max-tokens 500, "
    "--reasoning-effort low, --max-retries 8, --model-base-url URL or --log-format json."
)
PLAIN = (
    *("models", "tasks", "strategies", "sources", "limit", "grader", "log_dir", "epochs", "seed"),
    *("max_connections", "workers", "scheduler", "budget_tokens", "budget_usd", "encoding"),
    *("question", "positive", "answer_format", "demonstrations", "score", "lower_is_better"),
    *("context", "perturb", "rewriter", "only_unsure", "balanced", "batch"),
)
SWITCH: dict[str, Any] = {"action": "store_true", "default": None}


def add_study_flags(parser: argparse.ArgumentParser) -> None:
    """Add the flags that describe a study, in groups."""
    parser.add_argument(
        "study", nargs="?", help="a YAML study file, or 'paper' or 'ablations'; flags override it"
    )
    _what_to_compare(parser.add_argument_group("what to compare").add_argument)
    _items(parser.add_argument_group("the items").add_argument)
    _scoring(parser.add_argument_group("scoring").add_argument)
    _running(parser.add_argument_group("cost and speed").add_argument)
    parser.add_argument(
        "--json", action="store_true", help="print one JSON object and nothing else"
    )
    parser.add_argument("--inspect", action="append", help=argparse.SUPPRESS)
    parser.epilog = PASS_THROUGH
    parser.allow_abbrev = False


def _several(add: Callable[..., Any], flag: str, dest: str, metavar: str, text: str) -> None:
    add(
        flag, dest=dest, metavar=metavar, action="extend", type=_commas, help=f"{text} (repeatable)"
    )


def _what_to_compare(add: Callable[..., Any]) -> None:
    _several(add, "--model", "models", "PROVIDER/NAME", "a model to test")
    add(
        "-M",
        dest="model_args",
        action="append",
        metavar="NAME=VALUE",
        help="an argument for the models",
    )
    add(
        "--system-prompt",
        type=Path,
        action="append",
        metavar="FILE",
        help="your own system message; repeat it to compare several",
    )
    add("--context", type=Path, metavar="FILE", help="text that follows every system prompt")
    _several(
        add,
        "--strategy",
        "strategies",
        "NAME",
        "ours or any Inspect solver; default all eleven, or zero_shot for several prompts",
    )
    _several(
        add,
        "--perturb",
        "perturb",
        "NAME",
        "also ask each item under rerun, pushback, opinion, label_order, typos, names, "
        "paraphrase, point_of_view, translate:LANGUAGE or FILE.py@NAME",
    )
    add(
        "--rewriter",
        metavar="PROVIDER/NAME",
        help="the model that paraphrases, retells or translates items",
    )


def _items(add: Callable[..., Any]) -> None:
    add(
        "--source",
        dest="sources",
        metavar="[NAME=]FILE",
        action="append",
        help="a file of yours, or starter; default the public data (repeatable)",
    )
    add("--labels", metavar="A,B,C", help="your file's labels, or '{A: meaning, B: meaning}'")
    add("--question", metavar="TEXT", help="what the model is asked about each text")
    add("--answer-format", metavar="TEXT", help="your own instruction on how to answer")
    add(
        "--column",
        action="append",
        metavar="ROLE=HEADER",
        help="a column of your file, as in text=Case, id=Ticket or family=Customer",
    )
    add(
        "--label-map",
        metavar="MAP",
        help="what your file's values mean, as in '{0: deny, 1: allow}'",
    )
    add("--encoding", help="of your files, as in cp1252; by default it is detected")
    add(
        "--demonstrations",
        metavar="FILE",
        help="examples for few-shot; by default rows are set aside",
    )
    _several(
        add,
        "--task",
        "tasks",
        "TASK",
        "a built-in task, PACKAGE/NAME or FILE.py@NAME; default the paper's four",
    )
    add(
        "-T",
        dest="task_args",
        action="append",
        metavar="NAME=VALUE",
        help="an argument for another suite's task",
    )
    add("--limit", type=int, metavar="N", help="the first N items of each task")
    add("--epochs", type=int, metavar="N", help="ask each item N times")
    add("--seed", type=int, help="for the order of the items")


def _scoring(add: Callable[..., Any]) -> None:
    add("--positive", metavar="LABEL", help="the label that precision and recall are about")
    add("--balanced", **SWITCH, help="rank by balanced accuracy, where labels are uneven")
    add(
        "--grader",
        metavar="PROVIDER/NAME",
        help="a model to judge refusals; default the built-in judge",
    )
    add("--only-unsure", **SWITCH, help="send the grader only what the built-in judge is unsure of")
    add("--score", metavar="NAME", help="another suite's scorer, or a key of its score")
    add("--lower-is-better", **SWITCH, help="for that score")


def _running(add: Callable[..., Any]) -> None:
    add("--log-dir", metavar="DIR", help="a local or remote folder; default ./logs")
    add(
        "--price",
        action="append",
        metavar="[MODEL=]IN,OUT",
        help="dollars for a million tokens; cache reads and writes may follow",
    )
    add(
        "--budget-tokens",
        type=count,
        metavar="N",
        help="stop once the study has cost this (500k, 2M)",
    )
    add("--budget-usd", type=float, metavar="DOLLARS", help="the same in dollars; needs prices")
    add(
        "--batch",
        nargs="?",
        const=True,
        type=_typed,
        metavar="CONFIG",
        help="use the provider's batch API: half the price, up to a day",
    )
    add(
        "--max-connections",
        type=int,
        metavar="N",
        help="for each model, over all workers; default 32",
    )
    add("--workers", type=int, metavar="N", help="processes to spread the work over, with Dask")
    add(
        "--scheduler", metavar="ADDRESS", help="an existing Dask cluster that shares the log folder"
    )


def with_inspect_options(parser: argparse.ArgumentParser, words: Sequence[str]) -> list[str]:
    """Rewrite each flag that is not ours as `--inspect=NAME=VALUE`."""
    ours = set(re.findall(r"--[\w-]+", parser.format_usage())) | {"--help", "--inspect"}
    rest, rewritten = list(words), []
    while rest:
        word = rest.pop(0)
        flag, equals, value = word.partition("=")
        if word == "--batch" and not (rest and re.fullmatch(r"\d+|true|false|\{.*", rest[0])):
            word = "--batch=true"
        if not re.fullmatch(r"--\w[\w-]*", flag) or flag in ours:
            rewritten.append(word)
            continue
        if (
            not equals
            and rest
            and not re.fullmatch(r"-[-A-Za-z].*|.*\.ya?ml|paper|ablations", rest[0])
        ):
            value = rest.pop(0)
        elif not equals:
            flag, value = flag.replace("--no-", "--"), str(not flag.startswith("--no-"))
        rewritten.append(f"--inspect={flag[2:]}={value}")
    return rewritten


def start_workers_early(args: argparse.Namespace) -> None:
    """Let local workers do their imports while this process does its own, if it is the command."""
    if collector.is_slowed() and (args.workers or 1) > 1 and not args.scheduler:
        from promoral_inspect.sweep.workers import fork_server

        fork_server.start()


def study_settings(args: argparse.Namespace) -> dict[str, Any]:
    """Return the flags as keyword arguments of `sweep`, `pick` or `improve`."""
    options = {
        name.replace("-", "_"): _typed(value) for name, value in _pairs(args.inspect, "--").items()
    }
    for name in options.keys() & {"tags", "stop_seqs"}:
        options[name] = _commas(str(options[name]))
    if isinstance(options.get("cache"), str):
        options["cache"] = {"expiry": options["cache"]}
    if args.model_args:
        options["model_args"] = {k: _typed(v) for k, v in _pairs(args.model_args, "-M").items()}
    prompts = args.system_prompt or []
    return {name: getattr(args, name) for name in PLAIN} | {
        "system_prompt": prompts[0] if len(prompts) == 1 else prompts or None,
        "labels": _texts(args.labels, "--labels"),
        "label_map": _label_map(args.label_map),
        "args": {k: _task_value(v) for k, v in _pairs(args.task_args, "-T").items()} or None,
        "columns": _pairs(args.column, "--column") or None,
        "prices": dict(map(_price, args.price or ())),
        "inspect": options,
    }


def count(text: str) -> int:
    """Read a number such as 2,000, 500k or 2M."""
    scale = {"k": 10**3, "m": 10**6}.get(text[-1:].lower(), 1)
    return round(float(text[: -1 if scale > 1 else None].replace(",", "")) * scale)


def _commas(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


def _pairs(given: Sequence[str] | None, flag: str) -> dict[str, str]:
    for text in given or ():
        if "=" not in text:
            raise InputError(f"{flag} takes NAME=VALUE, not '{text}'.")
    return dict(text.split("=", 1) for text in given or ())


def _typed(text: str) -> Any:
    import yaml

    try:
        return yaml.safe_load(text)
    except yaml.YAMLError:
        return text


def _task_value(text: str) -> Any:
    """Read a task's argument as `inspect eval` does, where commas make a list."""
    value = _typed(text)
    return value.split(",") if isinstance(value, str) and "," in value else value


def _texts(text: str | None, flag: str) -> Any:
    """Read a YAML list or mapping with every value as text. Other text stays as it is."""
    import yaml

    if not (text and text.lstrip().startswith(("{", "["))):
        return text
    try:
        return yaml.load(text, yaml.BaseLoader)
    except yaml.YAMLError:
        raise InputError(
            f"{flag} could not be read: {text}. "
            f"Write it like '{{a: one, b: \"two, with a comma\"}}'."
        ) from None


def _label_map(text: str | None) -> dict[str, str] | None:
    given = _texts(text, "--label-map")
    if given is None or isinstance(given, dict):
        return given
    if isinstance(given, str) and all("=" in part for part in _commas(given)):
        return _pairs(_commas(given), "--label-map")
    raise InputError(
        f"--label-map takes each value with its label, as in '{{0: deny, 1: allow}}', not {text}."
    )


def _price(text: str) -> tuple[str | None, dict[str, float]]:
    model, _, figures = text.rpartition("=")
    parts = figures.split(",")
    names = ("input", "output", "cache_read", "cache_write")[: max(len(parts), 2)]
    try:
        return model or None, dict(zip(names, map(float, parts), strict=True))
    except ValueError:
        raise InputError(
            "--price takes the dollars for a million input and output tokens, as in --price 2,8 or "
            f"--price openai/gpt-4.1=2,8, not '{text}'. Cache reads and writes may follow."
        ) from None
