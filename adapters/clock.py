"""The wall clock, which the core is handed and never reads for itself."""

import time

from domain.time import Millis


def wall_clock() -> Millis:
    return time.time_ns() // 1_000_000
