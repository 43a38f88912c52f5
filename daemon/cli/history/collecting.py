"""A replay keeps every trade, and the garbage collector would scan them again and again."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS_BETWEEN_COLLECTIONS = 10_000


@contextmanager
def collecting_rarely() -> Iterator[None]:
    """Makes pauses longer and far fewer, so it is not for a process that guards real positions."""
    usual = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
