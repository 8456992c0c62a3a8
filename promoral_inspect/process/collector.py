"""Moved to `ownership`."""

from promoral_inspect.process.ownership import is_ours

is_slowed = is_ours
