"""Turns each signal into a decision: through the gate, onto the record, perhaps into a trade."""

from collections.abc import Mapping, Set

from msgspec.structs import replace

from tribunal.daemon.engine.adoption import Adoption
from tribunal.daemon.engine.approvals import Approvals
from tribunal.daemon.engine.entry_calls import EntryCalls
from tribunal.daemon.engine.events import RoundEnded, SignalReceived
from tribunal.daemon.engine.halts import Halts
from tribunal.daemon.engine.position.manager import PositionManager
from tribunal.daemon.engine.reservations import Reservations
from tribunal.daemon.engine.step_result import StepResult
from tribunal.domain.analysis.decision import Check, Decision, Outcome
from tribunal.domain.analysis.style import Style
from tribunal.domain.analysis.verdict import Action, AnalystId, Verdict
from tribunal.domain.market.book import Book
from tribunal.domain.money import ZERO, exact
from tribunal.domain.time import Millis, last_close
from tribunal.domain.trading.account import Account
from tribunal.domain.trading.trade import Plan, Trade
from tribunal.risk.allocation import answers_matter, call_of, sure_slots
from tribunal.risk.entry.bracket import with_bounded_claim
from tribunal.risk.exits import obey
from tribunal.risk.gate import Gate, GateResult, Proposal
from tribunal.risk.record.track import TrackRecord
from tribunal.risk.settings import RiskSettings

REPEATED = "this analyst has already given its verdict on this candle"

_MANAGING = (Action.TIGHTEN, Action.CLOSE)
_OUTRANKED = "{} was expected to make more"
_NO_QUOTE = "there was no quote after the verdict"


