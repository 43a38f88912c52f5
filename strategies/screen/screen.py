"""The source of signals that asks a model once a candle about every coin together."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from tribunal.domain.analysis.chat import ChatModel, ChatRequest, ModelFailed, Question
from tribunal.domain.analysis.decision import ModelCall, Transcript
from tribunal.domain.analysis.request import AnalysisRequest
from tribunal.domain.analysis.signal import Analysis, Signal
from tribunal.domain.analysis.verdict import Action
from tribunal.domain.errors import BadInput, StorageFailed, Unavailable
from tribunal.domain.market.candles import Candles
from tribunal.domain.ports import MarketData
from tribunal.domain.time import Millis, duration
from tribunal.strategies.charts.render import off_the_loop
from tribunal.strategies.debate.budget import Budget, OverBudget
from tribunal.strategies.debate.debate import Estimate
from tribunal.strategies.debate.model_caller import ModelCaller
from tribunal.strategies.debate.reply import InvalidReply
from tribunal.strategies.debate.settings import DebateSettings
from tribunal.strategies.screen.rows import INSTRUCTIONS, read_verdict, schema_for, written_rows
from tribunal.strategies.screen.table import CANDLES, Row, rows_of, write_table

# Estimates for one row of twenty, with its share of the instructions.
_READ_A_ROW, _WRITTEN_A_ROW = 100, 60
_SITTINGS_KEPT = 64


@dataclass
class _Sitting:
    """One candle's table, and the answer to it. `answer` has no signal, and says who spoke."""

    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    rows: dict[str, Row] = field(default_factory=dict)
    briefing: str = ""
    written: list[dict[str, Any]] = field(default_factory=list)
    answered_by: str = ""
    answer: Analysis | None = None


@dataclass
class Screen:
    """The first request on a candle asks about its whole universe, and the others share the reply.

    That first request's transcript has the call and its cost.
    """

    models: Sequence[ChatModel]
    settings: DebateSettings
    market: MarketData
    budget: Budget
    _sittings: dict[Millis, _Sitting] = field(default_factory=dict)

    def estimate(self) -> Estimate:
        cost = self.models[0].price(_READ_A_ROW, _WRITTEN_A_ROW)
        return Estimate(_READ_A_ROW + _WRITTEN_A_ROW, cost)

    async def analyse(self, request: AnalysisRequest) -> Analysis:
        snapshot, calls = request.snapshot, list[ModelCall]()
        symbol = snapshot.instrument.symbol
        sitting = self._sittings.setdefault(snapshot.candles.closed_at, _Sitting())
        if len(self._sittings) > _SITTINGS_KEPT:
            del self._sittings[next(iter(self._sittings))]

        def transcript() -> Transcript:
            facts = tuple(sitting.rows[symbol].facts.values()) if symbol in sitting.rows else ()
            return Transcript(
                request.id, snapshot.taken_at, facts, (), sitting.briefing, tuple(calls), {}
            )

        try:
            async with sitting.lock:
                sitting.rows = sitting.rows or await self._measure(request)
                if symbol not in sitting.rows:
                    return Analysis(None, "It has too few candles, or no fresh one, for a screen.")
                answer = sitting.answer or await self._ask(request, sitting, calls)
                sitting.answer = None if answer.withheld else answer
        except BaseException:
            request.interrupted(Analysis(None, transcript=transcript()))
            raise
        answer = replace(answer, transcript=transcript())
        if answer.error:
            return answer
        try:
            verdict = read_verdict(sitting.written, sitting.rows[symbol])
        except InvalidReply as fault:
            return replace(answer, error=str(fault))
        if request.position:  # A screen sees no positions, so it leaves them to their exits.
            verdict = replace(verdict, action=Action.KEEP)
        return replace(answer, signal=Signal(symbol, verdict, sitting.answered_by))

    async def _measure(self, request: AnalysisRequest) -> dict[str, Row]:
        own = request.snapshot.candles
        since = own.closed_at - CANDLES * duration(own.timeframe)
        candles: dict[str, Candles] = {request.snapshot.instrument.symbol: own.since(since)}

        async def fetch(symbol: str) -> None:
            with suppress(Unavailable, BadInput):  # It costs only that coin its row.
                candles[symbol] = await self.market.candles(symbol, own.timeframe, since)

        await asyncio.gather(*[fetch(one) for one in request.universe if one not in candles])
        return await off_the_loop(rows_of, candles, own.closed_at)

    async def _ask(
        self, request: AnalysisRequest, sitting: _Sitting, calls: list[ModelCall]
    ) -> Analysis:
        """Ask each model in turn, until one writes any row."""
        chat = self._request(request, sitting)
        failures, key_refused, withheld = list[str](), False, "budget"
        seconds = self.settings.deadline_seconds / len(self.models)
        for index, model in enumerate(self.models):
            caller = ModelCaller(model, self.budget, "the screen", calls)
            try:
                with self.budget.admit(caller.most_for(chat), duration(request.style.timeframe)):
                    withheld = ""
                    async with asyncio.timeout(seconds):
                        reply = await caller.call("screen", chat)
            except TimeoutError:
                failure = f"No answer within {seconds:.0f} s, its share of debate.deadline_seconds."
            except (ModelFailed, OverBudget, BadInput, StorageFailed) as error:
                failure = str(error)
                key_refused |= isinstance(error, ModelFailed) and error.key_refused
            else:
                sitting.written, sitting.answered_by = written_rows(reply.text), reply.answered_by
                if sitting.written:
                    return Analysis(None, key_refused=key_refused, fallback=index)
                failure = f"The screen's reply is invalid: {reply.fault or 'it has no row'}."
            failures.append(f"{model.name}: {failure}")
        return Analysis(None, " ".join(failures), withheld, key_refused=key_refused)

    def _request(self, request: AnalysisRequest, sitting: _Sitting) -> ChatRequest:
        system, style = INSTRUCTIONS, request.style
        if strategy := self.settings.strategy.strip():
            system += f"\n\nThe account's owner gives this strategy:\n{strategy}"
        question = (
            f"Candles are {style.timeframe}, and a forecast lasts {style.horizon} of them."
            f"{' These markets cannot be sold short.' * request.snapshot.instrument.spot}"
            f"\n\n{write_table(sitting.rows)}"
        )
        sitting.briefing = f"{system}\n\n{question}"
        schema = schema_for([row.label for row in sitting.rows.values()])
        return ChatRequest(system, (Question(question),), schema)
