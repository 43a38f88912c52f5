"""This module handles the dashboard's HTTP requests."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from tribunal.adapters.store.queries import Queries
from tribunal.adapters.threads import OneAtATime, in_thread
from tribunal.daemon.api import DaemonApi
from tribunal.daemon.dashboard import pages
from tribunal.daemon.dashboard.guard import Guard, add_headers
from tribunal.daemon.dashboard.json_routes import json_routes
from tribunal.daemon.dashboard.live import Changes
from tribunal.daemon.dashboard.settings import DashboardSettings
from tribunal.daemon.dashboard.templating import render_page
from tribunal.daemon.operations.confirmation import OUTDATED, target_of
from tribunal.daemon.operations.health import health
from tribunal.daemon.operations.metrics import CONTENT_TYPE, SignalCounts, render_metrics
from tribunal.domain.commands import with_options
from tribunal.domain.errors import StorageFailed, TribunalError
from tribunal.domain.records import Command, CommandResult
from tribunal.domain.status import Overview

MAX_BODY_BYTES = 4096
MAX_WAITING = 32
TIMEOUT_SECONDS = 5.0

Result = TypeVar("Result")


class Routes:
    """This holds the handler for every address that the dashboard answers."""

    def __init__(
        self, api: DaemonApi, store: Queries, settings: DashboardSettings, signals: SignalCounts
    ) -> None:
        self._signals = signals
        self._api, self._store, self._guard = api, store, Guard(settings)
        self._turn = OneAtATime()
        self._waiting = 0
        self._changes = Changes()
        self._unsubscribe = api.subscribe(self._changes.on_publish)

    def application(self) -> web.Application:
        guard = self._guard
        app = web.Application(
            middlewares=[self._error_page, guard.check], client_max_size=MAX_BODY_BYTES
        )
        app.add_routes(
            [
                web.get("/", self._page(pages.overview)),
                web.get("/analysts", self._page(pages.analysts)),
                web.get("/decisions", self._page(pages.decisions)),
                web.get("/decisions/{id}", self._page(pages.decision)),
                web.get("/decisions/{id}/{view}.png", self._chart),
                web.get("/record", self._page(pages.record)),
                web.get("/trades", self._page(pages.trades)),
                *json_routes(self._api, self._page_request, self._in_thread),
                web.get("/events", self._changes.stream, allow_head=False),
                web.get("/healthz", self._health, name="health"),
                web.get("/metrics", self._scrape, name="metrics"),
                web.post("/instruct", self._submit_command),
                web.post("/session", guard.sign_in, name="session"),
                web.delete("/session", guard.sign_out, name="session"),
                web.static("/static", Path(__file__).with_name("static"), name="asset"),
            ]
        )
        app.on_response_prepare.append(add_headers)
        app.on_shutdown.append(self._close)
        return app

    async def _close(self, app: web.Application) -> None:
        self._unsubscribe()
        self._changes.close()
        with suppress(StorageFailed, web.HTTPTooManyRequests):
            await self._in_thread(lambda: None)  # A page being built still needs the store.

    @web.middleware
    async def _error_page(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """Show the sign-in page to a browser that needs it, and a link home for a bad address."""
        try:
            return await handler(request)
        except (web.HTTPUnauthorized, web.HTTPNotFound) as refusal:
            if "text/html" not in request.headers.get("Accept", ""):
                raise
            template = "sign_in.html" if refusal.status == 401 else "missing.html"
            return _html(render_page(template), refusal.status)
        except TribunalError as error:
            return _html(render_page("missing.html", trouble=str(error)), 503)

    def _page_request(self, request: web.Request) -> pages.PageRequest:
        # A copy, since the engine goes on changing trades while the thread reads them.
        encoded = msgspec.msgpack.encode(self._api.overview())
        overview = msgspec.msgpack.decode(encoded, type=Overview)
        return pages.PageRequest(self._store, overview, {**request.query, **request.match_info})

    def _page(self, page: pages.Page) -> Handler:
        async def show(request: web.Request) -> web.Response:
            page_request = self._page_request(request)
            frame = {
                "overview": page_request.overview,
                "progressing": self._api.making_progress(),
                "health": health(self._api)[1],
                "asked": page_request.asked,
                "guard": self._guard,
            }
            template = f"{page.__name__}.html"
            try:
                text = await self._in_thread(
                    lambda: render_page(template, **frame, **page(page_request))
                )
            except StorageFailed as error:
                if page is not pages.overview:
                    raise
                values = pages.overview_from_memory(error)
                text = await in_thread(lambda: render_page(template, **frame, **values))
            return _html(text)

        return show

    async def _chart(self, request: web.Request) -> web.Response:
        picture = await self._in_thread(lambda: pages.chart(self._store, **request.match_info))
        headers = {"Cache-Control": "private, max-age=86400"}
        return web.Response(body=picture, content_type="image/png", headers=headers)

    async def _health(self, request: web.Request) -> web.Response:
        healthy, report = health(self._api)
        return _json(report, 200 if healthy else 503)

    async def _scrape(self, request: web.Request) -> web.Response:
        metrics = render_metrics(self._api, self._signals)
        return web.Response(body=metrics, headers={"Content-Type": CONTENT_TYPE})

    async def _submit_command(self, request: web.Request) -> web.Response:
        self._guard.require_token(request)
        try:
            fields = msgspec.json.decode(await request.read(), type=dict[str, str])
            command = msgspec.convert(fields | {"origin": "dashboard"}, Command)
        except (msgspec.DecodeError, UnicodeError):
            raise web.HTTPBadRequest(
                text='Send JSON such as {"verb": "close", "subject": "BTC/USDT"}. '
                "The verbs are pause, resume, close, flatten, approve and decline."
            ) from None
        # A phone that loses its signal must not interrupt a flatten.
        command_result = await asyncio.shield(self._carry_out(command, fields.get("target")))
        message = with_options(command_result.message, self._api.overview().options)
        return _json(msgspec.structs.replace(command_result, message=message))

    async def _carry_out(self, command: Command, shown: str | None) -> CommandResult:
        """A page says what it showed. A script need not."""
        overview, why = self._api.overview(), OUTDATED.get(command.verb)
        if why and shown not in (None, target_of(command.verb, command.subject, overview)):
            return CommandResult(command, overview.time, False, f"{why} Nothing was done.")
        return await self._api.submit_command(command)

    async def _in_thread(self, work: Callable[[], Result]) -> Result:
        """Run blocking work in a thread, one job at a time, so that pages never slow trading."""
        if self._waiting >= MAX_WAITING:
            raise web.HTTPTooManyRequests(text="Too many pages at once. Try again in a moment.")
        self._waiting += 1
        try:
            return await self._turn.run(work, TIMEOUT_SECONDS)
        except TimeoutError:
            raise StorageFailed("The database does not answer.") from None
        finally:
            self._waiting -= 1


def _html(page: str, status: int = 200) -> web.Response:
    return web.Response(text=page, status=status, content_type="text/html")


def _json(value: object, status: int = 200) -> web.Response:
    return web.Response(
        body=msgspec.json.encode(value), status=status, content_type="application/json"
    )
