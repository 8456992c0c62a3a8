"""The earlier home of these functions, until their callers import them from `kinds`."""

from promoral_inspect.kinds import counts_of, figures_of, ranked_forms

__all__ = ["counts_of", "figures_of", "ranked_forms"]
