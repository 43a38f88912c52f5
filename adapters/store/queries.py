"""Reads the store. Any thread or process may do so while the daemon writes."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from decimal import Decimal
from pathlib import Path

from msgspec import Struct, convert
from sqlalchemy import ColumnElement, Table, false, select, true

from tribunal.adapters.store import engines, schema
from tribunal.adapters.store.columns import (
    DECISION,
    FORECAST,
)
from tribunal.adapters.store.reader import (
    Reader,
    Stored,
    by_key,
    decoder,
    page_of,
    starts_with,
    storable,
)
from tribunal.adapters.store.tables import (
    COMMAND_RESULTS,
    DECISIONS,
    DOCUMENTS,
    FORECASTS,
    JOURNAL,
    TRADES,
    TRANSCRIPTS,
    TRUST_POINTS,
)
from tribunal.domain.analysis.decision import Decision, Transcript
from tribunal.domain.analysis.forecast import Forecast
from tribunal.domain.analysis.verdict import AnalystId
from tribunal.domain.errors import BadInput, StorageFailed, TribunalError
from tribunal.domain.money import ZERO
from tribunal.domain.records import CommandResult, JournalChunk, TrustPoint
from tribunal.domain.time import Millis, duration
from tribunal.domain.trading.account import Account
from tribunal.domain.trading.trade import Trade

STAMP = "stamp"
"""The key of the `StoreIdentity` document."""

TRADE_SORTS = {
    "newest": ("closed_at", False),
    "oldest": ("closed_at", True),
    "best": ("net_r", False),
    "worst": ("net_r", True),
}
"""Each order of trades: its column, and whether that ascends."""

_JOURNAL_PAGE = 200
_MOST_BESIDE = 100
_COMPLETED = TRADES.c.closed_at.is_not(None) & (TRADES.c.filled == true())


class StoreIdentity(Struct, frozen=True):
    """The account that a store belongs to. `account` is `paper`, `live` or `demo`."""

    account: str
    exchange: str


class Queries(Reader):
    """The store's read side. Lists are newest first unless they say otherwise.

    `before` is the last id of the previous page. An `analyst` given as text is how its ids begin.
    """

    @staticmethod
    def existing(
        url: str | Path, account: str, alone: bool = False, history: bool = True
    ) -> "Queries | None":
        """Opens a store without locking or changing it. Returns None if there is none yet.

        An older format is read through `upgraded_copy`, which is given `history`.
        """
        address = engines.parse(url)
        with ExitStack() as unless_returned:
            queries = unless_returned.enter_context(
                Queries(address, engines.reader(address, alone))
            )
            revision = queries._revision()
            if revision is None:
                return None
            queries._check(account)
            if revision != schema.HEAD:
                return queries.upgraded_copy(history)
            unless_returned.pop_all()
        return queries

    @staticmethod
    def salvaged(url: str | Path, account: str) -> "Queries":
        """Opens a store that no writer could, for its open trades and documents. Reads may fail."""
        address = engines.parse(url)
        with ExitStack() as unless_returned:
            queries = unless_returned.enter_context(Queries(address, engines.reader(address, True)))
            if revision := queries._revision():
                with suppress(StorageFailed):
                    queries._check(account)
                if revision != schema.HEAD:
                    return queries.upgraded_copy(history=False)
            unless_returned.pop_all()
        return queries

    def upgraded_copy(self, history: bool) -> "Queries":
        """Opens a temporary copy in today's format: see `schema.upgraded_copy`."""
        with engines.translated(self._url):
            return Queries(self._url, schema.upgraded_copy(self._reader, history))

    def document(self, key: str, kind: type[Stored]) -> Stored | None:
        return _first(self._bodies(kind, by_key(DOCUMENTS, key)))

    def documents(self, prefix: str, kind: type[Stored]) -> dict[str, Stored]:
        with self._reading(kind) as connection:
            rows = connection.execute(select(DOCUMENTS).where(starts_with(DOCUMENTS.c.key, prefix)))
            return {key: decoder(kind).decode(body) for key, body in rows.all()}

    def stamp(self) -> StoreIdentity | None:
        return self.document(STAMP, StoreIdentity)

    def decision(self, id: str) -> Decision | None:
        return _first(self._records(DECISION, by_key(DECISIONS, id)))

    def transcript(self, id: str) -> Transcript | None:
        return _first(self._bodies(Transcript, by_key(TRANSCRIPTS, id)))

    def forecast(self, id: str) -> Forecast | None:
        return _first(self._records(FORECAST, by_key(FORECASTS, id)))

    def trade(self, id: str) -> Trade | None:
        return _first(self._trades(by_key(TRADES, id)))

    def resolve(self, prefix: str) -> str:
        """Returns the one decision id that begins with `prefix`."""
        query = select(DECISIONS.c.id).where(starts_with(DECISIONS.c.id, prefix))
        ids: list[str] = [id for (id,) in self._rows(query.order_by(DECISIONS.c.id).limit(2))]
        if not ids:
            raise TribunalError(f"No decision's id begins with {prefix[:40]!r}.")
        if len(ids) > 1 and ids[0] != prefix:
            raise BadInput(
                f"{prefix!r} begins several ids, such as {ids[0]} and {ids[1]}. Add more."
            )
        return ids[0]

    def decisions(
        self,
        limit: int,
        *,
        symbol: str | None = None,
        outcome: str | None = None,
        before: str | None = None,
        analyst: str | None = None,
        until: Millis | None = None,
    ) -> list[Decision]:
        """`until` is left out of the range."""
        query = page_of(DECISIONS, "decided_at", limit, before, symbol=symbol, outcome=outcome)
        if until is not None:
            query = query.where(DECISIONS.c.decided_at < until)
        return self._records(DECISION, query.where(_by(DECISIONS, analyst)))

    def decisions_beside(self, decision: Decision) -> list[Decision]:
        """Returns the other decisions on the same symbol and candle."""
        close, candle = decision.candle_close, duration(decision.analyst.timeframe)
        query = page_of(
            DECISIONS, "decided_at", _MOST_BESIDE, None, symbol=decision.symbol, candle_close=close
        )
        soon_after = DECISIONS.c.decided_at.between(close, close + 2 * candle)  # It is indexed.
        return self._records(DECISION, query.where(soon_after, DECISIONS.c.id != decision.id))

    def trades(
        self,
        limit: int | None = None,
        *,
        symbol: str | None = None,
        before: str | None = None,
        analyst: str | None = None,
        sort: str = "newest",
    ) -> list[Trade]:
        """Returns the closed trades whose entry filled, in one of the `TRADE_SORTS`."""
        column, ascending = TRADE_SORTS[sort]
        query = page_of(TRADES, column, limit, before, ascending=ascending, symbol=symbol)
        return self._trades(query.where(_COMPLETED, _by(TRADES, analyst)))

    def open_trades(self) -> list[Trade]:
        query = select(TRADES).where(TRADES.c.closed_at.is_(None)).order_by(TRADES.c.id)
        return self._trades(query)

    def last_closed_trades(self) -> list[Trade]:
        """Returns each symbol's last closed trade, even if unfilled: a fill may come late."""
        closed = TRADES.c.closed_at.is_not(None)
        symbols = self._rows(select(TRADES.c.symbol).distinct())
        pages = (page_of(TRADES, "closed_at", 1, None, symbol=symbol) for (symbol,) in symbols)
        return [trade for page in pages for trade in self._trades(page.where(closed))]

    def profits(self) -> list[tuple[Millis, float]]:
        """Returns when each trade closed and what it made, oldest first."""
        query = select(TRADES.c.closed_at, TRADES.c.net_pnl).where(_COMPLETED)
        return [
            (time, float(profit)) for time, profit in self._rows(query.order_by(TRADES.c.closed_at))
        ]

    def totals_of(self, symbol: str | None, analyst: str | None) -> Account:
        """Returns an account that holds only the totals of the closed trades that match."""
        columns = select(TRADES.c.net_r, TRADES.c.net_pnl, TRADES.c.fees, TRADES.c.funding)
        totals, own = Account(ZERO), TRADES.c.symbol == storable(symbol) if symbol else true()
        for net_r, *amounts in self._rows(columns.where(_COMPLETED, own, _by(TRADES, analyst))):
            net_pnl, fees, funding = map(Decimal, amounts)
            totals.trades += 1
            totals.wins += net_pnl > 0
            totals.net_pnl += net_pnl
            totals.net_r += net_r
            totals.fees += fees
            totals.funding += funding
        return totals

    def pending_forecasts(self) -> list[Forecast]:
        """Returns the forecasts that are not yet scored, oldest first."""
        return self._records(
            FORECAST, page_of(FORECASTS, "candle_close", None, None, scored=false())
        )[::-1]

    def scored_forecasts(self, limit: int, analyst: AnalystId | None = None) -> list[Forecast]:
        name = str(analyst) if analyst else None
        return self._records(
            FORECAST, page_of(FORECASTS, "candle_close", limit, None, scored=true(), analyst=name)
        )

    def trade_results(self) -> Sequence[tuple[str, float, float | None]]:
        """Returns each closed trade's analyst, its R, and its forecast's R once that is scored."""
        query = select(TRADES.c.analyst, TRADES.c.net_r, FORECASTS.c.net_r).where(_COMPLETED)
        query = query.outerjoin_from(TRADES, FORECASTS, FORECASTS.c.id == TRADES.c.id)
        return self._rows(query.order_by(TRADES.c.closed_at, TRADES.c.id))

    def trust_points(self, analyst: str | None = None) -> list[TrustPoint]:
        """Returns daily trust, oldest first."""
        query = select(TRUST_POINTS.c.body).where(_by(TRUST_POINTS, analyst))
        return self._bodies(TrustPoint, query.order_by(TRUST_POINTS.c.time))

    def command_results(self, limit: int) -> list[CommandResult]:
        query = select(COMMAND_RESULTS.c.body).order_by(COMMAND_RESULTS.c.id.desc()).limit(limit)
        return self._bodies(CommandResult, query)

    def journal(self) -> Iterator[JournalChunk]:
        """Yields the event journal in the order written. Each page is a transaction of its own."""
        last = 0
        while True:
            query = select(JOURNAL).where(JOURNAL.c.id > last).order_by(JOURNAL.c.id)
            with self._reading(JournalChunk) as connection:
                rows = connection.execute(query.limit(_JOURNAL_PAGE)).mappings().all()
                whole = [{**row, "body": zlib.decompress(row["body"])} for row in rows]
                chunks = convert(whole, list[JournalChunk])
            if not rows:
                return
            yield from chunks
            last = rows[-1]["id"]

    def _revision(self) -> str | None:
        file = engines.file_of(self._url)
        if file and not (file.exists() and file.stat().st_size):
            if engines.has_log(file):  # SQLite would delete it.
                raise StorageFailed(f"{file} is empty or gone, but its -wal file holds records.")
            return None
        with engines.translated(self._url), self._reader.connect() as connection:
            return schema.revision_of(connection)

    def _check(self, account: str, exchange: str | None = None) -> None:
        found = self.stamp()
        if found and found != StoreIdentity(account, exchange or found.exchange):
            raise BadInput(
                f"{engines.name_of(self._url)} holds a {found.account} account on "
                f"{found.exchange}, not a {account} account on {exchange or found.exchange}, and "
                "their books must not mix. Use another state_dir, or another store.url."
            )


def _by(table: Table, analyst: str | None) -> ColumnElement[bool]:
    return starts_with(table.c.analyst, analyst) if analyst else true()


def _first(records: list[Stored]) -> Stored | None:
    return next(iter(records), None)
