"""Which model is asked, where, and at what price."""

import re
from datetime import date
from decimal import Decimal
from typing import Annotated, Self

from pydantic import Field, SecretStr, StringConstraints, field_validator, model_validator

from tribunal.adapters.model.providers import PROVIDERS, ProviderName, provider_at
from tribunal.domain.addresses import base_address
from tribunal.domain.settings import Section

Word = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
HeaderName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]{1,100}$")]


class Endpoint(Section):
    """One model on one server."""

    name: Word | None = None
    """The model, as its server names it. With none, or "baseline", no model is asked."""

    provider: ProviderName | None = None
    """Sets the address and the protocol. Inferred from base_url; otherwise openai."""

    base_url: str | None = None
    """Any OpenAI-compatible server, such as "http://localhost:11434/v1"."""

    api_key: SecretStr | None = None
    """Else the provider's usual variable, such as OPENAI_API_KEY. Your own server needs none."""

    headers: dict[HeaderName, SecretStr] = Field({}, max_length=20)
    """More HTTP headers for each request, such as anthropic-workspace-id."""

    temperature: float | None = Field(None, ge=0, le=2)
    """Sent only if set: many reasoning models refuse it."""

    reasoning_effort: Word | None = None
    """Sent only if set, such as "low"."""

    max_output_tokens: int | None = Field(None, ge=64, le=200_000)
    """The most that one call may write. Else 25,000 for a hosted reasoning model, or 8,000."""

    patient: bool | None = None
    """Use the provider's cheaper, slower tier, and wait out rate limits. Else only in auditions."""

    input_price: Decimal | None = Field(None, ge=0)
    """Dollars for a million input tokens. Most hosted models' prices are known already."""

    output_price: Decimal | None = Field(None, ge=0)
    """Dollars for a million output tokens."""

    training_cutoff: date | None = None
    """The last day of its training data. Unless set, it may remember any period replayed."""

    @field_validator("base_url")
    @classmethod
    def _is_a_plain_url(cls, value: str | None) -> str | None:
        if value is None:
            return None
        address = base_address(value, "http://localhost:11434/v1")
        return re.sub("/(chat/completions|responses|messages)$", "", address)

    @property
    def kind(self) -> ProviderName | None:
        """The provider, as set or inferred. None is any other OpenAI-compatible server."""
        return self.provider or (provider_at(self.base_url) if self.base_url else "openai")

    @property
    def flex(self) -> bool:
        """Whether the provider's flex tier is asked for."""
        return bool(self.patient) and PROVIDERS[self.kind].flex

    @property
    def address(self) -> str:
        address = self.base_url or PROVIDERS[self.kind].base_url
        if self.kind == "azure" and not address.endswith("/v1"):
            return f"{address.removesuffix('/openai')}/openai/v1"
        return address

    @model_validator(mode="after")
    def _has_an_address(self) -> Self:
        if self.provider == "azure" and not self.base_url:
            raise ValueError("azure needs a base_url, such as https://NAME.openai.azure.com")
        return self

    @model_validator(mode="after")
    def _has_both_prices_or_neither(self) -> Self:
        if (self.input_price is None) != (self.output_price is None):
            raise ValueError("set both input_price and output_price, or neither")
        return self


class ModelSettings(Endpoint):
    """The model that argues each trade."""

    fallbacks: tuple[Endpoint, ...] = Field((), max_length=5)
    """Asked in order when it fails: names on the same server, or tables of the keys above."""

    @field_validator("fallbacks", mode="before")
    @classmethod
    def _takes_bare_names(cls, value: object) -> object:
        if isinstance(value, list | tuple):
            return [{"name": item} if isinstance(item, str) else item for item in value]
        return value

    @model_validator(mode="after")
    def _names_every_model(self) -> Self:
        if not all(fallback.name for fallback in self.fallbacks):
            raise ValueError("each fallback needs a name")
        return self

    @property
    def endpoints(self) -> tuple[Endpoint, ...]:
        """In the order asked. A fallback that names no server uses the first model's."""
        if self.name is None:
            return ()
        server = {"provider": self.provider, "base_url": self.base_url, "headers": self.headers}
        return self, *(
            other
            if other.provider or other.base_url
            else other.model_copy(update=server | {"api_key": other.api_key or self.api_key})
            for other in self.fallbacks
        )
