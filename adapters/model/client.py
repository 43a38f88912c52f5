"""Implements `ChatModel` on pydantic-ai."""

import os
from contextlib import suppress
from datetime import date
from decimal import Decimal
from urllib.parse import quote

import httpx2
import msgspec
import structlog
from msgspec import Struct
from pydantic_ai import ModelResponse, TextPart
from pydantic_ai.direct import model_request
from pydantic_ai.exceptions import AgentRunError, UserError
from pydantic_ai.models import Model
from pydantic_ai.providers._model_deprecations import GEMINI_API_MODEL_DEPRECATIONS
from pydantic_ai.usage import RequestUsage

from tribunal.adapters.model import failures, messages
from tribunal.adapters.model.cache import ReplyCache
from tribunal.adapters.model.connect import connect, output_limit, request_settings
from tribunal.adapters.model.format_1 import first_release_key
from tribunal.adapters.model.http import MALFORMED, Bill, Receipt, http_client, receipt
from tribunal.adapters.model.messages import Feature
from tribunal.adapters.model.prices import price
from tribunal.adapters.model.providers import PROVIDERS, ProviderName, provider_at
from tribunal.adapters.model.settings import Endpoint
from tribunal.domain.analysis.chat import ChatReply, ChatRequest, ModelFailed, ToolCall
from tribunal.domain.analysis.decision import Usage
from tribunal.domain.errors import BadInput
from tribunal.domain.money import ZERO
from tribunal.domain.priority import behind_orders

log = structlog.get_logger()

_REQUEST_ERRORS = (ModelFailed, AgentRunError, UserError, *MALFORMED)


class Shutdown(Struct, frozen=True):
    """The day on which a provider stops serving a model, and the successor that it names."""

    day: date
    successor: str | None


class _Listing(Struct):
    """What OpenAI says of one model."""

    shutdown_date: date | None = None


