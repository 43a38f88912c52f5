"""Times each dashboard page over HTTP, on ten days and on five years of decisions."""

import asyncio
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from msgspec.structs import replace

from benchmarks import large_state
from benchmarks.harness import Result
from benchmarks.large_state import SILENT, SIZES, SPEAKERS, SYMBOLS
from tests.support.dashboard import dashboard
from tests.support.pictures import snapshot_of, wandering
from tests.support.records import an_open_trade
from tribunal.adapters.store.store import Store
from tribunal.daemon.settings.root import Settings
from tribunal.daemon.state import open_store
from tribunal.domain.analysis.decision import Transcript
from tribunal.domain.analysis.style import STYLES
from tribunal.domain.status import OVERVIEW, Overview
from tribunal.strategies.charts.render import render
from tribunal.strategies.charts.settings import ChartSettings
from tribunal.strategies.evidence.gather import gather


def measure() -> list[Result]:
    results = []
    for size, days in SIZES.items():
        with TemporaryDirectory() as state:
            results += time_pages(large_state.build(Path(state), days), size)
    return results


def time_pages(settings: Settings, size: str) -> list[Result]:
    with open_store(settings, "paper") as store:
        times = asyncio.run(_best_times(store, _pages(store)))
    return [Result.at_most(f"{name}, {size}, ms", 1000 * t, 200) for name, t in times.items()]


def _pages(store: Store) -> dict[str, str]:
    """Gives an early decision, which was traded, its facts and its chart."""
    early, snapshot = store.trades(60, sort="oldest")[-1], snapshot_of(wandering())
    evidence = gather(snapshot, STYLES["day"])
    chart = render("main", snapshot, evidence, ChartSettings())
    store.commit([Transcript(early.id, early.opened_at, evidence.facts, charts={"main": chart})])
    symbol, busy, silent = f"symbol={SYMBOLS[0]}", SPEAKERS[0].name, SILENT.name
    return {
        "overview": "/",
        "analysts": "/analysts",
        "decisions": "/decisions",
        "oldest decisions": f"/decisions?before={early.id}",
        "decisions, filtered to none": "/decisions?outcome=refused&symbol=absent",
        "decisions of a silent analyst": f"/decisions?analyst={silent}",
        "its refusals": f"/decisions?analyst={silent}&outcome=refused",
        "its decisions on a symbol": f"/decisions?analyst={silent}&{symbol}",
        "one decision": f"/decisions/{early.id}",
        "record": "/record",
        "trades": "/trades",
        "best trades": "/trades?sort=best",
        "trades on a symbol": f"/trades?{symbol}",
        "an analyst's worst trades": f"/trades?analyst={busy}&sort=worst",
    }


async def _best_times(store: Store, pages: dict[str, str]) -> dict[str, float]:
    best = dict.fromkeys(pages, float("inf"))
    async with dashboard(store) as site:
        positions = tuple(an_open_trade(symbol, symbol) for symbol in SYMBOLS[:10])
        site.api.state = replace(store.document(OVERVIEW, Overview), positions=positions)
        for _ in range(7):
            for name, path in pages.items():
                start = perf_counter()
                async with site.client.get(path, raise_for_status=True) as response:
                    await response.read()
                best[name] = min(best[name], perf_counter() - start)
    return best
