"""Puts one snapshot to all the analysts side by side, so that none holds up another."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import structlog

from tribunal.daemon.engine.events import CycleFailed, RoundEnded
from tribunal.daemon.runtime.dispatcher import Dispatcher, EngineFault
from tribunal.daemon.runtime.entry_round import EntryRound
from tribunal.daemon.runtime.signals import Consultation, SignalIntake
from tribunal.domain.analysis.decision import Check, Decision, Outcome
from tribunal.domain.analysis.evidence import Evidence
from tribunal.domain.analysis.signal import Analysis
from tribunal.domain.analysis.verdict import AnalystId
from tribunal.domain.market.snapshot import Snapshot
from tribunal.domain.ports import Analyst
from tribunal.domain.time import Millis

log = structlog.get_logger()

ID_BYTES = 6


@dataclass
class Turn:
    """One analyst's part in a cycle, so that one which is cut short can still be accounted for."""

    id: str
    symbol: str
    close: Millis
    analyst: Analyst
    consultation: Consultation | None = None
    ended: bool = False


class Panel:
    """Gives each analyst its turn, and sees that each turn ends in a decision."""

    def __init__(
        self,
        dispatcher: Dispatcher,
        intake: SignalIntake,
        analysts: Sequence[Analyst],
        random_hex: Callable[[], str],
    ) -> None:
        self._dispatcher = dispatcher
        self._intake = intake
        self._analysts = analysts
        self._random_hex = random_hex
        self._round = EntryRound(dispatcher, intake.end_round)

    def new_id(self) -> str:
        return self._random_hex()[: 2 * ID_BYTES]

    def turns(self, symbol: str, close: Millis, leader: str = "") -> list[Turn]:
        """Start the turns of those who have yet to speak on this candle.

        They are the analysts that are asked on every candle or, with a `leader`, that follow it.
        """
        has_verdict = self._dispatcher.engine.signal_handler.has_verdict
        return [
            self.turn(self.new_id(), symbol, close, analyst)
            for analyst in self._analysts
            if analyst.when == leader
            and not (analyst.outside or has_verdict(symbol, analyst.id, close))
        ]

    def turn(self, decision_id: str, symbol: str, close: Millis, analyst: Analyst) -> Turn:
        """Start one turn, whose answer the round then expects."""
        self._round.expect(decision_id, symbol, analyst.id, frozenset(self._speakers(analyst)))
        return Turn(decision_id, symbol, close, analyst)

    async def consult(self, turns: list[Turn], snapshot: Snapshot, evidence: Evidence) -> None:
        """Take the turns at once. Those of any followers are added to `turns`."""
        await asyncio.gather(*(self._take(turn, turns, snapshot, evidence) for turn in turns))

    def cut_short(self, turns: Sequence[Turn], why: str) -> None:
        """Record an error for each turn that has not left its decision."""
        dispatcher = self._dispatcher
        for turn in turns:
            self._round.answered(turn.id)
            consultation = turn.consultation
            if turn.id in dispatcher.engine.signal_handler.calls.waiting:
                dispatcher.dispatch(RoundEnded(dispatcher.clock(), {}))
            elif turn.ended or (consultation and consultation.delivered):
                continue
            elif consultation and consultation.analysis:
                self._intake.deliver_failure(consultation, consultation.analysis, why)
            else:
                self.fail([turn], Outcome.ERROR, why)

    def fail(self, turns: Sequence[Turn], outcome: Outcome, why: str, *checks: Check) -> None:
        """End turns whose analysts were never asked."""
        now, rule = self._dispatcher.clock(), checks[0].rule if checks else ""
        for turn in turns:
            turn.ended = True
            self._round.answered(turn.id)
            about = (turn.id, turn.symbol, turn.analyst.id, turn.close)
            decision = Decision(*about, now, outcome, rule, why, checks=checks)
            self._dispatcher.dispatch(CycleFailed(now, decision))

    def _speakers(self, analyst: Analyst) -> Iterator[AnalystId]:
        yield from (analyst.id, *analyst.fallbacks)
        for follower in self._analysts:
            if follower.when == analyst.id.label:
                yield from self._speakers(follower)

    async def _take(
        self, turn: Turn, turns: list[Turn], snapshot: Snapshot, evidence: Evidence
    ) -> None:
        structlog.contextvars.bind_contextvars(decision=turn.id)
        turn.consultation = Consultation(turn.id, turn.analyst, snapshot, evidence)
        label, cause = turn.analyst.id.label, None
        try:
            analysis = await self._ask(turn.consultation)
            followers = self.turns(turn.symbol, turn.close, label) if analysis.enters else []
            turns.extend(followers)
            delivery = self._deliver(turn.consultation, analysis)
            following = [self._take(each, turns, snapshot, evidence) for each in followers]
            await (asyncio.gather(delivery, *following) if following else delivery)
        except EngineFault:
            raise
        except Exception as fault:  # One analyst's fault must not end the others' turns.
            log.exception("task.failed", part="cycle", symbol=turn.symbol)
            self.cut_short([turn], cause := failed_with(fault))
        self._dispatcher.health.report("cycle", cause, f"{turn.symbol} {label}")

    async def _ask(self, consultation: Consultation) -> Analysis:
        analysis, name = await self._intake.ask(consultation), consultation.analyst.id.name
        if not analysis.withheld:
            failed = analysis.error and not analysis.signal
            cause = ": ".join(filter(None, (name, analysis.error))) if failed else None
            self._dispatcher.health.report("model", cause, name, sure=analysis.key_refused)
        return analysis

    async def _deliver(self, consultation: Consultation, analysis: Analysis) -> None:
        book = await self._intake.quote(analysis)
        self._round.answered(consultation.id)
        caller = consultation.analyst.id
        unanswered = partial(self._round.unanswered, caller)
        await self._intake.deliver(consultation, analysis, book, unanswered)
        await self._round.finish(consultation.id, caller)


def failed_with(fault: Exception) -> str:
    return f"The cycle failed with {type(fault).__name__}; see the log."
