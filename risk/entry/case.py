"""All that a rule may look at."""

from collections.abc import Collection

from msgspec import Struct

from domain.analysis.decision import Odds
from domain.trading.account import Account
from domain.trading.trade import Trade
from risk.entry.bracket import Bracket
from risk.entry.proposal import Proposal
from risk.record.trust import Credit
from risk.settings import RiskSettings


class Case(Struct, gc=False):
    """`resting_stop` is the price that the venue would hold, which size is worked out from.

    `proof_required` bars an unproven analyst altogether.
    """

    proposal: Proposal
    bracket: Bracket
    resting_stop: float
    odds: Odds
    credit: Credit
    proof_required: bool
    account: Account
    positions: Collection[Trade]
    settings: RiskSettings
