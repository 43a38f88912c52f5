"""Exact amounts, and the boundary between them and floats."""

from decimal import ROUND_FLOOR, Decimal

ZERO = Decimal(0)


def exact(value: float) -> Decimal:
    """The decimal that the exchange wrote: 0.1 becomes 0.1, not its binary expansion."""
    return Decimal(repr(float(value)))


def to_step(value: Decimal, step: Decimal, rounding: str = ROUND_FLOOR) -> Decimal:
    """A whole number of ticks or lots. A step of zero means that the market has none."""
    return (value / step).to_integral_value(rounding) * step if step else value


def plain(value: float | Decimal, digits: int = 8) -> str:
    """A number for people and prompts: significant digits, and never an exponent."""
    return f"{Decimal(f'{value:.{digits}g}').normalize():f}"
