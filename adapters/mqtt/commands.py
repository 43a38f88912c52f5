"""Which MQTT messages count as commands: fresh ones, once each."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from domain.errors import BadInput
from domain.records import Instruction
from domain.time import MINUTE, SECOND, Millis

LIFETIME = MINUTE
MAX_ALIVE = 60


class Command(Struct, frozen=True, forbid_unknown_fields=True):
    """`time` is when it was sent, in seconds since the epoch."""

    verb: Literal["pause", "resume", "close", "flatten", "approve"]
    time: Annotated[float, Meta(ge=0, le=1e11)]
    subject: Annotated[str, Meta(max_length=100)] = ""


class Commands:
    def __init__(self) -> None:
        self._seen: set[Command] = set()

    def admit(self, payload: bytes, retained: bool, now: Millis) -> Instruction:
        """Raises `BadInput`, with the reason, for a message that must not be obeyed."""
        if retained:
            raise BadInput("A retained command is never obeyed. Publish it without that flag.")
        try:
            command = msgspec.json.decode(payload, type=Command)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise BadInput(f'Send {{"verb": "pause", "time": UNIX_SECONDS}}: {error}') from error
        if command.verb in ("close", "approve") and not command.subject:
            raise BadInput(f"{command.verb} needs a subject.")
        if not _alive(command, now):
            raise BadInput("It has expired: its time is over a minute from the daemon's clock.")
        self._seen = {seen for seen in self._seen if _alive(seen, now)}
        if command in self._seen:
            raise BadInput("It has already been received.")
        if len(self._seen) >= MAX_ALIVE:
            raise BadInput(f"More than {MAX_ALIVE} commands came in a minute.")
        self._seen.add(command)
        return Instruction(command.verb, "mqtt", command.subject)


def _alive(command: Command, now: Millis) -> bool:
    return abs(now - command.time * SECOND) <= LIFETIME
