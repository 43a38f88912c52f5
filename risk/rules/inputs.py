"""These rules check that a verdict gives usable prices. Without them there is no forecast."""

from math import inf

from tribunal.domain.analysis.decision import Check
from tribunal.domain.market.break_rule import PRICE_BREAK, is_break
from tribunal.risk.entry.bracket import Bracket
from tribunal.risk.entry.proposal import Proposal


def verdict(proposal: Proposal) -> Check | None:
    """The verdict needs a probability from 0 to 1, and a stop and a target above zero."""
    said = proposal.verdict
    if 0.0 <= said.probability <= 1.0 and 0.0 < said.stop_atr < inf and 0.0 < said.target_atr < inf:
        return None
    note = f"probability {said.probability}, stop {said.stop_atr} ATR, target {said.target_atr} ATR"
    return Check("verdict", False, 1, 0, note)


def price_break(proposal: Proposal) -> Check | None:
    """The quote must not break from the close that the analyst saw, as it does at a token swap."""
    close, price = proposal.features.close, proposal.book.mid
    if not is_break(close, close, 0, price, price):
        return None
    return Check(PRICE_BREAK, False, price, close, "the price jumped, as at a token swap")


def atr(proposal: Proposal) -> Check | None:
    """Stops are measured in ATR, so the market needs enough history and some movement."""
    if 1e-9 < proposal.features.atr / proposal.book.mid < 1e9:
        return None
    return Check("atr", False, 0, 0, "too few candles, or a flat market")


def bracket(prices: Bracket, resting_stop: float) -> Check | None:
    """The stop and the target must be prices above zero, on either side of the market."""
    if prices.target > 0.0 and resting_stop > 0.0 and prices.risk > 0.0 and prices.reward > 0.0:
        return None
    return Check("bracket", False, min(prices.target, resting_stop, prices.risk, prices.reward), 0)
