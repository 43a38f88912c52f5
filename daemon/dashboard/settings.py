"""These settings say where the dashboard listens, and who may use it."""

import re
from typing import Self

from pydantic import Field, SecretStr, field_validator, model_validator

from tribunal.domain.addresses import is_loopback
from tribunal.domain.settings import Section


class DashboardSettings(Section):
    """The dashboard serves the web pages, /healthz and /metrics."""

    enabled: bool = True
    """Serve the dashboard, /healthz and /metrics."""

    host: str = Field("127.0.0.1", min_length=1)
    """The address to listen on. Any but loopback needs a token."""

    port: int = Field(8750, ge=0, le=65535)
    """The port to listen on. If it is taken, or 0, a free one is used and logged."""

    token: SecretStr | None = None
    """A password of 16 characters or more. Without one, the dashboard has no controls."""

    monitor_token: SecretStr | None = None
    """Another password, which only reads: /healthz, /metrics and the JSON under /api."""

    names: tuple[str, ...] = ()
    """Host names by which you reach it, such as a proxy's, besides localhost and IP addresses."""

    @property
    def private(self) -> bool:
        """Whether only this machine can reach it."""
        return is_loopback(self.host) and not self.names

    @field_validator("token", "monitor_token")
    @classmethod
    def _fits_a_header(cls, token: SecretStr | None) -> SecretStr | None:
        if token and not re.fullmatch(r"[!-~]{16,256}", token.get_secret_value()):
            raise ValueError("use 16 to 256 ASCII letters, digits and symbols, with no spaces")
        return token

    @model_validator(mode="after")
    def _needs_token_beyond_loopback(self) -> Self:
        if not (self.token or self.monitor_token or self.private):
            raise ValueError(
                "a dashboard that other machines can reach needs a token; set "
                "TRIBUNAL_DASHBOARD__TOKEN, or leave dashboard.host and dashboard.names alone"
            )
        return self

    @model_validator(mode="after")
    def _monitoring_cannot_control(self) -> Self:
        if self.token and self.token == self.monitor_token:
            raise ValueError("dashboard.token can send commands, so choose another monitor_token")
        return self
