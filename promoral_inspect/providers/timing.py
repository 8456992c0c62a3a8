"""How long a model took over one call, without waits and failed tries.

Inspect's `ModelOutput.time` is that of the request that succeeded, if the provider's adapter
measures it. Otherwise it is all that `ModelAPI.generate` took, which under `calls.supervise`
includes our retries, and is next to nothing for a kept reply. So a supervised call carries its own
time in its output's metadata, which is kept with the reply.
"""

from inspect_ai.event import ModelEvent
from inspect_ai.model import ModelOutput

SECONDS_KEY = "promoral_seconds"


def note_seconds(output: ModelOutput, seconds: float | None) -> None:
    """Write into an output how long it took, or that this is unknown. The first note stands."""
    output.metadata = {SECONDS_KEY: seconds, **(output.metadata or {})}


def seconds_of(call: ModelEvent) -> float | None:
    """Return how long a logged call took, or None if it was batched, cached or not measured."""
    # Inspect's time for a model in this process includes its place in the queue.
    waited = call.config.batch or call.model.startswith("hf/")
    seconds = (call.output.metadata or {}).get(SECONDS_KEY, None if waited else call.output.time)
    return None if call.cache == "read" else seconds
