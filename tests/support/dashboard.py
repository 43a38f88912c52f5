"""A dashboard on loopback, over a real store and a console that the test plays."""

from contextlib import asynccontextmanager
from types import SimpleNamespace

from aiohttp import ClientSession, CookieJar

from adapters.store.queries import Stamp
from adapters.store.store import Store
from daemon.dashboard.server import serve
from daemon.dashboard.settings import DashboardSettings
from domain.records import Receipt
from tests.support.programs import program
from tests.support.records import an_overview

TOKEN = "correct-horse-battery"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


class PlayedConsole:
    def __init__(self):
        self.shown, self.progressing = an_overview(), True
        self.listeners, self.instructions = [], []

    def overview(self):
        return self.shown

    def making_progress(self):
        return self.progressing

    def subscribe(self, listener):
        self.listeners.append(listener)
        return lambda: self.listeners.remove(listener)

    def tell(self, news):
        for listener in self.listeners:
            listener(news)

    async def instruct(self, instruction):
        self.instructions.append(instruction)
        return Receipt(instruction, self.shown.time, True, f"Did {instruction.verb}.")


def empty_store(directory):
    return Store.open(directory / "tribunal.db", Stamp("paper", "binanceusdm"))


@asynccontextmanager
async def dashboard(store, console=None, **settings):
    console = console or PlayedConsole()
    async with (
        serve(console, store, DashboardSettings(**{"port": 0} | settings)) as url,
        ClientSession(url, cookie_jar=CookieJar(unsafe=True)) as client,
    ):
        yield SimpleNamespace(url=url, client=client, console=console, store=store)


def launch_chromium(playwright):
    quiet = ("background-networking", "component-update", "sync", "quic", "gpu")
    return playwright.chromium.launch(
        executable_path=program("chromium"),
        args=["--no-first-run", *(f"--disable-{name}" for name in quiet)],
    )
