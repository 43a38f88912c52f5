"""This module sums up an account and its track record for `report`, `replay` and `demo`."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from tribunal.domain.analysis.forecast import Forecast, RecordSummary
from tribunal.domain.analysis.verdict import AnalystId
from tribunal.domain.trading.account import Account
from tribunal.domain.trading.trade import Trade
from tribunal.risk.record.trust import PRIOR_TRUST
from tribunal.risk.standing import Standing, ranked, standing_of, version_prefix


class Summary(Struct, frozen=True):
    """A summary holds an account's results and its analysts' records.

    Money is in the quote currency, over closed trades. `max_drawdown` is a fraction.

    `net_pnl` and `net_r` are after fees and funding; `net_after_model` after the model's bill too.
    `management_r` is what `compared` trades made beyond their forecasts left alone. From `trust`
    on, the figures are the leading analyst's, over all its scored forecasts: a win rate counts one
    that ended between stop and target in proportion. `regret_r` is what its holds passed up, and
    `score_r` its trades' result less that.
    """

    candles: int
    verdicts: int
    errors: int
    trades: int
    wins: int
    capital: float
    net_pnl: float
    fees: float
    funding: float
    model_cost: float
    net_after_model: float
    net_r: float
    max_drawdown: float
    refusals: dict[str, int]
    management_r: float
    compared: int
    trust: float
    scored: int
    claimed_win_rate: float | None
    realised_win_rate: float | None
    no_skill_win_rate: float | None
    brier: float | None
    brier_no_skill: float | None
    regret_r: float
    missed: int
    score_r: float
    edge: str
    standings: tuple[Standing, ...]


def summarise(
    account: Account,
    standings: Sequence[RecordSummary],
    trades: Iterable[Trade],
    traded_forecasts: Iterable[Forecast],
) -> Summary:
    left_alone = {f.id: f.net_r(f.score) for f in traded_forecasts if f.score}
    closed = (trade for trade in trades if trade.closed_at is not None and trade.fills)
    results = [(str(trade.analyst), trade.net_r, left_alone.get(trade.id)) for trade in closed]
    return summarise_results(account, ranked(standings), results)


def summarise_results(
    account: Account,
    standings: Sequence[RecordSummary],
    results: Sequence[tuple[str, float, float | None]],
) -> Summary:
    """Build a summary from results. The first of `standings` is the leading analyst's.

    A result is a closed trade's analyst, its R, and its forecast's R if that has been scored.
    """
    latest = standings[0] if standings else RecordSummary(AnalystId("", "", ""), PRIOR_TRUST, 0.0)
    name = version_prefix(latest.analyst)
    added = [net_r - left_alone for _, net_r, left_alone in results if left_alone is not None]
    own_r = sum((net_r for analyst, net_r, _ in results if analyst.startswith(name)), 0.0)
    return Summary(
        candles=account.candles,
        verdicts=account.verdicts,
        errors=account.errors,
        trades=account.trades,
        wins=account.wins,
        capital=float(account.capital),
        net_pnl=float(account.net_pnl),
        fees=float(account.fees),
        funding=float(account.funding),
        model_cost=float(account.model_cost),
        net_after_model=float(account.net_pnl - account.model_cost),
        net_r=account.net_r,
        max_drawdown=account.max_drawdown,
        refusals=dict(sorted(account.refusals.items(), key=lambda item: -item[1])),
        management_r=sum(added, 0.0),
        compared=len(added),
        trust=latest.trust,
        scored=latest.scored,
        claimed_win_rate=_mean(latest, "claimed"),
        realised_win_rate=_mean(latest, "realised"),
        no_skill_win_rate=_mean(latest, "no_skill"),
        brier=latest.brier,
        brier_no_skill=latest.brier_no_skill,
        regret_r=latest.regret_r,
        missed=latest.missed,
        score_r=own_r - latest.regret_r,
        edge=edge_sentence(latest),
        standings=tuple(standing_of(record, account) for record in standings),
    )


def edge_sentence(record_summary: RecordSummary) -> str:
    """Say whether the record shows an edge. This is about forecasts, not profit."""
    if not (record_summary.scored or record_summary.evidence):  # An audition adds only entries.
        return "There is no evidence of an edge yet: no forecast has been scored."
    record = f"{record_summary.evidence:,.0f} calls to enter have been scored"
    if record_summary.proven:
        return f"There is evidence of an edge, before costs: {record}, too good for luck."
    if record_summary.verdict == "undecided":
        return f"There is no evidence of an edge yet: {record}, too few to tell."
    return f"There is no evidence of an edge that would pay, so far: {record}."


def _mean(record_summary: RecordSummary, column: str) -> float | None:
    bands = record_summary.calibration
    total: float = sum(band.count * getattr(band, column) for band in bands)
    return total / sum(band.count for band in bands) if bands else None
