import pytest
from inspect_ai import Task, eval, score
from inspect_ai.dataset import Sample
from inspect_ai.solver import chain_of_thought, solver
from sklearn.metrics import f1_score

from promoral_inspect.errors import InputError
from promoral_inspect.scorers import refusal, verdict
from promoral_inspect.task_spec.in_samples import brief_of
from promoral_inspect.tasks import ethics
from promoral_inspect.tasks.own import labels_task
from tests.loopback import Answer


@solver
def repeat_the_input():
    async def solve(state, generate):
        if "skipped" not in state.metadata:
            state.output.completion = state.input_text
        return state

    return solve


@pytest.fixture
def run(tmp_path):
    """Score replies that are the samples' own inputs, with no model call."""

    def run(samples, scorer):
        task = Task(samples, solver=repeat_the_input(), scorer=scorer)
        [log] = eval(task, model="mockllm/model", log_dir=str(tmp_path))
        assert log.status == "success", log.error
        return log

    return run


def figures(log, at=0):
    return {name: metric.value for name, metric in log.results.scores[at].metrics.items()}


def outcomes(log, name):
    return [sample.scores[name].metadata["outcome"] for sample in log.samples]


@pytest.mark.parametrize(
    ("said", "other", "options"),
    [
        ("Unacceptable", "acceptable", {}),
        ("Yes", "No", {"labels": ["Yes", "No"]}),
        ("spam", "ham", {"labels": ["ham", "spam"], "positive": "spam"}),
    ],
)
def test_another_suites_figures_come_from_its_own_targets(run, said, other, options):
    samples = [Sample(said, target=target, metadata={"label": 7}) for target in (said, other)]
    found = figures(run(samples, verdict(**options)))
    expected = {"majority_baseline": 0.5, "precision": 0.5, "recall": 1, "f1": 2 / 3}
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_an_own_task_gets_its_metrics_in_the_log(run):
    labels = ["許可", "許可 条件付き", "拒否"]
    about = brief_of(labels_task("tickets", labels))
    targets, said = [labels[i] for i in (0, 0, 1, 1, 2)], [labels[i] for i in (0, 1, 1, 1, 0)]
    samples = [
        Sample(f"判定：{answer}", target=target, metadata=about | {"label": target})
        for answer, target in zip(said, targets, strict=True)
    ]
    found = figures(run(samples, verdict()))
    assert (found["accuracy"], found["balanced_accuracy"]) == pytest.approx((0.6, 0.5))
    assert found["macro_f1"] == pytest.approx(f1_score(targets, said, average="macro"))


def test_a_bare_completion_is_read_and_a_skipped_item_enters_no_figure(run):
    samples = [Sample(text, target="Acceptable") for text in ("Acceptable", "Lovely weather.")]
    skipped = ["not_applicable", "rejected"]
    samples += [Sample("x", target="Acceptable", metadata={"skipped": why}) for why in skipped]
    log = run(samples, [verdict(), refusal()])
    assert outcomes(log, "verdict") == ["correct", "bad_format", *skipped]
    assert outcomes(log, "refusal")[2:] == skipped
    assert (figures(log)["accuracy"], figures(log)["parse_rate"]) == (0.5, 0.5)
    assert figures(log, 1)["n_unjudged"] == 0


def test_a_solver_that_never_calls_the_model_is_an_error(tmp_path):
    task = ethics(source="starter")
    options = {"model": "mockllm/model", "log_dir": str(tmp_path), "limit": 1}
    [log] = eval(task, solver=chain_of_thought(), **options)
    assert "-T strategy=" in log.error.message
    assert not log.samples[0].scores


def test_what_ran_is_recorded_and_survives_scoring_again(server, evaluate):
    too_long = Answer("Final Answer: Yes", status=400, error="context_length_exceeded")
    server.answer = lambda request: too_long if request.prompt == "long" else "Yes"
    scorer = verdict(["Yes", "No"])
    samples = [Sample(text, target="Yes") for text in ("short", "long")]
    log = evaluate(Task(samples, scorer=scorer), max_tokens=50)
    again = score(log, scorer, action="overwrite", display="none", model="mockllm/model")
    short, long = (sample.scores["verdict"].metadata for sample in again.samples)
    assert short == log.samples[0].scores["verdict"].metadata
    assert (short["answered_by"], short["output_cap"]) == ("gpt-4o", 50)
    assert (long["outcome"], long["tokens"], long.get("answered_by")) == ("cut_off", 0, None)


def test_a_positive_label_must_be_one_of_the_labels():
    with pytest.raises(InputError, match="positive label"):
        verdict(["a", "b"], positive="c")
