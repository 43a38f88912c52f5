"""Selects rows and decodes them into records."""

import zlib
from collections import defaultdict, namedtuple
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from json import JSONDecodeError
from operator import gt, lt
from typing import Any, Self, TypeVar

from msgspec import DecodeError, Struct
from msgspec.msgpack import Decoder
from sqlalchemy import (
    URL,
    ColumnElement,
    Connection,
    Engine,
    Select,
    Table,
    asc,
    desc,
    literal,
    select,
    tuple_,
)

from tribunal.adapters.store import engines
from tribunal.adapters.store.columns import (
    TRADE,
    TRADE_ITEMS,
    ColumnMap,
    Mapped,
)
from tribunal.adapters.store.tables import (
    TRADES,
)
from tribunal.domain.errors import StorageFailed
from tribunal.domain.text import encodable
from tribunal.domain.trading.trade import Trade

Stored = TypeVar("Stored")

_BATCH_ROWS = 1000


class Reader:
    """Runs queries on a read-only engine, and returns their rows as records."""

    def __init__(self, url: URL, reader: Engine) -> None:
        self._url, self._reader = url, reader

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._reader.dispose()

    def streamed(self, query: Select[*tuple[Any, ...]]) -> Iterator[Any]:
        """Yields the rows of one snapshot as named tuples, and holds only a batch at a time."""
        with self._reading(tuple) as connection:
            result = connection.execute(query.execution_options(yield_per=_BATCH_ROWS))
            # Its fields are many times quicker to read than those of SQLAlchemy's rows.
            named = namedtuple("Row", result.keys())  # type: ignore[misc]
            yield from map(named._make, result)

    def _records(self, columns: ColumnMap[Mapped], query: Select[Any]) -> list[Mapped]:
        with self._reading(columns.kind) as connection:
            return [columns.from_row(row) for row in connection.execute(query).mappings().all()]

    def _trades(self, query: Select[Any]) -> list[Trade]:
        """Reads trades with their orders, fills and payments, all from one snapshot."""
        ids = query.with_only_columns(TRADES.c.id)
        items: dict[str, dict[str, list[Struct]]] = defaultdict(lambda: defaultdict(list))
        with self._reading(Trade) as connection:
            rows = connection.execute(query).mappings().all()
            for field, columns in TRADE_ITEMS.items():
                table = columns.table
                theirs = select(table).where(table.c.trade_id.in_(ids)).order_by(*table.primary_key)
                for row in connection.execute(theirs).mappings().all():
                    items[row["trade_id"]][field].append(columns.from_row(row))
            return [TRADE.from_row(row, **items[row["id"]]) for row in rows]

    def _bodies(self, kind: type[Stored], query: Select[Any]) -> list[Stored]:
        with self._reading(kind) as connection:
            return [decoder(kind).decode(row.body) for row in connection.execute(query).all()]

    def _rows(self, query: Select[*tuple[Any, ...]]) -> Sequence[Any]:
        with self._reading(tuple) as connection:
            return connection.execute(query).all()

    @contextmanager
    def _reading(self, kind: type) -> Iterator[Connection]:
        """Opens a read transaction, in which a record that cannot be decoded is `StorageFailed`."""
        try:
            with engines.translated(self._url), self._reader.connect() as connection:
                yield connection
        except (DecodeError, JSONDecodeError, zlib.error) as error:
            raise StorageFailed(
                f"{engines.name_of(self._url)} holds an unreadable {kind.__name__}: {error}."
            ) from error


decoder: Callable[[type], Decoder[Any]] = cache(Decoder)


def storable(text: str) -> str:
    """Replaces what a database driver refuses in outside text: NUL and half surrogate pairs."""
    return encodable(text.replace("\0", "?"))


def by_key(table: Table, key: str) -> Select[Any]:
    [column] = table.primary_key
    return select(table).where(column == storable(key))


def starts_with(column: ColumnElement[str], prefix: str) -> ColumnElement[bool]:
    return (column >= storable(prefix)) & (column < storable(prefix) + "\U0010ffff")


def page_of(
    table: Table,
    order: str,
    limit: int | None,
    before: str | None,
    *,
    ascending: bool = False,
    **equal: Any,
) -> Select[Any]:
    """Selects a page by position in the index, so the last costs no more than the first."""
    time, id = table.c[order], table.c.id
    direction, follows = (asc, gt) if ascending else (desc, lt)
    query = select(table).order_by(direction(time), direction(id)).limit(limit)
    for name, value in equal.items():
        if value is not None:
            query = query.where(
                table.c[name] == (storable(value) if isinstance(value, str) else value)
            )
    if before:
        last = table.alias()
        position = select(last.c[order]).where(last.c.id == storable(before)).scalar_subquery()
        query = query.where(follows(tuple_(time, id), tuple_(position, literal(storable(before)))))
    return query
