"""This module sorts Telegram's failures by remedy, and decides when they are an incident."""

import math
from collections.abc import Callable
from time import monotonic

from tribunal.domain.errors import Unavailable

GRACE_SECONDS = 20.0
QUIET_SECONDS = 60.0
SHORTEST_WAIT = 1.0
LONGEST_WAIT = 30.0


class TelegramFailed(Unavailable):
    """A request failed. `wait` is how many seconds Telegram asks us to hold off."""

    def __init__(self, cause: str, wait: float = 0) -> None:
        super().__init__(cause)
        self.wait = wait


class AccessRefused(TelegramFailed):
    """Telegram refuses the token or the chat, and will until the owner acts."""


class BotHeld(TelegramFailed):
    """Another poller, or a webhook, takes the bot's updates."""


class MessageRefused(TelegramFailed):
    """Telegram will never take this one message."""


class Outage:
    """This follows one task's failures, paces its retries, and reports those that last.

    `reported` is the failure that health now shows. `on_refusal` hears of each `AccessRefused`.
    """

    def __init__(self, report: Callable[[str | None], None]) -> None:
        self._report = report
        self._since: float | None = None
        self._held_at = -math.inf
        self.reported: TelegramFailed | None = None
        self.on_refusal: Callable[[], None] = lambda: None

    def failed(self, error: TelegramFailed) -> float:
        """Return the seconds to wait, which double as the outage goes on."""
        now = monotonic()
        self._since = self._since or now
        if isinstance(error, BotHeld):
            self._held_at = now
        lasted = now - self._since
        if isinstance(error, AccessRefused) or lasted + error.wait >= GRACE_SECONDS:
            self.reported = error
            if isinstance(error, AccessRefused):
                self.on_refusal()
            self._report(str(error))
        return max(error.wait, min(max(lasted, SHORTEST_WAIT), LONGEST_WAIT))

    def worked(self) -> None:
        # Two pollers take turns to succeed, so one success does not show that the other has gone.
        if monotonic() - self._held_at >= QUIET_SECONDS:
            self._since = self.reported = None
            self._report(None)
