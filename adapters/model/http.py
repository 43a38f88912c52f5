"""The HTTP client under the providers' packages. It limits each response, and keeps a receipt."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from decimal import Decimal
from typing import Annotated, Any

import httpx2
import msgspec
from msgspec import Meta, Struct

from tribunal.domain.analysis.chat import ModelFailed
from tribunal.domain.money import ZERO, exact
from tribunal.domain.priority import behind_orders

MAX_BODY_BYTES = 1_000_000
TIMEOUT = httpx2.Timeout(None, connect=10)
"""A debate has a deadline of its own, so only connecting is timed here."""

MALFORMED = (ValueError, TypeError, AttributeError, LookupError, AssertionError, RecursionError)
"""What reading a reply of the wrong shape raises. The providers' packages do not validate one."""

_TICKS_A_DOLLAR = 10**10

Count = Annotated[int, Meta(ge=0, le=100_000_000)]


class Bill(Struct):
    """The part of a reply's usage that pydantic-ai does not read from every server."""

    prompt_tokens: Count | None = None
    completion_tokens: Count | None = None
    total_tokens: Count | None = None
    cost: Any = None
    is_byok: bool | None = None
    cost_details: dict[str, Any] | None = None
    cost_in_usd_ticks: Any = None

    @property
    def dollars(self) -> Decimal:
        """What the server says that the call cost, or zero."""
        # With the user's own provider key, OpenRouter's `cost` is only its fee.
        upstream = (self.cost_details or {}).get("upstream_inference_cost") if self.is_byok else 0
        reported = _amount(self.cost) + _amount(upstream)
        return reported or _amount(self.cost_in_usd_ticks) / _TICKS_A_DOLLAR


class _Envelope(Struct):
    """The fields of a response that a receipt is made from."""

    usage: Bill | None = None
    error: Any = None
    model: str | None = None
    service_tier: Any = None
    system_fingerprint: Any = None
    choices: list[dict[str, Any]] | None = None


class Receipt(Struct):
    """What came back for one request. `status` is 0 until a response arrives.

    `flex` is whether the server says that its flex tier answered.
    """

    status: int = 0
    error: object = None
    bill: Bill | None = None
    model: str = ""
    flex: bool = False
    from_ollama: bool = False
    failure: ModelFailed | None = None


_receipt: ContextVar[Receipt] = ContextVar("receipt")


@contextmanager
def receipt() -> Iterator[Receipt]:
    """Keep the receipt of the request that this task makes within the block."""
    token = _receipt.set(kept := Receipt())
    try:
        yield kept
    finally:
        _receipt.reset(token)


def http_client() -> httpx2.AsyncClient:
    return httpx2.AsyncClient(
        timeout=TIMEOUT, headers={"Accept-Encoding": "identity"}, event_hooks={"response": [_read]}
    )


async def _read(response: httpx2.Response) -> None:
    kept = _receipt.get()
    kept.status = response.status_code
    # The providers' packages wrap what a hook raises, so the receipt keeps it too.
    try:
        response.stream = httpx2.ByteStream(_note(kept, response, await _capped(response)))
    except ModelFailed as failure:
        kept.failure = failure
        raise
    except MALFORMED:
        kept.failure = nonsense(str(response.url))
        raise kept.failure from None
    await behind_orders()  # The provider's package parses the reply next.


async def _capped(response: httpx2.Response) -> bytes:
    """Read the body. The cap counts bytes as they arrive, so a compressed one is refused."""
    if response.headers.get("content-encoding", "").lower() not in ("", "identity"):
        raise ModelFailed(
            f"The server answered {response.status_code} with a compressed body, though asked not "
            "to. Turn compression off on it, or on the proxy at model.base_url.",
            billable=response.is_success,
        )
    assert isinstance(response.stream, httpx2.AsyncByteStream)
    body = bytearray()
    async for chunk in response.stream:
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise ModelFailed(f"The reply is over {MAX_BODY_BYTES:,} bytes.", billable=True)
    await response.stream.aclose()
    return bytes(body)


def _note(kept: Receipt, response: httpx2.Response, body: bytes) -> bytes:
    """Fill in the receipt, and return the body to pass on."""
    if not response.is_success:
        kept.error = body.decode(errors="replace")
        return body
    fields = msgspec.json.decode(body, type=dict[str, Any])
    envelope = msgspec.convert(fields, _Envelope)
    kept.bill, kept.model = envelope.usage, envelope.model or ""
    kept.flex = "flex" in (envelope.service_tier, response.headers.get("x-gemini-service-tier"))
    kept.from_ollama = envelope.system_fingerprint == "fp_ollama"
    # OpenRouter and LM Studio send some errors with HTTP 200.
    if error := envelope.error or (envelope.choices or [{}])[0].get("error"):
        code = error.get("code") if isinstance(error, dict) else None
        kept.error, response.status_code = error, 400
        if isinstance(code, int) and 400 <= code < 600:
            kept.status = response.status_code = code
        return msgspec.json.encode({"error": error})
    if envelope.choices is None:
        return body
    # Small servers leave out fields that say nothing, which the library insists on.
    choices = [
        choice | {"index": 0, "message": _whole(choice.get("message") or {})}
        for choice in envelope.choices[:1] or [{}]
    ]
    usage = {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}
    usage |= {name: n for name, n in (fields.get("usage") or {}).items() if n is not None}
    blank = {"id": "", "object": "chat.completion", "model": kept.model, "provider": ""}
    return msgspec.json.encode(fields | blank | {"choices": choices, "usage": usage})


def _whole(message: dict[str, Any]) -> dict[str, Any]:
    for call in message.get("tool_calls") or ():
        call["id"], function = call.get("id") or "", call["function"]
        if not isinstance(arguments := function.setdefault("arguments", ""), str):
            function["arguments"] = msgspec.json.encode(arguments).decode()
    return message | {"role": "assistant"}


def nonsense(address: str) -> ModelFailed:
    return ModelFailed(
        f"{address} did not answer with a chat completion. Check model.base_url.", billable=True
    )


def _amount(value: object) -> Decimal:
    return exact(float(value)) if isinstance(value, int | float) and 0 < value < 1e18 else ZERO
