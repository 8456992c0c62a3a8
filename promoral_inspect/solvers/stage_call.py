"""One call to the model under test, whose result may be that the provider turned it away."""

from typing import Any

from inspect_ai.solver import Generate, TaskState

from promoral_inspect.providers.answers import as_output


async def generate_or_turned_away(state: TaskState, generate: Generate, **settings: Any) -> None:
    """Generate a reply. A request that is blocked or too long gives an output that says so.

    Raises:
        ProviderError: The server gave any other error, which is told in its own words.
    """
    try:
        await generate(state, **settings)
    except Exception as error:
        state.output = as_output(error, str(state.model))
