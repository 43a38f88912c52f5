"""A replay that asks models or plug-ins: priced first, cached, and ended if one stops answering."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AsyncExitStack
from decimal import Decimal

from msgspec.structs import replace

from tribunal.daemon.analysts import screens
from tribunal.daemon.replay.backtest import (
    Approve,
    FailureLimit,
    estimate_cost,
    memory_warnings,
    open_backtest_analyst,
)
from tribunal.daemon.replay.market import SymbolHistory
from tribunal.daemon.replay.run import Replay, ReplayResult
from tribunal.daemon.replay.symbol_feed import MODEL_WARM_UP, model_rows
from tribunal.daemon.settings.root import Settings
from tribunal.domain.analysis.decision import Decision, Outcome
from tribunal.domain.analysis.request import Figure
from tribunal.domain.errors import BadInput
from tribunal.domain.market.pace import Pace
from tribunal.domain.records import Listener, Notice, Record
from tribunal.domain.time import Millis
from tribunal.strategies.debate.memory import Memory


async def replay_with_analysts(
    replay: Replay,
    analysts: Mapping[str, Settings],
    decisions: int,
    fear_greed: Sequence[Figure],
    listeners: Sequence[Listener],
    masked: bool,
    approve: Approve,
    progress: Callable[[int, int], None],
) -> tuple[ReplayResult, Decimal]:
    """Return the result, and what this run paid: cached replies cost nothing."""
    named = {name or own.model.name or "": own for name, own in analysts.items()}
    limits = {
        key: FailureLimit(name, len(replay.market.symbols) if screens(named[name]) else 1)
        for key, name in zip(analysts, named, strict=True)
    }
    memory = Memory()

    def count_failures(news: Record | Notice) -> None:
        if isinstance(news, Decision) and (limit := limits.get(news.analyst.name.split("/")[0])):
            limit.note(news.detail if news.outcome is Outcome.ERROR else "")

    def step(done: int, total: int) -> None:
        for limit in limits.values():
            limit.check()
        progress(done, total)

    async with AsyncExitStack() as stack:
        handles = {
            name: await stack.enter_async_context(
                open_backtest_analyst(own, replay.market, memory, masked)
            )
            for name, own in named.items()
        }
        models = {name: handle for name, handle in handles.items() if handle.estimate.tokens}
        approve([estimate_cost(name, named[name], models[name], decisions) for name in models])
        listening: list[Listener] = [memory, count_failures, *listeners]
        asked = [handle.analyst for handle in handles.values()]
        result = await replay.run(asked, fear_greed, listening, step)
        warnings = [
            warning
            for name, handle in models.items()
            for warning in memory_warnings(name, handle, result.start, masked)
        ]
        paid = sum((handle.spend().cost for handle in models.values()), Decimal(0))
    return replace(result, warnings=(*warnings, *result.warnings)), paid


def model_decisions(
    histories: Sequence[SymbolHistory], start: Millis, end: Millis, pace: Pace
) -> int:
    """How many candles a model would be asked about."""
    decisions = sum(len(model_rows(history, start, end, pace)) for history in histories)
    if not decisions:
        raise BadInput(f"A model needs {MODEL_WARM_UP} candles to look at. Give a longer history.")
    return decisions
