"""The gate: a verdict becomes a forecast, and then a sized entry or a refusal with its numbers."""

from collections.abc import Collection, Iterable
from decimal import Decimal
from typing import Literal

from msgspec import Struct

from domain.analysis.decision import Check, Odds
from domain.analysis.forecast import Forecast
from domain.analysis.verdict import ENTER, HOLD, Action
from domain.money import exact
from domain.time import Millis, duration
from domain.trading.account import Account
from domain.trading.trade import Plan, Trade
from risk.entry.bracket import Bracket, bracket_of, on_tick
from risk.entry.case import Case
from risk.entry.odds import cost_of, fee_rate, odds_of
from risk.entry.proposal import Proposal
from risk.entry.sizing import Cap, Stake, min_size, order_quantity, stake_of
from risk.freshness import MAX_QUOTE_AGE
from risk.record.track import TrackRecord
from risk.rules import inputs, merit
from risk.rules.catalogue import ARGUMENT, CAPS, ENTRY, Rule
from risk.settings import CostSettings, ExitSettings, RiskSettings

__all__ = ["Gate", "Proposal", "Ruling"]

UNPROVEN_SIZE = 0.25
_NEVER_TRADED = ("spot_short", "undefended", "claims")
"""Such calls are scored as holds, so that they earn no trust for calls that can be traded."""


class Ruling(Struct, frozen=True, gc=False):
    """`forecast` is None only where there is nothing to score: no usable numbers, or no quote.

    `odds` is None where the call was refused before any arithmetic.
    """

    forecast: Forecast | None
    odds: Odds | None
    checks: tuple[Check, ...]
    plan: Plan | None = None


class Gate:
    """`unproven` says what becomes of an analyst whose record does not yet show an edge."""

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

    def judge(
        self,
        proposal: Proposal,
        record: TrackRecord,
        account: Account,
        positions: Collection[Trade],
        buying_power: Decimal,
    ) -> Ruling:
        """A hold is judged like an entry, so that the record knows what it passed up."""
        if unusable := inputs.verdict(proposal) or inputs.atr(proposal):
            return Ruling(None, None, (unusable,))
        bracket = bracket_of(proposal)
        resting_stop = bracket.stop if self._hard else self._backstop(proposal, bracket)
        if unusable := inputs.bracket(bracket, resting_stop):
            return Ruling(None, None, (unusable,))
        credit = record.credit(proposal.analyst, proposal.now)
        case = Case(
            proposal,
            bracket,
            resting_stop,
            odds_of(proposal, bracket, credit, self._costs),
            credit,
            self._proof_required,
            account,
            positions,
            self._risk,
        )
        action, plan = proposal.verdict.action, None
        if action is HOLD and not (value := merit.ev(case)).allowed:
            # The commonest case by far. It passed up nothing, whatever the other rules would say.
            return Ruling(_forecast(case, action, False), case.odds, (value,))
        checks: list[Check] = []
        if not _passes(ARGUMENT, case, checks):
            barred = any(c.rule in _NEVER_TRADED and not c.allowed for c in checks)
            scored_as = HOLD if barred else action
            return Ruling(_forecast(case, scored_as, False), None, tuple(checks))
        if action in (ENTER, HOLD) and not (positions and _in_position(case)):
            plan = self._plan(case, buying_power, checks)
        forecast = _forecast(case, action, plan is not None)
        return Ruling(forecast, case.odds, tuple(checks), plan if action is ENTER else None)

    def _backstop(self, proposal: Proposal, bracket: Bracket) -> float:
        backstop = bracket.entry - bracket.sign * bracket.risk * self._exits.backstop_r
        return float(on_tick(backstop, proposal.instrument.tick, -bracket.sign))

    def _plan(self, case: Case, buying_power: Decimal, checks: list[Check]) -> Plan | None:
        proposal, bracket, argued = case.proposal, case.bracket, len(checks)
        if not _passes(ENTRY, case, checks):
            return None
        stake, caps, wanted = self._size(case, buying_power)
        book = proposal.book
        if wanted > min(book.bids[0][1], book.asks[0][1]):
            # The order walks the book, so ask again at its real cost. That can only shrink it.
            case.odds = odds_of(proposal, bracket, case.credit, self._costs, wanted)
            del checks[argued:]
            if not _passes(ENTRY, case, checks):
                return None
            stake, caps, wanted = self._size(case, buying_power)
        quantity = order_quantity(wanted, proposal.instrument)
        coins = float(quantity)
        tightest = min(caps, key=lambda cap: cap.room).rule
        if self._share(case) < 1:
            tightest += ", and quartered because the analyst is unproven"
        checks += [cap.check(coins) for cap in caps]
        checks.append(min_size(case, stake, quantity, tightest))
        if not all(check.allowed for check in checks):
            return None
        return Plan(
            proposal.verdict.side,
            quantity,
            exact(bracket.entry),
            stake.limit,
            exact(bracket.stop),
            exact(case.resting_stop),
            exact(bracket.target),
            exact(bracket.invalidation),
            proposal.reading.atr,
            _expiry(proposal),
            self._exits.mode,
        )

    def _size(self, case: Case, buying_power: Decimal) -> tuple[Stake, list[Cap], float]:
        costs = self._costs
        stake = stake_of(case, fee_rate(case.proposal, costs), costs.slippage, buying_power)
        caps = [cap for rule in CAPS if (cap := rule(case, stake))]
        return stake, caps, min([cap.room for cap in caps]) * self._share(case)

    def _share(self, case: Case) -> float:
        return UNPROVEN_SIZE if self._earned and not case.credit.proven else 1.0


def _passes(rules: Iterable[Rule], case: Case, checks: list[Check]) -> bool:
    """Asks every rule, even after one has refused, so that `why` can list them all."""
    allowed = True
    for rule in rules:
        if check := rule(case):
            checks.append(check)
            if not check.allowed:
                allowed = False
    return allowed


def _in_position(case: Case) -> bool:
    symbol = case.proposal.instrument.symbol
    return symbol in [trade.instrument.symbol for trade in case.positions]


def _expiry(proposal: Proposal) -> Millis:
    return proposal.candle_close + proposal.style.horizon * duration(proposal.analyst.timeframe)


def _forecast(case: Case, action: Action, would_pass: bool) -> Forecast | None:
    proposal, bracket, verdict = case.proposal, case.bracket, case.proposal.verdict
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
        cost_of(case.odds),
        would_pass,
        proposal.reading.situation,
    )
