"""Reads an account from its state directory, as the commands do, with the daemon up or down."""

import asyncio
import os
from collections.abc import Callable, Mapping
from typing import Literal

from aiohttp import web

from tribunal.daemon.dashboard import pages
from tribunal.daemon.dashboard.json_pages import READERS, encoded
from tribunal.daemon.mcp.source import MARKET_SECONDS
from tribunal.daemon.operations.control.client import ask
from tribunal.daemon.operations.control.wire import ControlRequest
from tribunal.daemon.operations.current import current_overview
from tribunal.daemon.reports.answers import analysts_answer, status_answer
from tribunal.daemon.settings.root import Settings
from tribunal.daemon.state import read_store
from tribunal.domain.errors import BadInput, TribunalError, Unavailable
from tribunal.domain.trading.account import Mode


class LocalSource:
    """Opens the store afresh for each request, so it outlasts restarts and upgrades of a daemon."""

    def __init__(self, settings: Settings, mode: Mode) -> None:
        self._settings, self._mode = settings, mode
        try:
            os.scandir(settings.directory(mode)).close()
        except FileNotFoundError:
            pass  # The daemon may yet be started.
        except PermissionError:
            raise BadInput(
                f"You may not read {settings.directory(mode)}. Ask the daemon's dashboard instead, "
                f"with --url http://127.0.0.1:{settings.dashboard.port}."
            ) from None

    async def read(self, path: str, asked: Mapping[str, str]) -> bytes:
        return await _in_thread(lambda: self._read(path, asked))

    async def chart(self, id: str, view: str) -> bytes:
        def read() -> bytes:
            with read_store(self._settings, self._mode) as store:
                return pages.chart(store, id, view)

        return await _in_thread(read)

    async def submit(self, analyst: str, body: bytes) -> bytes:
        return await _in_thread(lambda: self._ask_daemon("signal", analyst, body))

    def _read(self, path: str, asked: Mapping[str, str]) -> bytes:
        if path == "market":
            return self._ask_daemon("market", asked["symbol"])
        overview, daemon = current_overview(self._settings, self._mode)
        if path == "status":
            return encoded(status_answer(overview, daemon))
        if path == "analysts":
            return encoded(analysts_answer(overview))
        with read_store(self._settings, self._mode) as store:
            return encoded(READERS[path](pages.PageRequest(store, overview, asked)))

    def _ask_daemon(
        self, verb: Literal["market", "signal"], subject: str, body: bytes = b""
    ) -> bytes:
        request = ControlRequest(verb, subject, body)
        reply = ask(self._settings.directory(self._mode), request, MARKET_SECONDS)
        if reply is None:
            account = self._settings.account(self._mode)
            raise Unavailable(f"This needs the {account} daemon, which its owner must start.")
        return encoded(reply.answer)


async def _in_thread(work: Callable[[], bytes]) -> bytes:
    try:
        return await asyncio.to_thread(work)
    except web.HTTPClientError as refusal:
        raise TribunalError(refusal.text) from None
