"""These rules check that the trade is worth making, given the analyst's track record."""

from tribunal.domain.analysis.decision import Check
from tribunal.risk.entry.context import RuleContext


def ev(context: RuleContext) -> Check:
    """The expected value of one coin must be above zero, after all costs."""
    value = context.ev.expected_value
    return Check("ev", value > 0.0, value, 0)


def min_rr(context: RuleContext) -> Check:
    """Reward-to-risk must reach the floor: the setting, or the record's break-even ratio."""
    ratio, floor = context.bracket.reward / context.bracket.risk, context.proposal.floor
    if floor is None:
        floor = context.trust.min_reward_to_risk
    # Allow for float error in a ratio that was asked for exactly.
    return Check("min_rr", ratio >= floor - 1e-6, ratio, floor)


def unproven(context: RuleContext) -> Check | None:
    """The analyst's record must prove an edge, for real money or once another's has."""
    if not context.proof_required:
        return None
    trust = context.trust
    note = trust.proven_rival and f"the money goes to {trust.proven_rival}, which is proven"
    return Check("unproven", trust.proven, trust.progress, 1, note)
