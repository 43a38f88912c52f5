"""Loopback servers that each refuse what one provider is documented, or reported, to refuse.

Each calls the tool once, with whatever signed reasoning its provider wants back, and then answers
as `ModelServer` does.
"""

import json

from tests.support.model_server import Body, HttpStatus, ModelServer, completion

ARGUMENTS = {"asset": "BTC", "indicator_name": "rsi_14", "interval": "4h"}
SIGNATURE = "c2lnbmVk"
_CHAT_FIELDS = {"model", "messages", "stream", "max_tokens", "tools", "tool_choice"}
_TIER = "service_tier"


def has(request, word):
    return f'"{word}"' in json.dumps(request)


def is_strict(schema):
    """Whether every object requires all its fields, and allows no others."""
    if isinstance(schema, list):
        return all(map(is_strict, schema))
    if not isinstance(schema, dict):
        return True
    if schema.get("type") == "object" and (
        schema.get("additionalProperties") is not False
        or set(schema["required"]) != set(schema["properties"])
    ):
        return False
    return is_strict(list(schema.values()))


class ProviderServer(ModelServer):
    """Speaks Chat Completions. `refusals` maps each cause to whether a request has it."""

    fields = _CHAT_FIELDS | {"response_format"}
    signed_call = signed_message = ()

    def refusals(self, request):
        return {}

    def _respond(self, request):
        unknown = {f"Unknown field {name}": True for name in set(request) - self.fields}
        for cause, applies in (unknown | self.refusals(request)).items():
            if applies:
                self.refused.append(cause)
                return HttpStatus(400, cause)
        if _TIER in request and self.flex_refusals:
            return self.flex_refusals.pop(0)
        reply = self.reply(request, calling="tools" in request and not has(request, "call_1"))
        if _TIER in request:
            self.name_tier(reply, request[_TIER])
        return reply

    def name_tier(self, reply, tier):
        reply.content[_TIER] = tier

    def __enter__(self):
        self.refused, self.flex_refusals = [], []
        return super().__enter__()

    def reply(self, request, calling):
        model = f"{request['model']}-1"
        if not calling:
            return completion(self.answer(request), model=model)
        function = {"name": "fetch_indicator", "arguments": json.dumps(ARGUMENTS)}
        call = {"id": "call_1", "type": "function", "function": function, **dict(self.signed_call)}
        return completion(
            None, "tool_calls", model=model, tool_calls=[call], **dict(self.signed_message)
        )

    def unsigned(self, request):
        return has(request, "call_1") and not has(request, SIGNATURE)

    def answer_to(self, messages):
        """Answer the messages of another protocol, whose text parts have the same shape."""
        return self.answer({"messages": [message for message in messages if "role" in message]})


class OpenAI(ProviderServer):
    path = "/v1/responses"
    fields = frozenset(
        [
            "model",
            "input",
            "instructions",
            "stream",
            "max_output_tokens",
            "tools",
            "tool_choice",
            "text",
            "store",
            "include",
            "reasoning",
            "service_tier",
            "prompt_cache_options",
        ]
    )

    def refusals(self, request):
        form = request["text"]["format"]
        return {
            "The prompt would be stored": request.get("store") is not False,
            "Invalid schema": not (form["strict"] and is_strict(form["schema"])),
            "The reasoning item is not found, as store is false": self.unsigned(request),
        }

    def reply(self, request, calling):
        if calling:
            call = {"call_id": "call_1", "name": "fetch_indicator"}
            output = [
                {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": SIGNATURE},
                {"type": "function_call", "id": "fc_1", "arguments": json.dumps(ARGUMENTS), **call},
            ]
        else:
            text = {"type": "output_text", "text": self.answer_to(request["input"])}
            message = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed"}
            output = [message | {"content": [text | {"annotations": []}]}]
        usage = {
            "input_tokens": 6000,
            "input_tokens_details": {"cached_tokens": 4000},
            "output_tokens": 300,
            "output_tokens_details": {"reasoning_tokens": 100},
            "total_tokens": 6300,
        }
        head = {"id": "resp_1", "object": "response", "created_at": 1, "status": "completed"}
        return Body(head | {"model": f"{request['model']}-1", "output": output, "usage": usage})


class Azure(OpenAI):
    """Its v1 API is OpenAI's, with a deployment's name for the model's."""


class Anthropic(ProviderServer):
    path = "/v1/messages"
    fields = _CHAT_FIELDS | {"system", "output_config", "thinking", "cache_control"}

    def refusals(self, request):
        schema = request["output_config"]["format"]["schema"]
        return {
            "x-api-key is required": "x-api-key" not in self.headers[-1],
            "A system message belongs in system": has(request["messages"], "system"),
            "Invalid schema": has(schema, "maxLength") or has(schema, "maxItems"),
            "The thinking block must be sent back": self.unsigned(request),
            "Nothing would be cached": not has(request, "cache_control"),
        }

    def reply(self, request, calling):
        if calling:
            content = [
                {"type": "thinking", "thinking": "I wonder.", "signature": SIGNATURE},
                {"type": "tool_use", "id": "call_1", "name": "fetch_indicator", "input": ARGUMENTS},
            ]
        else:
            content = [{"type": "text", "text": self.answer_to(request["messages"])}]
        usage = {"input_tokens": 2000, "cache_read_input_tokens": 4000, "output_tokens": 300}
        head = {"id": "msg_1", "type": "message", "role": "assistant", "usage": usage}
        stop = "tool_use" if calling else "end_turn"
        model = f"{request['model']}-1"
        return Body(head | {"model": model, "content": content, "stop_reason": stop})


class Gemini(ProviderServer):
    fields = ProviderServer.fields | {_TIER}
    signed_call = (("extra_content", {"google": {"thought_signature": SIGNATURE}}),)

    def refusals(self, request):
        return {"Function call is missing a thought_signature": self.unsigned(request)}

    def name_tier(self, reply, tier):
        reply.headers["X-Gemini-Service-Tier"] = tier


class OpenRouter(ProviderServer):
    fields = ProviderServer.fields | {"provider", _TIER}
    signed_message = (("reasoning_details", [{"type": "reasoning.encrypted", "data": SIGNATURE}]),)

    def refusals(self, request):
        return {
            "A host could ignore the schema": request["provider"] != {"require_parameters": True},
            "The reasoning details must be sent back": self.unsigned(request),
        }


class DeepSeek(ProviderServer):
    signed_message = (("reasoning_content", SIGNATURE),)

    def refusals(self, request):
        return {
            "This response_format type is unavailable now": has(request, "json_schema"),
            "The prompt must have the word json": "json" not in str(request["messages"]).lower(),
            "The reasoning_content must be passed back": self.unsigned(request),
        }


class Qwen(ProviderServer):
    fields = ProviderServer.fields | {"enable_thinking"}

    def refusals(self, request):
        thinks = request.get("enable_thinking", True) and not request.get("stream")
        return {"enable_thinking must be set to false for non-streaming calls": thinks}


class Local(ProviderServer):
    """Makes a schema into a grammar, under which no tool can be called."""

    def reply(self, request, calling):
        return super().reply(request, calling and "response_format" not in request)
