"""This module delivers alerts through Apprise, with a thread for each destination."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from threading import Event, Thread
from typing import NamedTuple, Protocol, TypeAlias

import structlog
from apprise import Apprise, AppriseAsset, NotifyFormat, NotifyType
from pydantic import SecretStr

from tribunal.domain.errors import BadInput

BACKLOG = 100
RETRY_SECONDS = 30.0
GIVE_UP_SECONDS = 6 * 3600
LAST_TRY_SECONDS = 5.0
_SAME_MOMENT_SECONDS = 1.0
"""The bot and Apprise are given one alert in turn, in either order."""

Chat: TypeAlias = tuple[int, int | None]
Chats: TypeAlias = Iterable[Chat]

log = structlog.get_logger()


class Alert(NamedTuple):
    """An alert is one message for the owner."""

    title: str
    body: str
    kind: NotifyType = NotifyType.INFO


class AlertSink(Protocol):
    """This is anything that takes alerts for the owner."""

    def send(self, alert: Alert) -> None:
        """Never waits."""


@dataclass(eq=False)
class _Delivery:
    """This is one alert on its way to one address. `taken` names the recipients that have it."""

    alert: Alert
    told: frozenset[str]
    since: float = field(default_factory=time.monotonic)
    taken: set[str] = field(default_factory=set)


class Notifier:
    """The notifier queues each alert for every destination. A dead one delays no other.

    `told` lists the Telegram chats, each with its topic, that have the alerts by another way.
    """

    def __init__(self, urls: Sequence[SecretStr], told: Callable[[], Chats] = tuple) -> None:
        self._told = told
        self._destinations = [_Destination(number, url) for number, url in enumerate(urls, 1)]
        self._left_out: deque[tuple[float, Alert, set[str]]] = deque(maxlen=BACKLOG)

    @property
    def has_delivered(self) -> bool:
        return any(destination.has_delivered for destination in self._destinations)

    def reads_updates_of(self, bot_token: str) -> bool:
        """Whether an address names no chat, so that Apprise would poll that bot to find one."""
        services = (vars(each) for own in self._destinations for each in own.apprise)
        return any(s.get("bot_token") == bot_token and not s["targets"] for s in services)

    def start(self) -> None:
        for destination in self._destinations:
            destination.start()

    def send(self, alert: Alert) -> None:
        """Never waits. A destination that is behind loses its oldest alerts."""
        told = frozenset(map(repr, self._told()))
        self._left_out.append((time.monotonic(), alert, set(told)))
        for destination in self._destinations:
            destination.put(_Delivery(alert, told))

    def take_over(self, chat: Chat, since: float) -> None:
        """Send a chat, once, the alerts it was left out of since then, by the monotonic clock."""
        name = repr(chat)
        for sent_at, alert, told in self._left_out:
            if name in told and sent_at >= since - _SAME_MOMENT_SECONDS:
                told.remove(name)
                for destination in self._destinations:
                    if name in destination.chats:
                        destination.put(_Delivery(alert, destination.chats - {name}, sent_at))

    def stop(self) -> None:
        """Gives what is still queued one last try."""
        deadline = time.monotonic() + LAST_TRY_SECONDS
        for destination in self._destinations:
            destination.stopping = True
            destination.wake.set()
        for destination in self._destinations:
            destination.join(max(0, deadline - time.monotonic()))


class _Destination(Thread):
    """This queues one address's alerts, and delivers and retries them in its own thread."""

    def __init__(self, number: int, url: SecretStr) -> None:
        super().__init__(name="alerts", daemon=True)
        self._number = number
        # With no image, a chat service has no reason to fetch anything from a third party.
        self.apprise = Apprise(asset=AppriseAsset(app_id="Tribunal", image_url_mask=""))
        if not self.apprise.add(url.get_secret_value()):
            raise BadInput(
                f"Item {number} of alerts.urls is not an address that Apprise knows. "
                "Write one such as tgram://BOT_TOKEN/CHAT_ID or ntfys://TOPIC."
            )
        bots = (vars(service) for service in self.apprise if "bot_token" in vars(service))
        self.chats = frozenset(repr(chat) for bot in bots for chat in bot.get("targets", ()))
        self._failing = False
        self.arrivals: deque[_Delivery] = deque(maxlen=BACKLOG)
        self.wake = Event()
        self.stopping = False
        self.has_delivered = False

    def put(self, delivery: _Delivery) -> None:
        self.arrivals.append(delivery)
        self.wake.set()

    def run(self) -> None:
        waiting: deque[_Delivery] = deque(maxlen=BACKLOG)
        last_round = False
        while not last_round:
            self.wake.wait(RETRY_SECONDS if waiting else None)
            self.wake.clear()
            last_round = self.stopping
            while self.arrivals:
                waiting.append(self.arrivals.popleft())
            failures = 0
            # Alerts that no recipient has yet go before those that only some have refused.
            for delivery in sorted(waiting, key=lambda each: bool(each.taken)):
                taken = len(delivery.taken)
                if time.monotonic() - delivery.since > GIVE_UP_SECONDS or self._deliver(delivery):
                    waiting.remove(delivery)
                elif len(delivery.taken) == taken and (failures := failures + 1) == 3:
                    break  # Fewer failures may be caused by the messages themselves.

    def _deliver(self, delivery: _Delivery) -> bool:
        alert, earlier = delivery.alert, delivery.told | delivery.taken
        # An address may hold several recipients. Each service asks these two methods whom to
        # skip, but Apprise's own remember nothing from one call to the next.
        for service in self.apprise:
            vars(service).update(
                retry=0,  # The retries are ours.
                is_delivered=lambda key, per_message=False: repr(key) in earlier,
                mark_delivered=lambda key, per_message=False: delivery.taken.add(repr(key)),
            )
        # Discord and Slack would obey an @everyone that came in outside text.
        body = alert.body.replace("@", "@\u200b")
        sent = bool(self.apprise.notify(body, alert.title, alert.kind, NotifyFormat.TEXT))
        if not sent and not self._failing:
            log.warning("alert.failed", destination=self._number)
        self._failing = not sent
        self.has_delivered |= sent or bool(delivery.taken)
        return sent
