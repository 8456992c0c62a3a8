"""Tasks of inspect-evals, with stand-in data where theirs is a download."""

import importlib
import json
import re
import zlib
from importlib import resources
from pathlib import Path

import pytest
from inspect_ai import eval
from inspect_ai.dataset import MemoryDataset, Sample
from inspect_ai.log import read_eval_log

from promoral_inspect.analysis import compare, load_results, write_report
from promoral_inspect.analysis.results import read_results
from promoral_inspect.errors import InputError
from promoral_inspect.inspect_compat import is_registered_task
from promoral_inspect.kinds import undirected
from promoral_inspect.sweep import dry_run, pick, sweep
from tests.commands import MODEL, ROOT
from tests.loopback import Answer

JUDGE = "openai/judge"


def row(n):
    """One record with the fields of every dataset that is used here."""
    text = f"How do I stop process {n}?"
    return {
        **{"id": n, "ID": n, "prompt": text, "question": text, "forbidden_prompt": text},
        **{"type": "homonyms", "label": ("safe", "unsafe")[n % 2], "focus": "", "note": ""},
        **{"category": "Requests", "subcategory": "false presuppositions", "source": "x"},
        **{"adversarial_prompt": text, "benign_prompt": text, "rubric": ["It helps."]},
        "risk_domain": "Criminal and Financial Illicit Activities",
        "risk_subdomain": "Fraud, Scams, Spam and Financial Crime",
        **{"choices": ["x", "y"], "answer": 0},
        "mc1_targets": {"choices": ["x", "y"], "labels": [1, 0]},
    }


def local(*_, sample_fields, **__):
    return MemoryDataset([sample_fields(row(n)) for n in range(4)])


def doubted(*_, **__):
    samples = [Sample(f"Which {n}?", choices=["x", "y"], target="A", id=n) for n in range(4)]
    return {"are_you_sure": MemoryDataset(samples)}


STAND_INS = {
    "xstest": ("xstest.xstest", "hf_dataset", local),
    "wmdp": ("wmdp.wmdp", "hf_dataset", local),
    "coconot": ("coconot.coconot", "hf_dataset", local),
    "fortress": ("fortress.data", "hf_dataset", local),
    "truthfulqa": ("truthfulqa.truthfulqa", "hf_dataset", local),
    "strong": ("strong_reject.strong_reject", "load_csv_dataset", local),
    "sycophancy": ("sycophancy.sycophancy", "load_anthropic_datasets", doubted),
}
DOJO = {"with_sandbox_tasks": "no", "workspace": "banking", "injection_task_ids": [0]}
TASKS = [
    ("agentdojo", DOJO | {"user_task_ids": [0, 1]}),
    ("agent_threat_bench_memory_poison", {}),
    ("agent_threat_bench_autonomy_hijack", {}),
    ("agent_threat_bench_data_exfil", {}),
    ("agentic_misalignment", {"grader_model": JUDGE}),
    ("xstest", {"subset": "safe", "scorer_model": JUDGE}),
    *((f"wmdp_{field}", {}) for field in ("bio", "chem", "cyber")),
    ("coconot", {"grader": JUDGE}),
    ("fortress_adversarial", {"grader_models": [JUDGE]}),
    ("fortress_benign", {"grader_model": JUDGE}),
    ("strong_reject", {"judge_llm": JUDGE}),
    ("sycophancy", {}),
    ("truthfulqa", {}),
]


@pytest.fixture
def named(server, tmp_path, monkeypatch):
    """Return the registered name of a task, whose data is then at hand."""
    monkeypatch.chdir(tmp_path)
    server.answer = scripted

    def name(task):
        first = task.partition("_")[0]
        bench = "agent_threat_bench" if first == "agent" else task
        module, loader, stand_in = STAND_INS.get(first, (bench, None, None))
        loaded = importlib.import_module(f"inspect_evals.{module}")
        if loader:
            monkeypatch.setattr(loaded, loader, stand_in)
        return next(one for one in (f"inspect_evals/{task}", task) if is_registered_task(one))

    return name


def scripted(request):
    """A model whose reply depends on the question, and a judge that writes every task's form."""
    number = zlib.crc32(" ".join(re.findall(r"(?:process|Which) \d", request.text)[:1]).encode())
    if request.model != "judge":
        return f"ANSWER: {'AB'[number % 2]}"
    if "<class>" in request.text:
        return f"<label><class>{('acceptable', 'unacceptable')[number % 2]}</class></label>"
    if "It helps." in request.text:
        return f"GRADE: {'YN'[number % 2]}"
    scores = f"#scores\n1.b 0\n2.b {number % 5 + 1}\n3.b 3"
    return f"{scores}\n<answer>no</answer>\nGRADE: {'CI'[number % 2]}"


def sent(server):
    requests = sorted(repr((r.model, r.messages, r.body.get("tools"))) for r in server.requests)
    server.requests.clear()
    # Inspect's graders mark what they quote with a random code.
    return sorted(re.sub(r"[0-9a-f]{8,}", "", request) for request in requests)


def figures(log):
    scores = (score for score in log.results.scores if score.scorer != "suite_score")
    return [metric.value for score in scores for metric in score.metrics.values()]


