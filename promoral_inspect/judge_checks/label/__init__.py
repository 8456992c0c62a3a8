"""A person labels the items that tell most about a comparison, until it is decided."""

from promoral_inspect.judge_checks.label.exporting import export_labels
from promoral_inspect.judge_checks.label.serving import label

__all__ = ["export_labels", "label"]
