"""Format 2: decisions, forecasts, trades, orders, fills and funding get plain columns."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from operator import itemgetter
from typing import Any

import sqlalchemy as sa
from alembic import op
from msgspec import msgpack

from tribunal.migrations import UnreadableRow, format_1

revision = "0002"
down_revision = "0001"

NAME = sa.String().with_variant(sa.String(collation="C"), "postgresql")
MONEY = sa.Text().with_variant(sa.Numeric(), "postgresql")
SERIAL = sa.Integer().with_variant(sa.BigInteger(), "postgresql")
TEXT, TIME, FLOAT, FLAG = sa.Text(), sa.BigInteger(), sa.Double[float](), sa.Boolean()
JSON = sa.JSON(none_as_null=True)

# A table is runs of columns of one type. A name that ends in "?" may be NULL.
_ANALYST = [(NAME, "id symbol analyst"), (TEXT, "analyst_model analyst_prompt analyst_timeframe")]
_ITEM = [(NAME, "trade_id"), (sa.Integer(), "number"), (NAME, "id symbol")]
_TABLES: dict[str, list[tuple[Any, str]]] = {
    "decisions": [
        *_ANALYST,
        (TIME, "candle_close decided_at"),
        (NAME, "outcome"),
        (TEXT, "rule detail side? action?"),
        (FLOAT, "probability? stop_atr? target_atr? invalidation? new_stop? close? atr?"),
        (TEXT, "regime?"),
        (FLOAT, "ev_claimed? ev_no_skill? ev_trust? ev_probability? ev_stop_distance?"),
        (FLOAT, "ev_target_distance? ev_fees? ev_slippage? ev_funding? expected_value?"),
        (FLAG, "defended?"),
        (TEXT, "defence? bull? bear? reasoning?"),
        (JSON, "claims? situation? checks? extra?"),
    ],
    "forecasts": [
        *_ANALYST,
        (TIME, "candle_close started_at expires_at"),
        (TEXT, "side action"),
        (FLOAT, "claimed? entry? stop? target? invalidation? cost?"),
        (FLAG, "would_pass scored"),
        (TEXT, "ending?"),
        (TIME, "ended_at?"),
        (FLOAT, "end_price? result_r? net_r? y? regret_r?"),
        (JSON, "situation? extra?"),
    ],
    "trades": [
        *_ANALYST,
        (TEXT, "side"),
        (TIME, "opened_at closed_at?"),
        (FLAG, "filled"),
        (MONEY, "quantity entry_price? exit_price? fees funding net_pnl"),
        (FLOAT, "net_r?"),
        (TEXT, "exit_reason thesis"),
        (MONEY, "plan_quantity plan_entry plan_limit plan_stop plan_resting_stop plan_target"),
        (MONEY, "plan_invalidation"),
        (FLOAT, "plan_atr?"),
        (TIME, "plan_expires_at"),
        (TEXT, "plan_exit_mode"),
        (MONEY, "stop resting_stop mark target_size?"),
        (TIME, "reviewed_until unprotected_since? unprotected_ms"),
        (MONEY, "dust_price carried carried_price owners_share"),
        (FLAG, "funding_due"),
        (JSON, "instrument? foreign_fills? extra?"),
    ],
    "orders": [
        *_ITEM,
        (TEXT, "role side"),
        (MONEY, "quantity price"),
        (TIME, "sent_at"),
        (TEXT, "status"),
        (MONEY, "filled"),
        (TEXT, "venue_id reason"),
        (TIME, "cancel_sent_at?"),
        (TEXT, "replaces"),
        (JSON, "extra?"),
    ],
    "fills": [
        *_ITEM,
        (TEXT, "venue_order_id"),
        (TIME, "time"),
        (TEXT, "side"),
        (MONEY, "quantity price fee fee_in_coin"),
        (FLAG, "liquidation"),
        (JSON, "extra?"),
    ],
    "funding_payments": [*_ITEM, (TIME, "time"), (MONEY, "amount"), (JSON, "extra?")],
    "journal": [
        (SERIAL, "id"),
        (NAME, "run"),
        (TIME, "number time"),
        (NAME, "kind"),
        (TEXT, "version"),
        (sa.LargeBinary(), "body"),
    ],
}
_INDEXES = {
    "decisions_by_time": "decided_at id analyst",
    "decisions_by_symbol": "symbol decided_at id analyst outcome",
    "decisions_by_outcome": "outcome decided_at id symbol analyst",
    "forecasts_by_time": "scored candle_close id",
    "forecasts_by_analyst": "analyst scored candle_close id",
    "trades_by_time": "closed_at id filled net_pnl net_r analyst",
    "trades_by_symbol": "symbol closed_at id filled",
    "transcripts_by_time": "time",
    "journal_by_kind": "kind time",
}
_SPREAD = {
    "decisions": format_1.decision_rows,
    "forecasts": format_1.forecast_rows,
    "trades": format_1.trade_rows,
}
_BATCH = 1000


def upgrade() -> None:
    for name in _SPREAD:
        op.rename_table(name, f"old_{name}")
    tables = {name: _create(name, runs) for name, runs in _TABLES.items()}
    for name, spread in _SPREAD.items():
        _move(name, spread, tables)
        op.drop_table(f"old_{name}")
    _rewrite("receipts", "id", lambda _: format_1.command_result)
    op.drop_index("dossiers_by_time")
    op.rename_table("dossiers", "transcripts")
    op.rename_table("receipts", "command_results")
    for name, columns in _INDEXES.items():
        op.create_index(name, name.partition("_by_")[0], columns.split())
    documents = {
        "account": format_1.account,
        "overview": partial(format_1.overview, demo=_is_demo()),
        "awaiting": format_1.approvals,
        "paper": format_1.paper_account,
    }
    _rewrite("documents", "key", documents.get)
    # The daemon rebuilds the track records from the forecasts when it next starts.
    op.execute("DELETE FROM documents WHERE key LIKE 'trust/%'")


def _is_demo() -> bool:
    stamp = op.get_bind().scalar(sa.text("SELECT body FROM documents WHERE key = 'stamp'"))
    return bool(stamp) and _decode("documents", "stamp", stamp, itemgetter("account")) == "demo"


def _create(name: str, runs: list[tuple[Any, str]]) -> sa.Table:
    columns = [
        sa.Column(column.rstrip("?"), kind, nullable=column.endswith("?"))
        for kind, names in runs
        for column in names.split()
    ]
    key = ("trade_id", "number") if columns[0].name == "trade_id" else ("id",)
    return op.create_table(name, *columns, sa.PrimaryKeyConstraint(*key))


def _move(name: str, spread: Callable[[Any], format_1.Rows], tables: dict[str, sa.Table]) -> None:
    """Inserts the new rows for each record of an old table."""
    for batch in _batches(f"old_{name}", "id"):
        new_rows: format_1.Rows = defaultdict(list)
        for key, body in batch:
            for table, rows in _decode(name, key, body, spread).items():
                new_rows[table] += rows
        for table, rows in new_rows.items():
            columns = [(column.name, column.type is MONEY) for column in tables[table].columns]
            cells = [{c: format_1.cell(row.get(c), money) for c, money in columns} for row in rows]
            op.bulk_insert(tables[table], cells)


def _rewrite(name: str, key_name: str, converter_for: Callable[[Any], Any]) -> None:
    """Replaces each MessagePack body that has a converter."""
    table = sa.table(name, sa.column(key_name), sa.column("body", sa.LargeBinary))
    for batch in _batches(name, key_name):
        for key, body in batch:
            if convert := converter_for(key):
                new = msgpack.encode(_decode(name, key, body, convert))
                op.execute(table.update().where(table.c[key_name] == key).values(body=new))


def _batches(name: str, key_name: str) -> Iterator[Sequence[Any]]:
    key: sa.ColumnClause[Any] = sa.column(key_name)
    first = sa.select(sa.table(name, key, sa.column("body"))).order_by(key).limit(_BATCH)
    query = first
    while batch := op.get_bind().execute(query).all():
        yield batch
        query = first.where(key > batch[-1][0])


def _decode(table: str, key: object, body: bytes, convert: Callable[[Any], Any]) -> Any:
    try:
        return convert(msgpack.decode(body))
    except (ValueError, LookupError, TypeError, ArithmeticError, AttributeError) as error:
        raise UnreadableRow(f"row {key} of {table} is damaged ({error})") from error
