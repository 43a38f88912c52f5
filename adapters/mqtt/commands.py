"""This module decides which MQTT messages count as commands."""

from collections.abc import Collection
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from tribunal.adapters.mqtt.settings import MqttSettings
from tribunal.adapters.mqtt.signatures import Signatures
from tribunal.domain.errors import BadInput
from tribunal.domain.records import Command
from tribunal.domain.text import one_line, shortened
from tribunal.domain.time import MINUTE, SECOND, Millis

LIFETIME = MINUTE
MAX_ALIVE = 60
_LONGEST_CAUSE = 160


class MqttCommand(Struct, frozen=True, forbid_unknown_fields=True):
    """This is a command's payload. `time` is when it was sent, in seconds since the epoch."""

    verb: Literal["pause", "resume", "close", "flatten", "approve", "decline"]
    time: Annotated[float, Meta(ge=0, le=1e11)]
    subject: Annotated[str, Meta(max_length=100)] = ""
    signature: str = ""


def signed_verbs(settings: MqttSettings, account: str) -> tuple[str, ...]:
    """The verbs that need a signature: those that risk money. Paper without a secret has none."""
    return ("resume", "approve") if settings.secret or account != "paper" else ()


class CommandFilter:
    """This filter admits a command once, if it is fresh and, where it adds risk, signed."""

    def __init__(self, signatures: Signatures, signed: Collection[str]) -> None:
        self._signatures = signatures
        self._signed = signed
        self._seen: set[MqttCommand] = set()

    def admit(self, payload: bytes, retained: bool, now: Millis) -> Command:
        """Raises `BadInput`, with the reason, for a message that must not be obeyed."""
        try:
            command = msgspec.json.decode(payload, type=MqttCommand)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            cause = shortened(one_line(str(error)), _LONGEST_CAUSE)  # It may quote a whole key.
            raise BadInput(f'Send {{"verb": "pause", "time": UNIX_SECONDS}}: {cause}') from error
        if command.signature:
            # First, so that a command refused below cannot be sent again by whoever read it.
            words = str(int(command.time)), command.verb, command.subject
            self._signatures.spend(command.signature, *words)
        elif command.verb in self._signed:
            raise BadInput(
                f"{command.verb} needs a signature made with mqtt.secret. "
                "Sign it, or use the command line or the dashboard."
            )
        if retained:
            raise BadInput("A retained command is never obeyed. Publish it without that flag.")
        if command.verb in ("close", "approve", "decline") and not command.subject:
            raise BadInput(f"{command.verb} needs a subject.")
        if not _alive(command, now):
            raise BadInput("It has expired: its time is over a minute from the daemon's clock.")
        if not command.signature:  # A flood from others must not shut out the owner.
            self._count(command, now)
        return Command(command.verb, "mqtt", command.subject)

    def _count(self, command: MqttCommand, now: Millis) -> None:
        self._seen = {seen for seen in self._seen if _alive(seen, now)}
        if command in self._seen:
            raise BadInput("It has already been received.")
        if len(self._seen) >= MAX_ALIVE:
            raise BadInput(f"More than {MAX_ALIVE} commands came in a minute.")
        self._seen.add(command)


def _alive(command: MqttCommand, now: Millis) -> bool:
    return abs(now - command.time * SECOND) <= LIFETIME
