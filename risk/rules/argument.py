"""These rules check the verdict itself and the data under it. They run first."""

from math import isfinite

from tribunal.domain.analysis.decision import Check
from tribunal.domain.analysis.verdict import Claim, Verdict
from tribunal.domain.market.instrument import Side
from tribunal.risk.entry.bracket import NEAREST_INVALIDATION
from tribunal.risk.entry.context import RuleContext
from tribunal.risk.freshness import staleness


def false_claims(verdict: Verdict) -> list[Claim]:
    return [claim for claim in verdict.claims if claim.decisive and not claim.true]


def unsound(verdict: Verdict) -> bool:
    """Whether the verdict rests on a false claim, or left the case against it unanswered."""
    return bool(false_claims(verdict)) or not verdict.defended


def stale(context: RuleContext) -> Check:
    """The latest closed candle must be in, and the quote recent."""
    proposal = context.proposal
    return staleness(
        proposal.candle_close, proposal.analyst.timeframe, proposal.book.time, proposal.now
    )


def claims(context: RuleContext) -> Check | None:
    """Every claim that the verdict rests on must be true of the computed facts."""
    if not context.proposal.verdict.claims:
        return None
    false = false_claims(context.proposal.verdict)
    note = "; ".join(claim.describe() for claim in false)
    return Check("claims", not false, len(false), 0, note)


def undefended(context: RuleContext) -> Check | None:
    """The call must answer the strongest argument against it."""
    return None if context.proposal.verdict.defended else Check("undefended", False, 1, 0)


def spot_short(context: RuleContext) -> Check | None:
    """A spot market cannot be sold short."""
    if not context.proposal.instrument.spot:
        return None
    short = context.proposal.verdict.side is Side.SHORT
    return Check("spot_short", not short, int(short), 0)


def drift(context: RuleContext) -> Check:
    """The price must still be near the close that the analyst saw."""
    features, limit = context.proposal.features, context.settings.max_drift_atr
    moved = abs(context.bracket.entry - features.close) / features.atr
    return Check("drift", moved <= limit, moved, limit)


def retreat(context: RuleContext) -> Check | None:
    """While an entry awaits approval, the price may move at most half way to its stop."""
    start, bracket = context.proposal.first_mid, context.bracket
    if start is None:
        return None
    covered = (start - bracket.entry) / (start - bracket.stop)
    return Check("retreat", covered <= NEAREST_INVALIDATION, covered, NEAREST_INVALIDATION)


def invalidation(context: RuleContext) -> Check:
    """The price that proves the idea wrong must lie between half way to the stop and the stop."""
    bracket, level = context.bracket, context.proposal.verdict.invalidation
    if bracket.sound or level is None:
        return Check("invalidation", True, bracket.invalidation, bracket.stop)
    if not isfinite(level):
        return Check("invalidation", False, 0, bracket.stop, "it is not a price")
    depth = bracket.sign * (bracket.entry - level) / bracket.risk
    if depth > 1:
        return Check("invalidation", False, level, bracket.stop, "it lies beyond the stop")
    if depth <= 0:
        note = "it is on the winning side of the price, or already breached"
        return Check("invalidation", False, level, bracket.entry, note)
    nearest = bracket.entry - bracket.sign * bracket.risk * NEAREST_INVALIDATION
    return Check("invalidation", False, level, nearest, "it is nearer than half way to the stop")
