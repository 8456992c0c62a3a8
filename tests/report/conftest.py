import pytest

from promoral_inspect.report import write_report
from tests.report.planted import (
    HOSTILE_MODELS,
    HOSTILE_STRATEGIES,
    TASKS,
    plant,
    plant_study,
    plant_tickets,
)


@pytest.fixture
def logs(tmp_path):
    (tmp_path / "logs").mkdir()
    return tmp_path / "logs"


@pytest.fixture(scope="session")
def ticket_logs(tmp_path_factory):
    logs = tmp_path_factory.mktemp("tickets")
    plant_tickets(logs)
    return logs


@pytest.fixture(scope="session")
def tickets(ticket_logs, tmp_path_factory):
    """The written report of `plant_tickets`, by category."""
    return write_report(ticket_logs, tmp_path_factory.mktemp("report"), by="category")


@pytest.fixture(scope="session")
def hostile(tmp_path_factory):
    """A written report of every kind of chart, on names that are markup in some format."""
    logs = tmp_path_factory.mktemp("logs")
    strategies = {
        name: (0.9 - 0.1 * place, 100 * (place + 1))
        for place, name in enumerate(HOSTILE_STRATEGIES)
    }
    plant_study(logs, strategies, HOSTILE_MODELS, items=12)
    for task in TASKS:
        plant(logs, task, "variant", model=HOSTILE_MODELS[0], items=12, record={"base": "=1+1"})
    return write_report(logs, tmp_path_factory.mktemp("report"), beta=3)
