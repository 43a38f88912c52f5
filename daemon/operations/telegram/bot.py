"""This module runs the Telegram bot: it answers the owner's commands, and sends the alerts."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

import msgspec
import structlog

from tribunal.adapters.alerts.notifier import Alert
from tribunal.adapters.store.queries import Queries
from tribunal.adapters.telegram.failures import AccessRefused, Outage, TelegramFailed
from tribunal.adapters.telegram.messages import Outgoing, Place, Update
from tribunal.adapters.telegram.polling import poll
from tribunal.adapters.telegram.settings import Address, TelegramSettings
from tribunal.adapters.threads import OneAtATime, in_thread
from tribunal.daemon.api import DaemonApi
from tribunal.daemon.operations.alerts import Alerts
from tribunal.daemon.operations.telegram.admission import Admission, Request
from tribunal.daemon.operations.telegram.chats import PART, Chats, alert_pages
from tribunal.daemon.operations.telegram.controls import Controls
from tribunal.daemon.operations.telegram.menu import ALIASES, HELP, MENU
from tribunal.daemon.operations.telegram.pages import pages
from tribunal.daemon.operations.telegram.reports import FROM_MEMORY, FROM_STORE, Question
from tribunal.daemon.reports.layout import Part
from tribunal.domain.analysis.decision import Decision
from tribunal.domain.errors import TribunalError
from tribunal.domain.records import Notice, Record
from tribunal.domain.status import Overview

if TYPE_CHECKING:
    from tribunal.adapters.telegram.client import Client

READ_SECONDS = 5.0
LAST_TRY_SECONDS = 3.0

_SPENT = "This button is old, or was used already. Nothing was done."
_HASTY = "These buttons had only just appeared. Nothing was done. Press again if you mean it."

log = structlog.get_logger()


class Bot:
    """This connects the chats to the daemon. Nothing that the daemon calls on it ever waits."""

    def __init__(self, api: DaemonApi, settings: TelegramSettings, store: Queries | None) -> None:
        self._api, self._settings, self._store = api, settings, store
        self._admission = Admission(settings, lambda: api.overview().time)
        self._chats = Chats(api, settings)
        self._controls = controls = Controls(api, self._chats)
        self._commands = {
            "pause": controls.pause,
            "resume": controls.resume,
            "close": controls.close,
            "flatten": controls.flatten,
            "approve": controls.list_waiting,
        }
        self._polling = Outage(partial(api.health.report, PART))
        self._from_memory, self._from_store = OneAtATime(), OneAtATime()
        self.alerts = Alerts(api, self._chats, api.overview().account_name)

    def told(self) -> list[Address]:
        """The chats that get their alerts from the bot: all, unless Telegram refuses it.

        Through any other failure the alerts are kept, and so would come twice in the end.
        """

        def is_refused(chat: int) -> bool:
            outages = self._polling, self._chats.outboxes[chat].outage
            return any(isinstance(outage.reported, AccessRefused) for outage in outages)

        return [(chat, topic) for chat, topic in self._chats.for_alerts if not is_refused(chat)]

    def fall_back_on(self, take_over: Callable[[Address, float], None]) -> None:
        """At a refusal, call `take_over` with each such chat and its oldest unsent alert's time."""
        outboxes = self._chats.outboxes

        def hand_over() -> None:
            for chat in set(self._chats.for_alerts).difference(self.told()):
                take_over(chat, outboxes[chat[0]].behind_since)

        for outage in (self._polling, *(outbox.outage for outbox in outboxes.values())):
            outage.on_refusal = hand_over

    def on_publish(self, published: Record | Notice) -> None:
        match published:
            case Decision():
                self._controls.on_decision(published)
            case Notice(event="entry.awaiting"):
                for entry in self._api.overview().waiting:
                    for chat in self._chats.for_alerts:
                        if entry.id == published.fields["decision"]:
                            self._controls.show_entry(entry, Place(*chat), alert=True)
            case _:
                self.alerts.on_publish(published)

    async def run(self) -> None:
        """Serve until cancelled. A fault shows in health until a later run works."""
        try:
            await self._serve(await in_thread(open_client, self._settings))
        except AccessRefused as refusal:
            self._polling.failed(refusal)
        except Exception as fault:
            self._polling.failed(AccessRefused(f"{type(fault).__name__}; see the log"))
            raise

    async def flush(self) -> None:
        """Give what is still queued a last chance, as the daemon stops."""
        with suppress(TimeoutError):
            async with asyncio.timeout(LAST_TRY_SECONDS):
                for outbox in self._chats.outboxes.values():
                    if not outbox.outage.reported:
                        await outbox.empty.wait()

    async def _serve(self, client: "Client") -> None:
        try:
            async with asyncio.TaskGroup() as tasks:

                def on_update(update: Update, bot_name: str) -> None:
                    # Each has its own task, so that a slow one never holds up /flatten.
                    for work in self._work_for(update, bot_name, client):
                        tasks.create_task(_contained(work))

                for outbox in self._chats.outboxes.values():
                    tasks.create_task(outbox.run(client))
                await poll(client, MENU, on_update, self._polling)
        finally:
            await client.close()

    def _work_for(self, update: Update, bot_name: str, client: "Client") -> list[Awaitable[None]]:
        if update.message and (request := self._admission.request(update.message, bot_name)):
            return [self._answer(request)]
        if (press := update.callback_query) and self._admission.admits(press):
            if self._controls.is_hasty(press.data):
                return [client.answer(press.id, _HASTY)]
            if action := self._controls.take(press.data):
                return [action(), client.answer(press.id, "")]
            return [client.answer(press.id, _SPENT)]
        return []

    async def _answer(self, request: Request) -> None:
        name, where = ALIASES.get(request.name, request.name), request.where
        if request.old:
            said = "is over a minute old, or from before a restart, so nothing was done for it now."
            self._chats.post(where, pages([], f"/{request.name} {said}"))
        elif name in self._commands:
            await self._commands[name](request.subject, where)
        elif name in FROM_MEMORY | FROM_STORE:
            self._chats.post(where, await self._report(name, request.subject))
        else:
            self._chats.post(where, [HELP])

    async def _report(self, name: str, subject: str) -> list[Outgoing]:
        # A copy, since the engine goes on changing trades while the thread reads them.
        encoded = msgspec.msgpack.encode(self._api.overview())
        question = Question(msgspec.msgpack.decode(encoded, type=Overview), subject, self._store)
        turns = self._from_store if name in FROM_STORE else self._from_memory
        try:
            report = (FROM_MEMORY | FROM_STORE)[name]
            return await turns.run(partial(report, question), READ_SECONDS)
        except TimeoutError:
            return pages([], "The database does not answer. /status and /positions still work.")
        except TribunalError as error:
            return pages([Part("", text=str(error))])


def open_client(settings: TelegramSettings) -> "Client":
    """Loading the library and the certificates takes long enough to belong in a thread."""
    from tribunal.adapters.telegram.client import Client

    return Client(settings)


async def send_once(settings: TelegramSettings, alert: Alert) -> list[Address]:
    """Try one alert with no daemon running. Return the chats that took it."""
    told: list[Address] = []

    async def send(chat: Address) -> None:
        with suppress(TelegramFailed):
            await client.send(Place(*chat), alert_pages(alert)[0])
            told.append(chat)

    with suppress(AccessRefused):
        client = open_client(settings)
        await asyncio.gather(*map(send, settings.alert_chats))
        await client.close()
    return told


async def _contained(work: Awaitable[None]) -> None:
    try:
        await work
    except TelegramFailed:
        pass  # A press that goes unanswered only keeps its spinner a little longer.
    except Exception:
        log.exception("service.failed", service=PART)
