"""A loopback Telegram Bot API for one bot, with the limits and errors that its manual gives."""

import asyncio
import json
import re
from collections import Counter
from contextlib import asynccontextmanager, suppress
from itertools import count

from aiohttp import web
from aiohttp.test_utils import RawTestServer

from tribunal.adapters.clock import wall_clock

TOKEN = "7000000001:AAH-planted_bot_token_0123456789abcd"
OWNER, PARTNER, STRANGER, GROUP = 1001, 1002, 6666, -1009000
NAME = "tribunal_test_bot"
HANG = object()

_JSON_FIELDS = ("entities", "reply_markup", "allowed_updates", "commands")
_RIVAL = "Conflict: terminated by other getUpdates request"


class Refusal(Exception):
    def __init__(self, status, description, **parameters):
        self.status = status
        self.body = {"ok": False, "error_code": status, "description": description}
        self.body |= {"parameters": parameters} if parameters else {}


class Sent:
    """A message of the bot's, as the chat now shows it."""

    def __init__(self, id, fields):
        self.id, self.chat = id, int(fields["chat_id"])
        self.topic, self.photo = fields.get("message_thread_id"), fields.get("photo")
        self.show(fields)

    def show(self, fields):
        text, entities = fields.get("text", ""), fields.get("entities", [])
        units = text.encode("utf-16-le")
        rows = fields.get("reply_markup", {}).get("inline_keyboard", [])
        buttons = {button["text"]: button["callback_data"] for row in rows for button in row}
        if not (text.strip() or self.photo):
            raise Refusal(400, "Bad Request: message text is empty")
        if len(units) > 2 * 4096:
            raise Refusal(400, "Bad Request: message is too long")
        if any(not 1 <= len(data.encode()) <= 64 for data in buttons.values()):
            raise Refusal(400, "Bad Request: BUTTON_DATA_INVALID")
        assert "parse_mode" not in fields
        self.text, self.buttons, self.outside_code = text, buttons, units
        for entity in entities[:100]:  # Telegram drops the rest.
            start, end = 2 * entity["offset"], 2 * (entity["offset"] + entity["length"])
            assert start < end <= len(units)
            if entity["type"] == "code":
                blank = b" \0" * entity["length"]
                self.outside_code = self.outside_code[:start] + blank + self.outside_code[end:]

    @property
    def links(self):
        """What Telegram would make tappable: commands, names and addresses outside code."""
        found = r"(?<![\w/])[/@]\w+|\w+://\S+|[\w-]+\.[a-z]{2,}|\d+(?:\.\d+){3}"
        return re.findall(found, self.outside_code.decode("utf-16-le"))


class BotApi:
    """`faults` maps a method, or "*", to a `Refusal`, a body or `HANG`.

    The bot can write only to `chats`. `sent` has its messages, and `toasts` its answers to presses.
    """

    def __init__(self, clock=wall_clock):
        self.clock, self.chats = clock, {OWNER, PARTNER, STRANGER, GROUP}
        self.sent, self.toasts, self.pending, self.menu = [], {}, [], []
        self.faults, self.calls = {}, Counter()
        self._ids, self._changed, self._poller = count(1), asyncio.Event(), None

    @asynccontextmanager
    async def serving(self):
        async with RawTestServer(self._answer) as server:
            self.url = f"http://127.0.0.1:{server.port}"
            yield self

    def settings(self, **more):
        return {"token": TOKEN, "owners": [OWNER], "base_url": self.url} | more

    def deliver(self, **update):
        self.pending.append({"update_id": next(self._ids), **update})
        self._notify()
        return update

    def write(self, text, user=OWNER, chat=None, kind="message", **more):
        message = self._message(next(self._ids), chat or user) | {"from": _user(user), "text": text}
        return self.deliver(**{kind: message | more})

    def tap(self, key, user=OWNER):
        press = {"id": str(next(self._ids)), "from": _user(user), "chat_instance": "1", "data": key}
        return self.deliver(callback_query=press)

    async def until(self, condition, seconds=20):
        async with asyncio.timeout(seconds):
            while not (result := condition()):
                await self._changed.wait()
        return result

    async def shown(self, words, since=0, seconds=20):
        """The latest message that has these words, once there is one."""
        found = await self.until(lambda: [m for m in self.sent[since:] if words in m.text], seconds)
        return found[-1]

    async def ask(self, text, words="", **more):
        """Write, and return the answer."""
        since = len(self.sent)
        self.write(text, **more)
        return await self.shown(words, since)

    async def press(self, message, label, user=OWNER):
        """Press a button, and return its message's text once that has changed."""
        before = message.text, message.buttons
        self.tap(message.buttons[label], user)
        await self.until(lambda: (message.text, message.buttons) != before)
        return message.text

    def _notify(self):
        self._changed.set()
        self._changed = asyncio.Event()

    def _message(self, id, chat):
        kind = "private" if chat > 0 else "supergroup"
        return {"message_id": id, "date": self.clock() // 1000, "chat": {"id": chat, "type": kind}}

    async def _answer(self, request):
        token, method = request.path.removeprefix("/bot").split("/")[-2:]
        fields = {}
        for key, value in (await request.post()).items():
            if isinstance(value, web.FileField):
                with value.file as file:
                    value = file.read()
            fields[key] = json.loads(value) if key in _JSON_FIELDS else value
        self.calls[method] += 1
        fault = self.faults.get(method, self.faults.get("*"))
        try:
            if fault is HANG:
                self._notify()
                await asyncio.Future()
            if isinstance(fault, bytes):
                return web.Response(body=fault)
            if fault or token != TOKEN:
                raise fault or Refusal(401, "Unauthorized")
            if "chat_id" in fields and int(fields["chat_id"]) not in self.chats:
                raise Refusal(400, "Bad Request: chat not found")
            result = await (
                self._poll(fields) if method == "getUpdates" else self._do(method, fields)
            )
            return web.json_response({"ok": True, "result": result})
        except Refusal as refusal:
            return web.json_response(refusal.body, status=refusal.status)
        finally:
            self._notify()

    async def _poll(self, fields):
        """A later poll ends an earlier one, and an offset confirms the updates before it."""
        self._poller = me = object()
        self.pending = [u for u in self.pending if u["update_id"] >= int(fields.get("offset", 0))]
        self._notify()
        with suppress(TimeoutError):
            await self.until(lambda: self.pending or self._poller is not me, int(fields["timeout"]))
        if self._poller is not me:
            raise Refusal(409, _RIVAL)
        return self.pending[: int(fields.get("limit", 100))]

    async def _do(self, method, fields):
        match method:
            case "getMe":
                return _user(int(TOKEN.split(":")[0])) | {"is_bot": True, "username": NAME}
            case "setMyCommands":
                self.menu = [each["command"] for each in fields["commands"]]
            case "answerCallbackQuery":
                self.toasts[fields["callback_query_id"]] = fields.get("text", "")
            case "sendMessage" | "sendPhoto":
                self.sent.append(message := Sent(next(self._ids), fields))
                return self._message(message.id, message.chat)
            case "editMessageText":
                message = next((m for m in self.sent if m.id == int(fields["message_id"])), None)
                if message is None:
                    raise Refusal(400, "Bad Request: message to edit not found")
                message.show(fields)
                return self._message(message.id, message.chat)
            case other if other != "sendChatAction":
                raise Refusal(404, "Not Found")
        return True


def _user(id):
    return {"id": id, "is_bot": False, "first_name": "Someone"}
