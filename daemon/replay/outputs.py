"""What a replay can leave behind: its state, its verdicts and its trades."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from msgspec.structs import replace

from tribunal.adapters.history.verdicts import TimedVerdict
from tribunal.adapters.history.writing import write_table
from tribunal.daemon.reports.views import trade_view
from tribunal.daemon.settings.root import Settings
from tribunal.domain.analysis.decision import Decision
from tribunal.domain.analysis.verdict import Action
from tribunal.domain.errors import BadInput
from tribunal.domain.ports import RecordStore
from tribunal.domain.records import Notice, Record
from tribunal.domain.trading.trade import Trade
from tribunal.risk.rules.argument import unsound

_TEXTS = ("id", "symbol", "side", "opened_at", "closed_at", "exit_reason", "analyst")
_NUMBERS = ("quantity", "entry_price", "exit_price", "stop", "target", "invalidation")
_RESULTS = ("fees", "funding", "net_pnl", "net_r")


@contextmanager
def kept_in(directory: Path, settings: Settings) -> Iterator[RecordStore]:
    """A paper state of its own, which appears once the replay is whole and replaces nothing."""
    from tribunal.daemon.state import open_store

    final = directory / "paper"
    if final.exists():
        raise BadInput(f"{final} already exists. Delete it, or give --keep another folder.")
    directory.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=directory, prefix=".replay") as folder:
        draft = settings.model_copy(update={"state_dir": Path(folder)})
        with open_store(draft, "paper", simulated=True) as store:
            yield store
        draft.directory("paper").rename(final)


class VerdictLog:
    """Collects verdicts for a file. A call refused for its argument is written as a hold."""

    def __init__(self) -> None:
        self.timed_verdicts: list[TimedVerdict] = []

    def __call__(self, news: Record | Notice) -> None:
        if isinstance(news, Decision) and (verdict := news.verdict):
            if verdict.action is Action.ENTER and unsound(verdict):
                verdict = replace(verdict, action=Action.HOLD)
            said = TimedVerdict(news.candle_close, news.symbol, verdict, news.analyst.name)
            self.timed_verdicts.append(said)


def write_trades(trades: Sequence[Trade], path: Path) -> None:
    views = [trade_view(trade) for trade in trades]
    texts = [pl.Series(name, [view[name] for view in views], pl.String) for name in _TEXTS]
    numbers = [
        pl.Series(name, [float(view[name]) for view in views], pl.Float64)
        for name in (*_NUMBERS, *_RESULTS)
    ]
    times = pl.col("opened_at", "closed_at").str.to_datetime("%+", time_unit="ms", time_zone="UTC")
    write_table(pl.DataFrame([*texts, *numbers]).with_columns(times), path)
