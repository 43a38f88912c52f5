"""These functions build the whole answers that `--json`, the JSON routes and MCP share."""

from collections.abc import Iterable

from msgspec.structs import asdict, replace

from tribunal.daemon.reports import views
from tribunal.daemon.reports.views import View
from tribunal.domain.analysis.decision import Decision, Transcript
from tribunal.domain.analysis.forecast import Forecast
from tribunal.domain.status import Overview
from tribunal.domain.time import iso
from tribunal.domain.trading.trade import Trade


def status_answer(overview: Overview, daemon: str) -> View:
    """`daemon` is `running`, `stopped` or `not answering`."""
    return (
        {"daemon": daemon, "account": overview.account_name, "time": iso(overview.time)}
        | views.state_view(overview)
        | views.equity_view(overview)
        | {"positions": [*map(views.trade_view, overview.positions)]}
        | {"ailments": views.issues_view(overview)}
        | views.leaderboard_view(overview)
    )


def heading(overview: Overview) -> View:
    """Says which account an answer is about, and how old it is."""
    return {"mode": overview.mode, "simulated": overview.simulated, "time": iso(overview.time)}


def analysts_answer(overview: Overview) -> View:
    return heading(overview) | views.leaderboard_view(overview)


def why_answer(
    decision: Decision, forecast: Forecast | None, trade: Trade | None, others: Iterable[Decision]
) -> View:
    return (
        views.decision_view(decision)
        | {"verdict": decision.verdict, "reading": decision.features, "odds": decision.ev}
        | {"checks": [*map(asdict, decision.checks)], "forecast": forecast}
        | {"trade": trade and views.trade_view(trade) | views.executions_view(trade)}
        | {"others": [*map(views.decision_view, others)]}
    )


def papers_answer(transcript: Transcript | None) -> View:
    return {"papers": transcript and replace(transcript, charts={})}
