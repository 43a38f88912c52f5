"""A replay that asks a model: quoted first, cached, and ended if the model stops answering."""

from collections.abc import Callable, Sequence
from decimal import Decimal

from msgspec.structs import replace

from daemon.replay.lane import MODEL_WARM_UP, Lane
from daemon.replay.market import History
from daemon.replay.rehearsal import Approve, Patience, memory_warnings, quote, rehearse
from daemon.replay.run import Replay, ReplayResult
from daemon.settings.root import Settings
from domain.analysis.brief import Figure
from domain.analysis.decision import Decision, Outcome
from domain.errors import BadInput
from domain.records import Listener, Notice, Record
from domain.time import Millis
from strategies.debate.memory import Memory


async def replay_with_model(
    replay: Replay,
    settings: Settings,
    decisions: int,
    fear_greed: Sequence[Figure],
    listeners: Sequence[Listener],
    masked: bool,
    approve: Approve,
    progress: Callable[[int, int], None],
) -> tuple[ReplayResult, Decimal]:
    """Also returns what this run paid, which leaves out cached replies."""
    name, memory = settings.model.name or "", Memory()
    patience = Patience(name)

    def count_failures(news: Record | Notice) -> None:
        if isinstance(news, Decision):
            patience.note(news.detail if news.outcome is Outcome.ERROR else "")

    def step(done: int, total: int) -> None:
        patience.check()
        progress(done, total)

    async with rehearse(settings, replay.market, memory, masked) as appointment:
        approve([quote(name, settings, appointment, decisions)])
        listening: list[Listener] = [memory, count_failures, *listeners]
        result = await replay.run(appointment.analyst, fear_greed, listening, step)
        warnings = memory_warnings(name, appointment, result.start, masked)
        paid = appointment.spend().cost
    return replace(result, warnings=(*warnings, *result.warnings)), paid


def model_decisions(histories: Sequence[History], start: Millis, end: Millis) -> int:
    """How many candles a model would be asked about."""
    decisions = sum(len(Lane(history, start, end, asks=True).rows) for history in histories)
    if not decisions:
        raise BadInput(f"A model needs {MODEL_WARM_UP} candles to look at. Give a longer history.")
    return decisions
