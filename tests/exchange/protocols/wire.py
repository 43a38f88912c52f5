"""What every protocol shares: calls, routes, numbers as text, and sockets."""

import asyncio
import hmac
import json
from decimal import Decimal, InvalidOperation
from math import inf
from typing import NamedTuple
from urllib.parse import parse_qsl

from aiohttp import WSMsgType, web

from tests.exchange.matching import SimVenue
from tests.exchange.model import PAIRS, PERPETUALS, NotSimulated, Refused


class ApiCall(NamedTuple):
    host: str
    route: str
    query: str
    body: str
    headers: dict
    params: dict

    @classmethod
    async def read(cls, request):
        host, _, path = request.path[1:].partition("/")
        query, body = request.rel_url.raw_query_string, await request.text()
        sent = json.loads(body) if body.startswith("{") else dict(parse_qsl(body))
        params = sent | dict(parse_qsl(query))
        route = f"{request.method} /{path}"
        if "hyperliquid" in host and sent:
            # It has only two paths, so the kind of request completes the route's name.
            route += f" {sent.get('action', sent).get('type')}"
        return cls(host.partition(":")[0], route, query, body, request.headers, params)

    def get(self, name, default=None):
        return self.params.get(name, default)

    def need(self, name, *allowed):
        value = self.get(name)
        if value in (None, ""):
            raise Refused("missing", name)
        if allowed and value not in allowed:
            raise Refused("parameter", name)
        return value

    def number(self, name, required=False):
        value = self.need(name) if required else self.get(name)
        if value in (None, ""):
            return None
        try:
            if "e" in str(value).lower():
                raise Refused("parameter", name)
            return Decimal(str(value))
        except InvalidOperation:
            raise Refused("parameter", name) from None

    def whole(self, name, default=None):
        value = self.number(name)
        return default if value is None else int(value)

    def flag(self, name):
        return str(self.get(name)).lower() == "true"


def route(*words):
    """Marks a handler: its "METHOD /path"s, and any of the tags private, place and cancel."""

    def mark(handler):
        handler.routes = [word for word in words if " " in word]
        handler.tags = {word for word in words if " " not in word}
        if handler.tags & {"place", "cancel"}:
            handler.tags.add("private")
        return handler

    return mark


def text(number):
    """Exchanges send numbers as strings, and never with an exponent."""
    if not number:
        return "0"
    return f"{number:.8f}".rstrip("0").rstrip(".")


def texts(levels):
    return [[text(number) for number in level] for level in levels]


def _encode(reply):
    return json.dumps(reply, default=text, separators=(",", ":"))


def respond(reply, status=200, headers=None):
    """Any `Decimal` in the reply goes as a string."""
    return web.json_response(reply, status=status, headers=headers, dumps=_encode)


class Socket:
    def __init__(self, call, transport):
        self.call = call
        self.topics = set()
        self.private = False
        self.last = {}
        self.outbox = asyncio.Queue()
        self._loop, self._transport = asyncio.get_running_loop(), transport
        self._spoke_at = self._loop.time()

    @property
    def silent_for(self):
        return self._loop.time() - self._spoke_at

    def send(self, message):
        self._spoke_at = self._loop.time()
        frame = message if isinstance(message, str) else _encode(message)
        self._loop.call_soon_threadsafe(self.outbox.put_nowait, frame)

    def drop(self):
        self._loop.call_soon_threadsafe(self._transport.abort)


