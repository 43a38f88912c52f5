"""Records, which are saved in the store, and notices, which are published to listeners."""

from collections.abc import Callable
from decimal import Decimal
from typing import Literal, TypeAlias

from msgspec import Struct

from tribunal.domain.analysis.decision import Decision, Transcript
from tribunal.domain.analysis.forecast import Forecast
from tribunal.domain.analysis.verdict import AnalystId
from tribunal.domain.time import Millis
from tribunal.domain.trading.trade import Trade


class Document(Struct, frozen=True, gc=False):
    """A named piece of state that replaces its last version, such as the budget or a record."""

    key: str
    value: object


class TrustPoint(Struct, frozen=True):
    """An analyst's trust, recorded once a day."""

    analyst: AnalystId
    time: Millis
    trust: float


Verb: TypeAlias = Literal["pause", "resume", "close", "write_off", "flatten", "approve", "decline"]


class Command(Struct, frozen=True):
    """An operator's command. `subject` is the symbol to close or a waiting entry's id."""

    verb: Verb
    origin: Literal["cli", "dashboard", "mqtt", "telegram", "replay"]
    subject: str = ""


class CommandResult(Struct, frozen=True):
    """The answer to a command, which is also saved as its audit row."""

    command: Command
    time: Millis
    accepted: bool
    message: str


class JournalChunk(Struct, frozen=True):
    """One row of the event journal. A run of the daemon numbers its rows from 0.

    A `checkpoint` holds the engine's whole state, and `steps` holds events with their results.
    `end` holds the last steps of a run that stopped cleanly. `version` is Tribunal's.
    """

    run: str
    number: int
    time: Millis
    kind: Literal["checkpoint", "steps", "end"]
    version: str
    body: bytes


Record: TypeAlias = (
    Decision | Transcript | Forecast | Trade | TrustPoint | CommandResult | Document | JournalChunk
)
"""Saving a record again, under the same id or key, replaces it."""

Level: TypeAlias = Literal["debug", "info", "warning", "error", "critical"]


class Notice(Struct, frozen=True, gc=False):
    """Something that happened: a log line, and perhaps an alert. `event` is a stable name."""

    event: str
    level: Level
    fields: dict[str, str | int | float | bool | Decimal | None]


Listener: TypeAlias = Callable[[Record | Notice], None]
"""Called on the event loop, so it must not wait. Trades change later: read them at once."""
