"""These functions answer the commands that only read. They may block, so they run in a thread."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from tribunal.adapters.store.queries import Queries
from tribunal.adapters.telegram.messages import Outgoing
from tribunal.daemon.operations.current import in_full
from tribunal.daemon.operations.telegram.pages import pages
from tribunal.daemon.reports.layout import Part, Row
from tribunal.daemon.reports.standings import (
    KEY,
    NO_ANALYSTS,
    describe_size,
    result_rows,
    standing_rows,
)
from tribunal.daemon.reports.status import describe_account, describe_position, status_parts
from tribunal.daemon.reports.summary import summary_parts
from tribunal.daemon.reports.why import explain
from tribunal.daemon.reports.wording import count, describe_trade, moment
from tribunal.domain.errors import BadInput, StorageFailed
from tribunal.domain.status import Overview
from tribunal.risk.standing import leaderboard
from tribunal.risk.summary import summarise_results

LATEST_TRADES = 10


class Question(NamedTuple):
    """This holds what a report is made from. `subject` is what followed the command."""

    overview: Overview
    subject: str
    queries: Queries | None

    @property
    def store(self) -> Queries:
        if self.queries is None:
            raise StorageFailed("The database cannot be read. /status and /positions still work.")
        return self.queries

    @property
    def account(self) -> str:
        return describe_account(self.overview, self.overview.account_name)


Report: TypeAlias = Callable[[Question], list[Outgoing]]


def status(question: Question) -> list[Outgoing]:
    overview = question.overview
    hint = "/approve shows each waiting entry with its buttons." if overview.waiting else ""
    return pages(status_parts(overview, overview.account_name, "running"), hint)


def positions(question: Question) -> list[Outgoing]:
    overview = question.overview
    head = Part(f"{question.account}: {count(len(overview.positions), 'open position')}")
    each = (Part("", [Row(t.id, describe_position(t, overview))]) for t in overview.positions)
    hint = "/why with an id explains one, and /close closes one." if overview.positions else ""
    return pages([head, *each], hint)


def analysts(question: Question) -> list[Outgoing]:
    overview, parts = question.overview, []
    for rank, standing in enumerate(leaderboard(overview.standings, overview.account), 1):
        rows = [*standing_rows(standing, float(overview.account.capital)), *result_rows(standing)]
        if size := describe_size(standing, overview):
            rows.append(Row("Size", size))
        parts.append(Part(f"{rank}. {standing.name}", rows))
    return pages([Part(question.account), *parts, Part("", text=KEY if parts else NO_ANALYSTS)])


def trades(question: Question) -> list[Outgoing]:
    symbol = in_full(question.subject, question.store) or None
    closed = question.store.trades(LATEST_TRADES, symbol=symbol)
    head = Part(f"{question.account}: the latest {count(len(closed), 'closed trade')}")
    each = (
        Part("", [Row(t.id, f"{describe_trade(t)}, {moment(t.closed_at or 0)} UTC")])
        for t in closed
    )
    return pages([head, *each])


def report(question: Question) -> list[Outgoing]:
    overview = question.overview
    standings = sorted(overview.standings, key=lambda s: s.analyst != overview.analyst)
    summary = summarise_results(overview.account, standings, question.store.trade_results())
    return pages(summary_parts(summary, question.account, overview.forced))


def why(question: Question) -> list[Outgoing]:
    """The charts that the analyst was shown, and then the decision."""
    store = question.store
    symbol = in_full(question.subject, store) or None
    if symbol and "/" not in symbol:
        decision = store.decision(store.resolve(question.subject))
    else:
        decision = next(iter(store.decisions(1, symbol=symbol)), None)
    if decision is None:
        raise BadInput(f"There is no decision{f' on {symbol}' if symbol else ''} yet.")
    # An open trade's latest price is in memory only.
    held = (trade for trade in question.overview.positions if trade.id == decision.id)
    trade = next(held, None) or store.trade(decision.id)
    parts = explain(decision, store.forecast(decision.id), trade, store.decisions_beside(decision))
    transcript = store.transcript(decision.id)
    charts = transcript.charts.values() if transcript else ()
    return [*(Outgoing(photo=chart) for chart in charts), *pages(parts)]


FROM_MEMORY: dict[str, Report] = {"status": status, "positions": positions, "analysts": analysts}
FROM_STORE: dict[str, Report] = {"trades": trades, "report": report, "why": why}
