"""What replay and evaluation share when they ask a model about the past."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from decimal import Decimal
from typing import NamedTuple, TypeAlias
from urllib.parse import urlsplit

from daemon.analysts import Appointment, Rehearsal, open_analyst
from daemon.replay.market import PastMarket
from daemon.settings.root import Settings
from domain.addresses import is_loopback
from domain.errors import Unavailable
from domain.time import Millis
from strategies.debate.memory import Memory

FAILURES_IN_A_ROW = 10


class Quote(NamedTuple):
    """With nothing cached. A `steep` one is more than the daemon may spend in a day."""

    name: str
    decisions: int
    tokens: int
    cost: Decimal | None
    steep: bool


Approve: TypeAlias = Callable[[list[Quote]], None]
"""Shown the quotes before anything is asked. Raises to decline."""


def at_timeframe(settings: Settings, timeframe: str) -> Settings:
    market = settings.market.model_copy(update={"timeframe": timeframe})
    return settings.model_copy(update={"market": market})


def rehearse(
    settings: Settings, market: PastMarket, memory: Memory, masked: bool
) -> AbstractAsyncContextManager[Appointment]:
    rehearsal = Rehearsal(settings.state_dir / "replies", masked)
    return open_analyst(settings, market, None, market.clock, memory, rehearsal)


def quote(name: str, settings: Settings, appointment: Appointment, decisions: int) -> Quote:
    each, limits, model = appointment.estimate, settings.debate, settings.model
    tokens = each.tokens * decisions
    if each.cost is not None:
        cost = each.cost * decisions
        return Quote(name, decisions, tokens, cost, cost > limits.daily_budget)
    own = is_loopback(urlsplit(model.address).hostname)
    return Quote(name, decisions, tokens, None, tokens > limits.daily_tokens and not own)


def memory_warnings(name: str, appointment: Appointment, start: Millis, masked: bool) -> list[str]:
    if not appointment.may_remember(start):
        return []
    return [
        f"{name} may remember this period: it begins before model.training_cutoff, or that is "
        "unset. A good result may be recall, not skill"
        + (", and masking makes that harder but does not rule it out." if masked else ".")
    ]


class Patience:
    """Ends a run whose model has stopped answering, in place of scoring a string of errors."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._failures = 0
        self._cause = ""

    def note(self, error: str) -> None:
        """An empty error is an answer."""
        self._failures = self._failures + 1 if error else 0
        self._cause = error

    def check(self) -> None:
        if self._failures >= FAILURES_IN_A_ROW:
            raise Unavailable(
                f"{self._name} failed {self._failures} times in a row: {self._cause}\n"
                "Its replies so far are kept. `tribunal doctor` checks the model; the same "
                "command then resumes at no cost."
            )
