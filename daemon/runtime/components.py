"""The parts of a running daemon, and the overview that is built from them."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from msgspec import Struct

from tribunal.daemon.analysts import AnalystHandle
from tribunal.daemon.engine.core import Engine
from tribunal.daemon.runtime.key_reminder import KeyReminder
from tribunal.daemon.runtime.recorder import Recorder
from tribunal.domain.money import ZERO
from tribunal.domain.ports import Feeds, MarketData, Stream, Venue
from tribunal.domain.status import HealthIssue, Overview, Spend
from tribunal.domain.time import Clock, Millis
from tribunal.domain.trading.account import Mode
from tribunal.risk.standing import ranked


class Components(Struct, frozen=True):
    """Holds the clock, market, venue and analysts that a run is plugged into.

    `unproven` tells the user what happens to an unproven analyst's entries. With `exits_only` the
    daemon only manages open positions. `demo` and `options` are shown in the overview. `every` is
    the time between one symbol's turns, where that is more than a candle. With `together`, all
    symbols take their turns on the same candle.
    """

    mode: Mode
    exchange: str
    clock: Clock
    random_hex: Callable[[], str]
    market: MarketData
    venue: Venue
    recorder: Recorder
    analysts: Sequence[AnalystHandle]
    poll_interval: Millis
    unproven: str
    feeds: Feeds | None = None
    stream: Stream | None = None
    simulated: bool = False
    exits_only: bool = False
    demo: bool = False
    options: tuple[str, ...] = ()
    key: KeyReminder | None = None
    every: Millis = 0
    together: bool = False


def overview_of(
    engine: Engine,
    components: Components,
    next_cycle: Millis,
    issues: Iterable[HealthIssue],
    priced_at: Mapping[str, Millis],
) -> Overview:
    """Returns what `status` and the dashboard show. It changes nothing in the engine."""
    heard = {each.analyst.label: each for each in engine.record.standings()}
    summaries = []
    for analyst in (handle.analyst.id for handle in components.analysts):
        # The version that last spoke also names the model that answered.
        last = heard.pop(analyst.label, None)
        current = last and last.analyst.prompt.partition("+")[0] == analyst.prompt
        summaries.append(last if last and current else engine.record.summary(analyst))
    summaries = ranked(summaries)
    summary = summaries[0]
    spends = [handle.spend() for handle in components.analysts]
    held_back = engine.config.risk.trust == "earned" and not summary.proven
    sizes = {
        each.analyst.label: engine.config.gate.size_share(engine.record.trust(each.analyst))
        if each.trust
        else 0.0
        for each in summaries
    }
    follows = components.unproven if summary.trust else "it is not trusted, and enters nothing"
    if rival := engine.record.trust(summary.analyst).proven_rival:
        follows = f"it enters nothing until {rival}, which is proven, has been silent for a week"
    probation = (
        f"The analyst's record does not yet show an edge ({summary.progress:.0%} of the way, "
        f"{summary.scored:,} forecasts scored), so {follows}."
    )
    return Overview(
        components.mode,
        components.simulated,
        components.exchange,
        tuple(engine.config.symbols),
        components.clock(),
        engine.account,
        tuple(engine.positions),
        summary.analyst,
        (*summaries, *heard.values()),
        Spend(
            max(spend.day for spend in spends),
            sum((spend.cost for spend in spends), ZERO),
            sum(spend.tokens for spend in spends),
        ),
        None if components.exits_only else next_cycle,
        tuple(issues),
        tuple(engine.signal_handler.approvals.waiting),
        probation if held_back and not components.exits_only else "",
        components.demo,
        components.options,
        tuple(engine.unsearched),
        {} if components.exits_only else sizes,
        engine.config.risk.trust == "claimed",
        dict(priced_at),
        tuple(engine.signal_handler.approvals.terms.values()),
        unpriced=tuple(
            handle.analyst.id.label
            for handle in components.analysts
            if handle.estimate.cost is None
        ),
    )
