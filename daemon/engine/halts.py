"""The halts, blocks and pause that stop entries. None of them ever stops an exit."""

from collections.abc import Iterable

from msgspec.structs import replace

from tribunal.daemon.engine.step_result import StepResult
from tribunal.domain.analysis.decision import Check
from tribunal.domain.records import Level
from tribunal.domain.time import Millis
from tribunal.domain.trading.account import CLOCK_SLACK, Account, Halt
from tribunal.domain.trading.trade import Trade
from tribunal.risk.breakers import brought_back, tripped
from tribunal.risk.settings import RiskSettings

RESUME = "then run `tribunal resume`"


class Halts:
    """Imposes and lifts whatever stops entries.

    Halts and the pause are saved in the account. A block, such as a failing store, is kept in
    memory and lasts only while its cause does.
    """

    def __init__(self, account: Account, risk: RiskSettings) -> None:
        self._account = account
        self._risk = risk
        self._blocks: dict[str, str] = {}

    def block(self, rule: str, cause: str | None) -> None:
        if cause is None:
            self._blocks.pop(rule, None)
        else:
            self._blocks[rule] = cause

    def blocks(self, rule: str) -> bool:
        return rule in self._blocks

    def impose(self, halt: Halt, out: StepResult) -> None:
        if halt.rule not in self._account.halts:
            self._account.halts[halt.rule] = halt
            level: Level = "critical" if halt.until is None else "error"
            out.notify("entries.halted", level, rule=halt.rule, why=halt.why, cure=halt.cure)

    def check_breakers(self, positions: Iterable[Trade], now: Millis, out: StepResult) -> None:
        if not self._risk.breakers:
            return
        equity = self._account.equity(positions)
        for halt in tripped(self._account, equity, now, self._risk):
            self.impose(halt, out)

    def expire(self, now: Millis, out: StepResult) -> None:
        for halt in list(self._account.halts.values()):
            if halt.until is not None and now >= halt.until:
                self._account.expired[halt.rule] = halt
                self._lift(halt.rule, out)

    def rewind(self, now: Millis, out: StepResult) -> None:
        """After the clock went back, halts lifted early return, and none outlasts its term."""
        account = self._account
        for halt in list(account.expired.values()):
            if now < (halt.until or 0):
                self.impose(account.expired.pop(halt.rule), out)
        for halt in list(account.halts.values()):
            if halt.since > now + CLOCK_SLACK:
                account.halts[halt.rule] = brought_back(halt, now)

    def outlasting_resume(self, positions: Iterable[Trade], now: Millis) -> list[Halt]:
        """Returns the halts that would still stand after a resume, and changes nothing."""
        trial = replace(self._account, halts=dict(self._account.halts), expired={})
        halts = Halts(trial, self._risk)
        halts.resume(StepResult())
        halts.check_breakers(positions, now, StepResult())
        return list(trial.halts.values())

    def resume(self, out: StepResult) -> None:
        self._account.paused = False
        self._account.expired.clear()
        for rule in list(self._account.halts):
            if rule != "daily_loss":  # The day's loss would still be there.
                self._lift(rule, out)

    def refusals(self) -> list[Check]:
        """Returns a failed check for each thing that stops entries now."""
        account = self._account
        checks = [Check(rule, False, 1, 0, cause) for rule, cause in self._blocks.items()]
        if account.paused:
            checks.append(Check("paused", False, 1, 0, "paused by the owner"))
        for halt in account.halts.values():
            checks.append(Check("halted", False, 1, 0, f"{halt.rule}: {halt.why}"))
        return checks

    def _lift(self, rule: str, out: StepResult) -> None:
        account = self._account
        del account.halts[rule]
        # A breaker that is lifted starts its count again, or it would trip at once.
        if rule == "losing_streak":
            account.losing_streak = 0
        elif rule == "drawdown":
            account.resumed_pnl = account.net_pnl
        out.notify("entries.resumed", "info", rule=rule)
