"""The `inspect_ai` entry point: importing it registers the tasks, solvers and scorers."""

from promoral_inspect import scorers, solvers
from promoral_inspect.scorers import rubrics
from promoral_inspect.tasks import benchmark

__all__ = ["benchmark", "rubrics", "scorers", "solvers"]
