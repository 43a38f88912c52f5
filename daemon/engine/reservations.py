"""Funds that entries have taken since the venue last said what is free."""

from collections.abc import Iterable
from decimal import Decimal

from tribunal.daemon.engine.step_result import StateQuery
from tribunal.domain.money import ZERO
from tribunal.domain.time import Millis
from tribunal.domain.trading.trade import Trade
from tribunal.risk.entry.holdings import committed, entering


class Reservations:
    """Tracks funds spent on entries since the venue last reported buying power.

    That figure allows only for entries that had finished when it was asked for.
    """

    def __init__(self) -> None:
        self._asked: dict[tuple[str, Millis], set[str]] = {}
        self._allowed_for: dict[str, set[str]] = {}

    def asked(self, request: StateQuery, positions: Iterable[Trade]) -> None:
        entered = {trade.id for trade in positions if not entering(trade)}
        self._asked.setdefault((request.symbol, request.asked_at), entered)

    def answered(self, request: StateQuery, read: bool) -> None:
        entered = self._asked.pop((request.symbol, request.asked_at), set())
        if read:
            self._allowed_for[request.symbol] = entered

    def reserved(self, symbol: str, positions: Iterable[Trade]) -> Decimal:
        """Returns the notional, with its fee, to take off this symbol's buying power."""
        allowed_for, reserved = self._allowed_for.get(symbol, ()), ZERO
        for trade in positions:
            if trade.id not in allowed_for:
                reserved += committed(trade) * trade.plan.limit * (1 + trade.instrument.taker_fee)
        return reserved
