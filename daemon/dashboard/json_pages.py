"""These functions give each page's data as JSON values. They block, as the pages' own do."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any

import msgspec
from aiohttp import web

from tribunal.daemon.dashboard import pages
from tribunal.daemon.dashboard.pages import PAGE_ROWS, Page, PageRequest
from tribunal.daemon.logs.redaction import redact
from tribunal.daemon.reports import answers, views
from tribunal.daemon.reports.views import View
from tribunal.domain.errors import BadInput, StorageFailed, TribunalError
from tribunal.domain.market.symbols import meant_by
from tribunal.domain.time import iso

_TOTALS = ("trades", "wins", "net_pnl", "net_r", "fees", "funding")


def trades(page_request: PageRequest) -> View:
    values, overview = _values(pages.trades, page_request), page_request.overview
    rows, older = _limited(values, page_request)
    return answers.heading(overview) | {
        "filters": values["filters"],
        "totals": {name: getattr(values["account"], name) for name in _TOTALS},
        "positions": [*map(views.trade_view, values["held"])],
        "trades": [*map(views.trade_view, rows)],
        "older": older,
    }


def decisions(page_request: PageRequest) -> View:
    values = _values(pages.decisions, page_request)
    rows, older = _limited(values, page_request)
    return answers.heading(page_request.overview) | {
        "filters": values["filters"],
        "decisions": [*map(views.decision_view, rows)],
        "older": older,
    }


def decision(page_request: PageRequest) -> View:
    """Gives what `why --json` does, with the facts and the names of the charts."""
    store, overview, asked = page_request
    try:
        id = store.resolve(asked["id"])
    except (BadInput, StorageFailed):
        raise
    except TribunalError as missing:
        raise web.HTTPNotFound(text=str(missing)) from None
    values = _values(pages.decision, page_request._replace(asked={"id": id}))
    transcript = values["transcript"]
    return (
        {"mode": overview.mode}
        | answers.why_answer(*(values[key] for key in ("decision", "forecast", "trade", "others")))
        | {"facts": {fact.name: fact.value for fact in transcript.facts} if transcript else {}}
        | {"charts": list(transcript.charts) if transcript else []}
        | (answers.papers_answer(transcript) if asked.get("papers") == "true" else {})
    )


def record(page_request: PageRequest) -> View:
    _, overview, asked = page_request
    values = _values(pages.record, page_request)
    standing = values["record_summary"]
    if standing is None or (asked.get("analyst") or standing.name) != standing.name:
        raise web.HTTPNotFound(text="No such analyst has a record. The leaderboard names them.")
    trust = {point.time: point.trust for point in values["trust_points"]}
    return answers.heading(overview) | {
        "standing": views.standing_view(standing),
        "refusals": values["refused"],
        "trust": [(iso(time), trust[time]) for time in reversed(trust)],
    }


def encoded(answer: View) -> bytes:
    """Writes JSON as `--json` does, with secrets masked as the pages mask them."""
    plain = msgspec.to_builtins(answer, builtin_types=(Decimal,), str_keys=True)
    return msgspec.json.Encoder(decimal_format="number").encode(_masked(plain))


READERS: dict[str, Callable[[PageRequest], View]] = {
    "trades": trades,
    "decisions": decisions,
    "decisions/{id}": decision,
    "record": record,
}
"""The answers that need the store, by their path under /api."""


def _values(page: Page, page_request: PageRequest) -> dict[str, Any]:
    """Reads a page's data. A followed symbol may be given by its coin, as to the commands."""
    asked = dict(page_request.asked)
    if typed := asked.get("symbol"):
        named = meant_by(typed, page_request.overview.symbols)
        asked["symbol"] = named[0] if len(named) == 1 else typed
    return page(page_request._replace(asked=asked))


def _limited(values: dict[str, Any], page_request: PageRequest) -> tuple[list[Any], str | None]:
    """Returns the first `limit` rows, and the id to give as `before` for the next."""
    limit = page_request.asked.get("limit") or str(PAGE_ROWS)
    if limit not in map(str, range(1, PAGE_ROWS + 1)):
        raise BadInput(f"Give a limit from 1 to {PAGE_ROWS}.")
    rows = values["rows"][: int(limit)]
    cut = len(rows) < len(values["rows"])
    return rows, rows[-1].id if cut else values["older"]


def _masked(value: object) -> object:
    match value:
        case str():
            return redact(value)
        case dict():
            return {key: _masked(item) for key, item in value.items()}
        case list() | tuple():
            return [*map(_masked, value)]
    return value
