"""These functions read each page's data from the store. They block, so they run in a thread."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import date
from typing import NamedTuple, TypeAlias, TypeVar

from aiohttp import web

from tribunal.adapters.store.queries import TRADE_SORTS, Queries
from tribunal.daemon.dashboard import figures
from tribunal.daemon.dashboard.plot import Plot
from tribunal.daemon.reports.status import current_record_summary
from tribunal.daemon.reports.why import filled_runs
from tribunal.domain.analysis.decision import Decision, Outcome, Transcript
from tribunal.domain.errors import StorageFailed
from tribunal.domain.status import Overview
from tribunal.domain.time import DAY, Millis
from tribunal.domain.trading.account import AnalystTotals
from tribunal.domain.trading.trade import Trade
from tribunal.risk.standing import leaderboard, standing_of, version_prefix
from tribunal.strategies.debate.checking.placeholders import fill, filled_facts
from tribunal.strategies.debate.reply import InvalidReply, read_argument

PAGE_ROWS = 50
_RECENT = 8
_SPECIALISTS = ("indicators", "pattern", "trend")
_DECISION_FILTERS = ("symbol", "outcome", "analyst", "day")
_TRADE_FILTERS = ("symbol", "analyst", "sort")

Listed = TypeVar("Listed", Decision, Trade)
Values: TypeAlias = dict[str, object]


class PageRequest(NamedTuple):
    """This holds what is needed to build one page. `asked` has the query parameters."""

    store: Queries
    overview: Overview
    asked: Mapping[str, str]


Page: TypeAlias = Callable[[PageRequest], Values]


def overview(page_request: PageRequest) -> Values:
    store, overview, _ = page_request
    return {
        "unreadable": "",
        "equity": _equity(store, overview),
        "decisions": store.decisions(_RECENT),
        "command_results": store.command_results(3),
    }


def overview_from_memory(error: StorageFailed) -> Values:
    """Positions and controls need no store, so they outlast one that fails or hangs."""
    nothing = {"equity": None, "decisions": (), "command_results": ()}
    return {"unreadable": str(error), **nothing}


def analysts(page_request: PageRequest) -> Values:
    overview = page_request.overview
    return {"board": leaderboard(overview.standings, overview.account)}


def decisions(page_request: PageRequest) -> Values:
    store, overview, asked = page_request
    filters = {name: asked[name] for name in _DECISION_FILTERS if asked.get(name)}
    day = filters.get("day")
    if filters.get("outcome") not in (None, *Outcome):
        raise web.HTTPBadRequest(text=f"Give one of these outcomes: {', '.join(Outcome)}.")
    found = store.decisions(
        PAGE_ROWS + 1,
        before=asked.get("before"),
        symbol=filters.get("symbol"),
        outcome=filters.get("outcome"),
        analyst=_id_prefix(filters.get("analyst"), overview),
        until=_end_of(day) if day else None,
    )
    return _paged(found) | {"filters": filters, "outcomes": list(Outcome)}


def decision(page_request: PageRequest) -> Values:
    store, id = page_request.store, page_request.asked["id"]
    found = store.decision(id)
    if found is None:
        raise web.HTTPNotFound(text="There is no such decision.")
    # An open trade's latest price is in memory only.
    trade = next((t for t in page_request.overview.positions if t.id == id), None) or store.trade(
        id
    )
    transcript = store.transcript(id)
    return {
        "decision": found,
        "transcript": transcript,
        "specialists": _specialists(transcript) if transcript else {},
        "forecast": store.forecast(id),
        "trade": trade,
        "others": store.decisions_beside(found),
    }


def record(page_request: PageRequest) -> Values:
    store, overview, asked = page_request
    named = (each for each in overview.standings if each.analyst.label == asked.get("analyst"))
    record_summary = next(named, None) or current_record_summary(overview)
    if record_summary is None:
        return {"record_summary": None, "refused": overview.account.refusals}
    points = store.trust_points(version_prefix(record_summary.analyst))
    return {
        "record_summary": standing_of(record_summary, overview.account),
        "refused": _refusals(record_summary.analyst.label, overview),
        "trust_points": points,
        "trust": figures.trust_plot(points, record_summary, overview.time),
        "calibration": figures.calibration_plot(record_summary),
    }


def trades(page_request: PageRequest) -> Values:
    store, overview, asked = page_request
    filters = {name: asked[name] for name in _TRADE_FILTERS if asked.get(name)}
    symbol, label, sort = map(filters.get, _TRADE_FILTERS)
    if sort and sort not in TRADE_SORTS:
        raise web.HTTPBadRequest(text=f"Sort by one of: {', '.join(TRADE_SORTS)}.")
    analyst, before = _id_prefix(label, overview), asked.get("before")
    found = store.trades(
        PAGE_ROWS + 1, symbol=symbol, before=before, analyst=analyst, sort=sort or "newest"
    )
    totals = store.totals_of(symbol, analyst) if symbol or analyst else overview.account
    held = [
        trade
        for trade in overview.positions
        if symbol in (None, trade.symbol) and label in (None, trade.analyst.label)
    ]
    return _paged(found) | {"filters": filters, "account": totals, "held": held}


def chart(store: Queries, id: str, view: str) -> bytes:
    transcript = store.transcript(id)
    if transcript is None or view not in transcript.charts:
        raise web.HTTPNotFound(text="No such chart is kept.")
    return transcript.charts[view]


def _specialists(transcript: Transcript) -> dict[str, list[tuple[str, str]]]:
    """What each specialist reported, in runs, with the facts that it cited filled in."""
    facts, reports = {fact.name: fact for fact in transcript.facts}, {}
    for call in transcript.calls:
        if call.role in _SPECIALISTS:
            with suppress(InvalidReply):
                text = read_argument(call.reply)
                filled = filled_facts("reasoning", text, facts)
                reports[call.role] = list(filled_runs(fill(text, facts), filled))
    return reports


def _id_prefix(label: str | None, overview: Overview) -> str | None:
    known = {each.analyst.label: version_prefix(each.analyst) for each in overview.standings}
    return label and known.get(label, f"{label}:")


def _refusals(label: str, overview: Overview) -> dict[str, int]:
    """A lone analyst also has those that an earlier release counted for the account alone."""
    account = overview.account
    if len(overview.standings) == 1:
        return account.refusals
    return account.analysts.get(label, AnalystTotals()).refusals


def _end_of(day: str) -> Millis:
    try:
        return (date.fromisoformat(day) - date(1970, 1, 1)).days * DAY + DAY
    except ValueError:
        raise web.HTTPBadRequest(text="Give the day as YYYY-MM-DD.") from None


def _paged(found: list[Listed]) -> Values:
    older = found[PAGE_ROWS - 1].id if len(found) > PAGE_ROWS else None
    return {"rows": found[:PAGE_ROWS], "older": older}


def _equity(store: Queries, overview: Overview) -> Plot | None:
    profits = store.profits()
    if not profits:
        return None
    first, now = profits[0][0], overview.time
    lead_in = max((now - first) // 25, 1)
    steps = figures.equity_steps(float(overview.account.capital), profits, first - lead_in, now)
    steps.ys[-1] = overview.equity
    return figures.equity_plot(steps)
