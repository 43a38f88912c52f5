"""The tables, as docs/database.md describes them.

A decision, forecast or trade is stored in plain columns. Records that only Tribunal reads are a
MessagePack `body`, beside the columns that they are found by.
"""

from decimal import Decimal
from typing import Annotated, Any

from sqlalchemy import JSON, BigInteger, Double, Index, Integer, MetaData, Numeric, String, Text
from sqlmodel import Field, SQLModel

METADATA = MetaData()

# Byte order in PostgreSQL too, so that a prefix is a range of the index.
_NAME: Any = String().with_variant(String(collation="C"), "postgresql")
# SQLite would round any numeric type to a float, so there money is decimal text.
_MONEY: Any = Text().with_variant(Numeric(), "postgresql")
_JSON: Any = JSON(none_as_null=True)
_SERIAL: Any = Integer().with_variant(BigInteger(), "postgresql")

Key = Annotated[str, Field(primary_key=True, sa_type=_NAME)]
Name = Annotated[str, Field(sa_type=_NAME)]
Words = Annotated[str, Field(sa_type=Text)]
OptionalWords = Annotated[str | None, Field(sa_type=Text)]
Time = Annotated[int, Field(sa_type=BigInteger)]
OptionalTime = Annotated[int | None, Field(sa_type=BigInteger)]
Money = Annotated[Decimal, Field(sa_type=_MONEY)]
OptionalMoney = Annotated[Decimal | None, Field(sa_type=_MONEY)]
Float = Annotated[float | None, Field(sa_type=Double)]
Json = Annotated[Any, Field(sa_type=_JSON, nullable=True)]


class TableRow(SQLModel):
    """The base of every table."""

    metadata = METADATA


class AnalystRow(TableRow):
    """The columns that decisions, forecasts and trades share."""

    id: Key
    symbol: Name
    analyst: Name
    analyst_model: Words
    analyst_prompt: Words
    analyst_timeframe: Words


class TradeItemRow(TableRow):
    """The columns that a trade's orders, fills and payments share. `number` keeps their order."""

    trade_id: Key
    number: int = Field(primary_key=True)
    id: Name
    symbol: Name


class Decisions(AnalystRow, table=True):
    """What was decided about each candle, with the verdict and the gate's numbers."""

    # The columns after `id` let a filter that matches little be answered without reading rows.
    __table_args__ = (
        Index("decisions_by_time", "decided_at", "id", "analyst"),
        Index("decisions_by_symbol", "symbol", "decided_at", "id", "analyst", "outcome"),
        Index("decisions_by_outcome", "outcome", "decided_at", "id", "symbol", "analyst"),
    )

    candle_close: Time
    decided_at: Time
    outcome: Name
    rule: Words
    detail: Words
    side: OptionalWords
    action: OptionalWords
    probability: Float
    stop_atr: Float
    target_atr: Float
    invalidation: Float
    new_stop: Float
    close: Float
    atr: Float
    regime: OptionalWords
    ev_claimed: Float
    ev_no_skill: Float
    ev_trust: Float
    ev_probability: Float
    ev_stop_distance: Float
    ev_target_distance: Float
    ev_fees: Float
    ev_slippage: Float
    ev_funding: Float
    expected_value: Float
    defended: bool | None
    defence: OptionalWords
    bull: OptionalWords
    bear: OptionalWords
    reasoning: OptionalWords
    claims: Json
    situation: Json
    checks: Json
    extra: Json


class Forecasts(AnalystRow, table=True):
    """Each verdict as prices, and its score once it has ended."""

    __table_args__ = (
        Index("forecasts_by_time", "scored", "candle_close", "id"),
        Index("forecasts_by_analyst", "analyst", "scored", "candle_close", "id"),
    )

    candle_close: Time
    started_at: Time
    expires_at: Time
    side: Words
    action: Words
    claimed: Float
    entry: Float
    stop: Float
    target: Float
    invalidation: Float
    cost: Float
    would_pass: bool
    scored: bool
    ending: OptionalWords
    ended_at: OptionalTime
    end_price: Float
    result_r: Float
    net_r: Float
    y: Float
    regret_r: Float
    situation: Json
    extra: Json


class Trades(AnalystRow, table=True):
    """Each position, with totals computed from its fills and funding."""

    __table_args__ = (
        Index("trades_by_time", "closed_at", "id", "filled", "net_pnl", "net_r", "analyst"),
        Index("trades_by_symbol", "symbol", "closed_at", "id", "filled"),
    )

    side: Words
    opened_at: Time
    closed_at: OptionalTime
    filled: bool
    quantity: Money
    entry_price: OptionalMoney
    exit_price: OptionalMoney
    fees: Money
    funding: Money
    net_pnl: Money
    net_r: Float
    exit_reason: Words
    thesis: Words
    plan_quantity: Money
    plan_entry: Money
    plan_limit: Money
    plan_stop: Money
    plan_resting_stop: Money
    plan_target: Money
    plan_invalidation: Money
    plan_atr: Float
    plan_expires_at: Time
    plan_exit_mode: Words
    stop: Money
    resting_stop: Money
    mark: Money
    target_size: OptionalMoney
    reviewed_until: Time
    unprotected_since: OptionalTime
    unprotected_ms: Time
    dust_price: Money
    carried: Money
    carried_price: Money
    owners_share: Money
    funding_due: bool
    instrument: Json
    foreign_fills: Json
    extra: Json


class Orders(TradeItemRow, table=True):
    """Each order of a trade, written before it is sent."""

    role: Words
    side: Words
    quantity: Money
    price: Money
    sent_at: Time
    status: Words
    filled: Money
    venue_id: Words
    reason: Words
    cancel_sent_at: OptionalTime
    replaces: Words
    extra: Json


class Fills(TradeItemRow, table=True):
    """Each execution booked to a trade."""

    venue_order_id: Words
    time: Time
    side: Words
    quantity: Money
    price: Money
    fee: Money
    fee_in_coin: Money
    liquidation: bool
    extra: Json


class FundingPayments(TradeItemRow, table=True):
    """Each funding payment booked to a trade."""

    __tablename__ = "funding_payments"

    time: Time
    amount: Money
    extra: Json


class Transcripts(TableRow, table=True):
    """What the analyst saw and said for each decision."""

    __table_args__ = (Index("transcripts_by_time", "time"),)

    id: Key
    time: Time
    body: bytes


class TrustPoints(TableRow, table=True):
    """Each analyst's trust, once a day."""

    __tablename__ = "trust_points"

    analyst: Key
    time: int = Field(primary_key=True, sa_type=BigInteger)
    body: bytes


class CommandResults(TableRow, table=True):
    """Each operator's command, with its answer."""

    __tablename__ = "command_results"

    id: int | None = Field(default=None, primary_key=True)
    body: bytes


class Documents(TableRow, table=True):
    """Named pieces of state, such as the account and the budget."""

    key: Key
    body: bytes


class Journal(TableRow, table=True):
    """Chunks of the event journal, in the order of `id`. `body` is compressed with zlib."""

    __table_args__ = (Index("journal_by_kind", "kind", "time"),)

    id: int | None = Field(default=None, primary_key=True, sa_type=_SERIAL)
    run: Name
    number: int = Field(sa_type=BigInteger)
    time: Time
    kind: Name
    version: Words
    body: bytes


DECISIONS, FORECASTS, TRADES, ORDERS, FILLS, FUNDING_PAYMENTS, *_OTHERS = METADATA.tables.values()
TRANSCRIPTS, TRUST_POINTS, COMMAND_RESULTS, DOCUMENTS, JOURNAL = _OTHERS
