"""Entries that the gate has passed, and that wait for the owner's yes."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from tribunal.daemon.engine.step_result import StepResult
from tribunal.domain.analysis.decision import Decision, Outcome
from tribunal.domain.records import Document
from tribunal.domain.status import WaitingEntry
from tribunal.domain.time import Millis
from tribunal.domain.trading.trade import Plan
from tribunal.risk.gate import Proposal

AWAITING = "awaiting"
"""The key of the waiting decisions in the store."""


class PendingApprovals(Struct, frozen=True):
    """The waiting decisions as stored, so that a restart can refuse them."""

    decisions: tuple[Decision, ...] = ()


class Approvals:
    """Holds entries until the owner approves them, or `approval_timeout` passes.

    With no timeout, no entry waits. Those `left` by the last run are refused.
    """

    def __init__(self, approval_timeout: Millis | None, left: Iterable[Decision]) -> None:
        self.required = approval_timeout is not None
        self.waiting: dict[str, tuple[Decision, Proposal]] = {}
        self._approval_timeout = approval_timeout or 0
        self._left = list(left)
        self.terms: dict[str, WaitingEntry] = {}

    def hold(
        self, decision: Decision, proposal: Proposal, plan: Plan, out: StepResult
    ) -> list[Decision]:
        """Let an entry wait. Return the refusal of any that was waiting on the same symbol."""
        assert decision.ev is not None, "the gate values whatever it passes"
        symbol, deadline = decision.symbol, decision.decided_at + self._approval_timeout
        older = [entry.id for entry in self.terms.values() if entry.symbol == symbol]
        replaced = [self.refuse(id, "a later entry took its place", out) for id in older]
        self.waiting[decision.id] = (decision, replace(proposal, shown=plan.quantity))
        self.terms[decision.id] = WaitingEntry(
            decision.id, symbol, decision.analyst.label, plan, decision.ev.probability, deadline
        )
        self._save(out)
        out.notify("entry.awaiting", "warning", decision=decision.id, symbol=symbol, side=plan.side)
        return replaced

    def named(self, prefix: str) -> Decision | None:
        """The waiting decision whose id starts with `prefix`, if there is exactly one."""
        found = [decision for key, (decision, _) in self.waiting.items() if key.startswith(prefix)]
        return found[0] if prefix and len(found) == 1 else None

    def take(self, decision_id: str, out: StepResult) -> Proposal:
        _, proposal = self.waiting.pop(decision_id)
        del self.terms[decision_id]
        self._save(out)
        return proposal

    def refuse(self, decision_id: str, why: str, out: StepResult) -> Decision:
        """Remove a waiting entry, and return it as a refusal."""
        decision, _ = self.waiting[decision_id]
        self.take(decision_id, out)
        return _refused(decision, why)

    def rewind(self, step: Millis) -> None:
        """Move the deadlines back with the clock, so that no entry gains time."""
        self.terms = {id: replace(e, deadline=e.deadline - step) for id, e in self.terms.items()}

    def lapse(self, now: Millis, out: StepResult) -> list[Decision]:
        """Remove the entries that have waited too long, and return them as refusals."""
        left, self._left = self._left, []
        if left:
            self._save(out)
        overdue = [entry.id for entry in self.terms.values() if now >= entry.deadline]
        return [
            *(_refused(decision, "the daemon restarted while it waited") for decision in left),
            *(self.refuse(id, "the owner did not approve it in time", out) for id in overdue),
        ]

    def _save(self, out: StepResult) -> None:
        decisions = (*self._left, *(decision for decision, _ in self.waiting.values()))
        out.records.append(Document(AWAITING, PendingApprovals(decisions)))


def _refused(decision: Decision, why: str) -> Decision:
    return replace(decision, outcome=Outcome.REFUSED, rule="approval", detail=why)
