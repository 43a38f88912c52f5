"""What the MCP tools need of an account, wherever its daemon runs."""

from collections.abc import Mapping
from typing import Protocol

from tribunal.daemon.settings.load import variable
from tribunal.daemon.settings.root import Settings
from tribunal.domain.errors import BadInput

MARKET_SECONDS = 25
"""A source waits this long for the daemon, which may have to ask the exchange."""


class Source(Protocol):
    """Reads one account and passes signals to it. A failure is a `TribunalError`."""

    async def read(self, path: str, asked: Mapping[str, str]) -> bytes:
        """Returns the JSON of a route under /api. `asked` has its filters, and any `id`."""

    async def chart(self, id: str, view: str) -> bytes:
        """Returns one of a decision's charts, as PNG."""

    async def submit(self, analyst: str, body: bytes) -> bytes:
        """Hands a signal to the daemon's inbox, and returns the JSON of its receipt."""


def analyst_token(settings: Settings, name: str) -> str:
    analyst = settings.analysts.get(name)
    if not (analyst and analyst.token):
        key = f"analysts.{name[:40]}.token"
        raise BadInput(
            f"--analyst needs that analyst's token. Set {key} in the keys file, or {variable(key)}."
        )
    return analyst.token.get_secret_value()
