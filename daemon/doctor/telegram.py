"""This check tries the Telegram bot. It sends no message, and takes none from the daemon."""

from contextlib import suppress

from tribunal.adapters.telegram.messages import Place
from tribunal.adapters.threads import in_thread
from tribunal.daemon.operations.current import current_overview
from tribunal.daemon.settings.root import Settings
from tribunal.domain.errors import TribunalError, Unavailable
from tribunal.domain.status import Overview
from tribunal.domain.trading.account import Mode

LISTEN_SECONDS = 4


async def try_telegram(settings: Settings, mode: Mode) -> str:
    from tribunal.adapters.telegram.client import Client

    client, chats = Client(settings.telegram), settings.telegram.alert_chats
    try:
        me = await client.me()
        for chat in chats:
            await client.check_chat(Place(*chat))
        # A poll would cut off the daemon's own, so a running daemon is asked instead.
        if overview := await in_thread(_running, settings, mode):
            if causes := [issue.cause for issue in overview.issues if issue.part == "telegram"]:
                raise Unavailable(f"The running daemon reports: {causes[0]}")
        else:
            await client.updates(LISTEN_SECONDS, None, 1)
    finally:
        await client.close()
    return f"@{me.username} can write to {', '.join(str(chat) for chat, _ in chats)}."


def _running(settings: Settings, mode: Mode) -> Overview | None:
    with suppress(TribunalError):
        overview, state = current_overview(settings, mode)
        return overview if state == "running" else None
    return None
