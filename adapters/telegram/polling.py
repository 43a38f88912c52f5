"""This module fetches the bot's updates by long polling, so the daemon opens no port."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from tribunal.adapters.telegram.failures import Outage, TelegramFailed
from tribunal.adapters.telegram.messages import Update

if TYPE_CHECKING:
    from tribunal.adapters.telegram.client import Client

POLL_SECONDS = 20
BATCH = 100
REST_SECONDS = 0.1


async def poll(
    client: "Client",
    menu: Sequence[tuple[str, str]],
    on_update: Callable[[Update, str], None],
    outage: Outage,
) -> None:
    """Hand on each update with the bot's name, until cancelled. `menu` lists the commands."""
    name, offset = None, None
    while True:
        try:
            if name is None:
                name = (await client.me()).username
                with suppress(TelegramFailed):  # The commands work without their menu.
                    await client.set_menu(menu)
            updates = await client.updates(POLL_SECONDS, offset, BATCH)
        except TelegramFailed as error:
            await asyncio.sleep(outage.failed(error))
            continue
        outage.worked()
        # No offset is kept once it is confirmed: after a quiet week the ids may start lower.
        offset = updates[-1].update_id + 1 if updates else None
        for update in updates:
            on_update(update, name)
        await asyncio.sleep(REST_SECONDS)  # However many write to the bot, trading keeps the loop.
