"""This module starts each service that is switched on, and keeps its failures from the engine."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from typing import TYPE_CHECKING, TypeAlias

import structlog

from tribunal.adapters.alerts.heartbeat import beat
from tribunal.adapters.store.store import Store
from tribunal.adapters.threads import in_thread
from tribunal.daemon.api import DaemonApi
from tribunal.daemon.operations.auditions import ReportHealth, follow_auditions
from tribunal.daemon.operations.control.server import ControlServer
from tribunal.daemon.operations.inbox import SignalInbox
from tribunal.daemon.operations.systemd import feed_watchdog, notify, status_line
from tribunal.daemon.settings.root import Settings
from tribunal.domain.errors import BadInput
from tribunal.domain.records import Listener
from tribunal.domain.time import DAY, Millis
from tribunal.domain.trading.account import Mode

if TYPE_CHECKING:
    from tribunal.daemon.operations.alerts import Alerts

RESTART_SECONDS = 30.0
PRUNE_SECONDS = 3600.0

Service: TypeAlias = Callable[[], Awaitable[None]]

log = structlog.get_logger()


def check_operations(settings: Settings) -> None:
    """Check the alert URLs and MQTT certificates, offline. Raise `BadInput` if they are wrong."""
    if settings.alerts.urls:
        from tribunal.adapters.alerts.notifier import Notifier

        notifier, token = Notifier(settings.alerts.urls), settings.telegram.token
        if token and notifier.reads_updates_of(token.get_secret_value()):
            raise BadInput(
                "An address in alerts.urls has the bot of [telegram] and no chat id, so it would "
                "take the bot's messages to find one. Remove it: the bot sends the alerts itself."
            )
    if settings.mqtt.host:
        from tribunal.adapters.mqtt.connection import tls_context

        tls_context(settings.mqtt)


@asynccontextmanager
async def operate(
    api: DaemonApi,
    settings: Settings,
    mode: Mode,
    store: Store | None,
    inbox: SignalInbox | None = None,
    report_health: ReportHealth = lambda *_: None,
) -> AsyncIterator[None]:
    """On entry the control socket listens, and systemd is told that the daemon is ready.

    With no store the process may go on to trade, so systemd is not told that it is stopping.
    """
    async with AsyncExitStack() as stack:

        def start(name: str, service: Service) -> None:
            stack.push_async_callback(_stop, asyncio.create_task(_supervise(name, service)))

        start("control", ControlServer(api, settings.directory(mode), inbox).run)
        start("watchdog", partial(feed_watchdog, api))
        if store and (days := settings.store.retention_days):
            start("retention", partial(_prune_transcripts, api, store, days))
        if store and (days := settings.store.journal_days):
            start("journal retention", partial(_prune_journal, api, store, days))
        if url := settings.alerts.heartbeat_url:
            start("heartbeat", partial(beat, url, api.making_progress))
        if settings.mqtt.host:
            from tribunal.daemon.operations.mqtt import Bridge
            from tribunal.daemon.operations.mqtt_signals import signal_connection

            bridge = Bridge(api, settings.mqtt, settings.account(mode))
            start("mqtt", bridge.connection.run)
            start("mqtt state", bridge.keep_state)
            stack.callback(api.subscribe(bridge.on_publish))
            if inbox and inbox.names:
                signals = signal_connection(inbox, settings.mqtt, settings.account(mode))
                start("mqtt signals", signals.run)
        _start_alerts(stack, start, api, settings, mode, store)
        await asyncio.sleep(0)
        notify("READY=1", status_line(api))
        if store:
            start("auditions", partial(follow_auditions, api, settings, mode, report_health))
            stack.callback(notify, "STOPPING=1")
        yield


def _start_alerts(
    stack: AsyncExitStack,
    start: Callable[[str, Service], None],
    api: DaemonApi,
    settings: Settings,
    mode: Mode,
    store: Store | None,
) -> None:
    """Start the Telegram bot and Apprise, which leaves out the chats that the bot reaches."""

    def follow(alerts: "Alerts", listener: Listener) -> None:
        stack.push(alerts.at_exit)
        stack.callback(api.subscribe(listener))
        if store and (hour := settings.alerts.summary_hour) >= 0:
            start("summary", partial(alerts.summarise_daily, store, hour))

    bot = None
    if settings.telegram.token:
        from tribunal.daemon.operations.telegram.bot import Bot

        bot = Bot(api, settings.telegram, store)
    if settings.alerts.urls:
        from tribunal.adapters.alerts.notifier import Notifier
        from tribunal.daemon.operations.alerts import Alerts

        notifier = Notifier(settings.alerts.urls, bot.told if bot else tuple)
        notifier.start()
        stack.push_async_callback(asyncio.to_thread, notifier.stop)
        alerts = Alerts(api, notifier, settings.account(mode))
        follow(alerts, alerts.on_publish)
        if bot:
            bot.fall_back_on(notifier.take_over)
    if bot:  # It stops first, so that Apprise can still take over its last alerts.
        start("telegram", bot.run)
        stack.push_async_callback(bot.flush)
        follow(bot.alerts, bot.on_publish)


async def _prune_transcripts(api: DaemonApi, store: Store, days: int) -> None:
    while True:
        if total := await _prune(store.prune_transcripts, api.overview().time - days * DAY):
            log.info("dossiers.pruned", count=total)
        await asyncio.sleep(PRUNE_SECONDS)


async def _prune_journal(api: DaemonApi, store: Store, days: int) -> None:
    while True:
        await _prune(store.prune_journal, api.overview().time - days * DAY)
        await asyncio.sleep(PRUNE_SECONDS)


async def _prune(delete_batch: Callable[[Millis], int], before: Millis) -> int:
    """Delete old rows in small batches, so that a commit never waits long for the connection."""
    total = 0
    while deleted := await in_thread(delete_batch, before):
        total += deleted
        await asyncio.sleep(0.05)
    return total


async def _supervise(name: str, service: Service) -> None:
    while True:
        try:
            return await service()
        except Exception:
            log.exception("service.failed", service=name)
        await asyncio.sleep(RESTART_SECONDS)


async def _stop(task: asyncio.Task[None]) -> None:
    task.cancel()
    await asyncio.wait([task])
