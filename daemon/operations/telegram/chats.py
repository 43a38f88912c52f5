"""This module holds the chats that the bot may write to, and sends reports and alerts there."""

from collections.abc import Iterable
from functools import partial

from tribunal.adapters.alerts.notifier import Alert
from tribunal.adapters.telegram.failures import Outage
from tribunal.adapters.telegram.messages import Outgoing, Place
from tribunal.adapters.telegram.outbox import Outbox
from tribunal.adapters.telegram.settings import TelegramSettings
from tribunal.daemon.api import DaemonApi
from tribunal.daemon.operations.telegram.pages import pages
from tribunal.daemon.reports.layout import Part

PART = "telegram"


class Chats:
    """This has an outbox for each owner's chat and for the group, so none delays another."""

    def __init__(self, api: DaemonApi, settings: TelegramSettings) -> None:
        self.for_alerts = settings.alert_chats
        self.outboxes = {
            chat: Outbox(Outage(partial(api.health.report, PART, symbol=str(chat))))
            for chat in filter(None, (*settings.owners, settings.group))
        }

    def put(self, place: Place, message: Outgoing, *, alert: bool = False) -> None:
        self.outboxes[place.chat].put(place, message, alert=alert)

    def post(self, where: Place, messages: Iterable[Outgoing], *, alert: bool = False) -> None:
        """Send new messages to the chat and topic of `where`."""
        for message in messages:
            self.put(Place(where.chat, where.topic), message, alert=alert)

    def send(self, alert: Alert) -> None:
        for chat in self.for_alerts:
            self.post(Place(*chat), alert_pages(alert), alert=True)


def alert_pages(alert: Alert) -> list[Outgoing]:
    return pages([Part(alert.title, text=alert.body)])
