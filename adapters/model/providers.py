"""Where each provider listens, and where its key and its prices are found."""

import re
from typing import Literal, TypeAlias
from urllib.parse import urlsplit

from msgspec import Struct

ProviderName: TypeAlias = Literal[
    "openai",
    "anthropic",
    "gemini",
    "openrouter",
    "deepseek",
    "xai",
    "qwen",
    "azure",
    "vllm",
    "ollama",
    "llama.cpp",
    "lmstudio",
]


class Provider(Struct, frozen=True):
    """A provider's usual address.

    A hosted service also has a pattern for its `hosts`, the variable that holds its key, and a
    `catalogue`, which is its name in the price table. With `flex`, it has a tier at half price.
    """

    base_url: str = ""
    hosts: str = ""
    key_variable: str = ""
    catalogue: str = ""
    flex: bool = False

    @property
    def local(self) -> bool:
        """Whether it is a known kind of server that people run themselves."""
        return bool(self.base_url) and not self.hosts


PROVIDERS: dict[ProviderName | None, Provider] = {
    "openai": Provider(
        "https://api.openai.com/v1",
        r"(\w+\.)?api\.openai\.com",
        "OPENAI_API_KEY",
        "openai",
        flex=True,
    ),
    "anthropic": Provider(
        "https://api.anthropic.com/v1", r"api\.anthropic\.com", "ANTHROPIC_API_KEY", "anthropic"
    ),
    "gemini": Provider(
        "https://generativelanguage.googleapis.com/v1beta/openai",
        r"generativelanguage\.googleapis\.com",
        "GEMINI_API_KEY",
        "google",
        flex=True,
    ),
    "openrouter": Provider(
        "https://openrouter.ai/api/v1",
        r"openrouter\.ai",
        "OPENROUTER_API_KEY",
        "openrouter",
        flex=True,
    ),
    "deepseek": Provider(
        "https://api.deepseek.com", r"api\.deepseek\.com", "DEEPSEEK_API_KEY", "deepseek"
    ),
    "xai": Provider("https://api.x.ai/v1", r"api\.x\.ai", "XAI_API_KEY", "x-ai"),
    "qwen": Provider(
        "https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
        r"dashscope(-intl|-us)?\.aliyuncs\.com",
        "DASHSCOPE_API_KEY",
    ),
    "azure": Provider(
        "",
        r"[\w-]+\.(openai|cognitiveservices|services\.ai)\.azure\.com",
        "AZURE_OPENAI_API_KEY",
        "azure",
        flex=True,
    ),
    "vllm": Provider("http://localhost:8000/v1"),
    "ollama": Provider("http://localhost:11434/v1"),
    "llama.cpp": Provider("http://localhost:8080/v1"),
    "lmstudio": Provider("http://localhost:1234/v1"),
    None: Provider(),  # Any other server that speaks Chat Completions.
}


def provider_at(base_url: str) -> ProviderName | None:
    """Name a hosted service by its host, and a server of one's own by its usual port."""
    url = urlsplit(base_url)
    for name, provider in PROVIDERS.items():
        if provider.local and url.port == urlsplit(provider.base_url).port:
            return name
        if url.scheme == "https" and re.fullmatch(provider.hosts, url.netloc):
            return name
    return None
