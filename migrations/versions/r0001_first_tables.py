"""The first tables."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

NAME = sa.String().with_variant(sa.String(collation="C"), "postgresql")


def _columns(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in types.items()]


def upgrade() -> None:
    time, body = sa.BigInteger, sa.LargeBinary
    op.create_table(
        "decisions",
        *_columns(id=NAME, time=time, symbol=NAME, outcome=NAME, body=body),
        sa.PrimaryKeyConstraint("id"),
        sa.Index("decisions_by_time", "time", "id"),
        sa.Index("decisions_by_symbol", "symbol", "time", "id"),
        sa.Index("decisions_by_outcome", "outcome", "time", "id", "symbol"),
    )
    op.create_table(
        "dossiers",
        *_columns(id=NAME, time=time, body=body),
        sa.PrimaryKeyConstraint("id"),
        sa.Index("dossiers_by_time", "time"),
    )
    op.create_table(
        "forecasts",
        *_columns(id=NAME, time=time, analyst=NAME, scored=sa.Boolean),
        sa.Column("net_r", sa.Double),
        *_columns(body=body),
        sa.PrimaryKeyConstraint("id"),
        sa.Index("forecasts_by_time", "scored", "time", "id"),
        sa.Index("forecasts_by_analyst", "analyst", "scored", "time", "id"),
    )
    op.create_table(
        "trades",
        *_columns(id=NAME, symbol=NAME, filled=sa.Boolean),
        sa.Column("closed_at", time),
        *_columns(analyst=NAME, net_pnl=sa.Double, net_r=sa.Double, body=body),
        sa.PrimaryKeyConstraint("id"),
        sa.Index("trades_by_time", "closed_at", "id", "filled", "net_pnl", "net_r", "analyst"),
        sa.Index("trades_by_symbol", "symbol", "closed_at", "id", "filled"),
    )
    op.create_table(
        "trust_points",
        *_columns(analyst=NAME, time=time, body=body),
        sa.PrimaryKeyConstraint("analyst", "time"),
    )
    op.create_table(
        "receipts",
        *_columns(id=sa.Integer, body=body),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table("documents", *_columns(key=NAME, body=body), sa.PrimaryKeyConstraint("key"))
