"""The calls to enter on each symbol's latest candle, and those that wait for their round to end."""

from math import inf

from tribunal.domain.analysis.decision import Check
from tribunal.domain.time import Millis
from tribunal.risk import allocation
from tribunal.risk.allocation import Call
from tribunal.risk.gate import Proposal


class EntryCalls:
    """Keeps what the allocator compares. `waiting` holds entries that the gate has passed once."""

    def __init__(self) -> None:
        self.waiting: dict[str, Proposal] = {}
        self._latest: dict[str, tuple[Millis, list[Call]]] = {}

    @property
    def symbols(self) -> set[str]:
        """The symbols on which an entry waits."""
        return {proposal.instrument.symbol for proposal in self.waiting.values()}

    def add(self, call: Call, candle_close: Millis) -> None:
        """Note a call, in place of any earlier value of the same one."""
        close, calls = self._latest.get(call.symbol, (0, []))
        others = [each for each in calls if each.id != call.id] if close == candle_close else []
        self._latest[call.symbol] = candle_close, [*others, call]

    def opposition(self, proposal: Proposal) -> Check | None:
        """Net the proposal against the other calls on its candle."""
        own, calls = self._find(proposal)
        return allocation.opposed(own, calls) if own else None

    def net_share(self, proposal: Proposal) -> float:
        """The share of its size that the other calls on its candle leave."""
        own, calls = self._find(proposal)
        return allocation.net_share(own, calls) if own else 1.0

    def rank(self, proposal: Proposal) -> tuple[bool, float, str, str]:
        """A key that sorts the best entry first."""
        own, calls = self._find(proposal)
        return allocation.rank(own, calls) if own else (True, inf, "", "")

    def _find(self, proposal: Proposal) -> tuple[Call | None, list[Call]]:
        _, calls = self._latest.get(proposal.instrument.symbol, (0, []))
        return next((call for call in calls if call.id == proposal.id), None), calls
