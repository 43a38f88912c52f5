"""One decision, from the analyst's argument to how it turned out."""

from collections.abc import Iterator, Sequence

from daemon.reports.layout import Part, Row
from daemon.reports.wording import (
    describe_check,
    describe_decision,
    describe_trade,
    ending,
    moment,
    money,
    number,
    percent,
    signed,
    span,
    worth,
)
from domain.analysis.decision import Check, Decision, Dossier, Odds
from domain.analysis.forecast import Forecast
from domain.analysis.verdict import Claim, Verdict
from domain.time import SECOND
from domain.trading.trade import Trade
from risk.rules.catalogue import DESCRIPTIONS


def explain(decision: Decision, forecast: Forecast | None, trade: Trade | None) -> list[Part]:
    verdict, odds = decision.verdict, decision.odds
    heading = [
        Row("Decision", decision.id),
        Row("Candle", f"{decision.analyst.timeframe}, closed {moment(decision.candle_close)} UTC"),
        Row("Analyst", str(decision.analyst)),
    ]
    parts = [
        Part(describe_decision(decision), heading),
        Part("Verdict", verdict_rows(decision, forecast)),
        Part("Argument", argument_rows(verdict) if verdict else ()),
        Part("Numbers it quoted", claim_rows(verdict.claims) if verdict else ()),
        Part("The gate's arithmetic, for one coin", arithmetic_rows(odds) if odds else ()),
        Part("Rules", check_rows(decision.checks)),
        Part("Orders", order_rows(trade) if trade else ()),
        Part("Outcome", outcome_rows(forecast, trade)),
    ]
    return [part for part in parts if part.rows]


def papers(dossier: Dossier | None) -> Iterator[Part]:
    """What the analyst was shown, and each reply as it came."""
    if dossier is None:
        yield Part("Papers", text="None are kept: none were made, or store.retention_days passed.")
        return
    facts = [
        Row(f.name, f.value if isinstance(f.value, str) else number(f.value)) for f in dossier.facts
    ]
    yield Part("Facts", facts, "\n".join(dossier.notes))
    if dossier.briefing:
        yield Part("Briefing", text=dossier.briefing)
    for call in dossier.calls:
        yield Part(f"Asked of the {call.role} ({call.model})", text=call.prompt)
        used = f"{call.usage.input_tokens:,} tokens in, {call.usage.output_tokens:,} out"
        yield Part(f"Its reply ({used})", text=f"{call.reply}\n{call.error}")


def verdict_rows(decision: Decision, forecast: Forecast | None) -> list[Row]:
    verdict, reading = decision.verdict, decision.reading
    if verdict is None:
        return []
    rows = [
        Row("Call", f"{verdict.side}, {verdict.action}"),
        Row("Claim", f"{percent(verdict.probability)} that the target comes before the stop"),
        Row("Asked for", f"stop {verdict.stop_atr:.3g} ATR, target {verdict.target_atr:.3g} ATR"),
    ]
    if reading:
        market = f"close {number(reading.close)}, ATR {number(reading.atr, 5)}"
        rows.append(Row("Market", f"{market}, {reading.regime} day"))
    if forecast:
        levels = ("entry", "stop", "invalidation", "target")
        rows.append(Row("Prices", ", ".join(f"{n} {number(getattr(forecast, n))}" for n in levels)))
    if verdict.new_stop is not None:
        rows.append(Row("New stop", number(verdict.new_stop)))
    return rows


def argument_rows(verdict: Verdict) -> list[Row]:
    cases = {
        "Bull": verdict.bull,
        "Bear": verdict.bear,
        "Reasoning": verdict.reasoning,
        "Defence": verdict.defence,
    }
    return [Row(label, text) for label, text in cases.items() if text]


def claim_rows(claims: Sequence[Claim]) -> list[Row]:
    rows = []
    for claim in claims:
        actual = "no such fact" if claim.actual is None else f"actual {number(claim.actual, 6)}"
        text = f"claimed {number(claim.claimed, 6)}, {actual}"
        text += "" if claim.source == "claims" else f", in the {claim.source}'s text"
        text += "" if claim.true or claim.decisive else "; the verdict does not rest on it"
        rows.append(Row(claim.fact, text, claim.true))
    return rows


def arithmetic_rows(odds: Odds) -> list[Row]:
    stop, target = number(odds.stop_distance, 6), number(odds.target_distance, 6)
    claimed, no_skill, used = map(percent, (odds.claimed, odds.no_skill, odds.probability))
    believed = f"{no_skill} + trust {odds.trust:.2f} × ({claimed} − {no_skill})"
    uncapped = odds.no_skill + odds.trust * (odds.claimed - odds.no_skill)
    if odds.claimed <= odds.no_skill:
        believed = f"{used}: a claim of no edge is taken at its word"
    elif uncapped - odds.probability > 1e-9:
        believed += f" = {percent(uncapped)}, cut to {used}: it claims more than is usual for it"
    else:
        believed += f" = {used}"
    parts = {"fees": odds.fees, "spread and slippage": odds.slippage, "funding": odds.funding}
    costs = number(sum(parts.values()), 4)
    value = number(odds.expected_value, 4)
    return [
        Row("No skill", f"stop {stop} ÷ (stop {stop} + target {target}) = {no_skill}"),
        Row("Believed", believed),
        Row("Costs", " + ".join(f"{k} {number(v, 4)}" for k, v in parts.items()) + f" = {costs}"),
        Row(
            "Expected value",
            f"{used} × {target} − {percent(1 - odds.probability)} × {stop} − {costs} = {value}, "
            f"or {worth(odds)}",
        ),
    ]


def check_rows(checks: Sequence[Check]) -> list[Row]:
    rows = []
    for check in checks:
        found, rule = describe_check(check), DESCRIPTIONS.get(check.rule, "")
        rows.append(Row(check.rule, ". ".join(filter(None, (found, rule))), check.allowed))
    return rows


def order_rows(trade: Trade) -> list[Row]:
    rows = []
    for order in trade.orders:
        action = "buy" if order.side == "long" else "sell"
        price = "market" if order.purpose == "exit" else number(order.price)
        state = f"{order.status}: {order.reason}" if order.reason else order.status
        text = f"{action} {number(order.quantity)} at {price}, {moment(order.sent_at)}: {state}"
        rows.append(Row(order.purpose, text))
    for fill in trade.fills:
        action = "bought" if fill.side == "long" else "sold"
        text = f"{action} {number(fill.quantity)} at {number(fill.price)}, {moment(fill.time)}"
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
