"""Imported only by the fork server, to load all that each worker would load for itself."""

import gc
from contextlib import suppress
from importlib import import_module
from importlib.metadata import entry_points

from promoral_inspect.process import ownership

# Inspect imports acp for every eval, and both SDKs for its first sample, whichever model it asks.
# acp comes first, as it searches all the modules that are loaded before it.
MODULES = (
    "acp",
    "promoral_inspect.sweep.workers.pools",
    "distributed",
    "openai.resources",
    "anthropic",
    "pandas",
)

ownership.claim()
for module in (*MODULES, *(point.module for point in entry_points(group="inspect_ai"))):
    # What fails here fails again in the worker that needs it, which reports it.
    with suppress(Exception):
        import_module(module)
with suppress(Exception):
    # The first look-up parses Inspect's whole table of models.
    import_module("inspect_ai.model").get_model_info("openai/gpt-4o")
gc.freeze()
