"""These functions build the JSON of `--json` and MQTT. Times are ISO 8601, in UTC."""

from typing import Any, TypeAlias

from msgspec.structs import asdict

from tribunal.daemon.logs.redaction import redact
from tribunal.daemon.reports.standings import is_unpriced
from tribunal.daemon.reports.status import current_record_summary, entries_state, entries_withheld
from tribunal.daemon.reports.wording import describe_decision
from tribunal.domain.analysis.decision import Decision
from tribunal.domain.commands import with_options
from tribunal.domain.status import Overview
from tribunal.domain.time import DAY, iso
from tribunal.domain.trading.order import Fill, Order
from tribunal.domain.trading.trade import Trade
from tribunal.risk.standing import Standing, leaderboard
from tribunal.risk.summary import Summary

View: TypeAlias = dict[str, Any]


def decision_view(decision: Decision) -> View:
    verdict, ev = decision.verdict, decision.ev
    return {
        "id": decision.id,
        "time": iso(decision.decided_at),
        "candle_close": iso(decision.candle_close),
        "symbol": decision.symbol,
        "analyst": str(decision.analyst),
        "outcome": decision.outcome,
        "rule": decision.rule or None,
        "side": verdict and verdict.side,
        "claimed": verdict and verdict.probability,
        "probability": ev and ev.probability,
        "expected_value": ev and ev.expected_value,
        "text": describe_decision(decision),
    }


def trade_view(trade: Trade) -> View:
    closed_at = trade.closed_at
    return {
        "id": trade.id,
        "symbol": trade.symbol,
        "side": trade.side,
        "analyst": trade.analyst.label,
        "quantity": trade.size if closed_at is None else trade.entered,
        "opened_at": iso(trade.opened_at),
        "closed_at": None if closed_at is None else iso(closed_at),
        "entry_price": trade.entry_price,
        "exit_price": trade.exit_price,
        "mark": trade.mark,
        "stop": trade.stop_at_venue if closed_at is None else trade.stop,
        "stop_wanted": trade.stop,
        "closing": trade.closing,
        "target": trade.plan.target,
        "invalidation": trade.plan.invalidation,
        "protected": trade.unprotected_since is None,
        "exit_reason": trade.exit_reason or None,
        "fees": trade.fees,
        "funding": trade.funding,
        "net_pnl": trade.net_pnl,
        "net_r": trade.net_r,
    }


def executions_view(trade: Trade) -> View:
    """A trade's orders and fills. Scripts read a role as `purpose`, and a buy as `long`."""

    def view(item: Order | Fill) -> View:
        fields = asdict(item) | {"side": item.side.direction}
        return {"purpose" if name == "role" else name: value for name, value in fields.items()}

    return {"orders": [*map(view, trade.orders)], "fills": [*map(view, trade.fills)]}


def equity_view(overview: Overview) -> View:
    account, today = overview.account, overview.time // DAY
    return {
        "equity": overview.equity,
        "capital": account.capital,
        "net_pnl": account.net_pnl,
        "day_pnl": account.pnl_on_day_of(overview.time),
        "max_drawdown": account.max_drawdown,
        "trades": account.trades,
        "model_cost_today": overview.spend.cost if overview.spend.day == today else 0,
    }


def state_view(overview: Overview) -> View:
    record_summary = current_record_summary(overview)
    return {
        "mode": overview.mode,
        "account": overview.account_name,
        "simulated": overview.simulated,
        "exchange": overview.exchange,
        "symbols": overview.symbols,
        "entries": entries_state(overview),
        "withheld": entries_withheld(overview) or None,
        "paused": overview.account.paused,
        "halts": [
            {
                "rule": h.rule,
                "why": h.why,
                "cure": with_options(h.cure, overview.options),
                "until": h.until and iso(h.until),
            }
            for h in overview.account.halts.values()
        ],
        "awaiting": overview.awaiting,
        "analyst": str(overview.analyst),
        "trust": record_summary and record_summary.trust,
        "trust_forced": overview.forced,
        "proven": bool(record_summary and record_summary.proven),
        "probation": overview.probation or None,
        "next_cycle": overview.next_cycle and iso(overview.next_cycle),
    }


def standing_view(standing: Standing) -> View:
    times = {"proven_at": standing.proven_at, "lost_at": standing.lost_at}
    return {"name": standing.name} | asdict(standing) | {k: t and iso(t) for k, t in times.items()}


def leaderboard_view(overview: Overview) -> View:
    standings = leaderboard(overview.standings, overview.account)
    return {
        "standings": [
            standing_view(each)
            | {"size": overview.sizes.get(each.name), "unpriced": is_unpriced(each, overview)}
            for each in standings
        ]
    }


def summary_view(summary: Summary) -> View:
    return asdict(summary) | {"standings": [*map(standing_view, summary.standings)]}


def issues_view(overview: Overview) -> list[View]:
    return [
        {"part": a.part, "since": iso(a.since), "cause": redact(a.cause)} for a in overview.issues
    ]
