"""One replay as the command runs it: with a model if one is named, and with its outputs."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from msgspec.structs import replace

from adapters.history.candles import irregularities
from adapters.history.verdicts import Signal
from adapters.history.writing import write_table
from daemon.replay.lane import MODEL_WARM_UP
from daemon.replay.market import History
from daemon.replay.rehearsal import Approve, Patience, memory_warnings, quote, rehearse
from daemon.replay.run import Replay, ReplayResult
from daemon.reports.views import trade_view
from daemon.reports.wording import count
from daemon.settings.root import Settings
from domain.analysis.brief import Figure
from domain.analysis.decision import Decision, Outcome
from domain.analysis.verdict import Action
from domain.errors import BadInput
from domain.ports import Journal
from domain.records import Listener, Notice, Record
from domain.time import DAY, Millis, iso
from domain.trading.account import Halt
from domain.trading.trade import Trade
from risk.rules.argument import false_claims
from strategies.debate.memory import Memory

_TEXTS = ("id", "symbol", "side", "opened_at", "closed_at", "exit_reason")
_NUMBERS = ("quantity", "entry_price", "exit_price", "stop", "target", "invalidation")
_RESULTS = ("fees", "funding", "net_pnl", "net_r")


async def replay_with_model(
    replay: Replay,
    settings: Settings,
    decisions: int,
    fear_greed: Sequence[Figure],
    listeners: Sequence[Listener],
    masked: bool,
    approve: Approve,
    progress: Callable[[int, int], None],
) -> tuple[ReplayResult, Decimal]:
    """Also returns what this run paid, which leaves out cached replies."""
    name, memory = settings.model.name or "", Memory()
    patience = Patience(name)

    def count_failures(news: Record | Notice) -> None:
        if isinstance(news, Decision):
            patience.note(news.detail if news.outcome is Outcome.ERROR else "")

    def step(done: int, total: int) -> None:
        patience.check()
        progress(done, total)

    async with rehearse(settings, replay.market, memory, masked) as appointment:
        approve([quote(name, settings, appointment, decisions)])
        listening: list[Listener] = [memory, count_failures, *listeners]
        result = await replay.run(appointment.analyst, fear_greed, listening, step)
        warnings = memory_warnings(name, appointment, result.start, masked)
        paid = appointment.spend().cost
    return replace(result, warnings=(*warnings, *result.warnings)), paid


def model_decisions(histories: Sequence[History], start: Millis, end: Millis) -> int:
    """How many candles a model would be asked about."""
    decisions = sum(
        len(history.candles[MODEL_WARM_UP - 1 :].since(start - 1).closed_by(end))
        for history in histories
    )
    if not decisions:
        raise BadInput(f"A model needs {MODEL_WARM_UP} candles to look at. Give a longer history.")
    return decisions


def with_caveats(result: ReplayResult) -> ReplayResult:
    caveats = _caveats(result.histories, result.start, result.end)
    halts = (
        f"Entries halted for good at {iso(halt.since)} ({halt.rule}), as nobody resumes a replay. "
        "To trade on, --set risk.breakers=false."
        for halt in lasting_halts(result)
    )
    return replace(result, warnings=(*result.warnings, *halts, *caveats))


def lasting_halts(result: ReplayResult) -> list[Halt]:
    return [halt for halt in result.account.halts.values() if halt.until is None]


def _caveats(histories: Sequence[History], start: Millis, end: Millis) -> Iterator[str]:
    for history in histories:
        symbol, settled = history.instrument.symbol, history.settlements
        candles = history.candles.since(start).closed_by(end)
        if not len(candles):
            yield f"{symbol} has no candles in this period."
            continue
        yield from (f"{symbol}: {note}." for note in irregularities(candles))
        covered = int(history.candles.time[0]), history.candles.closed_at
        if strays := sum(not covered[0] <= time <= covered[1] for time in history.verdicts or ()):
            yield (
                f"Left out {count(strays, 'verdict')} on {symbol}, dated outside its candles: "
                f"{iso(covered[0])} to {iso(covered[1])}."
            )
        first, last = int(candles.time[0]), candles.closed_at
        if not settled:
            yield f"No funding is charged on {symbol}: give its history with --funding."
        elif settled[0].time > first + DAY or settled[-1].time < last - DAY:
            yield f"Funding on {symbol} is charged only for the part that its file covers."
        fine = history.finer
        if fine is not None and (fine.time[0] > first or fine.closed_at < last):
            yield f"Finer candles drive the exits of {symbol} only for the part that they cover."


@contextmanager
def kept_in(directory: Path, settings: Settings) -> Iterator[Journal]:
    """A paper state of its own, which appears once the replay is whole and replaces nothing."""
    from daemon.state import open_store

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
    """A `Listener`. A file has no claims, so a call refused for its argument is kept as a hold."""

    def __init__(self) -> None:
        self.signals: list[Signal] = []

    def __call__(self, news: Record | Notice) -> None:
        if isinstance(news, Decision) and (verdict := news.verdict):
            if verdict.action is Action.ENTER and (false_claims(verdict) or not verdict.defended):
                verdict = replace(verdict, action=Action.HOLD)
            self.signals.append(Signal(news.candle_close, news.symbol, verdict))


def write_trades(trades: Sequence[Trade], path: Path) -> None:
    views = [trade_view(trade) for trade in trades]
    texts = [pl.Series(name, [view[name] for view in views], pl.String) for name in _TEXTS]
    numbers = [
        pl.Series(name, [float(view[name]) for view in views], pl.Float64)
        for name in (*_NUMBERS, *_RESULTS)
    ]
    times = pl.col("opened_at", "closed_at").str.to_datetime("%+", time_unit="ms", time_zone="UTC")
    write_table(pl.DataFrame([*texts, *numbers]).with_columns(times), path)
