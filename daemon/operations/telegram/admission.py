"""This module decides which messages and presses are the owner's, and whether they are new."""

import math
import re
from collections import deque
from time import monotonic
from typing import NamedTuple

import structlog

from tribunal.adapters.telegram.messages import Message, Place, Press, User
from tribunal.adapters.telegram.settings import TelegramSettings
from tribunal.domain.time import MINUTE, SECOND, Clock

OLDEST = MINUTE
MOST_A_MINUTE = 60
LOG_SECONDS = 10.0

_COMMAND = re.compile(r"/([a-z]{1,32})(?:_(\w{1,64}))?(?:@(\w+))?(?:\s+(.*))?", re.I | re.S)
_LONGEST_SUBJECT = 100

log = structlog.get_logger()


class Request(NamedTuple):
    """This is a command that an owner typed. One that is `old` must not be carried out."""

    name: str
    subject: str
    where: Place
    old: bool


class Admission:
    """This lets through only what an owner has just written or pressed."""

    def __init__(self, settings: TelegramSettings, clock: Clock) -> None:
        self._settings, self._clock = settings, clock
        self._started = clock() // SECOND * SECOND
        self._seen: deque[object] = deque(maxlen=1000)
        self._recent: deque[float] = deque([-math.inf], maxlen=MOST_A_MINUTE)
        self._logged = -math.inf

    def request(self, message: Message, bot_name: str) -> Request | None:
        found = _COMMAND.fullmatch(message.text.strip())
        if not found or (found[3] or bot_name).lower() != bot_name.lower():
            return None
        chat = message.chat.id
        topic = message.message_thread_id if message.is_topic_message else None
        if not (
            self._is_owner(message.sender)
            and self._is_served(chat, topic)
            and self._is_own_words(message)
            and self._is_new((chat, message.message_id))
        ):
            return None
        # Telegram sends again what the last run handled but did not live to confirm.
        old = message.date * SECOND < max(self._started, self._clock() - OLDEST)
        subject = (found[2] or found[4] or "")[:_LONGEST_SUBJECT]
        return Request(found[1].lower(), subject, Place(chat, topic), old)

    def admits(self, press: Press) -> bool:
        return self._is_owner(press.sender) and self._is_new(press.id)

    def _is_owner(self, user: User | None) -> bool:
        id = user.id if user else None
        return id in self._settings.owners or self._ignore(f"user {id} is not in telegram.owners")

    def _is_served(self, chat: int, topic: int | None) -> bool:
        """An answer anywhere else would show the account to people whom the owner did not name."""
        settings = self._settings
        if chat == settings.group and settings.topic not in (None, topic):
            return self._ignore(f"topic {topic} is not telegram.topic")
        served = chat in (*settings.owners, settings.group)
        return served or self._ignore(f"chat {chat}, topic {topic}, is not telegram.group")

    def _is_own_words(self, message: Message) -> bool:
        borrowed = message.forward_origin or message.via_bot
        return not borrowed or self._ignore("it was forwarded, or written by another bot")

    def _is_new(self, key: object) -> bool:
        if key in self._seen:
            return self._ignore("it is a repeat")
        self._seen.append(key)
        now = monotonic()
        if len(self._recent) == MOST_A_MINUTE and now - self._recent[0] < 60:
            return self._ignore(f"there were over {MOST_A_MINUTE} in a minute")
        self._recent.append(now)
        return True

    def _ignore(self, cause: str) -> bool:
        """Log the cause, though not so often that a stranger could fill the log."""
        if monotonic() - self._logged >= LOG_SECONDS:
            self._logged = monotonic()
            log.warning("command.ignored", origin="telegram", cause=cause)
        return False
