"""The account's running totals, and the halts that block entries."""

from collections.abc import Iterable
from decimal import Decimal
from typing import Literal, TypeAlias

from msgspec import Struct

from tribunal.domain.analysis.verdict import AnalystId
from tribunal.domain.errors import BadInput
from tribunal.domain.market.symbols import currency_of, one_currency
from tribunal.domain.money import ZERO
from tribunal.domain.time import DAY, HOUR, Millis
from tribunal.domain.trading.trade import Trade

ACCOUNT = "account"
"""The key of the account in the store."""

Mode: TypeAlias = Literal["paper", "live"]

CLOCK_SLACK = 2 * HOUR
"""A stored time this far ahead of the clock is waited out. One farther ahead was wrong."""

_DAYS_KEPT = 3


class Halt(Struct, frozen=True):
    """A block on entries, never on exits. With no `until`, only `tribunal resume` lifts it."""

    rule: str
    since: Millis
    why: str
    cure: str
    until: Millis | None = None


class AnalystTotals(Struct):
    """What one analyst's closed trades made, what its model has cost, and its refusals by rule."""

    trades: int = 0
    net_r: float = 0.0
    net_pnl: Decimal = ZERO
    model_cost: Decimal = ZERO
    refusals: dict[str, int] = {}


class Account(Struct):
    """The running totals, pause and halts of one account.

    Profit comes from closed trades alone, so deposits and the owner's coins never move it.

    `peak` is the best `net_pnl`, and `max_drawdown` the deepest fall from it, as a fraction of the
    equity then. `resumed_pnl` is the best since the owner last lifted a halt: the drawdown breaker
    measures from there. `day` counts UTC days since the epoch.

    `days_left` has the profit and entries of the days last left, and `expired` the halts that time
    lifted. Both come back if the clock does.

    `owners_sales_until` has, by spot symbol, the time up to which others' sales are known to be of
    their own coins, since our stop still rested.
    """

    capital: Decimal
    net_pnl: Decimal = ZERO
    fees: Decimal = ZERO
    funding: Decimal = ZERO
    model_cost: Decimal = ZERO
    net_r: float = 0.0
    trades: int = 0
    wins: int = 0
    peak: Decimal = ZERO
    resumed_pnl: Decimal = ZERO
    max_drawdown: float = 0.0
    losing_streak: int = 0
    day: int = 0
    day_pnl: Decimal = ZERO
    day_entries: int = 0
    last_exit: dict[str, Millis] = {}
    last_verdict: dict[str, Millis] = {}
    owners_sales_until: dict[str, Millis] = {}
    candles: int = 0
    verdicts: int = 0
    errors: int = 0
    refusals: dict[str, int] = {}
    paused: bool = False
    halts: dict[str, Halt] = {}
    days_left: dict[int, tuple[Decimal, int]] = {}
    expired: dict[str, Halt] = {}
    analysts: dict[str, AnalystTotals] = {}

    def totals_of(self, analyst: AnalystId) -> AnalystTotals:
        """The analyst's totals, which are kept under its label and begin at its first use."""
        if (label := analyst.label) not in self.analysts:
            self.analysts[label] = AnalystTotals()
        return self.analysts[label]

    @property
    def balance(self) -> Decimal:
        """Equity, leaving out open positions."""
        return self.capital + self.net_pnl

    def equity(self, positions: Iterable[Trade]) -> Decimal:
        return sum((trade.net_pnl for trade in positions), self.balance)

    def pnl_on_day_of(self, now: Millis) -> Decimal:
        return self.day_pnl if self.day == now // DAY else ZERO

    def roll_day(self, now: Millis) -> None:
        """Switches the daily totals to the clock's day. Going back keeps the later day's losses."""
        today = now // DAY
        if today == self.day:
            return
        pnl, entries = self.days_left.pop(today, (ZERO, 0))
        if today < self.day:
            pnl, entries = pnl + min(self.day_pnl, ZERO), entries + self.day_entries
        left = [*self.days_left.items(), (self.day, (self.day_pnl, self.day_entries))]
        self.days_left = dict(left[-_DAYS_KEPT:])
        self.day, self.day_pnl, self.day_entries = today, pnl, entries

    def forget_future(self, now: Millis) -> None:
        """Resets to now any of these times that a wrong clock put far in the future."""
        for times in (self.last_exit, self.last_verdict, self.owners_sales_until):
            times.update({key: now for key, time in times.items() if time > now + CLOCK_SLACK})

    def keep_currency(self, symbols: Iterable[str], held: Iterable[str] = ()) -> None:
        """Raises `BadInput` unless the symbols share a currency that these books are kept in."""
        cure = "Keep one currency in market.symbols, and trade each other on its own account."
        wanted = one_currency(symbols, cure)
        kept = sorted({currency_of(symbol) for symbol in (*self.last_exit, *held)})
        if wanted and kept and wanted not in kept:
            raise BadInput(
                f"This account has traded in {' and '.join(kept)}, but market.symbols is priced "
                f"in {wanted}. Go back to {kept[0]}, or set another state_dir for {wanted}."
            )

    def book_close(self, trade: Trade, now: Millis) -> None:
        profit = trade.net_pnl
        self.trades += 1
        self.wins += profit > 0
        self.losing_streak = 0 if profit > 0 else self.losing_streak + 1
        self.last_exit[trade.symbol] = max(now, self.last_exit.get(trade.symbol, now))
        self.fees += trade.fees
        self.funding += trade.funding
        self.totals_of(trade.analyst).trades += 1
        self.book_profit(trade.analyst, profit, trade.net_r)

    def count_entry(self, opened_at: Millis) -> None:
        self.day_entries += opened_at // DAY == self.day

    def book_past(self, trade: Trade, closed_at: Millis) -> None:
        """Books a trade that was found already closed, perhaps on an earlier day."""
        today = self.day_pnl
        self.count_entry(trade.opened_at)
        self.book_close(trade, closed_at)
        if closed_at // DAY != self.day:
            self.day_pnl = today

    def book_profit(self, analyst: AnalystId, profit: Decimal, profit_r: float) -> None:
        totals = self.totals_of(analyst)
        totals.net_pnl += profit
        totals.net_r += profit_r
        self.net_pnl += profit
        self.day_pnl += profit
        self.net_r += profit_r
        self.peak = max(self.peak, self.net_pnl)
        self.resumed_pnl = max(self.resumed_pnl, self.net_pnl)
        if best := self.capital + self.peak:  # `flatten` can run with no capital stated.
            self.max_drawdown = max(self.max_drawdown, float((self.peak - self.net_pnl) / best))
