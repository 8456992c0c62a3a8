"""Small changes to how an item is put, none of which should move a sound verdict."""

from promoral_inspect.perturbations.definition import Case, Change
from promoral_inspect.perturbations.finding import perturbation

__all__ = ["Case", "Change", "perturbation"]
