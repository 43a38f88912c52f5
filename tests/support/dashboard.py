"""A dashboard on loopback, over a real store and a console that the test plays."""

from contextlib import asynccontextmanager
from types import SimpleNamespace

from aiohttp import ClientSession, CookieJar

from adapters.store.queries import Stamp
from adapters.store.store import Store
from daemon.dashboard.server import serve
from daemon.dashboard.settings import DashboardSettings
from tests.support.console import FakeConsole
from tests.support.programs import program

TOKEN = "correct-horse-battery"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


def empty_store(directory):
    return Store.open(directory / "tribunal.db", Stamp("paper", "binanceusdm"))


@asynccontextmanager
async def dashboard(store, console=None, **settings):
    console = console or FakeConsole()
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
