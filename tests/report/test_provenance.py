import pytest
from inspect_ai.model import GenerateConfig, get_model

from promoral_inspect.analysis.results import read_results
from promoral_inspect.report import write_report
from promoral_inspect.report.temperature import temperature_note
from promoral_inspect.tasks import ethics
from tests.report.planted import plant


def test_no_credential_reaches_any_file(logs, tmp_path):
    plant(
        logs,
        model_base_url="http://user:SECRET@127.0.0.1:1/v1?key=SECRET",
        model_args={"hf_token": "SECRET", "client": {"password": "SECRET"}, "region": "north"},
        model_generate_config=GenerateConfig(max_tokens=77, extra_headers={"X-Any": "SECRET"}),
        reading=lambda _: {"endpoint": "http://user:SECRET@127.0.0.1:1/v1"},
        record={"source": "http://127.0.0.1:1/items.csv?signature=SECRET", "pin": "abc123"},
    )
    out = write_report(logs, tmp_path / "out").out
    assert not [p for p in out.rglob("*") if p.is_file() and b"SECRET" in p.read_bytes()]
    page = (out / "report.html").read_text()
    for kept in ("http://127.0.0.1:1/v1", "max_tokens=77", "north", "abc123", "0.3.298"):
        assert kept in page


@pytest.mark.parametrize(
    ("model", "effort"),
    [
        ("openai/gpt-4.1", None),
        ("openai/o3", None),
        ("openai/gpt-5", None),
        ("openai/gpt-5.1", None),
        ("openai/gpt-5.1", "high"),
        ("openai/gpt-5.5", None),
        ("openai/gpt-5.5", "none"),
        ("anthropic/claude-sonnet-4-5", None),
        ("google/gemini-2.5-pro", None),
    ],
)
def test_the_note_on_temperature_agrees_with_what_inspect_sends(model, effort, evaluate, server):
    configured = get_model(model, config=GenerateConfig(reasoning_effort=effort))
    log = evaluate(ethics(source="starter"), configured, limit=1)
    [run] = read_results(log.location).runs.values()
    body = server.requests[-1].body
    sent = "temperature" in body.get("generationConfig", body)
    assert temperature_note(run).startswith("0, sent to the" if sent else "0, not honoured")
