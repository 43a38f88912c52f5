"""This module lists every rule in the order that it runs. List a new rule here.

A rule bears its function's name, and its docstring is what `tribunal why` prints. It returns None
where it does not apply.
"""

from collections.abc import Callable
from typing import TypeAlias

from tribunal.domain.analysis.decision import Check
from tribunal.risk.breakers import BREAKERS
from tribunal.risk.entry.context import RuleContext
from tribunal.risk.entry.sizing import Cap, SizingInputs, min_size
from tribunal.risk.rules import argument, caps, inputs, limits, merit

Rule: TypeAlias = Callable[[RuleContext], Check | None]

ARGUMENT: tuple[Rule, ...] = (
    argument.stale,
    argument.claims,
    argument.undefended,
    argument.spot_short,
    argument.drift,
    argument.retreat,
    argument.invalidation,
)

ENTRY: tuple[Rule, ...] = (
    merit.unproven,
    limits.history,
    limits.spread,
    merit.ev,
    merit.min_rr,
    limits.positions,
    limits.cooldown,
    limits.trades_per_day,
    limits.liquidation,
    limits.price_band,
)

CAPS: tuple[Callable[[RuleContext, SizingInputs], Cap | None], ...] = (
    caps.kelly,
    caps.loss_at_stop,
    caps.notional,
    caps.leverage,
    caps.buying_power,
    caps.depth,
    caps.open_risk,
    caps.side_risk,
    caps.gap,
)

_INPUTS = (inputs.verdict, inputs.atr, inputs.price_break, inputs.bracket)

DESCRIPTIONS: dict[str, str] = {
    rule.__name__: rule.__doc__ or ""
    for rule in (*_INPUTS, *ARGUMENT, *ENTRY, *CAPS, min_size, *BREAKERS)
}
