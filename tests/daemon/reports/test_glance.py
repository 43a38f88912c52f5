from decimal import Decimal

import pytest

from tests.support.records import ANALYST, NOON, an_open_trade, an_overview
from tribunal.daemon.reports import glance
from tribunal.domain.analysis.forecast import RecordSummary
from tribunal.domain.analysis.verdict import AnalystId
from tribunal.domain.status import HealthIssue
from tribunal.domain.trading.account import Account, Halt

HELD = (an_open_trade(), an_open_trade("d2", "ETH/USDT"))
OUTAGE = tuple(HealthIssue(part, NOON, "503") for part in ("venue", "poller", "stream"))


@pytest.mark.parametrize(
    ("changes", "headline", "tone"),
    [
        ({}, "Nothing at risk", "good"),
        ({"unsearched": ("ETH/USDT",)}, "Not yet checked", "warn"),
        ({"positions": HELD}, "2 of 2 with a stop", "good"),
        ({"positions": HELD, "issues": OUTAGE}, "2 of 2 with a stop", "warn"),
        ({"positions": (an_open_trade(unprotected_since=NOON),)}, "1 of 1 unguarded", "bad"),
    ],
)
def test_an_owner_is_called_safe_only_where_that_is_known(changes, headline, tone):
    answer = glance.safety(an_overview(**changes), progressing=True)

    assert (answer.headline, answer.tone) == (headline, tone)
    assert glance.safety(an_overview(**changes), progressing=False).tone == "bad"


def test_what_the_stops_would_lose_is_counted_from_the_last_price():
    assert "would lose about 20.00 from" in glance.safety(an_overview(positions=HELD), True).note


def test_a_profit_that_the_models_bill_outweighs_is_not_green():
    account = Account(Decimal(100), net_pnl=Decimal(5), model_cost=Decimal(9))

    answer = glance.profit(an_overview(account=account, positions=HELD[:1]))

    assert (answer.headline, answer.tone) == ("+6.90", "warn")
    assert answer.note == "+5.00 closed, +1.90 open. That is before the model's bill: $9.00."


def test_only_a_proven_analyst_that_is_still_in_the_settings_has_earned_it():
    gone = RecordSummary(AnalystId("old", "", "1h"), 1, 1, proven=True, verdict="proven")
    standings = (gone, RecordSummary(ANALYST, 0.5, 1, progress=0.4))

    assert glance.merit(an_overview(standings=standings, sizes={"old": 1})).headline == "old"
    assert glance.merit(an_overview(standings=standings, sizes={"seer": 0.25}))[:2] == (
        "Nobody yet",
        "Nearest to proof: seer, at 40%.",
    )


def test_what_needs_the_owner_is_counted_with_the_worst_first():
    account = Account(Decimal(1), halts={"drawdown": Halt("drawdown", NOON, "Fell.", "Resume.")})
    troubled = an_overview(account=account, issues=OUTAGE, awaiting=("a", "b"))

    assert glance.attention(an_overview(), True).headline == "Nothing"
    assert glance.attention(troubled, True) == ("1 halt", "Also: 1 failure, 2 approvals.", "bad")
