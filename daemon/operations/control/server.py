"""This module is the daemon's end of the control socket. Only its user and root can connect."""

import asyncio
import socket
from contextlib import suppress
from pathlib import Path

import msgspec
import structlog
from msgspec.structs import asdict

from tribunal.daemon.api import DaemonApi
from tribunal.daemon.operations.control.wire import (
    MAX_REQUEST,
    NAME,
    ControlReply,
    ControlRequest,
    address,
)
from tribunal.daemon.operations.inbox import SignalInbox
from tribunal.domain.errors import TribunalError
from tribunal.domain.records import Command

MAX_CLIENTS = 32
TIMEOUT_SECONDS = 5.0

log = structlog.get_logger()


class ControlServer:
    """This server answers commands on the socket. It writes no file, so it survives a full disk."""

    def __init__(self, api: DaemonApi, directory: Path, inbox: SignalInbox | None = None) -> None:
        self._api = api
        self._inbox = inbox
        self._directory = directory
        self._clients: set[asyncio.Task[None]] = set()

    async def run(self) -> None:
        """Serve until cancelled. The caller holds the store's lock, so no other daemon listens."""
        path = self._directory / NAME
        path.unlink(missing_ok=True)
        with socket.socket(socket.AF_UNIX) as listener:
            with address(self._directory) as short:
                listener.bind(short)
            path.chmod(0o600)  # Before `listen`, so that no other user can connect.
            listener.listen(MAX_CLIENTS)
            server = await asyncio.start_unix_server(self._accept, sock=listener)
            try:
                await asyncio.Future()
            finally:
                server.close()
                for client in self._clients:
                    client.cancel()
                with suppress(OSError):
                    path.unlink()

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if len(self._clients) >= MAX_CLIENTS:
            writer.close()
            return
        client = asyncio.create_task(self._serve(reader, writer))
        self._clients.add(client)
        client.add_done_callback(self._clients.discard)
        client.add_done_callback(lambda _: writer.transport.abort())

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError):  # The client stalled or left.
            body = b""
            async with asyncio.timeout(TIMEOUT_SECONDS):
                while len(body) <= MAX_REQUEST and (more := await reader.read(MAX_REQUEST)):
                    body += more
            writer.write(await self._answer(body))
            writer.close()
            await asyncio.wait_for(writer.wait_closed(), TIMEOUT_SECONDS)

    async def _answer(self, body: bytes) -> bytes:
        try:
            request = msgspec.msgpack.decode(body[:MAX_REQUEST], type=ControlRequest)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            log.warning("command.ignored", origin="cli", cause=str(error))
            return _refusal("The daemon did not understand. Is it the same version of Tribunal?")
        try:
            return msgspec.msgpack.encode(await self._reply(request))
        except Exception:
            log.exception("service.failed", service="control")
            return _refusal("The daemon failed on that command. See `tribunal logs`.")

    async def _reply(self, request: ControlRequest) -> ControlReply:
        if request.verb == "status":
            return ControlReply(self._api.overview())
        if request.verb == "market":
            try:
                return ControlReply(answer=await self._api.market_facts(request.subject))
            except TribunalError as error:
                return ControlReply(error=str(error))
        if request.verb == "signal":
            if self._inbox is None:
                return ControlReply(error="This daemon takes no signals. See `tribunal status`.")
            return ControlReply(answer=asdict(self._inbox.receive(request.subject, request.body)))
        result = await self._api.submit_command(Command(request.verb, "cli", request.subject))
        return ControlReply(self._api.overview(), result)


def _refusal(why: str) -> bytes:
    return msgspec.msgpack.encode(ControlReply(error=why))
