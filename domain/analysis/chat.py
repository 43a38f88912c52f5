"""The port between a debate and a language model."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any, Protocol, TypeAlias

from msgspec import Struct

from tribunal.domain.analysis.decision import Usage
from tribunal.domain.errors import Unavailable

Schema: TypeAlias = Mapping[str, Any]


class Tool(Struct, frozen=True):
    """A function that a model may ask to have called."""

    name: str
    description: str
    parameters: Schema


class ToolCall(Struct, frozen=True):
    """A model's request to call a tool.

    `arguments` is JSON as the model wrote it, which may be no JSON at all.
    """

    id: str
    name: str
    arguments: str


class Question(Struct, frozen=True):
    """A message to a model, perhaps with a PNG image."""

    text: str
    image: bytes | None = None


class ChatReply(Struct, frozen=True):
    """A model's reply.

    `fault` says why the text is unusable, as when it was cut off. It was paid for all the same.

    `usage` is None where the server reported none. `echo` is what the server wants sent back
    with the results of `tool_calls`, such as signed reasoning. `answered_by` is the model that the
    server says answered, and `note` says what had to be left out of the request.
    """

    text: str
    usage: Usage | None
    tool_calls: tuple[ToolCall, ...] = ()
    fault: str = ""
    echo: dict[str, Any] = {}
    answered_by: str = ""
    cut_off: bool = False
    note: str = ""


class ToolResult(Struct, frozen=True):
    """What a tool returned, to be shown to the model."""

    call_id: str
    text: str


Turn: TypeAlias = Question | ChatReply | ToolResult


class ChatRequest(Struct, frozen=True):
    """One request to a model.

    A tool that may not be called just now is still named, so that the prefix stays the same.

    `sample` tells apart requests that are repeated on purpose.
    """

    system: str
    turns: tuple[Turn, ...]
    schema: Schema | None = None
    tool: Tool | None = None
    may_call: bool = False
    sample: int = 0


class ModelFailed(Unavailable):
    """A model gave no reply. `billable` means that the server may still charge for the call.

    `retry_after` is the wait, in seconds, that the server asked for. `busy` means a rate limit or
    an overload, which waiting cures.
    """

    def __init__(
        self,
        message: str,
        *,
        transient: bool = False,
        billable: bool = False,
        retry_after: float | None = None,
        busy: bool = False,
        key_refused: bool = False,
    ) -> None:
        super().__init__(message)
        self.busy = busy
        self.key_refused = key_refused
        self.transient = transient
        self.billable = billable
        self.retry_after = retry_after


class ChatModel(Protocol):
    """A language model that can be asked and priced."""

    @property
    def name(self) -> str: ...

    @property
    def manner(self) -> str:
        """The settings that change how it answers, which are part of an analyst's identity."""

    @property
    def max_output_tokens(self) -> int: ...

    @property
    def patient(self) -> bool:
        """Whether a long wait is better than a failure, as it is for work on history."""

    def price(self, input_tokens: int, output_tokens: int) -> Decimal | None:
        """Dollars, with nothing cached. None where the price is unknown."""

    def recall(self, request: ChatRequest) -> ChatReply | None:
        """A stored reply to the same request, which costs nothing now."""

    async def ask(self, request: ChatRequest) -> ChatReply:
        """One attempt, with no deadline of its own. Raises `ModelFailed`."""
