"""All that a rule may look at."""

from collections.abc import Collection

from msgspec import Struct

from domain.analysis.decision import Odds
from domain.analysis.forecast import Standing
from domain.trading.account import Account
from domain.trading.trade import Trade
from risk.entry.bracket import Bracket
from risk.entry.proposal import Proposal
from risk.settings import RiskSettings


class Case(Struct):
    """`resting_stop` is the price that the venue would hold, which size is worked out from.

    `usual_edge` is the most of a claimed edge that counts. `proof_required` bars an unproven
    analyst altogether.
    """

    proposal: Proposal
    bracket: Bracket
    resting_stop: float
    odds: Odds
    standing: Standing
    usual_edge: float
    proof_required: bool
    account: Account
    positions: Collection[Trade]
    settings: RiskSettings
