"""Words an audition: what it will cost beforehand, and what it found."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from math import ceil

from msgspec import Struct

from tribunal.daemon.audition.plan import Plan
from tribunal.daemon.audition.run import Outcome
from tribunal.daemon.reports.wording import count, money
from tribunal.domain.analysis.forecast import Finding, RecordSummary
from tribunal.domain.time import HOUR, iso, to_datetime
from tribunal.risk.record.audition import Audition
from tribunal.risk.standing import days_to_proof

_SECONDS_A_DEBATE = 30


class AuditionStanding(Struct, frozen=True):
    """One analyst's result. `trades` and `net_r` are hypothetical: every call to enter, traded.

    `evidence` is what this audition found by itself, and `record` the account's whole record.
    """

    name: str
    verdict: Finding
    sentence: str
    proven: bool
    proven_at: str | None
    trades: int
    net_r: float
    coins: list[str]
    asked: int
    failed: int
    model_paid: Decimal
    evidence: RecordSummary
    record: RecordSummary


def answered_before(plans: Sequence[Plan], earlier: Sequence[Audition]) -> Iterator[str]:
    """Warn of days on an analyst's record that it would answer again, or that precede `since`."""
    for plan in plans:
        name, first = plan.analyst.label, plan.moments[0].time
        others = [one for one in earlier if one.analyst.label == name and one != plan.resumes]
        same = (one for one in others if one.analyst == plan.analyst)
        if any(result.end <= first for one in same for result in one.results):
            yield (
                f"{name}'s record holds days before its `since`. If it could know them, any proof "
                "is worthless and still lets it trade: give it a new name."
            )
        elif any(result.end > first for one in others for result in one.results):
            yield (
                f"{name} has answered some of these days in another audition, and the first "
                "answer stands. To try a changed analyst on them, give it a new name."
            )


def describe_plan(plan: Plan, tries: int) -> Iterator[str]:
    """Yield the lines that say what would be asked, at what cost, and what that could show."""
    yield (
        f"{plan.analyst.label}: {count(len(plan.trial.histories), 'coin')} every "
        f"{plan.every / HOUR:g} h from {to_datetime(plan.moments[0].time):%Y-%m-%d}, "
        f"{count(len(plan.moments), 'decision')}."
    )
    if plan.resumes:
        yield "  It resumes an earlier audition. That is no new try, and kept replies are free."
    if plan.each.tokens:
        yield from (f"  {line}" for line in _cost_and_time(plan))
    if least := plan.detectable(tries):
        yield (
            f"  In {plan.days:.0f} days it has an even chance to prove entries that are right "
            f"{least.hit_rate:.0%} of the time (an IC of {least.ic:.2f}; 0.10 is excellent)."
        )
    else:
        yield f"  {count(round(plan.days), 'day')} of this cannot prove any edge."


def _cost_and_time(plan: Plan) -> Iterator[str]:
    tokens, coins = f"About {plan.each.tokens * len(plan.moments):,} tokens", plan.trial.histories
    if plan.token_limit:
        yield f"{tokens}, at an unknown price. It stops after {plan.token_limit:,}."
    else:
        yield f"{tokens}, ${money(plan.cost)}. It stops at ${money(plan.limit)}."
    if plan.decisions_a_call < len(coins):
        yield 'With debate.protocol = "screen", it would take under a twentieth of the tokens.'
    calls_a_stride = max(len(coins) * plan.stride // plan.every // plan.decisions_a_call, 1)
    at_once = min(plan.at_once, calls_a_stride)
    rounds = len(set(map(plan.stride_end, plan.moments))) * ceil(calls_a_stride / at_once)
    yield (
        f"About {count(ceil(rounds * _SECONDS_A_DEBATE / 60), 'minute')}, if an answer takes "
        f"{_SECONDS_A_DEBATE} s and the provider allows {at_once} at once."
    )
    if plan.settings.model.flex:
        yield (
            "The provider's flex tier is asked first. It costs half, and an answer can take "
            "minutes; model.patient = false turns it off."
        )


def standing_of(outcome: Outcome, record: RecordSummary, from_files: bool) -> AuditionStanding:
    """Only an analyst that both this audition and its whole record prove is called proven."""
    own, name = outcome.summary, outcome.plan.analyst.label
    proven = own.proven and record.proven
    return AuditionStanding(
        name,
        "undecided" if own.proven and not proven else own.verdict,
        f"{name} {_finding(outcome, record, from_files)}",
        proven,
        iso(own.proven_at) if proven and own.proven_at else None,
        own.believed_trades,
        own.believed_r,
        [history.instrument.symbol for history in outcome.plan.trial.histories],
        outcome.asked,
        outcome.failed,
        outcome.paid,
        own,
        record,
    )


def _finding(outcome: Outcome, record: RecordSummary, from_files: bool) -> str:
    own = outcome.summary
    days = count(round(own.days), "day")
    edge = ""
    if own.edge:
        edge = (
            f"its entries made {own.edge.mean:+.2f} R each against costs of {own.edge.cost:.2f} R"
        )
    if own.proven and record.proven:
        size = "full size" if record.confirmed else "a quarter size until live forecasts confirm it"
        if from_files:
            size = "on paper; a live account needs an audition on downloaded candles"
        return f"is proven: over {days} {edge}, too good for luck, so it may trade {size}."
    if own.proven:
        return (
            "is undecided: it passed this audition, but its record, which keeps the first answer "
            "for each day, is not proven; a changed analyst needs a new name."
        )
    if own.verdict != "undecided":
        return f"has no edge that would pay: over {days} {edge}."
    if outcome.asked and not own.evidence:
        more = "it made no call to enter that passed the checks, and only those are evidence"
    elif (needed := days_to_proof(own)) is None:
        more = "it shows no gain so far, and only more days or more coins could settle it"
    else:
        wait = count(ceil(needed), "more day")
        more = f"its gain may be luck, and would take about {wait} at this pace to prove"
        if outcome.daily_cost:
            more += f", for ${money(outcome.daily_cost * ceil(needed))}"
    spent = ", when the budget ran out" if outcome.out_of_budget else ""
    failed = f"; {outcome.failed:,} of {outcome.asked:,} answers failed" if outcome.failed else ""
    return f"is undecided after {days}{spent}: {more}{failed}."
