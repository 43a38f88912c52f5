"""This module decides who may view, who may control, and what a page may load."""

import hashlib
import hmac
from ipaddress import ip_address
from time import monotonic

import structlog
from aiohttp import web
from aiohttp.typedefs import Handler
from yarl import URL

from tribunal.daemon.dashboard.json_routes import JSON_PREFIX
from tribunal.daemon.dashboard.sessions import LIFETIME_SECONDS, Sessions
from tribunal.daemon.dashboard.settings import DashboardSettings
from tribunal.daemon.dashboard.signals import SIGNAL_ROUTE

log = structlog.get_logger()

_DENIAL_LOG_SECONDS = 60
_OPEN_ROUTES = {"session", "asset"}
_MONITORED_ROUTES = {"health", "metrics"}
_PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Real-IP")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


class Guard:
    """The guard checks each request's host and credentials.

    Viewing is free on loopback, and otherwise needs a cookie that is issued for the token. That
    cookie cannot control anything, since browsers send it to every port of a host. Controls need
    the token itself, in a header, which no other site's page can make a browser send. The monitor's
    token reads only health, metrics and the JSON.
    """

    def __init__(self, settings: DashboardSettings) -> None:
        self._private = settings.private
        self._names = {"localhost", settings.host.lower(), *map(str.lower, settings.names)}
        self._token, self._monitor_token = (
            token.get_secret_value().encode() if token else b""
            for token in (settings.token, settings.monitor_token)
        )
        digest = hmac.new(self._token, b"view", hashlib.sha256).hexdigest()
        # Instances on one host share a cookie jar, so each token has a name of its own.
        self._cookie, self._sessions = f"tribunal-{digest[:8]}", Sessions()
        self._quiet_until = 0.0

    @property
    def has_controls(self) -> bool:
        return bool(self._token)

    @web.middleware
    async def check(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.match_info.route.name == SIGNAL_ROUTE:
            return await handler(request)  # It has tokens of its own, and shows nothing.
        if not self._is_our_host(request.headers.get("Host", "")):
            raise web.HTTPMisdirectedRequest(
                text="Unknown host name. To use it, add it to dashboard.names."
            )
        if request.match_info.route.name not in _OPEN_ROUTES and not self._may_view(request):
            raise web.HTTPUnauthorized(
                headers={"WWW-Authenticate": "Bearer"}, text="Sign in with the dashboard's token."
            )
        return await handler(request)

    def require_token(self, request: web.Request) -> None:
        if not self._token:
            raise web.HTTPForbidden(text="This dashboard has no token. Set dashboard.token first.")
        if not _has_bearer_token(request, self._token):
            if monotonic() >= self._quiet_until:
                self._quiet_until = monotonic() + _DENIAL_LOG_SECONDS
                log.warning("dashboard.denied", peer=request.remote)
            raise web.HTTPForbidden(text="That is not the dashboard's token.")

    async def sign_in(self, request: web.Request) -> web.Response:
        self.require_token(request)
        self._sessions.end(request.cookies.get(self._cookie, ""))
        response, cookie = web.Response(status=204), self._sessions.begin()
        response.set_cookie(
            self._cookie, cookie, max_age=LIFETIME_SECONDS, httponly=True, samesite="Lax"
        )
        return response

    async def sign_out(self, request: web.Request) -> web.Response:
        self._sessions.end(request.cookies.get(self._cookie, ""))
        response = web.Response(status=204)
        response.del_cookie(self._cookie)
        return response

    def _may_view(self, request: web.Request) -> bool:
        if self._private and not any(name in request.headers for name in _PROXY_HEADERS):
            return True
        route = request.match_info.route.name
        monitored = route in _MONITORED_ROUTES or request.path.startswith(JSON_PREFIX)
        if monitored and _has_bearer_token(request, self._monitor_token):
            return True
        cookie = request.cookies.get(self._cookie, "")
        return cookie in self._sessions or _has_bearer_token(request, self._token)

    def _is_our_host(self, header: str) -> bool:
        """Check the Host header, which gives away a DNS rebinding attack."""
        try:
            host = URL.build(scheme="http", authority=header).host or ""
            return host in self._names or bool(ip_address(host))
        except ValueError:
            return False


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")


def _has_bearer_token(request: web.Request, token: bytes) -> bool:
    given = request.headers.get("Authorization", "").encode(errors="replace")
    return bool(token) and hmac.compare_digest(given, b"Bearer " + token)
