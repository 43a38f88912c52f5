"""What the interpreter and the allocator are told, for a process that runs for months."""

import ctypes
import gc
import platform
import sys

_SWITCH_SECONDS = 0.0002
_M_MMAP_THRESHOLD = -3
_LARGE_BYTES = 1 << 20
"""Blocks this large go back to the system when freed. Each costs a system call."""


def collect_from_here() -> None:
    """Libraries load with the collector off. What they hold is no garbage, so it is set aside."""
    gc.freeze()  # A full collection would walk every library's objects, for over 100 ms.
    gc.enable()


def tune_for_trading() -> None:
    """Shortens the pauses that an order could meet. Call it once everything is loaded."""
    collect_from_here()
    sys.setswitchinterval(_SWITCH_SECONDS)  # Each system call may wait this long for a chart.
    if platform.libc_ver()[0] == "glibc":
        # Left to itself, it soon puts indicator tables and charts in a heap that seldom shrinks.
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, _LARGE_BYTES)
