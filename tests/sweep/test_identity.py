"""A sweep and the reader agree on what a run is, and a log out of reach is never bought again."""

import pytest
from fsspec import register_implementation
from fsspec.implementations.memory import MemoryFileSystem
from inspect_ai.model import ModelCost

from promoral_inspect.analysis import load_results
from promoral_inspect.errors import InputError
from promoral_inspect.providers.secrets import without_secrets
from tests.commands import MODEL

SMALL = {"limit": 2, "strategies": ["zero_shot"]}


def test_a_token_limit_is_the_same_however_it_is_written(server, buy):
    for limit, requests in (
        ("1m", 2),
        ("1m", 0),
        (1_000_000, 0),
        ("output:1m", 2),
        ("output:1m", 0),
    ):
        assert buy(**SMALL, token_limit=limit).complete
        assert len(server.requests) == requests, limit


def test_replies_that_a_cost_limit_cut_off_are_not_kept_once_it_is_raised(server, buy, study):
    cost = ModelCost(input=1000, output=1000, input_cache_read=0, input_cache_write=0)
    asked = {"limit": 2, "strategies": ["plan_and_solve"], "model_cost_config": {MODEL: cost}}
    for limit, requests in ((0.001, 2), (0.001, 0), (5, 4), (5.0, 0)):
        assert buy(**asked, cost_limit=limit).complete
        assert len(server.requests) == requests, limit
    assert load_results(study["log_dir"])["run"].nunique() == 2


class Flaky(MemoryFileSystem):
    protocol = "flaky"
    failures = 0

    @classmethod
    def _strip_protocol(cls, path):
        return super()._strip_protocol(str(path).removeprefix("flaky://"))

    def _open(self, path, mode="rb", **options):
        if path.endswith(".eval") and "r" in mode and Flaky.failures:
            Flaky.failures -= 1
            raise ConnectionResetError("The store hung up.")
        return super()._open(path, mode, **options)


def test_a_log_out_of_reach_is_read_again_or_stops_the_sweep(server, buy, study, monkeypatch):
    register_implementation("flaky", Flaky, clobber=True)
    monkeypatch.setattr("promoral_inspect.store.log_reading.RETRY_SECONDS", (0, 0, 0))
    spent = buy(**SMALL).tokens
    Flaky().put(str(study["log_dir"]), "/flaky", recursive=True)

    monkeypatch.setattr(Flaky, "failures", 2)
    assert buy(**SMALL, log_dir="flaky://flaky").tokens == spent
    assert (Flaky.failures, server.requests) == (0, [])

    Flaky.failures = 1000
    with pytest.raises(InputError, match=r"\.eval .*The store hung up"):
        buy(**SMALL, log_dir="flaky://flaky")
    assert not server.requests


def test_credentials_leave_settings_and_urls_but_a_prompts_url_stays_in_the_identity():
    url = "https://me:pw@host/v1?key=1"
    given = {"hf_token": "x", "client": {"Cookie": "x", "url": url}, "eos_token_id": 2}
    assert without_secrets([given]) == [{"client": {"url": "https://host/v1"}, "eos_token_id": 2}]
    assert without_secrets(given, shown=False) == {"client": {"url": url}, "eos_token_id": 2}
