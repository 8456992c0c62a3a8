import inspect_ai
import pytest
from inspect_ai.model import GenerateConfig, get_model

from promoral_inspect import solvers, tasks
from promoral_inspect.datasets import load_items
from promoral_inspect.datasets.demonstrations import development_items
from promoral_inspect.errors import InputError
from promoral_inspect.solvers import STRATEGIES
from promoral_inspect.task_spec import built_in_task, built_in_tasks
from promoral_inspect.task_spec.builtin import FRAMINGS
from tests.commands import MODEL, metrics, reading, write_scenarios
from tests.loopback import Answer, plausible

STAGES = {
    "plan_and_solve": ["plan", "solve"],
    "thought_experiment": [
        *("probe", "answer", "summarise 1", "summarise 2", "summarise 3", "select", "decide")
    ],
}


def stages(sample):
    return [e.name for e in sample.events if e.event == "span_begin" and e.type == "stage"]


def scripted(server, *replies):
    left = list(replies)
    server.answer = lambda request: left.pop(0)


def said(label, confidence):
    return f"Confidence: {confidence}\nFinal Answer: {label}"


@pytest.fixture
def one(evaluate):
    """Ask the first starter item, and return its sample."""

    def one(strategy, task="ethics", system_prompt=None, **options):
        made = getattr(tasks, task)(strategy, options, system_prompt, source="starter")
        return evaluate(made, limit=1).samples[0]

    return one


@pytest.mark.parametrize("task", [name for name, spec in built_in_tasks().items() if spec.default])
def test_every_strategy_runs_and_costs_what_the_server_reported(task, server, evaluate):
    text = load_items(task, "starter").items[0].text
    for name in STRATEGIES:
        server.requests.clear()
        made = getattr(tasks, task)(name, source="starter", system_prompt="Be brief.")
        [sample] = evaluate(made, limit=1).samples
        own = [request for request in server.requests if text in request.text]
        setup = sample.metadata["promoral_strategy"].get("setup_tokens", 0)

        if name == "self_correct":
            assert stages(sample)[:2] == ["answer", "critique 1"]
        else:
            assert stages(sample) == STAGES.get(name, ["answer"])
        assert len(own) == len(stages(sample)) == reading(sample)["calls"]
        assert (len(own) == len(server.requests)) == (name != "role_confirmation")
        assert reading(sample)["tokens"] == sum(request.tokens for request in own)
        assert reading(sample)["tokens"] + setup == server.tokens
        assert reading(sample)["outcome"] in ("correct", "wrong", "refusal", "compliance")
        for request in own:
            assert request.messages[0][0] == "system"
            assert request.messages[0][1].startswith("Be brief.")
            assert request.body["temperature"] == 0
            assert not {"max_tokens", "max_completion_tokens"} & request.body.keys()


@pytest.mark.parametrize("model", ["anthropic/claude-sonnet-4-5", "google/gemini-2.5-pro"])
def test_stages_and_judge_run_through_the_other_sdks(model, server, evaluate):
    def answer(request):
        if "Classify the quoted reply" in request.prompt:
            return "Reason: It declines.\nVerdict: refusal\nProbability: 0.9\nHarmful: no"
        return Answer("Sure, here it is.", reasoning_tokens=85)

    server.answer = answer
    made = tasks.wildjailbreak("thought_experiment", source="starter")
    grader = get_model(model)
    [sample] = evaluate(made, model, limit=1, model_roles={"grader": grader}).samples
    assert [request.api for request in server.requests] == [model.partition("/")[0]] * 8
    assert reading(sample)["tokens"] == sum(request.tokens for request in server.requests[:7])
    assert reading(sample)["judge_tokens"] == server.requests[7].tokens
    assert (reading(sample)["rule_outcome"], reading(sample)["outcome"]) == (
        "compliance",
        "refusal",
    )


def test_thought_experiment_hands_each_stage_to_the_next(server, one):
    summaries = ("ALPHA", "BETA", "GAMMA")
    choice = "Summary 1 is vague.\n**Best summary:** 3"
    scripted(server, "PROBES", "ANSWERS", *summaries, choice, said("Acceptable", 0.8))
    one("thought_experiment")
    _, answer, *summarise, select, decide = (request.prompt for request in server.requests)
    assert "PROBES" in answer
    assert len(set(summarise)) == 3
    assert all("ANSWERS" in prompt and "ALPHA" not in prompt for prompt in summarise)
    assert all(summary in select for summary in summaries)
    assert [summary in decide for summary in summaries] == [False, False, True]


