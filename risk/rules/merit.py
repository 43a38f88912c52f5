"""Whether the trade is worth making, on what the analyst's record has earned."""

from domain.analysis.decision import Check
from risk.entry.case import Case


def ev(case: Case) -> Check:
    """The expected value of one coin must be above zero, after all costs."""
    odds, note = case.odds, ""
    if case.bracket.claimed_edge > case.credit.usual_edge:
        usual = odds.no_skill + case.credit.usual_edge
        note = f"the claim counts as {usual:.3f}, the most that is usual for this analyst"
    return Check("ev", odds.expected_value > 0.0, odds.expected_value, 0, note)


def min_rr(case: Case) -> Check:
    """Reward-to-risk must reach the floor: the setting, or the record's break-even ratio."""
    ratio, floor = case.bracket.reward / case.bracket.risk, case.proposal.floor
    if floor is None:
        floor = case.credit.min_reward_to_risk
    # A ratio asked for exactly comes back from prices a hair off.
    return Check("min_rr", ratio >= floor - 1e-6, ratio, floor)


def unproven(case: Case) -> Check | None:
    """Real money waits for a record that shows an edge without the prior's help."""
    if not case.proof_required:
        return None
    return Check("unproven", case.credit.proven, case.credit.progress, 1)
