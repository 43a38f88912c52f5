"""Serves the dashboard's data as JSON, under /api. Every route only reads."""

from collections.abc import Awaitable, Callable
from typing import TypeAlias

from aiohttp import web

from tribunal.daemon.api import DaemonApi
from tribunal.daemon.dashboard import pages
from tribunal.daemon.dashboard.json_pages import READERS, encoded
from tribunal.daemon.dashboard.pages import PageRequest
from tribunal.daemon.reports.answers import analysts_answer, status_answer
from tribunal.daemon.reports.views import View
from tribunal.domain.errors import BadInput, TribunalError

JSON_PREFIX = "/api/"

_Answer: TypeAlias = Callable[[web.Request], Awaitable[bytes]]


def json_routes(
    api: DaemonApi,
    page_request_of: Callable[[web.Request], PageRequest],
    in_thread: Callable[[Callable[[], bytes]], Awaitable[bytes]],
) -> list[web.RouteDef]:
    """`in_thread` is the pages' own queue, so these routes share their limits."""

    async def status(request: web.Request) -> bytes:
        return encoded(status_answer(api.overview(), "running"))

    async def analysts(request: web.Request) -> bytes:
        return encoded(analysts_answer(api.overview()))

    async def market(request: web.Request) -> bytes:
        return encoded(await api.market_facts(request.query.get("symbol", "")))

    async def chart(request: web.Request) -> bytes:
        store = page_request_of(request).store
        return await in_thread(lambda: pages.chart(store, **request.match_info))

    def stored(read: Callable[[PageRequest], View]) -> _Answer:
        async def answer(request: web.Request) -> bytes:
            page_request = page_request_of(request)
            return await in_thread(lambda: encoded(read(page_request)))

        return answer

    return [
        _route("status", status),
        _route("analysts", analysts),
        _route("market", market),
        _route("decisions/{id}/{view}.png", chart, "image/png"),
        *(_route(path, stored(read)) for path, read in READERS.items()),
    ]


def _route(path: str, answer: _Answer, content_type: str = "application/json") -> web.RouteDef:
    async def respond(request: web.Request) -> web.Response:
        try:
            return web.Response(body=await answer(request), content_type=content_type)
        except web.HTTPClientError as refusal:
            status, cause = refusal.status, refusal.text
        except TribunalError as error:
            status, cause = 400 if isinstance(error, BadInput) else 503, str(error)
        body = encoded({"error": cause})
        return web.Response(body=body, status=status, content_type="application/json")

    return web.get(JSON_PREFIX + path, respond)