class SignalHandler:
    """Puts each signal through the gate, records the decision, and opens or adjusts a trade."""

    def __init__(
        self,
        gate: Gate,
        record: TrackRecord,
        style: Style,
        account: Account,
        halts: Halts,
        managers: Mapping[str, PositionManager],
        approvals: Approvals,
        adoption: Adoption,
        risk: RiskSettings,
    ) -> None:
        self._gate = gate
        self._track_record = record
        self._style = style
        self._account = account
        self._halts = halts
        self._managers = managers
        self._adoption = adoption
        self._risk = risk
        self.approvals = approvals
        self.calls = EntryCalls()
        self.reservations = Reservations()

    def positions(self) -> list[Trade]:
        return [manager.trade for manager in self._managers.values() if manager.trade is not None]

    def has_verdict(self, symbol: str, analyst: AnalystId, candle_close: Millis) -> bool:
        return self._account.last_verdict.get(_verdict_key(symbol, analyst), 0) >= candle_close

    def manages(self, symbol: str, analyst: AnalystId, verdict: Verdict) -> bool:
        """Whether the verdict tightens or closes a position that is this analyst's own."""
        trade = self._managers[symbol].trade
        return bool(trade and trade.analyst.label == analyst.label and verdict.action in _MANAGING)

    def answers_matter(self, called: Set[str], unanswered: Set[str]) -> bool:
        """Whether entries on these symbols should wait for answers that are due on those."""
        flat = {symbol for symbol in unanswered if self._managers[symbol].trade is None}
        slots = sure_slots(self._risk, len(self.positions()), self._account.day_entries)
        return answers_matter(called, flat, slots)

    def on_signal(self, event: SignalReceived, out: StepResult) -> None:
        symbol, book = event.instrument.symbol, event.book
        verdict = event.signal.verdict if event.signal else None
        if event.model_cost:
            self._account.model_cost += event.model_cost
            self._account.totals_of(event.analyst).model_cost += event.model_cost
        if verdict and verdict.action is Action.ENTER and self._managers[symbol].trade is None:
            self._check_open_losses(event.now, out)
        if verdict is None and not (event.error or event.withheld):
            self._reject(event, Outcome.HELD, "", "the analyst had no opinion", out)
        elif verdict is None:
            outcome = Outcome.REFUSED if event.withheld else Outcome.ERROR
            self._reject(event, outcome, event.withheld, event.error, out)
        elif event.outside and verdict.action in _MANAGING:
            self._manage(event, verdict, out)
        elif self._is_duplicate(symbol, event.analyst, event.candle_close):
            self._reject(event, Outcome.REFUSED, "repeated", REPEATED, out)
        elif book is not None:
            self._evaluate(self._proposal(event, verdict, book), event.contested, out)
        elif verdict.action is Action.ENTER:
            self._reject(event, Outcome.REFUSED, "stale", _NO_QUOTE, out)
        else:
            self._reject(event, Outcome.HELD, "", f"unscored, as {_NO_QUOTE}", out)

    def approve(self, decision_id: str, book: Book, now: Millis, out: StepResult) -> Decision:
        """Act on the owner's approval. The gate checks the entry again, on the fresh quote."""
        proposal = _requoted(self.approvals.take(decision_id, out), book, now)
        self._check_open_losses(now, out)
        return self._decide(proposal, self._run_gate(proposal), True, out)

    def end_round(self, event: RoundEnded, out: StepResult) -> None:
        """Value the waiting entries anew, and decide them best first."""
        waiting, self.calls.waiting, quoted = self.calls.waiting, {}, []
        self._check_open_losses(event.now, out)
        for first in waiting.values():
            if book := event.books.get(first.instrument.symbol):
                quoted.append(proposal := _requoted(first, book, event.now))
                self._note_call(proposal, self._run_gate(proposal))
            else:
                self.record(_refusal(first, event.now, "stale", _NO_QUOTE), out)
        winners: dict[str, str] = {}
        for proposal in sorted(quoted, key=self.calls.rank):
            symbol, approved = proposal.instrument.symbol, not self.approvals.required
            if symbol in winners:
                detail = _OUTRANKED.format(winners[symbol])
                self.record(_refusal(proposal, event.now, "outranked", detail), out)
                continue
            decision = self._decide(proposal, self._run_gate(proposal), approved, out)
            if decision.outcome in (Outcome.APPROVED, Outcome.AWAITING):
                winners[symbol] = proposal.analyst.label

    def lapse_overdue(self, now: Millis, out: StepResult) -> None:
        for decision in self.approvals.lapse(now, out):
            self.record(decision, out)

    def record(self, decision: Decision, out: StepResult) -> None:
        account = self._account
        if decision.rule:
            for refusals in (account.refusals, account.totals_of(decision.analyst).refusals):
                refusals[decision.rule] = refusals.get(decision.rule, 0) + 1
        elif decision.outcome is Outcome.ERROR:
            account.errors += 1
        out.records.append(decision)

    def _check_open_losses(self, now: Millis, out: StepResult) -> None:
        """Check the breakers against open positions. Closed trades are checked as they close."""
        if positions := self.positions():
            self._halts.check_breakers(positions, now, out)

    def _is_duplicate(self, symbol: str, analyst: AnalystId, candle_close: Millis) -> bool:
        """Return whether this verdict is a duplicate; otherwise record it."""
        if self.has_verdict(symbol, analyst, candle_close):
            return True
        self._account.verdicts += 1
        self._account.last_verdict[_verdict_key(symbol, analyst)] = candle_close
        return False

    def _proposal(self, event: SignalReceived, verdict: Verdict, book: Book) -> Proposal:
        return Proposal(
            event.id,
            event.instrument,
            event.candle_close,
            event.now,
            event.analyst,
            with_bounded_claim(verdict, self._style, event.features.regime),
            event.features,
            self._style,
            book,
            event.funding,
            floor=event.floor,
            history=event.history,
        )

    def _manage(self, event: SignalReceived, verdict: Verdict, out: StepResult) -> None:
        """A close or tighten from outside is never scored, nor is it the candle's verdict."""
        if not self.manages(event.instrument.symbol, event.analyst, verdict):
            self._reject(event, Outcome.HELD, "", "not obeyed: its position had closed", out)
        elif event.book is None:
            self._reject(event, Outcome.HELD, "", f"not obeyed: {_NO_QUOTE}", out)
        else:
            # It rests on no candle of ours, so one that closed meanwhile does not make it stale.
            close = last_close(event.now, event.analyst.timeframe)
            proposal = replace(self._proposal(event, verdict, event.book), candle_close=close)
            self._decide(proposal, self._run_gate(proposal), False, out)

    def _evaluate(self, proposal: Proposal, contested: bool, out: StepResult) -> None:
        gate_result = self._run_gate(proposal)
        if gate_result.forecast is not None:
            self._track_record.add(gate_result.forecast)
            out.records.append(gate_result.forecast)
        if proposal.verdict.action is Action.ENTER:
            self._note_call(proposal, gate_result)
        if contested and gate_result.plan:
            self.calls.waiting[proposal.id] = proposal
        else:
            self._decide(proposal, gate_result, not self.approvals.required, out)

    def _note_call(self, proposal: Proposal, gate_result: GateResult) -> None:
        if gate_result.ev:
            trust = self._track_record.trust(proposal.analyst)
            lent = trust.starting and trust.settings.trust == "earned"
            call = call_of(proposal, gate_result.ev, self._gate.size_share(trust), lent)
            self.calls.add(call, proposal.candle_close)

    def _run_gate(self, proposal: Proposal) -> GateResult:
        symbol, positions = proposal.instrument.symbol, self.positions()
        buying_power = self._managers[symbol].holdings.buying_power
        if positions and self._managers[symbol].trade is None:
            buying_power = max(buying_power - self.reservations.reserved(symbol, positions), ZERO)
        return self._gate.judge(
            proposal, self._track_record, self._account, positions, buying_power
        )

    def _decide(
        self, proposal: Proposal, gate_result: GateResult, approved: bool, out: StepResult
    ) -> Decision:
        opposed = self.calls.opposition(proposal) if gate_result.plan else None
        if opposed and opposed.allowed:
            proposal = replace(proposal, net_share=self.calls.net_share(proposal))
            gate_result = self._run_gate(proposal)
        manager, checks = self._managers[proposal.instrument.symbol], gate_result.checks
        outcome, rule, detail, plan = Outcome.HELD, "", "", None
        if manager.trade is not None:
            outcome, detail = self._adjust_position(manager, manager.trade, proposal, checks, out)
        elif proposal.verdict.action is Action.ENTER:
            checks = (*self._entry_blocks(manager, proposal, gate_result, out), *checks)
            if opposed:
                checks = (*checks, opposed)
            if gate_result.plan and not approved:
                checks = (*checks, *self._outranked_by_waiting(proposal))
            if refusal := next((check for check in checks if not check.allowed), None):
                outcome, rule, detail = Outcome.REFUSED, refusal.rule, refusal.note
            else:
                outcome, plan = Outcome.APPROVED if approved else Outcome.AWAITING, gate_result.plan
                assert plan is not None, "the gate gives a plan whenever no check refuses"
        decision = Decision(
            proposal.id,
            manager.symbol,
            proposal.analyst,
            proposal.candle_close,
            proposal.now,
            outcome,
            rule,
            detail,
            proposal.verdict,
            proposal.features,
            gate_result.ev,
            checks,
        )
        self.record(decision, out)
        if plan and approved:
            self._adoption.known.add(proposal.id)
            manager.open(_new_trade(proposal, plan), proposal.now, out)
        elif plan:
            for replaced in self.approvals.hold(decision, proposal, plan, out):
                self.record(replaced, out)
        return decision

    def _outranked_by_waiting(self, proposal: Proposal) -> list[Check]:
        """A late entry takes the place of one that awaits approval only if it is better."""
        return [
            Check("outranked", False, 1, 0, _OUTRANKED.format(other.analyst.label))
            for _, other in self.approvals.waiting.values()
            if other.instrument.symbol == proposal.instrument.symbol
            and self.calls.rank(other) < self.calls.rank(proposal)
        ]

    def _adjust_position(
        self,
        manager: PositionManager,
        trade: Trade,
        proposal: Proposal,
        checks: tuple[Check, ...],
        out: StepResult,
    ) -> tuple[Outcome, str]:
        if proposal.verdict.action not in _MANAGING:
            return Outcome.SCORED, ""
        if not self.manages(manager.symbol, proposal.analyst, proposal.verdict):
            return Outcome.SCORED, f"not obeyed: the position belongs to {trade.analyst.label}"
        for check in checks:
            if check.rule in ("stale", "claims") and not check.allowed:
                return Outcome.SCORED, f"not obeyed: {check.rule}"
        trust = self._track_record.trust(proposal.analyst).weight
        adjustment = obey(trade, proposal.verdict, exact(proposal.book.mid), trust)
        if adjustment is None:
            return Outcome.SCORED, "not obeyed: " + ("no tighter stop" if trust else "no trust")
        manager.adjust(adjustment, proposal.now, out)
        return Outcome.MANAGED, ""

    def _entry_blocks(
        self, manager: PositionManager, proposal: Proposal, gate_result: GateResult, out: StepResult
    ) -> list[Check]:
        """The checks that refuse any entry on this symbol, whatever the verdict."""
        positions = self.positions()
        if gate_result.plan:
            self._halts.check_breakers(positions, proposal.now, out)
        checks = self._halts.refusals()
        unsure = [trade.symbol for trade in positions if not self._managers[trade.symbol].certain]
        if unsure or not manager.reconciled or self._adoption.blocks_entry(manager.symbol):
            note = f"the venue has not confirmed {', '.join(unsure) or manager.symbol}"
            checks.append(Check("unreconciled", False, 1, 0, note))
        if manager.holdings.owner_is_trading and not proposal.instrument.spot:
            note = "the account has a position or an order here that is not ours"
            checks.append(Check("owner_position", False, 1, 0, note))
        return checks

    def _reject(
        self, event: SignalReceived, outcome: Outcome, rule: str, detail: str, out: StepResult
    ) -> None:
        decision = Decision(
            event.id,
            event.instrument.symbol,
            event.analyst,
            event.candle_close,
            event.now,
            outcome,
            rule,
            detail,
            event.signal.verdict if event.signal else None,
            event.features,
        )
        self.record(decision, out)


def _verdict_key(symbol: str, analyst: AnalystId) -> str:
    return f"{symbol} {analyst.label}/{analyst.timeframe}"


def _requoted(first: Proposal, book: Book, now: Millis) -> Proposal:
    """An entry that has waited, on a fresh quote. It keeps the prices of its forecast."""
    return replace(first, now=now, book=book, first_mid=first.first_mid or first.book.mid)


def _refusal(proposal: Proposal, now: Millis, rule: str, detail: str) -> Decision:
    return Decision(
        proposal.id,
        proposal.instrument.symbol,
        proposal.analyst,
        proposal.candle_close,
        now,
        Outcome.REFUSED,
        rule,
        detail,
        proposal.verdict,
        proposal.features,
    )


def _new_trade(proposal: Proposal, plan: Plan) -> Trade:
    return Trade(
        proposal.id,
        proposal.instrument,
        proposal.analyst,
        plan,
        thesis=proposal.verdict.reasoning,
        opened_at=proposal.now,
        stop=plan.stop,
        resting_stop=plan.resting_stop,
        reviewed_until=proposal.candle_close,
        mark=plan.entry,
    )
