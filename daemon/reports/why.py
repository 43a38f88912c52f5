"""This module explains one decision, from the analyst's argument to how it turned out."""

from collections.abc import Iterable, Iterator, Sequence
from math import isclose

from tribunal.daemon.reports.arithmetic import arithmetic_rows
from tribunal.daemon.reports.layout import Part, Row
from tribunal.daemon.reports.wording import (
    describe_check,
    describe_decision,
    describe_trade,
    ending,
    moment,
    money,
    number,
    percent,
    quantity,
    signed,
    span,
    worth,
)
from tribunal.domain.analysis.decision import Check, Decision, Transcript
from tribunal.domain.analysis.forecast import Forecast
from tribunal.domain.analysis.verdict import Claim, FilledFact, ProseField, Verdict
from tribunal.domain.market.instrument import OrderSide
from tribunal.domain.time import SECOND
from tribunal.domain.trading.trade import Trade
from tribunal.risk.rules.catalogue import DESCRIPTIONS

SCORE = "the target counts 100%, the stop 0%, and an end between them in proportion"

_SAME_LEVEL = 0.01


def explain(
    decision: Decision,
    forecast: Forecast | None,
    trade: Trade | None,
    others: Sequence[Decision] = (),
) -> list[Part]:
    """`others` are the other decisions on the same symbol and candle."""
    verdict, ev = decision.verdict, decision.ev
    heading = [
        Row("Decision", decision.id),
        Row("Candle", f"{decision.analyst.timeframe}, closed {moment(decision.candle_close)} UTC"),
        Row("Analyst", str(decision.analyst)),
    ]
    parts = [
        Part(describe_decision(decision), heading),
        Part("Verdict", verdict_rows(decision, forecast)),
        Part("Argument", argument_rows(verdict) if verdict else ()),
        Part("Its claims", claim_rows(verdict.claims) if verdict else ()),
        Part("The gate's arithmetic, for one coin", arithmetic_rows(ev) if ev else ()),
        Part("Rules", check_rows(decision.checks)),
        Part("Who else spoke", other_rows(others)),
        Part("Orders", order_rows(trade) if trade else ()),
        Part("Outcome", outcome_rows(forecast, trade)),
    ]
    return [part for part in parts if part.rows]


def other_rows(others: Sequence[Decision]) -> list[Row]:
    return list(map(_other_row, others))


def _other_row(other: Decision) -> Row:
    verdict = other.verdict
    said = [f"{verdict.side}, {verdict.action}"] if verdict else []
    said += [f"worth {worth(other.ev)}"] if other.ev else []
    said += [": ".join(filter(None, (other.outcome, other.rule or other.detail)))]
    return Row(other.analyst.label, f"{'; '.join(said)} ({other.id})")


def transcript_parts(transcript: Transcript | None) -> Iterator[Part]:
    """What the analyst was shown, and each reply as it came."""
    if transcript is None:
        yield Part("Transcript", text="None was made, or it is older than store.retention_days.")
        return
    facts = [
        Row(f.name, f.value if isinstance(f.value, str) else number(f.value))
        for f in transcript.facts
    ]
    yield Part("Facts", facts, "\n".join(transcript.notes))
    if transcript.briefing:
        yield Part("Briefing", text=transcript.briefing)
    for call in transcript.calls:
        yield Part(f"Asked of the {call.role} ({call.model})", text=call.prompt)
        used = f"{call.usage.input_tokens:,} tokens in, {call.usage.output_tokens:,} out"
        yield Part(f"Its reply ({used})", text=f"{call.reply}\n{call.error}")


def verdict_rows(decision: Decision, forecast: Forecast | None) -> list[Row]:
    verdict, features = decision.verdict, decision.features
    if verdict is None:
        return []
    rows = [
        Row("Call", f"{verdict.side}, {verdict.action}"),
        Row("Claim", f"a score of {percent(verdict.probability)}: {SCORE}"),
        Row("Asked for", f"stop {verdict.stop_atr:.3g} ATR, target {verdict.target_atr:.3g} ATR"),
    ]
    if features:
        market = f"close {number(features.close)}, ATR {number(features.atr, 5)}"
        rows.append(Row("Market", f"{market}, {features.regime} day"))
    if forecast:
        levels = ("entry", "stop", "invalidation", "target")
        rows.append(Row("Prices", ", ".join(f"{n} {number(getattr(forecast, n))}" for n in levels)))
    if forecast and features:
        rows += _changed_levels(verdict, forecast, features.atr)
    if verdict.new_stop is not None:
        rows.append(Row("New stop", number(verdict.new_stop)))
    return rows