class ModelClient:
    """Sends chat requests to one endpoint. What its model does not take is left out of them."""

    def __init__(self, endpoint: Endpoint, cache: ReplyCache | None = None) -> None:
        self._endpoint, self._cache, self._kind = endpoint, cache, endpoint.kind
        self._key, self._http = _key(endpoint), http_client()
        self._secrets = self._key, *(v.get_secret_value() for v in endpoint.headers.values())
        if not all(secret.isascii() and secret.isprintable() for secret in self._secrets):
            raise BadInput(
                f"The key or a header for {endpoint.name} has a stray character. Copy it again."
            )
        self._model = connect(endpoint, self._kind, self._key, self._http)
        self.lacks = messages.known_to_lack(self._model, self._kind)
        self._local = PROVIDERS[self._kind].local
        self.hosted = bool(PROVIDERS[self._kind].hosts)
        self.name = str(endpoint.name)
        self.manner = f"{endpoint.temperature} {endpoint.reasoning_effort}"
        self.patient, self._flex = bool(endpoint.patient), endpoint.flex
        self.max_output_tokens = output_limit(endpoint, self._model)
        request_settings(endpoint, self._kind)  # A setting that cannot work stops the start.
        self.price(1, 1)  # The first use loads a table, which a cycle should not wait for.

    async def aclose(self) -> None:
        await self._http.aclose()

    def price(self, input_tokens: int, output_tokens: int) -> Decimal | None:
        return price(self._endpoint, input_tokens, output_tokens)

    def recall(self, request: ChatRequest) -> ChatReply | None:
        if self._cache is None:
            return None
        key = self._cache_key(request)
        if reply := self._cache.get(key):
            return reply
        # The first release's keys name no server, so the first one to ask takes the reply over.
        old_key = first_release_key(request, self._endpoint)
        reply = self._cache.get(old_key)
        if reply is None or reply.fault or (self._local and failures.truncation(request, reply)):
            return None
        self._cache.move(old_key, key)
        return reply

    async def ask(self, request: ChatRequest) -> ChatReply:
        reply = await self._ask_cheapest(request)
        if self._cache:
            self._cache.put(self._cache_key(request), reply)
        return reply

    async def shutdown(self) -> Shutdown | None:
        """Return the model's last day, from pydantic-ai's list or, for OpenAI, from its server."""
        listed = self._model.profile.get("deprecation")
        if self._kind == "gemini":
            listed = GEMINI_API_MODEL_DEPRECATIONS.get(self.name.removeprefix("models/"))
        day = listed.retirement_date if listed else None
        if self._kind == "openai":
            url = f"{self._endpoint.address}/models/{quote(self.name)}"
            with receipt(), suppress(httpx2.HTTPError, ModelFailed, ValueError):
                headers = {"Authorization": f"Bearer {self._key or 'none'}"}
                answer = await self._http.get(url, headers=headers, timeout=10)
                day = msgspec.json.decode(answer.content, type=_Listing).shutdown_date or day
        return Shutdown(day, listed.replacement if listed else None) if day else None

    async def _ask_cheapest(self, request: ChatRequest) -> ChatReply:
        """Ask at the usual price if the flex tier refuses. One that is only full is kept."""
        full = False
        if self._flex:
            try:
                return await self._ask(request, self._kind, self._model, self.lacks, flex=True)
            except ModelFailed as failure:
                if failure.billable:
                    raise
                full = failure.transient
        reply = await self._ask(request, self._kind, self._model, self.lacks, flex=False)
        if self._flex and not full:
            log.warning("model.feature_dropped", model=self.name, feature="flex tier")
            self._flex = False
        return reply

    async def _ask(
        self,
        request: ChatRequest,
        kind: ProviderName | None,
        model: Model,
        lacked: frozenset[Feature],
        flex: bool,
    ) -> ChatReply:
        """Ask, and ask again without what the server refuses. The way that works is kept."""
        await behind_orders()
        parameters = messages.parameters(request, model, lacked, self._local)
        settings = request_settings(self._endpoint, kind)
        settings["max_tokens"] = self.max_output_tokens
        if flex:
            settings["service_tier"] = "flex"
        if parameters.function_tools and not request.may_call:
            settings["tool_choice"] = "none"
        history = messages.messages(request, lacked)
        try:
            with receipt() as got:
                response = await model_request(
                    model, history, model_settings=settings, model_request_parameters=parameters
                )
            reply = self._reply(request, response, got, lacked)
        except _REQUEST_ERRORS as error:
            failure = failures.failure(error, got, self._endpoint.address, self._secrets)
        else:
            for dropped in lacked - self.lacks:
                log.warning("model.feature_dropped", model=self.name, feature=dropped)
            self._kind, self._model, self.lacks = kind, model, self.lacks | lacked
            if (self._local or got.from_ollama) and (cut := failures.truncation(request, reply)):
                raise ModelFailed(cut, billable=True)
            return reply
        if (feature := failures.refused_feature(got)) and feature not in lacked:
            return await self._ask(request, kind, model, lacked | {feature}, flex)
        if got.status in (404, 405) and self._may_be_a_gateway(kind):
            plain = connect(self._endpoint, None, self._key, self._http)
            return await self._ask(request, None, plain, lacked, flex)
        raise failure

    def _may_be_a_gateway(self, kind: ProviderName | None) -> bool:
        """A gateway to OpenAI or Anthropic may offer Chat Completions and not their own APIs."""
        return kind in ("openai", "anthropic") and provider_at(self._endpoint.address) != kind

    def _cache_key(self, request: ChatRequest) -> object:
        server = self._endpoint.kind, self._endpoint.address
        return server, self.name, self.manner, self.max_output_tokens, request

    def _reply(
        self, request: ChatRequest, response: ModelResponse, got: Receipt, lacks: frozenset[Feature]
    ) -> ChatReply:
        calls = tuple(
            ToolCall(call.tool_call_id, call.tool_name, call.args_as_json_str())
            for call in response.tool_calls
        )
        answered_by = failures.quote(got.model, self._secrets)
        return ChatReply(
            "".join(part.content for part in response.parts if isinstance(part, TextPart)),
            self._usage(response.usage, got.bill or Bill(), answered_by, got.flex),
            calls,
            self._fault(response),
            messages.echo(response) if calls else {},
            answered_by,
            cut_off=response.finish_reason == "length",
            note=messages.left_out(request, lacks),
        )

    def _fault(self, response: ModelResponse) -> str:
        if refusal := (response.provider_details or {}).get("refusal"):
            return f"the model refused: {failures.quote(refusal, self._secrets)}"
        if response.finish_reason == "content_filter":
            return "the provider's content filter stopped the reply"
        if response.finish_reason == "length":
            return (
                f"the reply was cut off at {self.max_output_tokens:,} tokens or the end of the "
                "context; raise model.max_output_tokens or lower model.reasoning_effort"
            )
        return ""

    def _usage(
        self, counted: RequestUsage, bill: Bill, answered_by: str, flex: bool
    ) -> Usage | None:
        read = max(counted.input_tokens, 0)
        if not (read or bill.dollars):
            return None
        # Where a server leaves reasoning out of the completion's count, the total has it.
        written = max(counted.output_tokens, (bill.total_tokens or 0) - read, 0)
        cached = min(max(counted.cache_read_tokens, 0), read)
        stored = min(max(counted.cache_write_tokens, 0), read - cached)
        listed = price(self._endpoint, read, written, cached, stored, answered_by, flex)
        return Usage(read, cached, written, bill.dollars or listed or ZERO)


def _key(endpoint: Endpoint) -> str:
    """A key from the environment goes only to the provider that it belongs to."""
    variable = PROVIDERS[provider_at(endpoint.address)].key_variable
    key = endpoint.api_key.get_secret_value() if endpoint.api_key else os.environ.get(variable, "")
    if variable and not key.strip():
        raise BadInput(
            f"The model {endpoint.name} needs a key. Set model.api_key or {variable}; "
            "or, for a server of your own, set model.base_url."
        )
    return key.strip()
