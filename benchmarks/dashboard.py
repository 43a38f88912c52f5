"""Each dashboard page over HTTP, on five years of hourly decisions for ten symbols."""

import asyncio
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from adapters.store.store import Store
from benchmarks.harness import Result
from domain.analysis.decision import Dossier, Outcome
from domain.analysis.style import STYLES
from domain.records import Record, TrustPoint
from domain.time import DAY, HOUR
from strategies.charts.render import render
from strategies.charts.settings import ChartSettings
from strategies.evidence.gather import gather
from tests.support import records
from tests.support.dashboard import dashboard, empty_store
from tests.support.pictures import snapshot_of, wandering

DAYS = 5 * 365
SYMBOLS = tuple(f"COIN{number}/USDT:USDT" for number in range(10))
START = records.NOON - DAYS * DAY
FIRST = "000000-0"
PAGES = {
    "overview": "/",
    "decisions": "/decisions",
    "oldest decisions": "/decisions?before=000010-0",
    "decisions, filtered to none": "/decisions?outcome=refused&symbol=absent",
    "one decision": f"/decisions/{FIRST}",
    "record": "/record",
    "trades": "/trades",
}


def measure() -> list[Result]:
    with TemporaryDirectory() as directory, empty_store(Path(directory)) as store:
        _fill(store)
        times = asyncio.run(_time_pages(store))
    return [Result.at_most(f"dashboard {name}, ms", 1000 * times[name], 200) for name in PAGES]


def _fill(store: Store) -> None:
    """Each symbol trades once a day: 438,000 decisions and 18,250 trades."""
    for day in range(DAYS):
        batch: list[Record] = [TrustPoint(records.ANALYST, START + day * DAY, day % 100 / 100)]
        for hour in range(day * 24, day * 24 + 24):
            time, trades = START + hour * HOUR, hour % 24 == 0
            outcome = Outcome.APPROVED if trades else Outcome.REFUSED
            for number, symbol in enumerate(SYMBOLS):
                id = f"{hour:06}-{number}"
                batch.append(
                    records.a_decision(id, symbol=symbol, decided_at=time, outcome=outcome)
                )
                if trades:
                    batch += [records.a_closed_trade(id, symbol, time), records.a_forecast(id)]
        store.commit(batch)
    snapshot = snapshot_of(wandering())
    evidence = gather(snapshot, STYLES["day"])
    chart = render("main", snapshot, evidence, ChartSettings())
    store.commit([Dossier(FIRST, START, evidence.facts, charts={"main": chart})])


async def _time_pages(store: Store) -> dict[str, float]:
    best = dict.fromkeys(PAGES, float("inf"))
    async with dashboard(store) as site:
        positions = tuple(records.an_open_trade(symbol, symbol) for symbol in SYMBOLS)
        site.console.state = records.an_overview(symbols=SYMBOLS, positions=positions)
        for _ in range(7):
            for name, path in PAGES.items():
                start = perf_counter()
                async with site.client.get(path, raise_for_status=True) as response:
                    await response.read()
                best[name] = min(best[name], perf_counter() - start)
    return best
