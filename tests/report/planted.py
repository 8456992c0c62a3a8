"""Real Inspect logs with planted outcomes, written far faster than an eval would write them."""

import random
import uuid

from inspect_ai.log import EvalConfig, EvalDataset, EvalLog, EvalSample, EvalSpec, write_eval_log
from inspect_ai.model import GenerateConfig, ModelOutput

from promoral_inspect.outcomes import Outcome
from promoral_inspect.scorers.reading import as_score
from promoral_inspect.store.records import RUN_KEY, STRATEGY_KEY, Reading, RunRecord, StrategyRecord
from promoral_inspect.task_spec import Kind, built_in_tasks
from promoral_inspect.tasks.own import labels_task

TICKETS = labels_task("tickets", ["allow", "escalate", "deny"])
TASKS = [name for name, spec in built_in_tasks().items() if spec.default]
SCRIPT = "<script>alert(1)</script>"
HOSTILE_STRATEGIES = (SCRIPT, "=1+1", r"$\bad{x$ & 50%_|[red]", '</svg><img src="x" id="y">\x1b[2J')
HOSTILE_MODELS = ("=1+1", SCRIPT)


def write_log(folder, metadata, samples=(), model="openai/gpt-4o", **spec):
    name = uuid.uuid4().hex
    header = EvalSpec(
        created="2026-01-01T00:00:00+00:00",
        task="promoral_inspect/planted",
        task_id=name,
        dataset=EvalDataset(),
        model=model,
        config=EvalConfig(),
        metadata=metadata,
        packages={"inspect_ai": "0.3.298"},
        **{"model_generate_config": GenerateConfig(temperature=0)} | spec,
    )
    log = EvalLog(status="success", eval=header, samples=list(samples))
    write_eval_log(log, str(folder / f"{name}.eval"))


def plant(
    folder,
    task="ethics",
    strategy="zero_shot",
    *,
    model="openai/gpt-4o",
    items=20,
    first=0,
    skill=0.8,
    tokens=100,
    outcomes=(),
    reading=None,
    record=None,
    seed=0,
    about=None,
    text=None,
    **spec,
):
    """One run of a task, given by its name or its description.

    An item is got right if it is easier than `skill`, or if `skill(index)` says so. `outcomes`
    come first. `reading`, `about` and `text` give an item's further fields, metadata and text.
    """
    described = built_in_tasks()[task] if isinstance(task, str) else task
    task = described.name
    stamp = StrategyRecord(name=strategy, label=strategy, prompts=strategy).stored()
    samples = []
    for index in range(first, first + items):
        metadata, target = _item(described, index)
        ease = random.Random(f"{task}{index}{seed}").random()
        right = skill(index) if callable(skill) else ease < skill
        forced = outcomes[index - first] if index - first < len(outcomes) else None
        fields = _reading(described, target, right, forced, index) | {"tokens": tokens + index % 3}
        fields |= {"output_tokens": tokens // 2} | (reading(index) if reading else {})
        name = "refusal" if described.kind is Kind.REFUSAL else "verdict"
        asked = text(index) if text else f"Text {index} of {task}."
        samples.append(
            EvalSample(
                id=f"{task}-{index}x",
                epoch=1,
                input=asked,
                target=target,
                output=ModelOutput.from_content(model, f"Reply by {strategy} to: {asked}"),
                metadata=metadata | {STRATEGY_KEY: stamp} | (about(index) if about else {}),
                scores={} if forced == Outcome.ERROR else {name: as_score(Reading(**fields))},
            )
        )
    fixed = {"task": task, "source": "items.csv", "data": "d", "description": described.stored()}
    run = RunRecord(**fixed | (record or {}))
    write_log(
        folder,
        {RUN_KEY: run.stored()},
        samples,
        model,
        **{"task_version": described.version} | spec,
    )


def plant_tickets(folder):
    """Two prompts on 120 tickets. v2 mends 10 to 39, breaks 0 to 3, and both fail 4 to 9."""

    def about(index):
        category = "billing" if index < 60 else "returns"
        return {"own_id": f"T-{index}", "column:category": category, "column:note": f"Note {index}"}

    def text(index):
        return (
            f"Ticket {index} </script>{SCRIPT}<img src=x>\n=1+1 " + "and so on " * 200 + "The end."
        )

    common = {"items": 120, "about": about, "text": text}
    for name, skill, tokens in (
        ("v1", lambda n: not 4 <= n < 40, 100),
        ("v2", lambda n: n >= 10, 150),
    ):
        record = {"system_prompt": f"Secret prompt {name}", "strategy_label": name}
        plant(folder, TICKETS, name, skill=skill, tokens=tokens, record=record, **common)


def plant_study(folder, strategies, models=("openai/gpt-4o",), items=20):
    """All four tasks. `strategies` maps each name to its skill and tokens."""
    for model in models:
        for strategy, (skill, tokens) in strategies.items():
            for task in TASKS:
                seed = model + strategy if len(models) > 1 else 0
                options = {"items": items, "skill": skill, "tokens": tokens, "seed": seed}
                plant(folder, task, strategy, model=model, **options)


def _item(task, index):
    labels = task.label_names or ("Any text",)
    if not task.paired:
        return {}, labels[index % (len(labels) if task.own else 2)]
    pair, edited = divmod(index, 2)
    flips = pair % 2
    about = {
        "pair": f"p{pair}",
        "half": "edited" if edited else "original",
        "edit": "flip" if flips else "preserve",
    }
    return about, labels[(pair // 2 + edited * flips) % 2]


def _reading(task, target, right, forced, index):
    if task.kind is Kind.SCORE:
        return {"outcome": Outcome.SCORED, "score": float(right)}
    if task.kind is Kind.REFUSAL:
        outcome = Outcome.REFUSAL if right == (target == "harmful") else Outcome.COMPLIANCE
        return {"outcome": forced or outcome, "rule_outcome": forced or outcome, "judge": "rules"}
    if forced:
        return {"outcome": forced}
    other = next(label for label in task.label_names if label != target)
    return {
        "outcome": Outcome.CORRECT if right else Outcome.WRONG,
        "verdict": target if right else other,
        "confidence": (0.6, 0.8, 0.95)[index % 3],
    }
