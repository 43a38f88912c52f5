"""Runs calls that may hang for ever, such as a database's, in threads of their own."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future
from threading import Thread
from typing import TypeVar, TypeVarTuple

Result = TypeVar("Result")
Arguments = TypeVarTuple("Arguments")


def start_thread(work: Callable[[*Arguments], Result], *arguments: *Arguments) -> Future[Result]:
    """Runs it in a thread that, unlike an executor's, does not keep the process from ending."""
    future: Future[Result] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work(*arguments))
        except Exception as failure:  # noqa: BLE001 - it is raised again where it is awaited
            future.set_exception(failure)

    Thread(target=run, daemon=True).start()
    return future


async def in_thread(work: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
    return await asyncio.wrap_future(start_thread(work, *arguments))


class OneAtATime:
    """This runs blocking calls in turn, so that one that hangs holds one thread and no more."""

    def __init__(self) -> None:
        self._turn = asyncio.Lock()

    async def run(self, work: Callable[[], Result], seconds: float) -> Result:
        """Raise `TimeoutError` if the wait and the work together take over `seconds`."""
        async with asyncio.timeout(seconds):
            await self._turn.acquire()
            # The turn passes on when the thread ends, even if its caller has left by then.
            running = asyncio.wrap_future(start_thread(work))
            running.add_done_callback(lambda _: self._turn.release())
            return await asyncio.shield(running)
