"""What an analyst's verdicts amount to on each coin, candle by candle.

A call to enter is +1 or -1, weighted by conviction, and any other verdict is 0. A coin's exposure
is a running average of its verdicts, and lapses a horizon after the last. Time is cut into periods
of one horizon. Nothing here looks at a price.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field

from tribunal.domain.analysis.forecast import Forecast, Score
from tribunal.domain.analysis.verdict import Action
from tribunal.domain.time import Millis, duration, origin

HALF_LIFE = 0.125
"""In horizons: how soon a verdict has lost half its weight to later ones."""

LEAN_PERIODS = 43
"""A coin's lean is its mean exposure over about this many periods: a half-life of 30."""

SILENT_PERIODS = 30
"""A coin with no verdict for this long is no longer followed."""

LEAST_CLAIM = 0.001
"""A claim that is nearer than this to no skill claims no edge."""

CLAIMS_KEPT = 200
MAIN_VERSION_SHARE = 0.9


@dataclass(slots=True)
class Entry:
    """A call to enter. `timing` and `picking` are its two parts, positive on its own side.

    `row` is its first candle in the period, `span` the distance from stop to target as a share of
    the price, and `cost_r` a round trip's cost. Scoring fills in `y` and `last_row`.
    """

    row: int
    sign: int
    timing: float
    picking: float
    no_skill: float
    span: float
    cost_r: float
    y: float | None = None
    last_row: int = 0


@dataclass(slots=True)
class Coin:
    """One coin in one period. `exposure` has a number a candle, and `entries` goes by candle close.

    It counts from `first_row`, and its lean averages `age` periods. `moves` holds doubles, and is
    None until the period's candles have come.
    """

    exposure: list[float]
    lean: float
    age: int
    first_row: int = 0
    last_close: Millis = 0
    entries: dict[Millis, Entry] = field(default_factory=dict)
    moves: bytes | None = None
    usual_range: float = 0.0


