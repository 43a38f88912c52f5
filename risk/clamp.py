"""Bounding a number, which replay does on every candle. `min(max(...))` is far slower."""


def clamp(value: float, low: float, high: float) -> float:
    return low if value < low else high if value > high else value
