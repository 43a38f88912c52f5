"""These types are the messages that go to Telegram, and the parts of its updates that are read."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from msgspec import Struct, field

Style: TypeAlias = Literal["bold", "code"] | None


class Run(NamedTuple):
    """A run is a stretch of text in one style. No markup is ever parsed out of it."""

    text: str
    style: Style = None

    @property
    def length(self) -> int:
        """In UTF-16 code units, which is how Telegram counts."""
        return len(self.text.encode("utf-16-le")) // 2


class Button(NamedTuple):
    """A button under a message. Pressing it sends back `key`."""

    label: str
    key: str


class Outgoing(NamedTuple):
    """This is one message to send. `keyboard` has commands to keep under the chat's input."""

    runs: Sequence[Run] = ()
    buttons: Sequence[Sequence[Button]] = ()
    keyboard: Sequence[Sequence[str]] = ()
    photo: bytes | None = None


@dataclass(eq=False)
class Place:
    """This is where a message goes. Once one is there, the next to that place replaces it.

    `sent_at` is when it last changed, by the monotonic clock.
    """

    chat: int
    topic: int | None = None
    message_id: int | None = None
    sent_at: float = 0.0


class User(Struct, frozen=True):
    """This is a person or a bot."""

    id: int
    username: str = ""


class Chat(Struct, frozen=True):
    """This is a chat. A private one has its user's id, and a group a negative one."""

    id: int


class Message(Struct, frozen=True):
    """This is a message that came. `date` is in Unix seconds, by Telegram's clock."""

    message_id: int
    date: int
    chat: Chat
    sender: User | None = field(default=None, name="from")
    text: str = ""
    message_thread_id: int | None = None
    is_topic_message: bool = False
    forward_origin: object = None
    via_bot: object = None


class Press(Struct, frozen=True):
    """This is a press of a button, which Telegram calls a callback query. It has no date."""

    id: str
    sender: User = field(name="from")
    data: str = ""


class Update(Struct, frozen=True):
    """This is one thing that happened. Edits and all other kinds leave both fields empty."""

    update_id: int
    message: Message | None = None
    callback_query: Press | None = None
