"""The gate turns a verdict into a forecast, and then into a sized entry or a refusal."""

from collections.abc import Collection, Iterable
from decimal import Decimal
from operator import attrgetter
from typing import Literal

from msgspec import Struct

from tribunal.domain.analysis.decision import Check, ExpectedValue
from tribunal.domain.analysis.forecast import Forecast
from tribunal.domain.analysis.verdict import Action
from tribunal.domain.money import exact, to_step
from tribunal.domain.time import Millis, duration
from tribunal.domain.trading.account import Account
from tribunal.domain.trading.trade import Plan, Trade
from tribunal.risk.entry.bracket import Bracket, bracket_of, on_tick
from tribunal.risk.entry.context import RuleContext
from tribunal.risk.entry.expected_value import cost_of, expected_value_of, fee_rate
from tribunal.risk.entry.holdings import Holdings
from tribunal.risk.entry.proposal import Proposal
from tribunal.risk.entry.sizing import Cap, SizingInputs, min_size, order_quantity, sizing_inputs
from tribunal.risk.freshness import MAX_QUOTE_AGE
from tribunal.risk.record.track import TrackRecord
from tribunal.risk.record.trust import Trust
from tribunal.risk.rules import inputs
from tribunal.risk.rules.catalogue import ARGUMENT, CAPS, ENTRY, Rule
from tribunal.risk.settings import CostSettings, ExitSettings, RiskSettings

__all__ = ["Gate", "GateResult", "Proposal"]

UNPROVEN_SIZE = 0.25
_allowed, _room = attrgetter("allowed"), attrgetter("room")
_NEVER_TRADED = ("spot_short", "undefended", "claims")
"""A verdict that one of these rules refuses is scored as a hold, so it cannot raise trust."""


class GateResult(Struct, frozen=True, gc=False):
    """This is the gate's answer: the forecast to score, every check, and any plan to enter.

    `forecast` is None where there is nothing to score: no usable numbers, or no fresh quote. `ev`
    is None where the verdict itself was refused, before the entry rules.
    """

    forecast: Forecast | None
    ev: ExpectedValue | None
    checks: tuple[Check, ...]
    plan: Plan | None = None