def _changed_levels(verdict: Verdict, forecast: Forecast, atr: float) -> Iterator[Row]:
    """Each level that was used in place of the one that the analyst gave, and why."""
    for name, asked, price in (
        ("Stop", verdict.stop_atr, forecast.stop),
        ("Target", verdict.target_atr, forecast.target),
    ):
        if not isclose(used := abs(price - forecast.entry) / atr, asked, rel_tol=_SAME_LEVEL):
            why = "to fit the style's bounds and the market's tick"
            yield Row(f"{name} used", f"{used:.3g} ATR in place of {asked:.3g}, {why}")
    given, level = verdict.invalidation, forecast.invalidation
    if given is not None and abs(given - level) > _SAME_LEVEL * atr:
        used_level = f"the stop, {number(level)}," if level == forecast.stop else number(level)
        why = "it must lie between halfway to the stop and the stop"
        yield Row("Invalidation used", f"{used_level} in place of {number(given)}: {why}")


def argument_rows(verdict: Verdict) -> list[Row]:
    cases = {
        "Bull": verdict.bull,
        "Bear": verdict.bear,
        "Reasoning": verdict.reasoning,
        "Defence": verdict.defence,
    }
    return [Row(label, text) for label, text in cases.items() if text]


def prose_runs(verdict: Verdict, field: ProseField) -> Iterator[tuple[str, str]]:
    """Split one field of a verdict's prose as `filled_runs` does."""
    return filled_runs(getattr(verdict, field), (f for f in verdict.filled if f.field == field))


def filled_runs(text: str, facts: Iterable[FilledFact]) -> Iterator[tuple[str, str]]:
    """Split prose into runs, each with the fact that code wrote there, if any."""
    done = 0
    for filled in facts:
        # Removing a secret from the stored text would have moved the value.
        if text.startswith(filled.value, filled.start):
            yield text[done : filled.start], ""
            yield filled.value, filled.fact
            done = filled.start + len(filled.value)
    yield text[done:], ""


def claim_rows(claims: Sequence[Claim]) -> list[Row]:
    rows = []
    for claim in claims:
        text = claim.describe()
        text += "" if claim.source == "claims" else f", in the {claim.source}'s text"
        text += "" if claim.true or claim.decisive else "; the verdict does not rest on it"
        rows.append(Row(claim.fact, text, claim.true))
    return rows


def check_rows(checks: Sequence[Check]) -> list[Row]:
    rows = []
    for check in checks:
        found, rule = describe_check(check), DESCRIPTIONS.get(check.rule, "")
        rows.append(Row(check.rule, ". ".join(filter(None, (found, rule))), check.allowed))
    return rows


def order_rows(trade: Trade) -> list[Row]:
    rows = []
    for order in trade.orders:
        price = "market" if order.role == "exit" else number(order.price)
        state = f"{order.status}: {order.reason}" if order.reason else order.status
        text = (
            f"{order.side} {quantity(order.quantity)} at {price}, {moment(order.sent_at)}: {state}"
        )
        rows.append(Row(order.role, text))
    for fill in trade.fills:
        action = "bought" if fill.side is OrderSide.BUY else "sold"
        text = f"{action} {quantity(fill.quantity)} at {number(fill.price)}, {moment(fill.time)}"
        rows.append(Row("fill", f"{text}, fee {number(fill.fee, 4)}"))
    return rows


def outcome_rows(forecast: Forecast | None, trade: Trade | None) -> list[Row]:
    rows = []
    if trade:
        rows.append(Row("Trade", describe_trade(trade)))
    if trade and trade.fills:
        rows.append(Row("Paid", f"{money(trade.fees)} in fees, {money(trade.funding)} in funding"))
    if trade and trade.unprotected_ms >= SECOND:
        rows.append(Row("Without a stop", span(trade.unprotected_ms)))
    if forecast and (score := forecast.score):
        ended = f"{ending(score.ending)} at {number(score.price)}, {moment(score.ended_at)}"
        rows.append(Row("Forecast", f"{ended}: {signed(score.result_r)} R before costs"))
        if score.regret_r:
            rows.append(Row("Regret", f"holding passed up {signed(score.regret_r)} R"))
    elif forecast:
        rows.append(Row("Forecast", f"to be scored after {moment(forecast.expires_at)} UTC"))
    return rows
