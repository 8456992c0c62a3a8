"""The one comparison behind every verdict: the report's, the gate's, a race's and a search's."""

from promoral_inspect.analysis.comparison.candidates import Candidate, candidates_of, set_aside
from promoral_inspect.analysis.comparison.choice import Choice, ChoiceRules, Precedents, Rival
from promoral_inspect.analysis.comparison.comparing import Comparison, RateFinding
from promoral_inspect.analysis.comparison.run_results import RunResults, runs_in
from promoral_inspect.measures.gate_rule import Risks, Standing

__all__ = [
    "Candidate",
    "Choice",
    "ChoiceRules",
    "Comparison",
    "Precedents",
    "RateFinding",
    "Risks",
    "Rival",
    "RunResults",
    "Standing",
    "candidates_of",
    "runs_in",
    "set_aside",
]