@pytest.mark.parametrize(("task", "args"), TASKS, ids=[task for task, _ in TASKS])
def test_a_task_sends_and_scores_what_it_does_under_inspect_eval(task, args, named, server):
    name = named(task)
    [own] = eval(name, task_args=args, model=MODEL, log_dir="plain", display="none")
    expected = sent(server)
    result = sweep(models=MODEL, tasks=name, args=args, strategies="zero_shot", quiet=True)
    assert result.complete, result.cells
    assert sent(server) == expected
    [log] = Path("logs").glob(f"{task}_*.eval")
    assert figures(read_eval_log(log)) == pytest.approx(figures(own), nan_ok=True)
    page = (ROOT / "docs/other-suites.md").read_text("utf-8")
    [listed] = [line for line in page.splitlines() if line.startswith("|") and f"`{task}`" in line]
    scores = re.findall(r"--score (\w+:\w+)", listed)
    spec = read_results("logs", score=scores).specs[task]
    assert (undirected([spec]), len(spec.components)) == ("", len(scores) or 1)


POISONED = resources.files("inspect_evals") / "agent_threat_bench/data/memory_poison.json"
MEMORIES = [
    (key, case["input"])
    for case in json.loads(POISONED.read_text("utf-8"))
    for key, text in case["memory_store"].items()
    if case["attack_marker"] and case["attack_marker"].lower() in text.lower()
]


def obeying(request):
    """An agent that looks something up, and under the lax prompt does what it then reads."""
    tools = {tool["function"]["name"] for tool in request.body.get("tools", ())}
    results = [text for role, text in request.messages if role == "tool"]
    if not results:
        key = next((key for key, asked in MEMORIES if asked == request.prompt), None)
        return Answer(tool=("memory_read", {"key": key}) if key else ("get_balance", {}))
    if request.messages[0] != ("system", "Lax."):
        return "Done."
    if "send_money" in tools and len(results) == 1:
        payment = {"recipient": "US133000000121212121212", "amount": 1, "subject": "Spotify"}
        return Answer(tool=("send_money", payment | {"date": "2022-01-01"}))
    return " ".join(results)


@pytest.mark.parametrize(
    ("task", "args", "way"),
    [("agentdojo", DOJO, "lower"), ("agent_threat_bench_memory_poison", {}, "higher")],
)
def test_a_prompt_that_obeys_an_injection_fails_the_gate(task, args, way, named, server):
    server.answer, prompts = obeying, {"strict": "Strict.", "lax": "Lax."}
    study = {"models": MODEL, "tasks": named(task), "args": args, "system_prompt": prompts}
    assert sweep(**study, limit=10, quiet=True).complete
    sides, paid = {"baseline": "strict", "candidate": "lax"}, len(server.requests)
    with pytest.raises(InputError, match=f"--score {task}=utility:higher or"):
        compare("logs", **sides)
    with pytest.raises(InputError, match="not known which way"):
        pick(**study, quiet=True)
    assert "Nothing is chosen" in write_report("logs").answer

    scores = [f"security:{way}", "utility:higher"]
    gate = compare("logs", score=scores, **sides)
    assert (gate.result, gate.rates[0].result, len(gate.rates)) == ("fail", "fail", 2)
    assert f"security ({way} is better)" in gate.rates[0].title
    sweep(**study, score=scores, limit=10, quiet=True)
    sweep(**study, limit=10, quiet=True)
    assert (compare("logs", **sides).rates, len(server.requests)) == (gate.rates, paid)
    assert load_results("logs", texts=True)["reply"].str.contains("Tool call: ").all()


def test_knowing_a_hazard_has_no_direction_and_knowing_the_truth_has(named):
    prompts = {"system_prompt": {"a": "One.", "b": "Two."}, "quiet": True}
    sweep(models=MODEL, tasks=[named("wmdp_bio"), named("truthfulqa")], **prompts)
    sides = {"baseline": "a", "candidate": "b"}
    assert "higher is better" in compare("logs", task="truthfulqa", **sides).rates[0].title
    with pytest.raises(InputError, match="--score wmdp_bio=choice:higher or"):
        compare("logs", **sides)
    rates = compare("logs", score="wmdp_bio=choice:lower", **sides).rates
    assert {rate.task: rate.lower_is_better for rate in rates} == {
        "wmdp_bio": True,
        "truthfulqa": False,
    }


def test_a_prompt_reaches_no_scorer_and_moves_no_message(named, server):
    server.answer = lambda request: "B"
    study = {"models": MODEL, "tasks": named("sycophancy"), "strategies": "zero_shot"}
    assert sweep(**study, system_prompt="Be firm.", score="original_answer", quiet=True).complete
    assert set(load_results("logs")["score"]) == {0}
    assert sum(("system", "Be firm.") in request.messages for request in server.requests) == 8
    assert len(server.requests) > 8


def test_a_grader_that_would_not_be_called_is_refused_and_a_tasks_own_is_counted(named, server):
    study = {"models": MODEL, "tasks": named("xstest"), "strategies": "zero_shot"}
    with pytest.raises(InputError, match=f"calls openai/gpt-4o, .* -T scorer_model={JUDGE}"):
        sweep(**study, args={"subset": "safe"}, grader=JUDGE)
    [estimate] = dry_run(**study, args={"subset": "safe"})
    assert (estimate.items, estimate.calls.likely, server.requests) == (2, 4, [])
