"""Runs order work in tasks of its own, which outlive whoever began them."""

import asyncio
from collections.abc import Awaitable

from tribunal.daemon.runtime.dispatcher import Work


class OrderTasks:
    """Holds the tasks that are `running`. The first exception of any becomes the `fault`."""

    def __init__(self) -> None:
        self.running: set[asyncio.Task[None]] = set()
        self.fault: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    def spawn(self, work: Work) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self.running.add(task)
        task.add_done_callback(self._on_done)
        return task

    def shield(self, work: Work) -> Awaitable[None]:
        """Returns the work as something to await, which goes on if its caller is cancelled."""
        return asyncio.shield(self.spawn(work))

    def fail(self, fault: BaseException) -> None:
        if not self.fault.done():
            self.fault.set_exception(fault)

    async def cancel(self) -> None:
        for task in self.running:
            task.cancel()
        await asyncio.gather(*self.running, return_exceptions=True)

    def _on_done(self, task: asyncio.Task[None]) -> None:
        self.running.discard(task)
        if not task.cancelled() and (fault := task.exception()):
            self.fail(fault)
