"""The tidy table to figures, intervals, tables of differences and choices."""

from promoral_inspect.analysis.statistics.analysing import analyse
from promoral_inspect.analysis.statistics.findings import ALL_TASKS, Findings, WeakSpot
from promoral_inspect.measures.composite import objective_name

__all__ = ["ALL_TASKS", "Findings", "WeakSpot", "analyse", "objective_name"]
