"""Decides who is asked about which moments, and what that would cost and could show."""

from collections.abc import Collection, Mapping, Sequence
from datetime import date
from decimal import Decimal
from functools import cached_property
from hashlib import sha256
from typing import NamedTuple
from urllib.parse import urlsplit

from msgspec import Struct
from msgspec.structs import replace

from tribunal.adapters.model.providers import PROVIDERS
from tribunal.daemon.analysts import screens
from tribunal.daemon.audition.coins import earliest_shown
from tribunal.daemon.evaluation.asking import tool_market
from tribunal.daemon.evaluation.trials import Brackets, Moment
from tribunal.daemon.replay.backtest import at_timeframe, open_backtest_analyst
from tribunal.daemon.replay.line_up import askable, check_names
from tribunal.daemon.replay.market import SymbolHistory
from tribunal.daemon.settings.root import Settings
from tribunal.domain.addresses import is_loopback
from tribunal.domain.analysis.verdict import AnalystId
from tribunal.domain.errors import BadInput
from tribunal.domain.time import DAY, Millis, duration, origin
from tribunal.risk.record.audition import Audition, source_of
from tribunal.risk.record.power import Detectable, smallest_edge
from tribunal.strategies.debate.debate import Estimate
from tribunal.strategies.debate.memory import Memory

_NOBODY = (
    "There is no analyst to audition. Set model.name, and model.training_cutoff to the day of its "
    "release; or give a table under [analysts] a plugin and a `since`."
)
_ALL_MOMENTS = 10**9
_SCREENED_HORIZONS = 4
_LEAST_LIMIT = Decimal(1)
_OVERRUN = 2
"""With no budget given, spending stops at this many times the estimate."""

_PATIENT_DEADLINE_SECONDS = 3600
"""A flex tier may take 15 minutes over each call, and a local server makes calls queue."""

_MOST_AT_ONCE, _FEW_AT_ONCE = 40, 4
"""The first is a whole day of the usual audition, which is 20 coins twice."""

_QUEUEING = ("ollama", "llama.cpp", "lmstudio")
"""These servers never refuse a call as one too many, so their limit cannot be found by trying."""


class Candidate(NamedTuple):
    """An analyst that can audition, and the first moment that it cannot have known."""

    settings: Settings
    start: Millis


class Plan(Struct, frozen=True, dict=True):
    """One analyst's audition. `each` is one decision's cost, and `limit` the most it may spend.

    `setup` is a digest of what is asked, and `resumes` an earlier audition that asked the same.
    """

    analyst: AnalystId
    settings: Settings
    trial: Brackets
    moments: list[Moment]
    every: Millis
    each: Estimate
    setup: str
    resumes: Audition | None
    limit: Decimal = Decimal(0)

    @property
    def horizon(self) -> Millis:
        return self.trial.style.horizon * duration(self.trial.style.timeframe)

    @property
    def cost(self) -> Decimal:
        return (self.each.cost or Decimal(0)) * len(self.moments)

    @property
    def token_limit(self) -> int | None:
        """What bounds a run with no known price. A server on this machine may be a paid gateway."""
        if self.each.cost is not None:
            return None
        estimate = self.each.tokens * len(self.moments)
        return max(_OVERRUN * estimate, self.settings.debate.daily_tokens)

    @property
    def days(self) -> float:
        """The days that the limit is expected to cover."""
        affordable = float(self.limit / self.cost) if self.cost > self.limit else 1.0
        return affordable * (self.moments[-1].time + self.every - self.moments[0].time) / DAY

    @property
    def at_once(self) -> int:
        """The most debates, or calls of a screen or a plug-in, that may be under way."""
        few = not self.each.tokens or self.settings.model.kind in _QUEUEING
        return _FEW_AT_ONCE if few else _MOST_AT_ONCE

    @property
    def decisions_a_call(self) -> int:
        return len(self.trial.histories) if screens(self.settings) else 1

    @cached_property
    def stride(self) -> Millis:
        """How much time is asked about between two looks at the evidence: whole periods."""
        return self.horizon * (_SCREENED_HORIZONS if screens(self.settings) else 1)

    def stride_end(self, moment: Moment) -> Millis:
        return self._end_of(self.stride, moment)

    def period_end(self, moment: Moment) -> Millis:
        return self._end_of(self.horizon, moment)

    def _end_of(self, length: Millis, moment: Moment) -> Millis:
        return moment.time - (moment.time - origin(self.trial.style.timeframe)) % length + length

    def detectable(self, tries: int) -> Detectable | None:
        return smallest_edge(len(self.trial.histories), self.every, self.horizon, self.days, tries)