class Gate:
    """The gate runs every risk rule on a proposed trade, and sizes it if they all pass.

    `unproven` says whether an analyst with no proven edge trades a quarter size or is refused.
    It is refused either way while another analyst is proven.
    """

    def __init__(
        self,
        risk: RiskSettings,
        exits: ExitSettings,
        costs: CostSettings,
        unproven: Literal["quarter", "refuse"],
    ) -> None:
        self._risk, self._exits, self._costs = risk, exits, costs
        self._earned = risk.trust == "earned"
        self._hard = exits.mode == "hard"
        self._proof_required = unproven == "refuse"
        self._holdings = Holdings()

    def judge(
        self,
        proposal: Proposal,
        record: TrackRecord,
        account: Account,
        positions: Collection[Trade],
        buying_power: Decimal,
    ) -> GateResult:
        """Check and size one proposal.

        A hold is checked like an entry, so that the record knows what it passed up.
        """
        if (
            unusable := inputs.verdict(proposal)
            or inputs.atr(proposal)
            or inputs.price_break(proposal)
        ):
            return GateResult(None, None, (unusable,))
        bracket = bracket_of(proposal)
        resting_stop = bracket.stop if self._hard else self._backstop(proposal, bracket)
        if unusable := inputs.bracket(bracket, resting_stop):
            return GateResult(None, None, (unusable,))
        trust = record.trust(proposal.analyst)
        context = RuleContext(
            proposal,
            bracket,
            resting_stop,
            expected_value_of(proposal, bracket, trust, self._costs),
            trust,
            self._needs_proof(trust),
            account,
            positions,
            self._risk,
        )
        action, plan = proposal.verdict.action, None
        checks: list[Check] = []
        if not _passes(ARGUMENT, context, checks):
            untradable = any(c.rule in _NEVER_TRADED and not c.allowed for c in checks)
            scored_as = Action.HOLD if untradable else action
            return GateResult(_forecast(context, scored_as, False), None, tuple(checks))
        if action in (Action.ENTER, Action.HOLD) and not (positions and _in_position(context)):
            plan = self._plan(context, buying_power, checks)
        forecast = _forecast(context, action, plan is not None)
        return GateResult(
            forecast, context.ev, tuple(checks), plan if action is Action.ENTER else None
        )

    def _backstop(self, proposal: Proposal, bracket: Bracket) -> float:
        backstop = bracket.entry - bracket.sign * bracket.risk * self._exits.backstop_r
        return float(on_tick(backstop, proposal.instrument.tick, -bracket.sign))

    def _plan(
        self, context: RuleContext, buying_power: Decimal, checks: list[Check]
    ) -> Plan | None:
        proposal, bracket, verdict_checks = context.proposal, context.bracket, len(checks)
        if not _passes(ENTRY, context, checks):
            return None
        trusted = self.size_share(context.trust)
        share = trusted * proposal.net_share
        sizing, caps, tightest = self._size(context, buying_power)
        wanted, book = tightest.room * share, proposal.book
        if wanted > min(book.bids[0][1], book.asks[0][1]):
            # The order walks the book, so check again at its real cost. Size can only shrink.
            context.ev = expected_value_of(proposal, bracket, context.trust, self._costs, wanted)
            del checks[verdict_checks:]
            if not _passes(ENTRY, context, checks):
                return None
            sizing, caps, tightest = self._size(context, buying_power)
        quantity = order_quantity(tightest.room * share, proposal.instrument)
        if proposal.shown is not None:
            quantity = min(quantity, to_step(proposal.shown, proposal.instrument.lot))
        coins, sized_by = float(quantity), tightest.rule
        if trusted < 1:
            doubt = "unconfirmed since a change" if context.trust.proven else "unproven"
            sized_by += f", and quartered because the analyst is {doubt}"
        if proposal.net_share < 1:
            sized_by += f", and cut to {proposal.net_share:.0%} by calls for the other side"
        checks += [cap.check(coins) for cap in caps]
        checks.append(min_size(context, sizing, quantity, sized_by))
        if not all(map(_allowed, checks)):
            return None
        return Plan(
            proposal.verdict.side,
            quantity,
            exact(bracket.entry),
            sizing.limit,
            exact(bracket.stop),
            exact(context.resting_stop),
            exact(bracket.target),
            exact(bracket.invalidation),
            proposal.features.atr,
            _expiry(proposal),
            self._exits.mode,
        )

    def _size(
        self, context: RuleContext, buying_power: Decimal
    ) -> tuple[SizingInputs, list[Cap], Cap]:
        """Return the figures that the caps use, the caps, and the tightest of them."""
        costs, holdings = self._costs, map(self._holdings.of, context.positions)
        sizing = sizing_inputs(
            context, holdings, fee_rate(context.proposal, costs), costs.slippage, buying_power
        )
        caps = [cap for rule in CAPS if (cap := rule(context, sizing))]
        return sizing, caps, min(caps, key=_room)

    def size_share(self, trust: Trust) -> float:
        """Return the share of the full size that an analyst may trade: none, a quarter or all."""
        if self._needs_proof(trust) and not trust.proven:
            return 0.0
        return UNPROVEN_SIZE if self._earned and not trust.confirmed else 1.0

    def _needs_proof(self, trust: Trust) -> bool:
        """An unproven position would take a slot, a symbol and risk from a proven analyst."""
        return self._proof_required or (self._earned and bool(trust.proven_rival))


def _passes(rules: Iterable[Rule], context: RuleContext, checks: list[Check]) -> bool:
    """Run every rule, even after one has refused, so that `why` can list them all."""
    allowed = True
    for rule in rules:
        if check := rule(context):
            checks.append(check)
            if not check.allowed:
                allowed = False
    return allowed


def _in_position(context: RuleContext) -> bool:
    symbol = context.proposal.instrument.symbol
    return symbol in [trade.instrument.symbol for trade in context.positions]


def _expiry(proposal: Proposal) -> Millis:
    return proposal.candle_close + proposal.style.horizon * duration(proposal.analyst.timeframe)


def _forecast(context: RuleContext, action: Action, would_pass: bool) -> Forecast | None:
    proposal, bracket, verdict = context.proposal, context.bracket, context.proposal.verdict
    now, expiry = proposal.now, _expiry(proposal)
    # An old quote is a price that could no longer be had.
    if now - proposal.book.time > MAX_QUOTE_AGE or now >= expiry:
        return None
    return Forecast(
        proposal.id,
        proposal.analyst,
        proposal.instrument.symbol,
        proposal.candle_close,
        now,
        expiry,
        verdict.side,
        action,
        verdict.probability,
        bracket.entry,
        bracket.stop,
        bracket.target,
        bracket.invalidation,
        cost_of(context.ev),
        would_pass,
        proposal.features.situation,
    )
