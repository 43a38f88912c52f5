"""Takes signals that arrive from outside, at any moment, into cycles of their own."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress

from msgspec.structs import replace

from tribunal.daemon.engine.signal_handler import REPEATED
from tribunal.daemon.runtime.cycle import Cycle
from tribunal.daemon.runtime.dispatcher import Dispatcher, Work
from tribunal.domain.analysis.signal import Signal, SignalRefused
from tribunal.domain.analysis.verdict import Action
from tribunal.domain.ports import Analyst
from tribunal.domain.time import SECOND, Millis, last_close
from tribunal.domain.trading.trade import Trade
from tribunal.strategies.recorded import GivenSignal

MANAGE_EVERY = 30 * SECOND
"""Each signal costs a snapshot, from a rate limit that all the analysts share."""


class OutsideSignals:
    """Refuses at once what cannot count, and decides the rest in the background.

    `supervise` is given a cycle's work, its part in health, and its symbol.
    """

    def __init__(
        self,
        dispatcher: Dispatcher,
        cycle: Cycle,
        analysts: Iterable[Analyst],
        supervise: Callable[[Work, str, str], Work],
    ) -> None:
        self._dispatcher, self._cycle, self._supervise = dispatcher, cycle, supervise
        self._analysts = {analyst.id.name: analyst for analyst in analysts if analyst.outside}
        self._under_way: dict[tuple[str, str, Action], asyncio.Task[None]] = {}
        self._managed: dict[tuple[str, Action], Millis] = {}
        self._stopping = False

    def submit(self, name: str, signal: Signal) -> str:
        """Returns the id that the decision will have. Raises `SignalRefused`.

        An entry against the analyst's own position closes that position first.
        """
        engine, symbol = self._dispatcher.engine, signal.symbol
        if self._stopping:
            raise SignalRefused("stopping", "The daemon is stopping.")
        if (analyst := self._analysts.get(name)) is None:
            raise SignalRefused("analyst", "No analyst of that name takes signals from outside.")
        trade = next((t for t in engine.positions if t.symbol == symbol and analyst.owns(t)), None)
        if signal.verdict.action in (Action.CLOSE, Action.TIGHTEN):
            if trade is None:
                raise SignalRefused("position", "This analyst has no position on that symbol.")
            return self._manage(analyst, trade, signal)
        ids = []
        if (
            trade
            and signal.verdict.action is Action.ENTER
            and signal.verdict.side is not trade.side
        ):
            closing = replace(signal.verdict, action=Action.CLOSE)
            with suppress(SignalRefused):  # A close has just been sent. The call still counts.
                ids.append(self._manage(analyst, trade, Signal(symbol, closing)))
        close = last_close(self._dispatcher.clock(), analyst.id.timeframe)
        followed = symbol in engine.config.symbols
        if followed and not engine.signal_handler.has_verdict(symbol, analyst.id, close):
            ids.append(self._start(analyst, signal))
        if ids:
            return ids[0]
        if followed:
            raise SignalRefused("repeated", f"{REPEATED.capitalize()}.")
        raise SignalRefused("symbol", "The daemon does not follow that symbol.")

    def _manage(self, analyst: Analyst, trade: Trade, signal: Signal) -> str:
        now, action = self._dispatcher.clock(), signal.verdict.action
        self._managed = {k: at for k, at in self._managed.items() if 0 <= now - at < MANAGE_EVERY}
        if (trade.id, action) in self._managed:
            wait = MANAGE_EVERY // SECOND
            raise SignalRefused("flood", f"A position takes one {action} in {wait} seconds.")
        decision_id = self._start(analyst, signal)
        self._managed[trade.id, action] = now
        return decision_id

    def _start(self, analyst: Analyst, signal: Signal) -> str:
        symbol = signal.symbol
        if (key := (analyst.id.name, symbol, signal.verdict.action)) in self._under_way:
            raise SignalRefused("repeated", "The same signal is being decided now.")
        decision_id, speaker = (
            self._cycle.panel.new_id(),
            replace(analyst, source=GivenSignal(signal)),
        )

        async def decide() -> None:
            work = self._cycle.run_outside(decision_id, symbol, speaker)
            await self._supervise(work, "cycle", symbol)

        self._under_way[key] = asyncio.create_task(decide())
        self._under_way[key].add_done_callback(lambda _: self._under_way.pop(key))
        return decision_id

    def stop(self) -> None:
        """Refuses further signals, and cancels those under way."""
        self._stopping = True
        for task in self._under_way.values():
            task.cancel()

    async def wait(self) -> None:
        """Returns once the signals under way have been decided."""
        await asyncio.gather(*self._under_way.values(), return_exceptions=True)
