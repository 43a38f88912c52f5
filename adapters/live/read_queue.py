"""Makes one symbol's reads take turns, without letting a slow route pile them up."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from typing import Generic, TypeVar

Answer = TypeVar("Answer")


class ReadQueue(Generic[Answer]):
    """Runs one read at a time. It also answers those about the same subject that were waiting."""

    def __init__(self) -> None:
        self._lock = asyncio.Lock()
        self._arrivals = 0
        self._latest: tuple[int, Hashable, Answer] | None = None
        """How many had arrived when the latest read began, its subject, and its answer."""

    async def read(self, subject: Hashable, call: Callable[[], Awaitable[Answer]]) -> Answer:
        self._arrivals = place = self._arrivals + 1
        async with self._lock:
            if self._latest is None or self._latest[0] < place or self._latest[1] != subject:
                self._latest = (self._arrivals, subject, await call())
            return self._latest[2]
