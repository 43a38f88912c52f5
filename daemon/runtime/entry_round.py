"""Makes entries wait, for a bounded time, for the answers that could beat or oppose them."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import NamedTuple

from tribunal.daemon.engine.core import Engine
from tribunal.daemon.runtime.dispatcher import Dispatcher
from tribunal.domain.analysis.verdict import AnalystId
from tribunal.domain.time import MINUTE, SECOND, Millis, duration

LONGEST_WAIT = MINUTE
"""An entry waits this long at most, and never more than a tenth of a candle."""


class _Question(NamedTuple):
    """An analyst has been asked about a symbol, and has yet to answer.

    `speakers` are all whose entries can come of it: itself, its fallbacks and its followers.
    """

    symbol: str
    analyst: AnalystId
    speakers: frozenset[AnalystId]
    asked_at: Millis


class EntryRound:
    """Tracks the answers that are still due, and calls `end` once none of them matters.

    Nobody waits for an answer that cannot lead to a trade. An analyst that missed the end of a
    round is waited for only by its own entries, until it has answered in time.
    """

    def __init__(self, dispatcher: Dispatcher, end: Callable[[], Awaitable[None]]) -> None:
        self._engine: Engine = dispatcher.engine
        self._clock = dispatcher.clock
        self._end = end
        self._limit = min(LONGEST_WAIT, duration(self._engine.config.style.timeframe) // 10)
        self._questions: dict[str, _Question] = {}
        self._slow: set[AnalystId] = set()
        self._answer_came = asyncio.Event()
        self._ending = asyncio.Lock()

    def expect(
        self, decision_id: str, symbol: str, analyst: AnalystId, speakers: frozenset[AnalystId]
    ) -> None:
        self._questions[decision_id] = _Question(symbol, analyst, speakers, self._clock())

    def answered(self, decision_id: str) -> None:
        """Stop expecting this answer, whether it came or never will."""
        if question := self._questions.pop(decision_id, None):
            if self._clock() - question.asked_at < self._limit:
                self._slow.discard(question.analyst)
            self._answer_came.set()

    def unanswered(self, caller: AnalystId) -> set[str]:
        """The symbols on which an answer is still due that this analyst's entry should wait for."""
        slow = self._slow - {caller}
        due = [question for question in self._questions.values() if question.analyst not in slow]
        analysts = {speaker for question in due for speaker in question.speakers}
        trusts, gate = map(self._engine.record.trust, analysts), self._engine.config.gate
        trusted = {trust.analyst for trust in trusts if trust.weight and gate.size_share(trust)}
        return {question.symbol for question in due if question.speakers & trusted}

    async def finish(self, decision_id: str, caller: AnalystId) -> None:
        """Return once this entry, if it waits, has been decided."""
        handler = self._engine.signal_handler
        if decision_id not in handler.calls.waiting:
            return
        async with self._ending:
            if decision_id not in handler.calls.waiting:
                return
            with suppress(TimeoutError):
                async with asyncio.timeout(self._limit / SECOND) as waiting:
                    while handler.answers_matter(handler.calls.symbols, self.unanswered(caller)):
                        self._answer_came.clear()
                        await self._answer_came.wait()
            if waiting.expired():
                self._slow.update(question.analyst for question in self._questions.values())
            await self._end()
