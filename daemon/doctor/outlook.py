"""These findings say what an analyst will cost, what edge it could prove, and when."""

from collections.abc import Iterator
from math import ceil

from tribunal.daemon.doctor.finding import Finding
from tribunal.daemon.reports.standings import describe_bill
from tribunal.daemon.reports.wording import money
from tribunal.daemon.settings.root import Settings
from tribunal.domain.time import DAY, duration
from tribunal.domain.trading.account import Mode
from tribunal.risk.record.power import smallest_edge, time_to_prove
from tribunal.risk.standing import yearly_bill
from tribunal.strategies.debate.debate import Estimate

HEAVY_BILL = 0.1
"""A year's bill above this share of the capital gets a warning."""
_PATIENCE_DAYS = 90
_BROAD = 20


def outlook(
    settings: Settings, mode: Mode, estimate: Estimate, coins: int, tries: int
) -> Iterator[Finding]:
    """`coins` are followed today, and `tries` analysts are on trial, which raises the bar."""
    debate = settings.debate
    wanted = afforded = coins * DAY / settings.market.pace(settings.style.timeframe)
    if estimate.tokens:
        if estimate.cost:
            each, limit, setting = float(estimate.cost), float(debate.daily_budget), "daily_budget"
            usual = f"About ${each:.3f} a decision and ${each * wanted:.2f} a day"
        else:
            each, limit, setting = estimate.tokens, debate.daily_tokens, "daily_tokens"
            usual = f"No price: about {each:,} tokens a decision and {each * wanted:,.0f} a day"
        afforded = min(wanted, limit / each)
        detail = f"{usual}, before reasoning and caching; debate.{setting} is {limit:,.10g}."
        if afforded < wanted:
            detail += (
                f" That pays for {afforded:.0f} of {wanted:.0f} decisions a day. Raise it, or "
                "choose a longer market.every or a cheaper model."
            )
        yield Finding("cost", "ok" if afforded == wanted else "warning", detail)
    daily_cost = float(estimate.cost or 0) * afforded
    capital = settings.live.capital if mode == "live" else settings.paper.equity
    if daily_cost and capital:
        yield _bill(daily_cost, float(capital))
    if afforded:
        yield _proof(settings, coins, afforded, daily_cost, tries)


def _bill(daily_cost: float, capital: float) -> Finding:
    detail = f"The model costs {describe_bill(daily_cost, capital)} of {money(capital)}."
    if yearly_bill(daily_cost, capital)[1] <= HEAVY_BILL:
        return Finding("bill", "ok", detail)
    cure = "Trading must earn that first. Choose a cheaper model or a longer market.every."
    return Finding("bill", "warning", f"{detail} {cure}")


def _proof(
    settings: Settings, coins: int, decisions_a_day: float, daily_cost: float, tries: int
) -> Finding:
    style = settings.style
    every, horizon = round(DAY * coins / decisions_a_day), style.horizon * duration(style.timeframe)
    good = time_to_prove(coins, every, horizon, tries)
    cost = f", for ${good.days * daily_cost:,.0f}" if daily_cost else ""
    said = [
        f"From a new record, an analyst that is right {good.hit_rate:.0%} of the time "
        f"({good.edge_r:.2f} R a trade before costs) would be proven in roughly "
        f"{ceil(good.days)} days{cost}."
    ]
    if least := smallest_edge(coins, every, horizon, _PATIENCE_DAYS, tries):
        said.append(
            f"The smallest edge that {_PATIENCE_DAYS} days would show is {least.edge_r:.2f} R a "
            f"trade, or right {least.hit_rate:.0%} of the time."
        )
    else:
        said.append(f"No edge at all could be proven in {_PATIENCE_DAYS} days.")
    more = max(_BROAD, 2 * coins)
    spread = time_to_prove(more, round(every * more / coins), horizon, tries)
    broad = time_to_prove(more, every, horizon, tries)
    sooner = f"With market.universe = {more}, the first figure is {ceil(broad.days)} days"
    if daily_cost and spread.days < good.days:
        sooner += f", or {ceil(spread.days)} for the same daily bill, with a longer market.every"
    return Finding("trust", "ok", " ".join([*said, f"{sooner}."]))
