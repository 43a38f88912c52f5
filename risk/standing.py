"""This module sets each analyst's record beside what it has made and cost, for the leaderboard."""

from collections.abc import Iterable
from typing import TypeVar

from msgspec.structs import asdict, replace

from tribunal.domain.analysis.forecast import RecordSummary
from tribunal.domain.analysis.verdict import AnalystId
from tribunal.domain.trading.account import Account, AnalystTotals

DAYS_A_YEAR = 365

Ranked = TypeVar("Ranked", bound=RecordSummary)


class Standing(RecordSummary, frozen=True, kw_only=True):
    """An analyst's record, with what its closed trades made and its model's bill.

    `daily_cost` is that bill over the days tested, and `dollars_needed` what `days_needed` would
    cost at that pace. Each is None until it can be told.
    """

    name: str
    trades: int
    net_r: float
    net_pnl: float
    model_cost: float
    daily_cost: float | None
    dollars_needed: float | None


def days_to_proof(record: RecordSummary) -> float | None:
    """Luck can raise the test for a while, but an edge measured at nothing is not on its way."""
    return None if record.edge and record.edge.mean <= 0 else record.days_needed


def standing_of(record: RecordSummary, account: Account) -> Standing:
    totals = account.analysts.get(record.analyst.label, AnalystTotals())
    daily = float(totals.model_cost) / record.days if record.days else None
    days = days_to_proof(record)
    return Standing(
        **asdict(replace(record, days_needed=days)),
        name=record.analyst.label,
        trades=totals.trades,
        net_r=totals.net_r,
        net_pnl=float(totals.net_pnl),
        model_cost=float(totals.model_cost),
        daily_cost=daily,
        dollars_needed=None if daily is None else days and days * daily,
    )


def ranked(records: Iterable[Ranked]) -> list[Ranked]:
    """Put the proven first, then the undecided by their progress. Ties keep their order."""
    return sorted(records, key=lambda r: (not r.proven, r.verdict != "undecided", -r.progress))


def leaderboard(records: Iterable[RecordSummary], account: Account) -> list[Standing]:
    return ranked(standing_of(record, account) for record in records)


def version_prefix(analyst: AnalystId) -> str:
    """Return how the id of each version of this analyst begins, as the store keeps it."""
    return f"{analyst.name}:" if analyst.name else f"{analyst.model}@"


def yearly_bill(daily_cost: float, capital: float) -> tuple[float, float]:
    """Return a year's bill at this pace, and its share of the capital."""
    return daily_cost * DAYS_A_YEAR, daily_cost * DAYS_A_YEAR / capital
