"""This module calls the Bot API through python-telegram-bot. No error from it holds the token."""

import asyncio
import logging
import warnings
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from datetime import timedelta
from typing import Any

import msgspec
import telegram
from telegram import error as errors
from telegram.request import HTTPXRequest
from telegram.warnings import PTBUserWarning

from tribunal.adapters.telegram.failures import (
    AccessRefused,
    BotHeld,
    MessageRefused,
    TelegramFailed,
)
from tribunal.adapters.telegram.messages import Outgoing, Place, Run, Update, User
from tribunal.adapters.telegram.settings import TelegramSettings

REQUEST_SECONDS = 10.0
UPLOAD_SECONDS = 20.0

_LONGEST_CAUSE = 200
_NO_SUCH_CHAT = ("chat not found", "thread not found", "not enough rights", "topic_closed")
_NO_CLIENT = (
    "No connection to Telegram can be set up. Check SSL_CERT_FILE, and that HTTPS_PROXY and "
    "ALL_PROXY name no proxy but an HTTP one."
)
_HELD = (
    "Another program takes this bot's messages, by polling or by a webhook. "
    "Stop it, or make a bot for this daemon alone."
)


class Client:
    """This makes one attempt at each request, and raises `TelegramFailed` if it fails."""

    def __init__(self, settings: TelegramSettings) -> None:
        assert settings.token
        # The library logs addresses and whole answers, and warns of the raw call in `updates`.
        logging.getLogger("telegram").setLevel(logging.CRITICAL + 1)
        warnings.filterwarnings("ignore", category=PTBUserWarning)
        self._token = settings.token.get_secret_value()
        try:
            # `_attempt` limits a whole request, which limits on each read and write would not.
            self._http = HTTPXRequest(
                read_timeout=None,
                write_timeout=None,
                connect_timeout=None,
                media_write_timeout=None,
            )
        except (RuntimeError, OSError, ValueError):
            raise AccessRefused(_NO_CLIENT) from None
        self._bot = telegram.Bot(
            self._token,
            f"{settings.base_url}/bot",
            request=self._http,
            get_updates_request=self._http,
        )

    async def close(self) -> None:
        await self._http.shutdown()

    async def me(self) -> User:
        async with self._attempt():
            return msgspec.convert((await self._bot.get_me()).to_dict(), User)

    async def set_menu(self, commands: Sequence[tuple[str, str]]) -> None:
        async with self._attempt():
            await self._bot.set_my_commands(commands)

    async def updates(self, seconds: int, offset: int | None, limit: int) -> list[Update]:
        """Wait up to `seconds` for updates. Those before `offset` are thereby confirmed.

        The library's own parser is passed by: one update that it could not read would fail the
        whole batch at every retry, and anyone may write to a bot.
        """
        asked = {"timeout": seconds, "offset": offset, "limit": limit}
        kinds = {"allowed_updates": ["message", "callback_query"]}
        async with self._attempt(more_seconds=seconds):
            return [*map(_update, await self._bot.do_api_request("getUpdates", asked | kinds))]

    async def answer(self, press_id: str, text: str) -> None:
        async with self._attempt():
            await self._bot.answer_callback_query(press_id, text or None)

    async def check_chat(self, place: Place) -> None:
        """Show "typing" there, which fails wherever a message would."""
        async with self._attempt(place.chat):
            await self._bot.send_chat_action(place.chat, "typing", place.topic)

    async def send(self, place: Place, message: Outgoing) -> int:
        """Send a message, or replace the one that is at `place`. Return its id."""
        if message.photo:
            async with self._attempt(place.chat, UPLOAD_SECONDS):
                sent = await self._bot.send_photo(
                    place.chat, message.photo, message_thread_id=place.topic
                )
                return sent.message_id
        content: dict[str, Any] = {
            "chat_id": place.chat,
            "text": "".join(run.text for run in message.runs),
            "entities": _entities(message.runs),
            "reply_markup": _markup(message),
            "link_preview_options": telegram.LinkPreviewOptions(is_disabled=True),
        }
        async with self._attempt(place.chat):
            if place.message_id:
                await self._bot.edit_message_text(message_id=place.message_id, **content)
                return place.message_id
            sent = await self._bot.send_message(message_thread_id=place.topic, **content)
            return sent.message_id

    @asynccontextmanager
    async def _attempt(self, chat: int = 0, more_seconds: float = 0) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(REQUEST_SECONDS + more_seconds):
                yield
        except errors.TelegramError as error:
            raise self._translated(error, chat) from None
        except TimeoutError:
            raise TelegramFailed("Telegram does not answer.") from None
        except (LookupError, TypeError, AttributeError, ValueError):
            raise TelegramFailed(
                "The answer is not one of the Bot API. Check telegram.base_url."
            ) from None

    def _translated(self, error: errors.TelegramError, chat: int) -> TelegramFailed:
        said = error.message.replace(self._token.partition(":")[2], "…")[:_LONGEST_CAUSE]
        match error:
            case errors.InvalidToken():
                return AccessRefused(
                    "Telegram refuses the token. Copy it again from @BotFather to telegram.token, "
                    "and restart."
                )
            case errors.Conflict():
                return BotHeld(_HELD)
            case errors.RetryAfter(retry_after=wait):
                seconds = wait.total_seconds() if isinstance(wait, timedelta) else wait
                return TelegramFailed(f"Telegram asks for a wait of {seconds:.0f} s.", seconds)
            case errors.ChatMigrated(new_chat_id=new):
                return AccessRefused(f"The group has a new id. Set telegram.group to {new}.")
            case errors.BadRequest() if not any(words in said.lower() for words in _NO_SUCH_CHAT):
                return MessageRefused(f"Telegram refused a request: {said}")
            case errors.BadRequest() | errors.Forbidden() if chat:
                cure = "add the bot to that group" if chat < 0 else "send the bot /start from there"
                return AccessRefused(
                    f"The bot cannot write to chat {chat} ({said}). Check the id, and {cure}."
                )
        return TelegramFailed(f"Telegram cannot be reached: {said}")


def _update(fields: dict[str, Any]) -> Update:
    try:
        return msgspec.convert(fields, Update)
    except msgspec.ValidationError:
        return Update(int(fields["update_id"]))


def _entities(runs: Sequence[Run]) -> list[telegram.MessageEntity]:
    entities, offset = [], 0
    for run in runs:
        if run.style and run.text:
            entities.append(telegram.MessageEntity(run.style, offset, run.length))
        offset += run.length
    return entities


def _markup(message: Outgoing) -> telegram.TelegramObject | None:
    if message.keyboard:
        return telegram.ReplyKeyboardMarkup(message.keyboard, resize_keyboard=True)
    rows = [
        [telegram.InlineKeyboardButton(label, callback_data=key) for label, key in row]
        for row in message.buttons
    ]
    return telegram.InlineKeyboardMarkup(rows) if rows else None
