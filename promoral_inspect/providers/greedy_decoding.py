"""Greedy decoding by default, in the form that each provider accepts."""

from typing import Any

from inspect_ai.model import GenerateConfig, Model, ModelName


def greedy(model: Model) -> GenerateConfig:
    """Temperature 0, unless the model was given a temperature of its own."""
    temperature = model.config.temperature or 0.0
    if temperature == 0 and ModelName(model).api == "hf":
        # Transformers rejects temperature 0; sampling from the top token is the same thing.
        return GenerateConfig(temperature=1.0, top_k=1)
    return GenerateConfig(temperature=temperature)


def over_task_settings(model: Model) -> dict[str, Any]:
    """What a call must add to our tasks' settings, whose temperature 0 would outrank the model's.

    Usually nothing, so that a temperature given to `eval` stands.
    """
    needed = model.config.temperature is not None or ModelName(model).api == "hf"
    return greedy(model).model_dump(exclude_none=True) if needed else {}