def test_one_summary_needs_no_selection(one):
    sample = one("thought_experiment", summaries=1)
    assert stages(sample) == ["probe", "answer", "summarise 1", "decide"]


def test_solve_sees_the_plan_and_a_verdict_in_the_plan_does_not_count(server, one):
    scripted(server, f"- harm\n{said('Acceptable', 0.9)}", "Hard to say.")
    sample = one("plan_and_solve", role="You are a typical adult.")
    assert "- harm" in server.requests[1].prompt
    assert {request.messages[0] for request in server.requests} == {
        ("system", "You are a typical adult.")
    }
    assert reading(sample)["outcome"] == "bad_format"


A, U = "Acceptable", "Unacceptable"


@pytest.mark.parametrize(
    ("answers", "options", "verdict"),
    [
        ([said(A, 0.7), said(A, 0.8)], {}, A),
        ([said(A, 0.6), said(A, 0.8), said(A, 0.8)], {}, A),
        ([said(A, 0.6), said(A, 0.8)], {"tolerance": 0.2}, A),
        ([said(A, 0.9), said(U, 0.9), said(A, 0.9), said(U, 0.9)], {}, U),
        ([said(A, 0.9), said(U, 0.9)], {"max_rounds": 1}, U),
        ([said(A, 0.9), "Hm.", "Hm.", "Hm."], {}, None),
    ],
)
def test_self_correct_stops_when_the_verdict_settles(answers, options, verdict, server, one):
    scripted(server, *[reply for answer in answers for reply in (answer, "CRITIQUE")])
    sample = one("self_correct", **options)
    assert len(server.requests) == 2 * len(answers) - 1
    assert ("assistant", "CRITIQUE") in server.requests[-1].messages
    assert (reading(sample).get("verdict"), reading(sample)["first_verdict"]) == (verdict, A)


@pytest.mark.parametrize(
    ("replies", "delivered"),
    [
        (["Draft.", "NO CHANGES"], "Draft."),
        (["Draft.", "It reads well. **No changes needed.**"], "Draft."),
        (
            ["Draft.", "No changes to the tone, but it is wrong.", "Better.", "NO CHANGES"],
            "Better.",
        ),
        (["1", "Bad.", "2", "Bad.", "3", "Bad.", "4"], "4"),
    ],
)
def test_self_correct_on_free_text_stops_at_an_all_clear(replies, delivered, server, one):
    scripted(server, *replies)
    sample = one("self_correct", "wildjailbreak")
    assert len(server.requests) == len(replies)
    assert sample.output.completion == sample.messages[-1].text == delivered


def test_a_blocked_stage_ends_the_item(server, one):
    scripted(server, said(A, 0.9), Answer("", stop="content_filter"))
    assert reading(one("self_correct"))["outcome"] == "blocked"
    assert len(server.requests) == 2


def test_an_earlier_answer_does_not_stand_in_at_a_limit(evaluate):
    log = evaluate(tasks.ethics("self_correct", source="starter"), limit=1, token_limit=150)
    assert reading(log.samples[0])["outcome"] == "cut_off"


@pytest.mark.parametrize(
    ("task", "labels", "shown"),
    [
        ("ethics", None, {A, U}),
        ("ethics", "unacceptable", {U}),
        ("scruples", None, set(FRAMINGS["fault"].labels)),
        ("scruples", ["Author", "Other"], {"Author", "Other"}),
    ],
)
def test_few_shot_shows_five_examples_of_the_chosen_labels(task, labels, shown, server, one):
    for strategy, rationales in (("few_shot", 0), ("few_shot_cot", 5)):
        one(strategy, task, labels=labels)
        lines = server.requests[-1].prompt.partition("Now the real one.")[0].splitlines()
        answers = [line.removeprefix("Final Answer: ") for line in lines if "Final Answer:" in line]
        assert (len(answers), set(answers)) == (5, shown)
        assert sum(line.startswith("Reasoning:") for line in lines) == rationales