class ExchangeApi:
    """Subclasses give `errors`, `refusal`, `authenticate`, routes and, to stream, the rest."""

    name = ""
    hosts = demo_hosts = ()
    spot = False
    fees = ("0.0005", "0.0002")
    markets = None
    longest_silence = inf
    """Seconds after which a socket that has carried nothing is closed."""

    def __init__(self, simulator):
        self.now, self.key, self.faults = simulator.now, simulator.key, simulator.faults
        self.simulator = simulator
        self.tapes, self.sockets = {}, []
        self.terms = dict(self.markets or (PAIRS if self.spot else PERPETUALS))
        taker, maker = self.fees
        account = {"spot": self.spot, "terms": self.terms, "tape": self.tape}
        self.venue = SimVenue(simulator, self, taker_fee=taker, maker_fee=maker, **account)
        handlers = (getattr(type(self), name) for name in dir(type(self)))
        self._routes = {r: handler for handler in handlers for r in getattr(handler, "routes", ())}

    def tape(self, symbol):
        if symbol not in self.terms:
            raise Refused("symbol")
        if symbol not in self.tapes:
            self.tapes[symbol] = self.simulator.new_tape(symbol, self.terms[symbol])
        return self.tapes[symbol]

    def symbol(self, call, required=True):
        symbol = call.need("symbol") if required else call.get("symbol")
        if symbol is not None and symbol not in self.terms:
            raise Refused("symbol")
        return symbol

    def tags(self, call):
        tags = getattr(self._routes.get(call.route), "tags", set())
        return {"any", *tags} if "private" in tags else {"any", "public", *tags}

    def answer(self, call):
        if call.route not in self._routes:
            raise NotSimulated(call.route)
        tags = self.tags(call)
        if "private" in tags:
            self.authenticate(call)
            self.check_rights(call)
            self.venue.charge_due_funding()
        reply = respond(self.envelope(self._routes[call.route](self, call)))
        while self.venue.after_reply:
            self.venue.after_reply.pop()()
        return reply

    def envelope(self, result):
        return result

    def refusal(self, reason, data):
        return web.Response(status=429 if reason == "rate_limit" else 400, text=reason)

    def check_key(self, call, key):
        at_home = (call.host in self.demo_hosts) == self.key.demo
        if key != self.key.id or not self.key.valid or not at_home:
            raise Refused("key")

    def check_rights(self, call):
        if not self.key.can_trade and not call.route.startswith("GET"):
            raise Refused("permission")

    def check_signature(self, payload, signature):
        if signature != hmac.new(self.key.secret.encode(), payload.encode(), "sha256").hexdigest():
            raise Refused("signature")

    def check_time(self, timestamp, window):
        if not self.now() - window <= timestamp < self.now() + 1000:
            raise Refused("clock")

    async def stream(self, request, call):
        socket = Socket(call, request.transport)
        self.on_connect(socket)
        connection = web.WebSocketResponse(compress=False)
        try:
            await connection.prepare(request)
        except ConnectionResetError:  # The client has hung up already.
            return web.Response()
        self.sockets.append(socket)
        tasks = [asyncio.create_task(job) for job in self._jobs(socket, connection)]
        try:
            async for frame in connection:
                if frame.type is WSMsgType.TEXT:
                    with self.simulator.lock:
                        self.on_text(socket, frame.data)
                        self._send_prices(socket)
        finally:
            self.sockets.remove(socket)
            for task in tasks:
                task.cancel()
        return connection

    def _jobs(self, socket, connection):
        async def write():
            while (message := await socket.outbox.get()) and not connection.closed:
                await connection.send_str(message)

        async def pulse():
            while True:
                await asyncio.sleep(self.simulator.pulse)
                with self.simulator.lock:
                    self._send_prices(socket)
                if socket.silent_for > self.longest_silence:
                    socket.drop()

        return write(), pulse()

    def _send_prices(self, socket, symbol=""):
        for topic in () if self.faults.silent_streams else sorted(socket.topics):
            if symbol.lower() in topic.lower():
                if not (self.faults.stale_streams and topic in socket.last):
                    socket.last[topic] = self.price_message(socket, topic)
                if socket.last[topic]:
                    socket.send(socket.last[topic])

    def listeners(self):
        """The sockets that hear of the account."""
        silent = self.faults.silent_streams or "silent_private_stream" in self.faults.wrong
        return [] if silent else [socket for socket in self.sockets if socket.private]

    def on_text(self, socket, frame):
        self.on_message(socket, json.loads(frame))

    def on_connect(self, socket):
        pass

    def on_price(self, symbol):
        for socket in list(self.sockets):
            self._send_prices(socket, symbol)

    def on_order(self, order, fill):
        pass

    def on_payment(self, payment):
        pass
