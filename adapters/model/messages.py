"""Translates a chat request into pydantic-ai's messages and parameters."""

from collections.abc import Collection, Iterator
from typing import Any, Literal, TypeAlias, assert_never

from pydantic_ai import (
    BinaryImage,
    ModelMessage,
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelResponse,
    SystemPromptPart,
    TextPart,
    ToolCallPart,
    ToolDefinition,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition

from tribunal.adapters.model.providers import PROVIDERS, ProviderName
from tribunal.domain.analysis.chat import ChatReply, ChatRequest, Question, ToolResult

Feature: TypeAlias = Literal["images", "tools", "schema", "schema beside tools"]

_BOUNDS = ("maxLength", "minItems", "maxItems")
_NO_PICTURE = "No picture could be attached. Go by the figures alone."


def known_to_lack(model: Model, kind: ProviderName | None) -> frozenset[Feature]:
    """Return what a model is known not to take, before it has been asked anything."""
    profile: dict[str, Any] = dict(model.profile)
    takes: dict[Feature, bool] = {
        "images": profile.get("supports_image_input", True),
        "tools": profile.get("supports_tools", True),
        # A local server makes the schema a grammar, under which no tool can be called.
        "schema beside tools": not PROVIDERS[kind].local
        and (kind != "gemini" or profile.get("google_supports_tool_combination", False)),
    }
    return frozenset(feature for feature, taken in takes.items() if not taken)


def messages(request: ChatRequest, lacks: Collection[Feature]) -> list[ModelMessage]:
    history: list[ModelMessage] = [ModelRequest([SystemPromptPart(request.system)])]
    for message in _turns(request, "images" not in lacks):
        last = history[-1]
        if isinstance(last, ModelRequest) and isinstance(message, ModelRequest):
            last.parts = [*last.parts, *message.parts]
        else:
            history.append(message)
    return history


def _turns(request: ChatRequest, sees: bool) -> Iterator[ModelMessage]:
    tool_names: dict[str, str] = {}
    for turn in request.turns:
        match turn:
            case Question(text, bytes(image)) if sees:
                picture = BinaryImage(
                    image,
                    media_type="image/png",
                    identifier="chart",
                    vendor_metadata={"detail": "high"},
                )
                yield ModelRequest([UserPromptPart([picture, text])])
            case Question(text, image):
                yield ModelRequest([UserPromptPart(f"{text}\n\n{_NO_PICTURE}" if image else text)])
            case ChatReply():
                tool_names |= {call.id: call.name for call in turn.tool_calls}
                yield _response(turn)
            case ToolResult(call_id, text):
                yield ModelRequest([ToolReturnPart(tool_names[call_id], text, call_id)])
            case _:
                assert_never(turn)


def echo(response: ModelResponse) -> dict[str, Any]:
    """Return the whole response as JSON, so that its signed reasoning can be sent back."""
    return {"messages": ModelMessagesTypeAdapter.dump_python([response], mode="json")}


def _response(reply: ChatReply) -> ModelMessage:
    if "messages" in reply.echo:
        return ModelMessagesTypeAdapter.validate_python(reply.echo["messages"])[0]
    calls = [ToolCallPart(call.name, call.arguments, call.id) for call in reply.tool_calls]
    return ModelResponse([TextPart(reply.text), *calls] if reply.text else calls)


def parameters(
    request: ChatRequest, model: Model, lacks: Collection[Feature], local: bool
) -> ModelRequestParameters:
    """Return the tool and the schema, as far as the model takes them."""
    together = "schema beside tools" not in lacks
    sent = ModelRequestParameters()
    if (tool := request.tool) and "tools" not in lacks and (request.may_call or together):
        sent.function_tools = [
            ToolDefinition(
                name=tool.name,
                description=tool.description,
                parameters_json_schema=dict(tool.parameters),
                strict=False,
            )
        ]
    if request.schema and "schema" not in lacks and (together or not sent.function_tools):
        form = dict(request.schema) if local else unbounded(request.schema)
        sent.output_object = OutputObjectDefinition(form, name="reply", strict=True)
        # Without schemas, a model may still have a mode in which it writes only JSON.
        native = model.profile.get("supports_json_schema_output")
        sent.output_mode = "native" if native else "prompted"
    return sent


def unbounded(part: Any) -> Any:
    """Return a schema without its limits of length, which only a local grammar is sure to take."""
    if isinstance(part, dict):
        return {key: unbounded(value) for key, value in part.items() if key not in _BOUNDS}
    return list(map(unbounded, part)) if isinstance(part, list) else part


def left_out(request: ChatRequest, lacks: Collection[Feature]) -> str:
    """Say what the model was asked without."""
    notes = []
    if "images" in lacks and any(isinstance(t, Question) and t.image for t in request.turns):
        notes.append("The model takes no images, so it was asked without the chart.")
    if "tools" in lacks and request.may_call:
        notes.append("The model takes no tools, so it could fetch no indicator.")
    return " ".join(notes)
