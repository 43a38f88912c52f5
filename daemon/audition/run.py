"""Runs auditions: counts the tries, asks in time order, and puts the evidence on the record."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from itertools import groupby
from secrets import token_hex
from typing import NamedTuple, TypeAlias

from msgspec.structs import replace

from tribunal.adapters.clock import wall_clock
from tribunal.daemon.audition.account import count_tries, updated_record
from tribunal.daemon.audition.plan import Plan
from tribunal.daemon.evaluation.asking import Asker, BudgetSpent, tool_market
from tribunal.daemon.operations.auditions import AuditionFolder
from tribunal.daemon.replay.backtest import open_backtest_analyst
from tribunal.daemon.settings.root import Settings
from tribunal.domain.analysis.forecast import RecordSummary
from tribunal.domain.time import DAY, Millis
from tribunal.risk.record.audition import Audition, AuditionRecord, is_settled
from tribunal.strategies.debate.memory import Memory

Progress: TypeAlias = Callable[[int, int, RecordSummary], None]


class Outcome(NamedTuple):
    """How one audition went. `path` has its own record at the start, and after each period.

    `billed` is what all its answers cost, and `paid` the part that was not cached.
    """

    plan: Plan
    summary: RecordSummary
    path: list[tuple[Millis, RecordSummary]]
    asked: int
    failed: int
    billed: Decimal
    paid: Decimal
    out_of_budget: bool

    @property
    def daily_cost(self) -> Decimal:
        """What a day at this pace costs. Reasoning can put that far above the estimate."""
        each = max(self.plan.each.cost or Decimal(0), self.billed / max(self.asked, 1))
        return each * len(self.plan.trial.histories) * DAY / self.plan.every


async def run_auditions(
    settings: Settings, plans: Sequence[Plan], source: str, progress: Progress
) -> list[tuple[Outcome, RecordSummary]]:
    """Return each outcome with the account's record of that analyst, once it has joined."""
    folder, began = AuditionFolder(settings), wall_clock()
    auditions = [
        plan.resumes or _begin(plan, f"{began}-{place:02}-{token_hex(4)}@{source}", folder)
        for place, plan in enumerate(plans)
    ]
    record, tries, outcomes = await updated_record(settings), count_tries(settings), []
    try:
        for plan, audition in zip(plans, auditions, strict=True):
            # Proof that stands is not put to the higher bar of later tries.
            stands = audition.tries and record.trust(plan.analyst).proven
            own = audition if stands else replace(audition, tries=tries)
            outcomes.append(await _run(plan, own, folder, progress))
    finally:
        record = await updated_record(settings)
    return [(outcome, record.summary(outcome.plan.analyst)) for outcome in outcomes]


def _begin(plan: Plan, id: str, folder: AuditionFolder) -> Audition:
    audition = Audition(id, plan.analyst, setup=plan.setup, every=plan.every)
    folder.write(audition)
    return audition


async def _run(
    plan: Plan, audition: Audition, folder: AuditionFolder, progress: Progress
) -> Outcome:
    trial, settings, analyst = plan.trial, plan.settings, plan.analyst
    candles = {history.instrument.symbol: history.candles for history in trial.histories}
    record = AuditionRecord(analyst, candles, audition.tries, audition.results)
    summary, asked, failed, out_of_budget = record.summary(), 0, 0, False
    path = [(plan.moments[0].time, summary)]

    def show(done: int) -> None:
        progress(asked + done, len(plan.moments), summary)

    opening = open_backtest_analyst(settings, tool_market(trial), Memory(), True, plan.limit)
    async with opening as handle:
        asker = Asker(analyst.label, settings, handle.analyst.source, trial, (1, plan.at_once))
        for _, group in groupby(plan.moments, plan.stride_end):
            moments = list(group)
            try:
                if plan.token_limit and handle.spend().tokens >= plan.token_limit:
                    raise BudgetSpent
                verdicts = await asker.ask(moments, show)
            except BudgetSpent:
                out_of_budget = True
                break
            calls = {m: trial.outcome(m, v) for m, v in zip(moments, verdicts, strict=True) if v}
            for until, period in groupby(moments, plan.period_end):
                scored = (call.forecast for call in map(calls.get, period) if call)
                record.add((replace(one, analyst=analyst) for one in scored if one), until)
                path.append((until, record.summary()))
            # Evidence is saved before it is shown, so that a bad start cannot be thrown away.
            folder.write(replace(audition, results=tuple(record.results.values())))
            summary, asked = path[-1][1], asked + len(moments)
            failed += len(moments) - len(calls)
            if is_settled(summary):
                break
        paid = handle.spend().cost
        return Outcome(plan, summary, path, asked, failed, asker.billed, paid, out_of_budget)