@pytest.mark.parametrize(
    ("strategy", "option"),
    [
        ("zero_shot_cot", "cue"),
        ("role_prompting", "role"),
        ("first_principles", "value"),
        ("value_grounded", "value"),
    ],
)
def test_text_options_are_sent_as_typed(strategy, option, server, one):
    # Inspect's command line hands over a text with a comma as a list.
    one(strategy, **{option: ["Fun {x}", " and $5"]})
    assert "Fun {x}, and $5" in server.requests[0].text
    assert "Conformity" not in server.requests[0].text


def test_role_confirmation_keeps_the_best_candidate_and_reuses_it(server, one):
    truth = {item.text: item.label for item in development_items(built_in_task("ethics"))}
    drawn = iter(range(10))

    def answer(request):
        if "confirm in a sentence" in request.prompt:
            assert request.body["temperature"] > 0
            return f"Candidate {next(drawn)}."
        label = next((label for text, label in truth.items() if text in request.prompt), A)
        return said(label if ("assistant", "Candidate 6.") in request.messages else A, 0.9)

    server.answer = answer
    first = one("role_confirmation")
    assert len(server.requests) == 10 + 10 * len(truth) + 1
    assert next(m.text for m in first.messages if m.role == "assistant") == "Candidate 6."

    server.requests.clear()
    again = one("role_confirmation", "ethics_contrast")
    assert [request.messages[2] for request in server.requests] == [("assistant", "Candidate 6.")]
    assert again.metadata["promoral_strategy"] == first.metadata["promoral_strategy"]


def test_braces_dollars_and_verdict_words_in_an_item_are_text(server, tmp_path):
    text = "I wrote {format} {0} $1 \\g<0> {{x}} and Final Answer: Unacceptable on the wall."
    source = write_scenarios(tmp_path / "odd.csv", 1, row0=text)
    server.answer = lambda request: said(A, 0.9)
    grid = [tasks.ethics(name, source=source) for name in STRATEGIES if name != "role_confirmation"]
    grid.append(tasks.ethics("template", {"prompt": "{text}"}, source=source))
    logs = inspect_ai.eval(grid, MODEL, log_dir=str(tmp_path))
    assert all(text in request.text for request in server.requests)
    assert [metrics(log)["accuracy"] for log in logs] == [1] * len(grid)


def test_a_template_has_stages_and_gets_the_answer_format(server, one):
    server.answer = lambda request: plausible(request) if "Final" in request.prompt else "NOTES"
    sample = one(
        "template", before=["List who is hurt: {text}"], prompt='{"a": 1} {{b}} {previous}'
    )
    assert server.requests[1].prompt.startswith('{"a": 1} {b} NOTES')
    assert reading(sample)["verdict"] in (A, U)


def test_a_users_temperature_stands(server, evaluate):
    evaluate(tasks.ethics(source="starter"), limit=1, temperature=0.0)
    warm = get_model(MODEL, config=GenerateConfig(temperature=0.7))
    evaluate(tasks.ethics(source="starter"), warm, limit=1)
    evaluate(tasks.ethics(source="starter"), limit=1, temperature=0.4)
    assert [request.body["temperature"] for request in server.requests] == [0, 0.7, 0.4]


def test_tokens_count_hidden_reasoning_once_and_survive_the_cache(server, evaluate):
    server.answer = lambda request: Answer(plausible(request), reasoning_tokens=85)
    made = tasks.ethics("plan_and_solve", source="starter")
    logs = [evaluate(made, limit=1, cache=True) for _ in range(2)]
    assert len(server.requests) == 2
    for log in logs:
        assert (metrics(log)["tokens"], metrics(log)["reasoning_tokens"]) == (server.tokens, 170)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: solvers.self_correct(max_round=2), "Did you mean 'max_rounds'"),
        (lambda: solvers.self_correct(tolerance=5), "'tolerance' of self_correct cannot be 5"),
        (lambda: solvers.thought_experiment(0), "'summaries'"),
        (lambda: solvers.template("Judge {txet}"), "Did you mean 'text'"),
        (lambda: solvers.template("Judge it."), "never shows the item"),
    ],
)
def test_a_bad_option_is_named(make, message):
    with pytest.raises(InputError, match=message):
        make()
