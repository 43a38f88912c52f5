"""Reads an account through its dashboard, for a daemon of another user or on another host."""

from collections.abc import Mapping
from contextlib import suppress
from http import HTTPStatus
from urllib.parse import quote

import aiohttp
import msgspec
from pydantic import SecretStr
from yarl import URL

from tribunal.daemon.mcp.source import MARKET_SECONDS
from tribunal.domain.errors import BadInput, TribunalError, Unavailable

MAX_BYTES = 8_000_000

_CURES = {
    HTTPStatus.UNAUTHORIZED: "Give this server the daemon's dashboard.monitor_token.",
    HTTPStatus.MISDIRECTED_REQUEST: "Add the host's name to the daemon's dashboard.names.",
}
_USUAL_CURE = "Check that --url is a Tribunal dashboard of this version."


class RemoteSource:
    """Holds only the token that reads, so the daemon itself would refuse it any command."""

    def __init__(self, url: str, token: SecretStr | None) -> None:
        self._url = _checked(url)
        self._headers = {"Authorization": f"Bearer {token.get_secret_value()}"} if token else {}

    async def read(self, path: str, asked: Mapping[str, str]) -> bytes:
        query = dict(asked)
        path = path.format(id=quote(query.pop("id", ""), safe=""))
        return await self._request((self._url / "api" / path).with_query(query))

    async def chart(self, id: str, view: str) -> bytes:
        url = self._url / "api/decisions" / quote(id, safe="") / f"{quote(view, safe='')}.png"
        return await self._request(url, expected="image/png")

    async def submit(self, analyst: str, body: bytes) -> bytes:
        return await self._request(self._url / "signals" / analyst, body)

    async def _request(
        self, url: URL, signal: bytes | None = None, expected: str = "application/json"
    ) -> bytes:
        method, timeout = "POST" if signal else "GET", aiohttp.ClientTimeout(MARKET_SECONDS)
        try:
            # A redirect would take a signal, and the token in it, to another address.
            async with aiohttp.request(
                method,
                url,
                data=signal,
                headers=self._headers,
                timeout=timeout,
                allow_redirects=False,
            ) as response:
                body = bytearray()
                async for chunk in response.content.iter_any():
                    body += chunk
                    if len(body) > MAX_BYTES:
                        raise Unavailable(f"{self._url} sent too much. {_USUAL_CURE}")
        except (aiohttp.ClientError, TimeoutError) as error:
            raise Unavailable(
                f"{self._url} gave no answer ({str(error) or 'timed out'}). "
                "Check that the daemon is running, and that its dashboard is at that address."
            ) from None
        # A signal that is refused has a receipt too.
        if response.content_type == expected and (signal or response.status == HTTPStatus.OK):
            return bytes(body)
        with suppress(msgspec.DecodeError, KeyError):
            raise TribunalError(msgspec.json.decode(body, type=dict[str, str])["error"])
        cure = next((c for status, c in _CURES.items() if status == response.status), _USUAL_CURE)
        raise TribunalError(f"{self._url} answered with status {response.status}. {cure}")


def _checked(text: str) -> URL:
    with suppress(ValueError):
        url = URL(text)
        if url.scheme in ("http", "https") and url.host and not (url.user or url.password):
            return url.with_query(None).with_fragment(None)
    raise BadInput("Write --url like http://127.0.0.1:8750, with no user or password in it.")
