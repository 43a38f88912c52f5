"""Delivery through Apprise, from a thread for each destination: a dead one delays no other."""

import time
from collections import deque
from collections.abc import Sequence
from threading import Event, Thread
from typing import NamedTuple

import structlog
from apprise import Apprise, AppriseAsset, NotifyFormat, NotifyType
from pydantic import SecretStr

from domain.errors import BadInput

BACKLOG = 100
RETRY_SECONDS = 30.0
GIVE_UP_SECONDS = 6 * 3600
LAST_TRY_SECONDS = 5.0

log = structlog.get_logger()


class Alert(NamedTuple):
    title: str
    body: str
    kind: NotifyType = NotifyType.INFO


class Notifier:
    def __init__(self, urls: Sequence[SecretStr]) -> None:
        self._destinations = [_Destination(number, url) for number, url in enumerate(urls, 1)]

    @property
    def has_delivered(self) -> bool:
        return any(destination.has_delivered for destination in self._destinations)

    def start(self) -> None:
        for destination in self._destinations:
            destination.start()

    def send(self, alert: Alert) -> None:
        """Never waits. A destination that is behind loses its oldest alerts."""
        for destination in self._destinations:
            destination.arrivals.append((time.monotonic(), alert))
            destination.wake.set()

    def stop(self) -> None:
        """Gives what is still queued one last try."""
        deadline = time.monotonic() + LAST_TRY_SECONDS
        for destination in self._destinations:
            destination.stopping = True
            destination.wake.set()
        for destination in self._destinations:
            destination.join(max(0, deadline - time.monotonic()))


class _Destination(Thread):
    def __init__(self, number: int, url: SecretStr) -> None:
        super().__init__(name="alerts", daemon=True)
        self._number = number
        # With no image, a chat service has no reason to fetch anything from a third party.
        self._apprise = Apprise(asset=AppriseAsset(app_id="Tribunal", image_url_mask=""))
        if not self._apprise.add(url.get_secret_value()):
            raise BadInput(
                f"Item {number} of alerts.urls is not an address that Apprise knows. "
                "Write one such as tgram://BOT_TOKEN/CHAT_ID or ntfys://TOPIC."
            )
        self._failing = False
        self.arrivals: deque[tuple[float, Alert]] = deque(maxlen=BACKLOG)
        self.wake = Event()
        self.stopping = False
        self.has_delivered = False

    def run(self) -> None:
        waiting: deque[tuple[float, Alert]] = deque(maxlen=BACKLOG)
        last_round = False
        while not last_round:
            self.wake.wait(RETRY_SECONDS if waiting else None)
            self.wake.clear()
            last_round = self.stopping
            while self.arrivals:
                waiting.append(self.arrivals.popleft())
            failures = 0
            for item in list(waiting):
                if time.monotonic() - item[0] > GIVE_UP_SECONDS or self._deliver(item[1]):
                    waiting.remove(item)
                elif (failures := failures + 1) == 3:  # Fewer may be the messages' own fault.
                    break

    def _deliver(self, alert: Alert) -> bool:
        # Discord and Slack would obey an @everyone that came in outside text.
        body = alert.body.replace("@", "@\u200b")
        sent = bool(self._apprise.notify(body, alert.title, alert.kind, NotifyFormat.TEXT))
        if not sent and not self._failing:
            log.warning("alert.failed", destination=self._number)
        self._failing = not sent
        self.has_delivered |= sent
        return sent
