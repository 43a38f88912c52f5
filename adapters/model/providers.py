"""Where each provider listens, and how it departs from OpenAI's protocol."""

from collections.abc import Mapping
from typing import Any, Literal, TypeAlias
from urllib.parse import urlsplit

from msgspec import Struct

ProviderName: TypeAlias = Literal[
    "openai", "gemini", "anthropic", "openrouter", "ollama", "llama.cpp", "lmstudio"
]


class Provider(Struct, frozen=True):
    """`key_variable` and `catalogue`, its name in the price table, go with a hosted service.

    Without `schema_with_tools`, a schema is refused beside a tool, or becomes a grammar under
    which no tool can be called. Only a server that `takes_bounds` is sent a schema's limits of
    length: Claude, which OpenRouter may route to, refuses them.
    """

    base_url: str = ""
    key_variable: str = ""
    catalogue: str = ""
    output_limit: str = "max_tokens"
    takes_schema: bool = True
    schema_with_tools: bool = True
    takes_bounds: bool = False
    extra_body: Mapping[str, Any] = {}


PROVIDERS: dict[ProviderName, Provider] = {
    "openai": Provider(
        "https://api.openai.com/v1",
        "OPENAI_API_KEY",
        "openai",
        output_limit="max_completion_tokens",
    ),
    "gemini": Provider(
        "https://generativelanguage.googleapis.com/v1beta/openai",
        "GEMINI_API_KEY",
        "google",
        schema_with_tools=False,
    ),
    "anthropic": Provider(
        "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY", "anthropic", takes_schema=False
    ),
    "openrouter": Provider(
        "https://openrouter.ai/api/v1",
        "OPENROUTER_API_KEY",
        "openrouter",
        extra_body={"provider": {"require_parameters": True}},
    ),
    "ollama": Provider("http://localhost:11434/v1", schema_with_tools=False, takes_bounds=True),
    "llama.cpp": Provider("http://localhost:8080/v1", schema_with_tools=False, takes_bounds=True),
    "lmstudio": Provider("http://localhost:1234/v1", schema_with_tools=False, takes_bounds=True),
}


def provider_at(base_url: str) -> Provider:
    """A hosted service is known by its host, and a server of one's own by its usual port."""
    url = urlsplit(base_url)
    for provider in PROVIDERS.values():
        usual = urlsplit(provider.base_url)
        if url.port == usual.port if usual.port else url[:2] == usual[:2]:
            return provider
    return Provider()
