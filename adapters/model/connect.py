"""Builds the pydantic-ai model for an endpoint. Its profile says what that model takes.

Each provider's package is imported only when it is used, as each takes tens of megabytes.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, cast, get_args

import httpx2
from pydantic_ai.models import Model
from pydantic_ai.profiles.google import google_model_profile
from pydantic_ai.profiles.grok import grok_model_profile
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.settings import ModelSettings, ThinkingEffort

from tribunal.adapters.model.http import TIMEOUT
from tribunal.adapters.model.providers import PROVIDERS, ProviderName
from tribunal.adapters.model.settings import Endpoint
from tribunal.domain.errors import BadInput

if TYPE_CHECKING:
    from openai import AsyncOpenAI
    from pydantic_ai.providers import Provider

REASONING_OUTPUT_TOKENS = 25_000
OUTPUT_TOKENS = 8000
"""Beside a prompt, this fits the 16,000 tokens of context that a local server is asked to have."""

_LIBRARY_NAMES = {"deepseek": "deepseek", "qwen": "alibaba", "vllm": "vllm", "ollama": "ollama"}


def connect(
    endpoint: Endpoint, kind: ProviderName | None, key: str, http: httpx2.AsyncClient
) -> Model:
    """Return the model at the endpoint's address, spoken to as a provider of this kind."""
    name = str(endpoint.name)
    options: dict[str, Any] = {
        "api_key": key or "none",  # With no key, a package would take one from the environment.
        "max_retries": 0,
        "timeout": TIMEOUT,
        "http_client": http,
    }
    headers = {name: value.get_secret_value() for name, value in endpoint.headers.items()}
    # The key is also given as a header, or a *_CUSTOM_HEADERS variable could replace it.
    if kind == "anthropic":
        from anthropic import AsyncAnthropic
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        headers = {"X-Api-Key": options["api_key"]} | headers
        root = endpoint.address.removesuffix("/v1")
        anthropic = AsyncAnthropic(base_url=root, default_headers=headers, **options)
        return AnthropicModel(name, provider=AnthropicProvider(anthropic_client=anthropic))

    from openai import AsyncOpenAI

    headers = {"Authorization": f"Bearer {options['api_key']}"} | headers
    client = AsyncOpenAI(base_url=endpoint.address, default_headers=headers, **options)
    return _on_openai_package(name, kind, client)


def _on_openai_package(name: str, kind: ProviderName | None, client: "AsyncOpenAI") -> Model:
    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
    from pydantic_ai.models.openrouter import OpenRouterModel
    from pydantic_ai.providers import infer_provider_class
    from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

    def known(library_name: str) -> "Provider[AsyncOpenAI]":
        provider_class: Callable[..., Provider[AsyncOpenAI]] = infer_provider_class(library_name)
        return provider_class(openai_client=client)

    if kind in ("openai", "azure"):
        return OpenAIResponsesModel(name, provider=known(kind))
    if kind == "openrouter":
        return OpenRouterModel(name, provider=known(kind))
    # The older spelling of the output limit is the one that every such server reads.
    profile = OpenAIModelProfile(openai_chat_supports_max_completion_tokens=False)
    if kind is None or PROVIDERS[kind].local:
        # A server that takes a schema at all takes it for any model, and as it is written.
        profile |= {"supports_json_schema_output": True, "json_schema_transformer": None}
    if kind in _LIBRARY_NAMES:
        return OpenAIChatModel(name, provider=known(_LIBRARY_NAMES[kind]), profile=profile)
    families = {"gemini": google_model_profile, "xai": grok_model_profile}
    if kind in families:
        family = families[kind](name.removeprefix("models/")) or {}
        profile = cast(OpenAIModelProfile, family | profile | {"json_schema_transformer": None})
    provider = OpenAICompatibleProvider(kind or "server", openai_client=client)
    return OpenAIChatModel(name, provider=provider, profile=profile)


def output_limit(endpoint: Endpoint, model: Model) -> int:
    reasons = model.profile.get("supports_thinking") and PROVIDERS[endpoint.kind].hosts
    return endpoint.max_output_tokens or (REASONING_OUTPUT_TOKENS if reasons else OUTPUT_TOKENS)


def request_settings(endpoint: Endpoint, kind: ProviderName | None) -> ModelSettings:
    """Nothing that was not asked for is sent, as some servers refuse a field they do not know."""
    effort = endpoint.reasoning_effort
    settings: dict[str, Any] = {
        "temperature": endpoint.temperature,
        "openai_reasoning_effort": effort,
    }
    match kind:
        case "openai" | "azure":
            settings["openai_store"] = False
        case "anthropic":
            if effort not in (None, "none", *get_args(ThinkingEffort)):
                levels = ", ".join(get_args(ThinkingEffort))
                raise BadInput(f"For Anthropic, model.reasoning_effort is none, {levels}.")
            settings |= {"cache": True, "openai_reasoning_effort": None}
            settings["thinking"] = False if effort == "none" else effort
        case "openrouter":
            settings["openrouter_provider"] = {"require_parameters": True}
            settings["cache"] = str(endpoint.name).startswith("anthropic/") or None
        case "qwen" if not effort and "thinking" not in str(endpoint.name):
            # Some Qwen models think by default, and then refuse a call that is not streamed.
            settings["extra_body"] = {"enable_thinking": False}
    return cast(ModelSettings, {name: v for name, v in settings.items() if v is not None})
