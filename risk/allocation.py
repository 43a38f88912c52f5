"""The allocator chooses among calls to enter: on one symbol, and across symbols for free slots.

It goes by expected value after each analyst's own trust, never by the order of arrival.
"""

from collections.abc import Collection, Iterable, Set

from msgspec import Struct

from tribunal.domain.analysis.decision import Check, ExpectedValue
from tribunal.domain.market.instrument import Side
from tribunal.risk.entry.expected_value import cost_of
from tribunal.risk.entry.proposal import Proposal
from tribunal.risk.settings import RiskSettings


class Call(Struct, frozen=True, gc=False):
    """One analyst's call to enter. `edge` is what it is believed to make, and `value` that less
    costs. Both are in R of a full-size trade, so an analyst on a quarter size counts a quarter.
    A new analyst's edge is `lent`, and never beats or opposes one that was earned.
    """

    id: str
    analyst: str
    symbol: str
    side: Side
    edge: float
    value: float
    lent: bool


def call_of(proposal: Proposal, ev: ExpectedValue, size_share: float, lent: bool) -> Call:
    scale = size_share / ev.stop_distance
    return Call(
        proposal.id,
        proposal.analyst.label,
        proposal.instrument.symbol,
        proposal.verdict.side,
        max(ev.expected_value + cost_of(ev), 0.0) * scale,
        ev.expected_value * scale,
        lent,
    )


def net_value(call: Call, calls: Iterable[Call]) -> float:
    """The call's value, less the net edge of the other calls on its symbol if that is against it.

    Analysts that agree may only be repeating one another, so they offset opposition and no more.
    """
    others = _peers(call, calls)
    support = sum(sorted(o.edge if o.side is call.side else -o.edge for o in others))
    return call.value + min(support, 0.0)


def net_share(call: Call, calls: Iterable[Call]) -> float:
    """The share of the call's value that netting leaves, and so of its size."""
    return max(net_value(call, calls), 0.0) / call.value if call.value > 0 else 1.0


def opposed(call: Call, calls: Collection[Call]) -> Check | None:
    """The expected value must stay above zero once trusted calls for the other side are netted."""
    against = sorted(
        other.analyst for other in _peers(call, calls) if other.side is not call.side and other.edge
    )
    if not against:
        return None
    value = net_value(call, calls)
    return Check("opposed", value > 0, value, 0, f"{', '.join(against)} called the other side")


def rank(call: Call, calls: Iterable[Call]) -> tuple[bool, float, str, str]:
    """A key that sorts the best entry first. Ties go by name."""
    return call.lent, -net_value(call, calls), call.symbol, call.analyst


def sure_slots(risk: RiskSettings, positions: int, day_entries: int) -> int:
    """How many more entries fit at full size, whatever their sides, in every limit they share."""
    shared_risk = min(risk.max_side_risk, risk.max_open_risk)
    fit = min(shared_risk / risk.max_loss_at_stop, risk.leverage / risk.max_notional)
    slots = min(risk.max_positions, int(fit)) - positions
    return min(slots, risk.max_trades_per_day - day_entries) if risk.breakers else slots


def answers_matter(called: Set[str], unanswered: Set[str], free_slots: int) -> bool:
    """Whether entries on the `called` symbols could lose to an answer on an `unanswered` one."""
    return bool(unanswered) and (
        not called.isdisjoint(unanswered) or len(called | unanswered) > free_slots
    )


def _peers(call: Call, calls: Iterable[Call]) -> list[Call]:
    return [other for other in calls if other.id != call.id and (call.lent or not other.lent)]
