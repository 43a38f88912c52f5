"""The files named on the command line, sorted by market into histories."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from os.path import lexists
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from tribunal.adapters.history.series import read_settlements
from tribunal.adapters.history.source import quoted
from tribunal.adapters.history.times import parse_moment
from tribunal.adapters.history.verdicts import read_verdicts
from tribunal.adapters.signals import find_symbol
from tribunal.daemon.replay.market import SymbolHistory, bare_instrument
from tribunal.daemon.settings.analysts import MAX_ANALYSTS
from tribunal.domain.analysis.verdict import Verdict
from tribunal.domain.errors import BadInput
from tribunal.domain.market.candles import Candles
from tribunal.domain.market.symbols import pair_letters
from tribunal.domain.time import Millis, duration, iso

_PAIR = re.compile(
    r"(?<![A-Za-z0-9])"
    # A coin of one letter needs a clear place, or WBTC would be W against BTC.
    r"([A-Z0-9]{2,15}?|[^\W\x00-\x7f]{1,15}|(?<=-)[A-Z0-9]|[A-Z0-9](?=[-_]|USD[TC]))"
    r"[-_]?(FDUSD|USDT|USDC|USD|EUR|BTC|ETH)(?![A-Za-z0-9])"
)
_MOST_BASIS = 0.02


def load_histories(
    files: Sequence[Path],
    read: Callable[[Path, str], Candles],
    timezone: str,
    finer: Sequence[Path] = (),
    funding: Sequence[Path] = (),
) -> list[SymbolHistory]:
    """Each file is `FILE` or `SYMBOL=FILE`. `read` reads candles, and reports their gaps."""
    markets: dict[str, tuple[Path, Candles]] = {}
    for symbol, path in map(_named, files):
        symbol = symbol or re.sub(r"[^\w-]+", "-", path.name.partition(".")[0])[:40] or "market"
        if twin := _find(symbol, list(markets)):
            raise BadInput(
                f"{markets[twin][0]} and {path} are both {twin}. Join them into one file, give "
                "the shorter candles as --finer, or name each like ETH/USDT=FILE."
            )
        markets[symbol] = path, read(path, timezone)
    if len(timeframes := {candles.timeframe for _, candles in markets.values()}) > 1:
        mixed = " and ".join(sorted(timeframes))
        raise BadInput(f"The files mix {mixed} candles. Give one timeframe at a time.")
    fine, funded = (dict(_paired(paths, list(markets))) for paths in (finer, funding))
    return [
        SymbolHistory(
            bare_instrument(symbol),
            candles,
            _finer(fine[symbol], read(fine[symbol], timezone), candles) if symbol in fine else None,
            read_settlements(funded[symbol], timezone) if symbol in funded else (),
        )
        for symbol, (_, candles) in markets.items()
    ]


def with_verdicts(
    histories: Sequence[SymbolHistory], path: Path, timezone: str
) -> list[SymbolHistory]:
    """Verdicts on other markets are left out, and counted in each history's `unmatched`."""
    symbols = [history.instrument.symbol for history in histories]
    written: defaultdict[tuple[str, str], dict[Millis, Verdict]] = defaultdict(dict)
    for line in read_verdicts(path, timezone):
        written[line.symbol, line.analyst][line.time] = line.verdict
    markets, analysts = {name for name, _ in written}, sorted({name for _, name in written})
    if len(analysts) > MAX_ANALYSTS:
        raise BadInput(f"{path} names {len(analysts):,} analysts. The limit is {MAX_ANALYSTS}.")
    if "" in markets and len(symbols) > 1:
        raise BadInput(f'{path}: with several markets, each line needs a "symbol".')
    nameless = len(markets) == len(symbols) == 1 and "/" not in symbols[0]
    found: dict[str, dict[str, dict[Millis, Verdict]]] = {
        symbol: {analyst: {} for analyst in analysts} for symbol in symbols
    }
    unmatched = Counter[str]()
    for (name, analyst), verdicts in written.items():
        symbol = symbols[0] if nameless or not name else _market_of(name, symbols)
        if symbol is None:
            unmatched[name] += len(verdicts)
            continue
        for time, verdict in verdicts.items():
            if found[symbol][analyst].setdefault(time, verdict) != verdict:
                raise BadInput(f"{path}: {symbol} has two verdicts for {iso(time)}. Keep one.")
    if not any(any(by_name.values()) for by_name in found.values()):
        raise BadInput(
            f"{path}: its verdicts are on {quoted(next(iter(written))[0])}, but the candles are "
            f"{', '.join(symbols)}. To say which market a file is, write SYMBOL=FILE."
        )
    return [
        replace(one.with_verdicts(found[one.instrument.symbol]), unmatched=dict(unmatched))
        for one in histories
    ]


def period_of(
    histories: Sequence[SymbolHistory], start: str | None, end: str | None
) -> tuple[Millis, Millis]:
    """`--from` and `--to`, cut to what the candles cover."""
    first = min(int(history.candles.time[0]) for history in histories)
    last = max(history.candles.closed_at for history in histories)
    since = max(first, parse_moment("--from", start) if start else 0)
    until = min(last, parse_moment("--to", end) if end else last)
    if since >= until:
        raise BadInput(
            f"Nothing lies between --from and --to: the candles cover {iso(first)} to {iso(last)}."
        )
    return since, until


def _named(argument: Path) -> tuple[str, Path]:
    """The symbol that was given or that the file's name shows, if any, and the file."""
    symbol, equals, file = str(argument).partition("=")
    if equals and re.fullmatch(r"\w[\w./:-]{0,59}", symbol) and not lexists(argument):
        return symbol, Path(file).expanduser()
    pair = _PAIR.search(argument.name)
    return (f"{pair[1]}/{pair[2]}:{pair[2]}" if pair else ""), argument


def _find(name: str, symbols: Sequence[str]) -> str | None:
    return next((symbol for symbol in symbols if pair_letters(symbol) == pair_letters(name)), None)


def _market_of(name: str, symbols: Sequence[str]) -> str | None:
    """A verdict may spell its symbol as a signal does, and be for another kind of that pair."""
    return find_symbol(name, symbols) or _find(name, symbols)


def _paired(files: Sequence[Path], symbols: list[str]) -> Iterator[tuple[str, Path]]:
    taken = set()
    for name, path in map(_named, files):
        obvious = len(symbols) == 1 and (not name or "/" not in symbols[0])
        symbol = symbols[0] if obvious else _find(name, symbols)
        if symbol is None:
            raise BadInput(
                f"{path}: its name does not show that it belongs to {' or '.join(symbols)}. "
                f"If it does, write {symbols[0]}={path}."
            )
        if symbol in taken:
            raise BadInput(f"{path} is a second file of its kind for {symbol}. Join them into one.")
        taken.add(symbol)
        yield symbol, path


def _finer(path: Path, fine: Candles, coarse: Candles) -> Candles:
    if fine.timeframe == coarse.timeframe or duration(coarse.timeframe) % duration(fine.timeframe):
        raise BadInput(f"{path}: {fine.timeframe} candles do not divide {coarse.timeframe} ones.")
    _, ours, theirs = np.intersect1d(fine.time, coarse.time, True, return_indices=True)
    if not len(ours):
        raise BadInput(f"{path} covers none of the time that the main candles do.")
    if np.median(abs(fine.open[ours] / coarse.open[theirs] - 1)) > _MOST_BASIS:
        raise BadInput(f"{path}: its prices are not those of the main candles. Check the market.")
    return fine
