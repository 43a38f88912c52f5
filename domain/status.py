"""These types describe the daemon's state for `status`, the dashboard, MQTT and metrics."""

from decimal import Decimal

from msgspec import Struct

from tribunal.domain.analysis.forecast import RecordSummary
from tribunal.domain.analysis.verdict import AnalystId
from tribunal.domain.money import ZERO
from tribunal.domain.time import Millis
from tribunal.domain.trading.account import Account, Mode
from tribunal.domain.trading.trade import Plan, Trade

OVERVIEW = "overview"
"""The key of the latest overview in the store."""


class HealthIssue(Struct, frozen=True):
    """This names a part that is failing, such as `exchange` or `store`, and says why."""

    part: str
    since: Millis
    cause: str


class Spend(Struct, frozen=True):
    """This is what the model has used on one UTC day, counted in days since the epoch."""

    day: int = 0
    cost: Decimal = ZERO
    tokens: int = 0


class WaitingEntry(Struct, frozen=True):
    """This is an entry that waits for the owner. `chance` is the believed chance to win."""

    id: str
    symbol: str
    analyst: str
    plan: Plan
    chance: float
    deadline: Millis

    @property
    def at_risk(self) -> Decimal:
        """What it loses at the stop, before costs."""
        return self.plan.quantity * abs(self.plan.entry - self.plan.stop)


class Overview(Struct, frozen=True):
    """An overview is a snapshot of the account, its positions and the daemon's health.

    `simulated` marks the demo's market. It is None in a replay, whose files may be either.

    `analyst` is the one asked first. `awaiting` holds the decisions that wait for the owner.
    `probation` says how an unproven analyst is held back. `demo` marks a venue's demo account, and
    `options` lead a command to this account. There is no `next_cycle` while only exits are managed.
    `unsearched` names what may hold a position of ours that the books lack.

    `sizes` has the share of a full position that each analyst in the settings may trade, by label.
    `forced` says that claims are believed whatever the record shows. `priced_at` has the time of
    each symbol's last price, and `waiting` the terms of the `awaiting` entries. A demo
    that has played to its end has `ended`. `unpriced` has the labels of the analysts whose model's
    price is not known.
    """

    mode: Mode
    simulated: bool | None
    exchange: str
    symbols: tuple[str, ...]
    time: Millis
    account: Account
    positions: tuple[Trade, ...]
    analyst: AnalystId
    standings: tuple[RecordSummary, ...]
    spend: Spend
    next_cycle: Millis | None
    issues: tuple[HealthIssue, ...] = ()
    awaiting: tuple[str, ...] = ()
    probation: str = ""
    demo: bool = False
    options: tuple[str, ...] = ()
    unsearched: tuple[str, ...] = ()
    sizes: dict[str, float] = {}
    forced: bool = False
    priced_at: dict[str, Millis] = {}
    waiting: tuple[WaitingEntry, ...] = ()
    ended: bool = False
    unpriced: tuple[str, ...] = ()

    @property
    def account_name(self) -> str:
        """Return `paper`, `live`, or `demo` for a venue's demo account."""
        return "demo" if self.demo else self.mode

    @property
    def equity(self) -> Decimal:
        return self.account.equity(self.positions)
