"""These settings name the Telegram bot and its owners."""

import re
from typing import Annotated, Self, TypeAlias

from pydantic import Field, SecretStr, field_validator, model_validator

from tribunal.domain.addresses import base_address
from tribunal.domain.settings import Section

Address: TypeAlias = tuple[int, int | None]
"""A chat's id, and the topic in it."""

_HOSTED = "https://api.telegram.org"


class TelegramSettings(Section):
    """Alerts, reports and commands in a Telegram chat. Off until a token is given."""

    token: SecretStr | None = None
    """The token that @BotFather gave. Each running daemon needs a bot of its own."""

    owners: tuple[Annotated[int, Field(gt=0)], ...] = Field((), max_length=20)
    """The numeric ids of the users who may look and command. Nobody else is answered."""

    group: int | None = Field(None, lt=0)
    """A group's id. Alerts go there in place of the owners' chats, and its members read them."""

    topic: int | None = Field(None, gt=0)
    """The one topic of that group in which the bot listens and writes."""

    base_url: str = _HOSTED
    """The address of the Bot API, for a server of your own."""

    @property
    def alert_chats(self) -> list[Address]:
        if self.group:
            return [(self.group, self.topic)]
        return [(owner, None) for owner in dict.fromkeys(self.owners)]

    @field_validator("token")
    @classmethod
    def _is_a_token(cls, token: SecretStr | None) -> SecretStr | None:
        if token and not re.fullmatch(r"\d+:[\w-]+", token.get_secret_value(), re.ASCII):
            raise ValueError("copy the whole token from @BotFather: digits, a colon, then letters")
        return token

    @field_validator("base_url")
    @classmethod
    def _is_a_base_address(cls, url: str) -> str:
        return base_address(url, _HOSTED)

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.token and not self.owners:
            raise ValueError("set telegram.owners to your numeric user id, such as [123456789]")
        if self.topic and not self.group:
            raise ValueError("telegram.topic needs telegram.group")
        return self
