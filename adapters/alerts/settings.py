"""Whom to tell."""

from pydantic import Field, SecretStr, field_validator

from domain.settings import Section


class AlertSettings(Section):
    """Entries, exits, halts, trouble and recovery, sent once for each incident."""

    urls: tuple[SecretStr, ...] = Field((), max_length=20)
    """Apprise URLs, such as tgram://BOT_TOKEN/CHAT_ID, ntfys://TOPIC or discord://ID/TOKEN."""

    summary_hour: int = Field(0, ge=-1, le=23)
    """The hour, in UTC, of the daily summary. -1 sends none."""

    heartbeat_url: SecretStr | None = None
    """Fetched every minute while the engine makes progress, so that a dead host is noticed."""

    @field_validator("heartbeat_url")
    @classmethod
    def _is_a_web_address(cls, url: SecretStr | None) -> SecretStr | None:
        if url is not None and not url.get_secret_value().startswith(("http://", "https://")):
            raise ValueError("write an address that begins http:// or https://")
        return url
