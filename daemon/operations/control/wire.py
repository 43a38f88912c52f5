"""The socket carries one MessagePack request and one reply, each ended by a half-close."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from tribunal.domain.records import CommandResult, Verb
from tribunal.domain.status import Overview

NAME = "control.sock"
MAX_REQUEST = 8192
MAX_SUBJECT = 100
_LONGEST_ADDRESS = 100


class ControlRequest(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """This is a command, a request for status or for a market's facts, or a signal.

    A signal's `subject` is its analyst, and its `body` is what the signal route takes.
    """

    verb: Literal["status", "market", "signal"] | Verb
    subject: Annotated[str, Meta(max_length=MAX_SUBJECT)] = ""
    body: bytes = b""


class ControlReply(Struct, frozen=True):
    """This is the daemon's answer: the command's result and its overview, or else an `answer`."""

    overview: Overview | None = None
    command_result: CommandResult | None = None
    error: str = ""
    answer: dict[str, Any] = {}


@contextmanager
def address(directory: Path) -> Iterator[str]:
    """A socket's address holds about 100 bytes, so a deep directory is named by a descriptor."""
    if len(os.fsencode(directory / NAME)) <= _LONGEST_ADDRESS:
        yield str(directory / NAME)
        return
    descriptor = os.open(directory, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield f"/proc/self/fd/{descriptor}/{NAME}"
    finally:
        os.close(descriptor)