@dataclass(slots=True)
class Period:
    """`rows` candles from `start`. `versions` counts the calls to enter that each version made.

    `version` is the one that made nearly all of those that bear on this period, if any did.
    """

    timeframe: str
    start: Millis
    end: Millis
    rows: int
    coins: dict[str, Coin] = field(default_factory=dict)
    versions: dict[str, int] = field(default_factory=dict)
    version: str = ""
    waiting_since: Millis | None = None

    @property
    def length(self) -> Millis:
        return (self.end - self.start) // self.rows

    def row_after(self, time: Millis) -> int:
        """Return the first candle that opens no earlier than `time`."""
        return max(0, -((self.start - time) // self.length))

    def is_ready(self, now: Millis) -> bool:
        """Return whether it has every coin's candles, or has waited a horizon for the rest."""
        waited = now - (self.waiting_since or now) >= self.end - self.start
        return waited or all(coin.moves is not None for coin in self.coins.values())


@dataclass(slots=True)
class Exposures:
    """The period under way, and the `ended` ones that wait for their candles, oldest first.

    `claims` has the edges that the latest calls to enter claimed, and `ranked` the same in order,
    as they stood when the period began.
    """

    current: Period | None = None
    ended: list[Period] = field(default_factory=list)
    claims: list[float] = field(default_factory=list)
    ranked: list[float] = field(default_factory=list)
    last_versions: dict[str, int] = field(default_factory=dict)

    def add(self, forecast: Forecast) -> None:
        """Take in a verdict, from the first candle that opens after its quote."""
        period = self._period_for(forecast)
        row, symbol = period.row_after(forecast.started_at), forecast.symbol
        coin = period.coins.get(symbol) or _follow(period, symbol, row, bool(self.ranked))
        if forecast.candle_close == coin.last_close:
            return
        edge, sign, weight = forecast.claimed - forecast.no_skill, forecast.side.sign, 0.0
        if is_entry(forecast):
            weight = sign * self._conviction(edge)
            self.claims.append(round(edge, 3))
            version = str(forecast.analyst)
            period.versions[version] = period.versions.get(version, 0) + 1
        exposure = _blend(period, coin, row, forecast.candle_close, weight)
        coin.exposure[row : row + period.rows] = [exposure] * period.rows
        coin.last_close = forecast.candle_close
        if weight and coin.age:
            timing, picking = _parts(period, symbol, row, exposure)
            span = abs(forecast.target - forecast.stop) / forecast.entry
            cost_r = forecast.cost / abs(forecast.entry - forecast.stop)
            coin.entries[forecast.candle_close] = Entry(
                row, sign, sign * timing, sign * picking, forecast.no_skill, span, cost_r
            )

    def score(self, forecast: Forecast, score: Score, settled: Period | None) -> None:
        """Fill in how a call to enter ended. It may lie in the period that was `settled` last."""
        for period in (self.current, *reversed(self.ended), settled):
            coin = period.coins.get(forecast.symbol) if period else None
            if period and coin and (entry := coin.entries.get(forecast.candle_close)):
                entry.y = min(max(score.y, -1.0), 2.0)  # One gap must not make or break a record.
                entry.last_row = period.row_after(score.ended_at)
                return

    def needed(self, now: Millis) -> Iterator[tuple[str, str, Millis]]:
        """Yield each symbol and timeframe whose candles a period waits for, and the first one."""
        for period in (*self.ended, self.current):
            if period is None or period.end > now:
                return
            since = 2 * period.start - period.end  # The usual range needs a horizon more.
            for symbol, coin in period.coins.items():
                if coin.moves is None:
                    yield symbol, period.timeframe, since

    def parts(
        self, symbol: str, sign: int, claimed_edge: float, candle_close: Millis, now: Millis
    ) -> tuple[float, float]:
        """Return the timing and picking parts that a call to enter would have now."""
        if (period := self.current) is None:
            return 0.0, 0.0
        row = min(period.row_after(now), 2 * period.rows)
        exposure = sign * self._conviction(claimed_edge)
        if coin := period.coins.get(symbol):
            exposure = _blend(period, coin, row, candle_close, exposure)
        timing, picking = _parts(period, symbol, row, exposure)
        return sign * timing, sign * picking

    def advance(self, now: Millis) -> None:
        """End every period that is over."""
        if self.current is None or self.current.end > now:
            return
        while (period := self.current) and period.end <= now:
            self._name_version(period)
            self.ended.append(period)
            self.current = _successor(period)
        del self.claims[:-CLAIMS_KEPT]
        self.ranked = sorted(self.claims)

    def _period_for(self, forecast: Forecast) -> Period:
        """Return the period under way. A new horizon, or a clock set far back, starts afresh."""
        now, timeframe = forecast.started_at, forecast.analyst.timeframe
        horizon = forecast.expires_at - forecast.candle_close
        self.advance(now)
        period = self.current
        if (
            period is None
            or (period.timeframe, period.end - period.start) != (timeframe, horizon)
            or now < period.start - horizon
        ):
            start = now - (now - origin(timeframe)) % horizon
            self.ended = [ended for ended in self.ended if ended.end <= start]
            period = Period(timeframe, start, start + horizon, horizon // duration(timeframe))
            self.current = period
        return period

    def _conviction(self, claimed_edge: float) -> float:
        """Return 0.5 to 1.5, by the claim's rank among the analyst's own. Its size is ignored."""
        if not (ranked := self.ranked):
            return 1.0
        edge = round(claimed_edge, 3)
        return 0.5 + (bisect_left(ranked, edge) + bisect_right(ranked, edge)) / (2 * len(ranked))

    def _name_version(self, period: Period) -> None:
        # The last period's calls reach into this one.
        last, self.last_versions = self.last_versions, period.versions
        calls = {v: last.get(v, 0) + period.versions.get(v, 0) for v in last | period.versions}
        if calls:
            main = max(calls, key=calls.__getitem__)
            period.version = main if calls[main] >= MAIN_VERSION_SHARE * sum(calls.values()) else ""


def is_entry(forecast: Forecast) -> bool:
    """Return whether it is a call to enter that claims an edge. Only those are evidence."""
    return forecast.action is Action.ENTER and forecast.claimed - forecast.no_skill >= LEAST_CLAIM


def _follow(period: Period, symbol: str, row: int, has_past: bool) -> Coin:
    """Add a coin. It starts with the others' lean; in the first period there is none to go by."""
    known = has_past or any(coin.age for coin in period.coins.values())
    coin = Coin([0.0] * (2 * period.rows + 1), _mean_lean(period), int(known), row)
    period.coins[symbol] = coin
    return coin


def _mean_lean(period: Period) -> float:
    return sum([coin.lean for coin in period.coins.values()]) / max(len(period.coins), 1)


def _blend(period: Period, coin: Coin, row: int, candle_close: Millis, weight: float) -> float:
    """Return the coin's exposure after a verdict. It is an average, so a flood cannot swell it."""
    horizons = max(candle_close - coin.last_close, 0) / (period.end - period.start)
    kept: float = 0.5 ** (horizons / HALF_LIFE)
    return kept * coin.exposure[row] + (1 - kept) * weight


def _parts(period: Period, symbol: str, row: int, exposure: float) -> tuple[float, float]:
    """Split a coin's exposure, less its lean, into what all coins share and what is its own."""
    coin = period.coins.get(symbol)
    own = exposure - (coin.lean if coin else _mean_lean(period))
    others = [one.exposure[row] - one.lean for one in period.coins.values() if one is not coin]
    shared = (own + sum(others)) / (1 + len(others))
    return shared, own - shared


def _successor(period: Period) -> Period | None:
    """Open the next period with the exposure that runs on into it. None once no coin is left."""
    horizon, rows = period.end - period.start, period.rows
    coins = {}
    for symbol, coin in period.coins.items():
        running_on = coin.exposure[rows:]
        del coin.exposure[rows:]
        if period.end - coin.last_close < SILENT_PERIODS * horizon:
            held = coin.exposure[coin.first_row :] or running_on[:1]
            age = min(coin.age + 1, LEAN_PERIODS)
            lean = coin.lean + (sum(held) / len(held) - coin.lean) / age
            coins[symbol] = Coin(running_on + [0.0] * rows, lean, age, last_close=coin.last_close)
    following = Period(period.timeframe, period.end, period.end + horizon, rows, coins)
    following.version = period.version
    return following if coins else None
