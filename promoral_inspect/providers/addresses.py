"""Where a model is reached, as far as that can be told without loading its provider's SDK."""

import os
import re
from urllib.parse import urlsplit

# Inspect's other names for a provider or a service in these variables.
ALIASES = {"AZURE": {"AZUREAI"}, "GROK": {"XAI"}, "BEDROCK": {"AWS"}}
ENDINGS = ("_BASE_URL", "_ENDPOINT")
FOR_ANY_MODEL = "INSPECT_EVAL_MODEL_BASE_URL"
SERVICES = ("azure", "bedrock", "vertex")
HOSTED = (
    *("openai", "openai-api", "anthropic", "google", "azureai", "bedrock", "mistral", "groq"),
    *("grok", "together", "fireworks", "openrouter", "perplexity", "sambanova", "ollama"),
)
"""Providers that only send requests, so that any number of processes can share a model."""
IN_PROCESS = ("hf", "mockllm", "nnterp", "transformer_lens")
"""The providers that compute in this process."""


def plain_address(url: str) -> str:
    """Return a URL's host and path, without the scheme and anything that may be a credential."""
    parts = urlsplit(url)
    return parts.netloc.rpartition("@")[2] + parts.path.rstrip("/")


def address_in_environment(model: str) -> str | None:
    """Return the address that a variable such as OPENAI_BASE_URL gives a model, if any does."""
    provider, _, rest = model.partition("/")
    service = rest.partition("/")[0]
    if provider in IN_PROCESS:
        return None
    names = [service] if provider == "openai-api" else [provider, *{service} & {*SERVICES}]
    parts = [set(re.split(r"[\W_]", name.upper())) for name in names]
    parts = [part.union(*(ALIASES.get(word, ()) for word in part)) for part in parts]
    for variable in sorted(name for name in os.environ if name.endswith(ENDINGS)):
        words = set(variable.split("_")) - {"BASE", "URL", "ENDPOINT"}
        if os.environ[variable] and words <= set().union(*parts) and words & parts[-1]:
            return plain_address(os.environ[variable])
    return plain_address(os.environ.get(FOR_ANY_MODEL, "")) or None