def candidates_of(
    settings: Settings, chosen: Collection[str], now: Millis
) -> tuple[list[Candidate], list[str]]:
    """Return the analysts that can audition, and why each of the others cannot."""
    known = {name or str(own.model.name): own for name, own in askable(settings, False).items()}
    check_names(chosen, known)
    fit, unfit = [], []
    for name, own in known.items():
        if chosen and name not in chosen:
            continue
        days = [day for day in (own.analyst[1].since, own.model.training_cutoff) if day]
        key = f"analysts.{name}.since" if settings.analysts else "model.training_cutoff"
        if own.analyst[1].when:
            unfit.append(f"{name} is asked only `when` another enters, so it cannot audition.")
        elif not days:
            unfit.append(
                f"{name} may remember any history, so nothing would count. Set {key} to the day "
                "since which it can know nothing: a model's release, or when the code was frozen."
            )
        elif (start := ((max(days) - date(1970, 1, 1)).days + 1) * DAY) >= now:
            unfit.append(f"{name} has no history yet: no day has passed since {max(days)}.")
        else:
            fit.append(Candidate(_patient_and_alone(own), start))
    if not fit:
        raise BadInput("\n".join(unfit) or _NOBODY)
    return fit, unfit


def _patient_and_alone(settings: Settings) -> Settings:
    """Nobody waits for an answer about the past, and a fallback's is not this model's."""
    patient, debate = settings.model.patient is not False, settings.debate
    model = settings.model.model_copy(update={"fallbacks": (), "patient": patient})
    slow = model.flex or model.kind in _QUEUEING
    if slow and "deadline_seconds" not in debate.model_fields_set:
        debate = debate.model_copy(update={"deadline_seconds": _PATIENT_DEADLINE_SECONDS})
    return settings.model_copy(update={"model": model, "debate": debate})


async def make_plans(
    candidates: Sequence[Candidate],
    histories: Sequence[SymbolHistory],
    earlier: Sequence[Audition],
    source: str,
    budget: Decimal | None,
    now: Millis,
) -> list[Plan]:
    """Plan for all on one grid of moments. A tight budget thins the grid and keeps every coin."""
    by_setup = {one.setup: one for one in earlier if source_of(one.id) == source}
    plans = [await _plan(candidate, histories, by_setup, now) for candidate in candidates]
    every, horizon = plans[0].every, plans[0].horizon
    while True:
        # One that resumes keeps its pace, or it would pay for days that are settled already.
        plans = [_on_grid(plan, (plan.resumes and plan.resumes.every) or every) for plan in plans]
        total = sum(plan.cost for plan in plans)
        # Asking less than once a horizon loses as much evidence as it saves money.
        if budget is None or total <= budget or 2 * every > horizon:
            break
        every *= 2
    if budget is None:
        return [replace(plan, limit=max(_OVERRUN * plan.cost, _LEAST_LIMIT)) for plan in plans]
    return [
        replace(plan, limit=budget * plan.cost / total if total else budget / len(plans))
        for plan in plans
    ]


async def _plan(
    candidate: Candidate,
    histories: Sequence[SymbolHistory],
    earlier: Mapping[str, Audition],
    now: Millis,
) -> Plan:
    timeframe = histories[0].candles.timeframe
    settings, candle = at_timeframe(candidate.settings, timeframe), duration(timeframe)
    first = earliest_shown(candidate.start, timeframe)
    known = [replace(one, candles=one.candles.since(first).closed_by(now)) for one in histories]
    if not (known := [one for one in known if len(one.candles) > 1]):
        raise BadInput("The candles end before `since`. Give later ones, or none to download them.")
    trial = Brackets(settings, known, (candidate.start, now), (), _ALL_MOMENTS)
    async with open_backtest_analyst(settings, tool_market(trial), Memory(), True) as handle:
        analyst, each = handle.analyst.id, handle.estimate
    model = settings.model
    here = is_loopback(urlsplit(model.address).hostname) and not PROVIDERS[model.kind].hosts
    if each.cost is None and not here:
        raise BadInput(
            f"The price of {analyst.label} is unknown, so its spending cannot be limited. Set its "
            "model.input_price and model.output_price: both 0 for a server of your own."
        )
    half_a_horizon = max(trial.style.horizon // 2, 1) * candle
    every = settings.market.pace(timeframe) if settings.market.every else half_a_horizon
    asked = analyst.label, str(analyst), candidate.start, every, trial.style.horizon
    coins = sorted(one.instrument.symbol for one in known)
    setup = sha256(repr((asked, coins)).encode()).hexdigest()[:16]
    return Plan(analyst, settings, trial, trial.moments, every, each, setup, earlier.get(setup))


def _on_grid(plan: Plan, every: Millis) -> Plan:
    """The grid is fixed to the calendar, so that a later run finds the same replies cached."""
    zero = origin(plan.trial.style.timeframe)
    moments = [moment for moment in plan.moments if (moment.time - zero) % every == 0]
    if not moments:
        raise BadInput(f"Too little history follows the `since` of {plan.analyst.label}.")
    return replace(plan, moments=moments, every=every)
