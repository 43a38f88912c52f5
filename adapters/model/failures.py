"""Turns a failed request into the provider's own cause, and a cure that applies."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress

from pydantic_ai import exceptions as errors

from tribunal.adapters.model.http import Receipt, nonsense
from tribunal.adapters.model.messages import Feature
from tribunal.domain.analysis.chat import ChatReply, ChatRequest, ModelFailed
from tribunal.domain.text import one_line, shortened

CONTEXT_CURE = (
    "Give the server a context of 16,000 tokens or more (for Ollama, OLLAMA_CONTEXT_LENGTH), "
    "or lower model.max_output_tokens."
)

_BUSY = (429, 503, 529)
"""The statuses of a rate limit, or of a provider that has no capacity just now."""

_KEY_CURE = "Check model.api_key."
_CREDIT_CURE = "Add credit to the account."
_ADDRESS_CURE = "Check model.name, and model.base_url, which usually ends in /v1."
_KIND_CURES = {
    errors.ModelQuotaExceededError: "The account's credit or quota is spent. Add to it.",
    errors.ModelRateLimitError: "The provider's rate limit is reached. Wait, or raise it.",
    errors.ModelContextWindowExceededError: CONTEXT_CURE,
}
_STATUS_CURES = {401: _KEY_CURE, 402: _CREDIT_CURE}
_WORD_CURES = {
    "workspace": "Set anthropic-workspace-id in model.headers.",
    "api key": _KEY_CURE,  # Gemini refuses a key with a 400.
    "temperature": "Remove model.temperature.",
    "reasoning.effort|enable_thinking": "Change or remove model.reasoning_effort.",
    "context (length|size|window)": CONTEXT_CURE,
    "max_(completion_|output_)?tokens": "Check model.provider and model.max_output_tokens.",
    "requested parameters": "Remove model.temperature and reasoning_effort, or change model.name.",
    "deprecated|decommissioned|retired|no longer": "Set model.name to a model that is served.",
    "image": "Choose a vision model, or set debate.chart = false.",
    "tool": "Choose a model with tools, or set debate.tool_calls = 0.",
}
_NOT_TAKEN = re.compile(
    r"not support|n't support|is unsupported|unavailable now|unknown variant|no endpoints found"
    r"|not a multimodal|only supported by|requires --"
)
_FEATURE_WORDS: dict[Feature, str] = {
    "schema beside tools": "function calling with a response mime type",
    "images": r"image|\bvision|multimodal",
    "schema": "response_format|json_schema",
    "tools": "tool|function call",
}
# Every tokenizer splits at least at words and at groups of three digits.
_PIECES = re.compile(r"[A-Za-z]+|\d{1,3}")


def failure(error: Exception, got: Receipt, address: str, secrets: Iterable[str]) -> ModelFailed:
    if got.failure:
        return got.failure
    if got.error is not None:
        return _refusal(error, got, quote(_cause(got.error), secrets))
    if isinstance(error, errors.ModelConnectionError):
        if error.phase == "connect":
            return ModelFailed(
                f"Could not connect to {address}. Check model.base_url, and that it is up.",
                transient=True,
            )
        return ModelFailed(f"{address} dropped the connection.", transient=True, billable=True)
    if got.status:
        return nonsense(address)
    return ModelFailed(f"The model cannot be asked so: {quote(error, secrets)}")


def _refusal(error: Exception, got: Receipt, said: str) -> ModelFailed:
    status, spent = got.status, isinstance(error, errors.ModelQuotaExceededError)
    transient = (status in (408, 409, 429) or status >= 500) and not spent
    if transient:
        otherwise = "Try later, or add model.fallbacks."
    elif status in (400, 413, 422):
        otherwise = "Check model.provider and model.name."
    else:
        otherwise = _KEY_CURE if status == 403 else _ADDRESS_CURE
    cures = [
        _STATUS_CURES.get(status),
        *(cure for kind, cure in _KIND_CURES.items() if isinstance(error, kind)),
        *(cure for words, cure in _WORD_CURES.items() if re.search(words, said.lower())),
        otherwise,
    ]
    cure = next(filter(None, cures))
    return ModelFailed(
        f"The server answered {status}: {said.rstrip('.') or 'no reason given'}. {cure}",
        transient=transient,
        billable=got.bill is not None,
        retry_after=error.retry_after if isinstance(error, errors.ModelAPIError) else None,
        busy=status in _BUSY,
        key_refused=spent or cure in (_KEY_CURE, _CREDIT_CURE),
    )


def _cause(error: object, depth: int = 8) -> str:
    """Find the message in an error, however its provider wraps it."""
    if isinstance(error, str):
        with suppress(ValueError, RecursionError):
            error = json.loads(error)
    match error:
        case _ if not depth:
            return ""
        case {"metadata": {"raw": str(inner)}} | {"error": inner} | [inner, *_] if inner:
            return _cause(inner, depth - 1)
        case {"message": str(said)} | {"detail": str(said)}:
            return said
    return str(error)


def refused_feature(got: Receipt) -> Feature | None:
    """Return the part of a request that the server says that its model does not take."""
    said = _cause(got.error).lower()
    if got.error is None or not _NOT_TAKEN.search(said):
        return None
    return next((part for part, words in _FEATURE_WORDS.items() if re.search(words, said)), None)


def truncation(request: ChatRequest, reply: ChatReply) -> str:
    """Say so if the server counted fewer tokens than the prompt can have had."""
    texts = request.system, *(turn.text for turn in request.turns)
    least = sum(len(_PIECES.findall(text)) for text in texts)
    if reply.usage is None or reply.usage.input_tokens >= least:
        return ""
    return (
        f"The server cut the prompt short: it read {reply.usage.input_tokens:,} tokens of at "
        f"least {least:,}. {CONTEXT_CURE}"
    )


def quote(said: object, secrets: Iterable[str]) -> str:
    """Return a server's words on one short line. Some repeat the key that they were sent."""
    text = str(said)
    for secret in filter(None, secrets):
        text = text.replace(secret, "***")
    return one_line(shortened(text, 300))
