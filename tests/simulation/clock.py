"""An event loop whose time passes only when every task is waiting."""

import asyncio
from types import SimpleNamespace

from domain.time import DAY

EPOCH = 20_000 * DAY


class VirtualLoop(asyncio.BaseEventLoop):
    def __init__(self):
        super().__init__()
        self._seconds = 0.0
        self._selector = SimpleNamespace(select=self._jump)

    def time(self):
        return self._seconds

    def now(self):
        return EPOCH + round(self._seconds * 1000)

    def _jump(self, timeout):
        assert timeout is not None, "every task waits for ever"
        self._seconds += timeout
        return []

    def _process_events(self, events):
        pass

    def _write_to_self(self):
        pass
