"""This module queues the messages for one chat, and delivers and retries them."""

import asyncio
import math
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from time import monotonic
from typing import TYPE_CHECKING

import structlog

from tribunal.adapters.telegram.failures import MessageRefused, Outage, TelegramFailed
from tribunal.adapters.telegram.messages import Outgoing, Place

if TYPE_CHECKING:
    from tribunal.adapters.telegram.client import Client

BACKLOG = 100
REPLY_SECONDS = 120.0
ALERT_SECONDS = 6 * 3600.0

log = structlog.get_logger()


@dataclass(eq=False)
class _Queued:
    """This is a message that waits its turn, until `expires`."""

    place: Place
    message: Outgoing
    expires: float


class Outbox:
    """This holds one chat's messages. Replies go before alerts, and are given up sooner."""

    def __init__(self, outage: Outage) -> None:
        self.outage = outage
        self._replies: deque[_Queued] = deque(maxlen=BACKLOG)
        self._alerts: deque[_Queued] = deque(maxlen=BACKLOG)
        self._wake = asyncio.Event()
        self.empty = asyncio.Event()
        self.empty.set()

    @property
    def behind_since(self) -> float:
        """When the oldest alert that still waits was queued, by the monotonic clock."""
        return self._alerts[0].expires - ALERT_SECONDS if self._alerts else math.inf

    def put(self, place: Place, message: Outgoing, *, alert: bool) -> None:
        """Never waits. A chat that is behind loses its oldest messages."""
        queue, seconds = (self._alerts, ALERT_SECONDS) if alert else (self._replies, REPLY_SECONDS)
        queue.append(_Queued(place, message, monotonic() + seconds))
        self.empty.clear()
        self._wake.set()

    async def run(self, client: "Client") -> None:
        while True:
            self._wake.clear()
            if not (queue := self._replies or self._alerts):
                self.empty.set()
                await self._wake.wait()
                continue
            first = queue[0]
            try:
                if monotonic() < first.expires:
                    await self._send(client, first)
                elif not self._alerts:
                    self.outage.worked()  # This chat gets only replies, so nothing would retry.
            except TelegramFailed as error:
                await self._hold_off(error)
            else:
                with suppress(ValueError):  # Newer messages may have pushed it out.
                    queue.remove(first)

    async def _send(self, client: "Client", queued: _Queued) -> None:
        place = queued.place
        try:
            place.sent_at = monotonic()  # It may show before Telegram answers.
            place.message_id = await client.send(place, queued.message)
            place.sent_at = monotonic()
        except MessageRefused as refusal:
            if place.message_id:  # The message to be replaced may have been deleted.
                place.message_id = None
                await self._send(client, queued)
            else:
                log.warning("telegram.refused", chat=place.chat, cause=str(refusal))
        self.outage.worked()

    async def _hold_off(self, error: TelegramFailed) -> None:
        """Wait as long as Telegram asks. A new message cuts any further wait short."""
        seconds = self.outage.failed(error)
        await asyncio.sleep(error.wait)
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds - error.wait):
                await self._wake.wait()
