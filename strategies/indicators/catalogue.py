"""Every declared indicator, and the ways to compute them."""

import re
from difflib import get_close_matches
from functools import cache
from typing import Any

from domain.errors import BadInput
from domain.market.candles import Candles, Floats
from strategies.indicators.declaration import Indicator
from strategies.indicators.engine.program import Program, Table
from strategies.indicators.formulas import (
    events,
    momentum,
    statistics,
    swings,
    trailing,
    trend,
    volatility,
    volume,
)

_MODULES = momentum, trend, trailing, volatility, volume, statistics, swings, events

INDICATORS: dict[str, Indicator[..., Any]] = {
    each.name: each
    for module in _MODULES
    for each in vars(module).values()
    if isinstance(each, Indicator) and each.formula.__module__ == module.__name__
}
PERIODS = range(4, 501)
"""The periods that may be asked for by name."""


@cache
def declared() -> dict[str, Indicator[..., Any]]:
    """The indicator behind each output's name."""
    return {name: each for each in INDICATORS.values() for name in each.outputs()}


@cache
def stack() -> Program:
    return Program({name: x for each in INDICATORS.values() for name, x in each.outputs().items()})


def compute_all(candles: Candles) -> Table:
    return stack()(candles)


def compute(name: str, candles: Candles) -> dict[str, Floats]:
    """The outputs that a model may see of one indicator, NaN where history is too short.

    `name` is an indicator (`macd`), an output (`rsi_14`) or either at another period (`ema_50`).
    """
    chosen, period = _find(name.strip().lower())
    if chosen.hidden:
        raise BadInput(
            f"{chosen.name} is not shown as a series; ask for volume_changes to see how a running "
            "total moved, and read swings from the facts"
        )
    return dict(Program(chosen.outputs(period))(candles))


def _find(name: str) -> tuple[Indicator[..., Any], int | None]:
    if name in INDICATORS:
        return INDICATORS[name], None
    stem, period = re.fullmatch(r"(.*?)(?:_(\d{1,9}))?", name, re.DOTALL).groups()  # type: ignore[union-attr]
    for each in INDICATORS.values():
        quoted = f"{stem}_{{period}}" in each.names
        if period and "period" in each.parameters and (quoted or stem == each.name):
            if int(period) not in PERIODS:
                raise BadInput(f"a period must be from {PERIODS[0]} to {PERIODS[-1]}, not {period}")
            return each, int(period)
    if name in declared():
        return declared()[name], None
    nearest = get_close_matches(name[:40], [*INDICATORS, *declared()], 3, 0)
    raise BadInput(f"there is no indicator {name[:40]!r}; the nearest are {', '.join(nearest)}")
