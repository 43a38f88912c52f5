"""This module says what is known of each analyst, for commands, pages and alerts alike."""

from collections.abc import Iterator, Sequence
from math import ceil

import typer

from tribunal.daemon.reports.layout import Part, Row, print_parts, print_table
from tribunal.daemon.reports.wording import count, describe_cost, moment, money, percent, signed
from tribunal.domain.analysis.forecast import RecordSummary
from tribunal.domain.status import Overview
from tribunal.risk.standing import Standing, leaderboard, yearly_bill

NO_ANALYSTS = "No analyst has given a verdict yet."
KEY = (
    "Edge and cost are in R a trade; the edge is before costs, with its 95% interval. "
    "If believed is hypothetical: every call to enter traded, after costs. Made is what its "
    "closed trades did make."
)

_FORCED = "forced by risk.trust = claimed, not earned"
_HEADER = ("Analyst", "Verdict", "Proof", "Edge", "Cost", "If believed", "Trades", "Made", "Bill")


def describe_verdict(record: RecordSummary) -> str:
    if record.proven:
        return "proven" + (f" on {moment(record.proven_at)[:10]}" if record.proven_at else "")
    verdict = f"{record.verdict}, so far"
    if record.verdict == "undecided":
        verdict = f"undecided, {record.progress:.0%} of the way to proof"
    lost = f"; it lost its proof on {moment(record.lost_at)[:10]}" if record.lost_at else ""
    return verdict + lost


def edge_interval(record: RecordSummary) -> str:
    if (edge := record.edge) is None:
        return "unknown"
    if edge.low is None or edge.high is None:
        return f"{edge.mean:+z.3f} (no interval yet)"
    return f"{edge.mean:+z.3f} ({edge.low:+z.3f} to {edge.high:+z.3f})"


def describe_edge(record: RecordSummary) -> str:
    if record.edge is None:
        return "not measured yet"
    return f"{edge_interval(record)} R a trade, against costs of {record.edge.cost:.3f} R"


def describe_wait(standing: Standing) -> str:
    """The days and dollars still needed for proof. Empty once there is a verdict."""
    if standing.verdict != "undecided":
        return ""
    if standing.days_needed is None:
        return "cannot be told, as the evidence is not yet growing towards proof"
    cost = f" and ${money(standing.dollars_needed)}" if standing.dollars_needed else ""
    return f"about {count(ceil(standing.days_needed), 'day')}{cost}, at this pace"


def describe_bill(daily_cost: float, capital: float) -> str:
    """A daily bill as a year's, beside the capital that has to earn it."""
    dollars, share = yearly_bill(daily_cost, capital)
    return f"${dollars:,.0f} a year at this pace, or {percent(share)} of the capital"


def is_unpriced(standing: Standing, overview: Overview) -> bool:
    """Return whether its bill is unknown. A provider may report a cost that no table has."""
    return standing.name in overview.unpriced and not standing.model_cost


def unpriced_calls(overview: Overview) -> bool:
    """Return whether the account's bill leaves out some analyst's."""
    board = leaderboard(overview.standings, overview.account)
    return any(is_unpriced(standing, overview) for standing in board)


def describe_size(record: RecordSummary, overview: Overview) -> str:
    """How much an analyst may trade, and why. Empty where the overview does not say."""
    size = overview.sizes.get(record.analyst.label)
    if size is None:
        if overview.sizes:
            return "it is no longer in the settings"
        return f"its trust was {_FORCED}" if overview.forced else ""
    if size == 0:
        proven = any(each.proven for each in overview.standings)
        waiting = "the money goes to proven analysts" if proven else "live money waits for proof"
        why = waiting if record.trust else "its record has earned no trust"
        return f"nothing is entered, as {why}; its forecasts are still scored"
    if size == 1:
        return "it trades at full size" + (f", with trust {_FORCED}" if overview.forced else "")
    if record.proven:
        return "it trades at a quarter size, until forecasts made since it changed confirm it"
    if record.starting:
        return "it trades at a quarter size, on trust lent to a new analyst"
    return "it trades at a quarter size, where the edge that it has shown covers the costs"


def trust_basis(scored: int, forced: bool) -> str:
    """What a figure for trust rests on."""
    return _FORCED if forced else f"on {count(scored, 'scored forecast')}"


def describe_record(record: RecordSummary) -> str:
    edge = f"; edge {describe_edge(record)}" if record.edge else ""
    return describe_verdict(record) + edge


def standing_rows(standing: Standing, capital: float, unpriced: bool = False) -> Iterator[Row]:
    """What is known of one analyst, and how long the rest will take."""
    yield Row("Verdict", describe_verdict(standing))
    yield Row("Edge", describe_edge(standing))
    if wait := describe_wait(standing):
        yield Row("Still needed", wait)
    if standing.model_cost:
        daily = standing.daily_cost
        pace = f"; {describe_bill(daily, capital)}" if daily and capital else ""
        yield Row("Its bill", f"${money(standing.model_cost)} so far{pace}")
    elif unpriced:
        yield Row("Its bill", "unknown: set its model.input_price and model.output_price")


def result_rows(standing: Standing) -> Iterator[Row]:
    believed = f"{signed(standing.believed_r)} R over {count(standing.believed_trades, 'trade')}"
    yield Row("If believed", f"{believed} (hypothetical)")
    made = f"{signed(standing.net_pnl)} ({signed(standing.net_r)} R)"
    yield Row("Made", f"{made} over {count(standing.trades, 'closed trade')}")


def analyst_rows(overview: Overview) -> Iterator[Row]:
    """One line for each analyst in the settings."""
    for standing in leaderboard(overview.standings, overview.account):
        if standing.name in overview.sizes or not overview.sizes:
            wait = describe_wait(standing) if standing.days_needed else ""
            said = describe_record(standing), wait and f"it needs {wait}"
            text = "; ".join(filter(None, (*said, describe_size(standing, overview))))
            yield Row(standing.name, text)


def print_leaderboard(overview: Overview, title: str) -> None:
    standings = leaderboard(overview.standings, overview.account)
    if not standings:
        print_parts([Part(title, text=NO_ANALYSTS)])
        return
    typer.secho(f"{title}\n", bold=True)
    cells = (_cells(standing, overview) for standing in standings)
    print_table(_HEADER, cells, numeric=range(2, len(_HEADER)))
    notes = []
    for standing in standings:
        wait, size = describe_wait(standing), describe_size(standing, overview)
        if note := "; ".join(filter(None, (size, wait and f"time to proof: {wait}"))):
            notes.append(Row(standing.name, note))
    typer.echo()
    parts = Part("What follows", notes), Part("Bear in mind", text=KEY)
    print_parts(part for part in parts if part.rows or part.text)


def _cells(standing: Standing, overview: Overview) -> Sequence[str]:
    return (
        standing.name,
        standing.verdict,
        f"{standing.progress:.0%}",
        edge_interval(standing),
        f"{standing.edge.cost:.3f}" if standing.edge else "-",
        f"{signed(standing.believed_r)} R",
        f"{standing.trades:,}",
        f"{signed(standing.net_pnl)} ({signed(standing.net_r)} R)",
        describe_cost(standing.model_cost, is_unpriced(standing, overview)),
    )
