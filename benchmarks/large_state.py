"""A simulated paper account with ten decisions an hour for five years, to time against.

    python -m benchmarks.large_state DIRECTORY
    tribunal status --set state_dir=DIRECTORY

It has twenty coins and six analysts, one of which has never spoken. Every figure is invented.
"""

import json
import sys
from collections.abc import Iterator
from decimal import Decimal
from itertools import cycle, product
from pathlib import Path
from random import Random

from msgspec.structs import replace

from benchmarks import processes
from tests.support import records
from tribunal.daemon.logs.lines import stamp
from tribunal.daemon.settings.root import Settings
from tribunal.daemon.state import open_store
from tribunal.domain.analysis.decision import Check, Outcome
from tribunal.domain.analysis.forecast import RecordSummary
from tribunal.domain.records import Document, Record, TrustPoint
from tribunal.domain.status import OVERVIEW
from tribunal.domain.time import DAY, HOUR, Millis, to_datetime
from tribunal.domain.trading.account import ACCOUNT, Account
from tribunal.risk.rules.catalogue import ARGUMENT, ENTRY

SIZES = {"small": 10, "large": 5 * 365}
"""The days of history in each."""
SYMBOLS = (*processes.SYMBOLS, *(f"COIN{number}/USDT:USDT" for number in range(10)))
*SPEAKERS, SILENT = (replace(records.ANALYST, name=f"analyst{number}") for number in range(6))

_AN_HOUR = 10
_TRADE_EVERY = 24
_LOGGED_DAYS = 365
_CHECKS = tuple(Check(rule.__name__, True, 0.5, 1) for rule in (*ARGUMENT, *ENTRY))
_CASE = "The close is above its averages, and volume has followed it. " * 4


def build(state_dir: Path, days: int = SIZES["large"]) -> Settings:
    """Five years make 438,000 decisions and forecasts, and 18,250 trades."""
    settings, account = Settings(state_dir=state_dir), Account(Decimal(10_000))
    with open_store(settings, "paper") as store:
        batch: list[Record] = []
        for record in _history(account, days):
            batch.append(record)
            if len(batch) > 50_000:
                store.commit(batch)
                batch = []
        overview = records.an_overview(
            simulated=True,
            symbols=SYMBOLS,
            account=account,
            analyst=SPEAKERS[0],
            standings=tuple(RecordSummary(each, 0.5, 1.2) for each in (*SPEAKERS, SILENT)),
        )
        store.commit([*batch, Document(ACCOUNT, account), Document(OVERVIEW, overview)])
    _write_log(settings.log_file("paper"), min(days, _LOGGED_DAYS))
    return settings


def _times(days: int) -> list[Millis]:
    """The time of each decision."""
    hours = range(records.NOON - days * DAY, records.NOON, HOUR)
    return [time for time in hours for _ in range(_AN_HOUR)]


def _history(account: Account, days: int) -> Iterator[Record]:
    random = Random(0)
    verdict = replace(records.VERDICT, bull=_CASE, bear=_CASE, reasoning=_CASE)
    decision, forecast = records.a_decision(verdict=verdict, checks=_CHECKS), records.a_forecast()
    refused, score = replace(decision, outcome=Outcome.REFUSED, rule="ev"), records.a_score()
    turns = zip(_times(days), cycle(product(SYMBOLS, SPEAKERS)))
    for number, (time, (symbol, analyst)) in enumerate(turns):
        id, trades = random.randbytes(6).hex(), number % _TRADE_EVERY == 0
        shared = {"id": id, "symbol": symbol, "analyst": analyst, "candle_close": time}
        yield replace(decision if trades else refused, **shared, decided_at=time)
        yield replace(forecast, **shared, started_at=time, expires_at=time + DAY, score=score)
        if time % DAY == 0:
            yield TrustPoint(analyst, time, random.random())
        if trades:
            trade = records.a_closed_trade(id, symbol, time + HOUR)
            trade.opened_at, trade.analyst = time, analyst
            trade.fills[-1] = replace(trade.fills[-1], price=Decimal(random.randint(96, 104)))
            account.book_close(trade, time + HOUR)
            yield trade
        account.candles = account.verdicts = number + 1
    account.refusals["ev"] = account.verdicts - account.trades


def _write_log(file: Path, days: int) -> None:
    said = {"level": "info", "event": "decision.made", "outcome": "refused", "rule": "ev"}
    file.parent.mkdir(exist_ok=True)
    with file.open("w") as log:
        for time, symbol in zip(_times(days), cycle(SYMBOLS)):
            line = {"time": stamp(to_datetime(time)), **said, "symbol": symbol}
            print(json.dumps(line, separators=(",", ":")), file=log)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    build(Path(sys.argv[1]))
