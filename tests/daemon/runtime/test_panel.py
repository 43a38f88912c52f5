import asyncio
import gc
import weakref
from contextlib import asynccontextmanager, nullcontext

import pytest
from msgspec.structs import replace

from tests.support.daemon_api import eventually
from tests.support.paper_daemon import BTC, ETH, LONG, START, PaperDaemon, after_quiet
from tribunal.daemon.analysts import AnalystHandle
from tribunal.daemon.runtime import entry_round
from tribunal.daemon.runtime.shared_calls import SharedCalls
from tribunal.daemon.startup import assembly
from tribunal.domain.analysis.signal import Analysis, Signal, SignalRefused, complete_verdict
from tribunal.domain.analysis.verdict import Action, AnalystId
from tribunal.domain.market.book import Book
from tribunal.domain.market.instrument import Side
from tribunal.domain.ports import Analyst
from tribunal.domain.records import Command
from tribunal.domain.time import HOUR, SECOND
from tribunal.risk.gate import Gate
from tribunal.strategies.recorded import GivenSignal

STRONG, WEAK = replace(LONG, probability=0.8), replace(LONG, probability=0.5)
SHORT, CLOSE = replace(LONG, side=Side.SHORT), replace(LONG, action=Action.CLOSE)
HOLD = replace(LONG, action=Action.HOLD)
OUTSIDE = Analyst(AnalystId("signals", "outside", "1h", "tv"), GivenSignal(), outside=True)


class Speaker:
    """Says `verdict` after `delay` seconds. Either may be given for each symbol."""

    def __init__(self, verdict, delay=0):
        self.verdict, self.delay, self.asked = verdict, delay, []

    async def analyse(self, request):
        self.asked.append(request)
        symbol = request.snapshot.instrument.symbol
        await asyncio.sleep(self.delay[symbol] if isinstance(self.delay, dict) else self.delay)
        verdict = self.verdict[symbol] if isinstance(self.verdict, dict) else self.verdict
        return Analysis(verdict and Signal(symbol, verdict))


def named(name, source, when=""):
    return Analyst(AnalystId("speaker", "1", "1h", name), source, when=when)


@pytest.fixture
def panel(tmp_path, monkeypatch):
    @asynccontextmanager
    async def panel(*analysts, symbols=(BTC,), **risk):
        async with PaperDaemon(tmp_path, after_quiet()) as daemon:
            handles = [AnalystHandle(analyst) for analyst in analysts]
            monkeypatch.setattr(assembly, "open_analysts", lambda *_: nullcontext(handles))
            daemon.analyst = None
            await daemon.start(market={"symbols": symbols}, risk={"trust": "claimed"} | risk)
            yield daemon

    return panel


def outcomes(daemon):
    return {d.analyst.label: d.rule or d.outcome for d in reversed(daemon.store.decisions(20))}


def held(daemon):
    return [(trade.analyst.label, trade.symbol) for trade in daemon.trader.engine.positions]


@pytest.mark.parametrize("delays", [(0, 0.02), (0.02, 0)])
async def test_the_best_entry_is_taken_whoever_answers_first(panel, delays):
    weak, strong = Speaker(WEAK, delays[0]), Speaker(STRONG, delays[1])
    async with panel(named("weak", weak), named("strong", strong)) as daemon:
        await daemon.cycle()

        assert outcomes(daemon) == {"weak": "outranked", "strong": "approved"}
        assert len(daemon.store.pending_forecasts()) == 2
        assert weak.asked[0].snapshot is strong.asked[0].snapshot


@pytest.mark.parametrize(
    ("long", "expected"),
    [(LONG, {"a": "opposed", "b": "opposed"}), (STRONG, {"a": "approved", "b": "outranked"})],
)
async def test_analysts_that_disagree_are_netted(panel, long, expected):
    async with panel(named("a", Speaker(long)), named("b", Speaker(SHORT))) as daemon:
        await daemon.cycle()

        assert outcomes(daemon) == expected


@pytest.mark.parametrize("delays", [(0, 0.02), (0.02, 0)])
async def test_a_call_for_the_other_side_shrinks_the_entry_as_it_does_its_value(panel, delays):
    long = Speaker(STRONG, delays[0])
    short = Speaker({BTC: SHORT, ETH: None}, delays[1])
    roomy = {"max_side_risk": 0.5, "max_open_risk": 0.5}
    async with panel(named("a", long), named("b", short), symbols=(BTC, ETH), **roomy) as daemon:
        await asyncio.gather(*map(daemon.trader.cycle, (BTC, ETH)))

        netted, alone = (daemon.trader.engine.managers[s].trade.plan for s in (BTC, ETH))
        # With a stop of 5, a target of 8 and costs of 0.14, claims of 0.8 and 0.7 are worth:
        value, against = 0.8 * 13 - 5 - 0.14, 0.7 * 13 - 5
        share = float(netted.quantity / alone.quantity)  # The first fee lowers the second's equity.
        assert share == pytest.approx((value - against) / value, rel=1e-3)


async def test_the_last_slot_goes_to_the_best_symbol(panel):
    analyst = named("a", Speaker({BTC: WEAK, ETH: STRONG}))
    async with panel(analyst, symbols=(BTC, ETH), max_positions=1) as daemon:
        await asyncio.gather(*map(daemon.trader.cycle, (BTC, ETH)))

        assert held(daemon) == [("a", ETH)]
        assert daemon.store.decisions(1, symbol=BTC)[0].rule == "positions"


@pytest.mark.parametrize(
    "room_for_one",
    [{"max_side_risk": 0.005}, {"max_open_risk": 0.005}, {"max_trades_per_day": 1}],
)
async def test_the_best_symbol_comes_first_under_any_limit_that_entries_share(panel, room_for_one):
    analysts = (
        named("quick", Speaker({BTC: WEAK, ETH: None})),
        named("late", Speaker({BTC: None, ETH: STRONG}, {BTC: 0, ETH: 0.05})),
    )
    async with panel(*analysts, symbols=(BTC, ETH), **room_for_one) as daemon:
        await asyncio.gather(*map(daemon.trader.cycle, (BTC, ETH)))

        entered = [n["symbol"] for n in daemon.notices("order.sent") if n["purpose"] == "entry"]
        assert entered[0] == ETH


async def test_an_entry_waits_for_one_that_may_not_trade_if_its_follower_may(panel, monkeypatch):
    monkeypatch.setattr(Gate, "size_share", lambda _, trust: float(trust.analyst.label != "cue"))
    cue, follower = named("cue", Speaker(LONG, 0.05)), named("strong", Speaker(STRONG), when="cue")
    async with panel(named("weak", Speaker(WEAK)), cue, follower) as daemon:
        await daemon.cycle()

        assert held(daemon) == [("strong", BTC)]


async def test_an_analyst_that_is_too_slow_for_others_still_waits_for_its_own_answers(
    panel, monkeypatch
):
    monkeypatch.setattr(entry_round, "LONGEST_WAIT", 100)
    slow = Speaker({BTC: WEAK, ETH: STRONG}, {BTC: 0, ETH: 999})
    async with panel(named("slow", slow), symbols=(BTC, ETH), max_positions=1) as daemon:
        await daemon.submit_command("pause")
        missing = asyncio.create_task(daemon.trader.cycle(ETH))
        await daemon.cycle()
        daemon.market.now = START + HOUR
        missing.cancel()
        await asyncio.wait([missing])
        await daemon.submit_command("resume")

        async def quote(symbol):
            return Book.around(daemon.market.now, 100, 0.0002)

        slow.delay = {BTC: 0.01, ETH: 0.04}
        cycles = asyncio.gather(*map(daemon.trader.cycle, (BTC, ETH)))
        while len(slow.asked) < 4:
            await asyncio.sleep(0)
        daemon.market.now += SECOND  # Its answers take longer than anyone waits.
        monkeypatch.setattr(daemon.market, "book", quote)
        await cycles

        assert held(daemon) == [("slow", ETH)]


async def test_one_that_hangs_raises_or_has_no_opinion_holds_up_no_entry(panel, monkeypatch):
    monkeypatch.setattr(entry_round, "LONGEST_WAIT", 30)
    speakers = {"hangs": Speaker(LONG, 999), "raises": Speaker({}), "silent": Speaker(None)}
    analysts = [named(*each) for each in (speakers | {"quick": Speaker(LONG)}).items()]
    async with panel(*analysts) as daemon:
        cycle = asyncio.create_task(daemon.cycle())
        async with asyncio.timeout(10):
            while not held(daemon):
                await asyncio.sleep(0.01)

        assert outcomes(daemon) == {"raises": "error", "silent": "held", "quick": "approved"}
        cycle.cancel()
        await asyncio.wait([cycle])
        assert outcomes(daemon)["hangs"] == "error"


async def test_no_entry_waits_for_an_analyst_that_may_not_trade(panel, monkeypatch):
    monkeypatch.setattr(Gate, "size_share", lambda _, trust: float(trust.analyst.label == "proven"))
    analysts = named("proven", Speaker(LONG)), named("unproven", Speaker(LONG, 999))
    async with panel(*analysts) as daemon:
        cycle = asyncio.create_task(daemon.cycle())
        async with asyncio.timeout(entry_round.LONGEST_WAIT / SECOND / 2):
            while not held(daemon):
                await asyncio.sleep(0.01)

        assert outcomes(daemon) == {"proven": "approved"}
        cycle.cancel()
        await asyncio.wait([cycle])


async def test_a_position_is_shown_to_and_closed_by_its_own_analyst_alone(panel):
    owner, other = Speaker(LONG), Speaker(HOLD)
    async with panel(named("owner", owner), named("other", other)) as daemon:
        await daemon.cycle()
        owner.verdict, other.verdict = replace(LONG, action=Action.KEEP), CLOSE
        await daemon.cycle(1)

        assert held(daemon) == [("owner", BTC)]
        assert (bool(owner.asked[1].position), other.asked[1].position) == (True, None)
        owner.verdict = CLOSE
        await daemon.cycle(2)
        account = daemon.trader.engine.account
        assert (held(daemon), list(account.analysts)) == ([], ["owner"])
        totals = account.analysts["owner"]
        assert (totals.trades, totals.net_r, totals.net_pnl) == (1, account.net_r, account.net_pnl)


async def send(daemon, verdict, symbol=BTC, name="tv"):
    decision_id = daemon.trader.submit_signal(name, Signal(symbol, verdict))
    await daemon.trader.outside.wait()
    return daemon.store.decision(decision_id)


async def test_a_follower_is_asked_only_on_an_entry_and_can_oppose_it(panel):
    second = Speaker(SHORT)
    async with panel(OUTSIDE, named("second", second, when="tv")) as daemon:
        await daemon.trader.cycle(BTC)
        await send(daemon, HOLD)
        assert second.asked == []

        daemon.market.now = START + HOUR
        assert (await send(daemon, LONG)).rule == "opposed"
        assert len(second.asked) == 1


@pytest.mark.parametrize("ending", [CLOSE, SHORT])
async def test_an_outside_analyst_speaks_once_a_candle_but_may_always_leave(panel, ending):
    async with panel(OUTSIDE) as daemon:
        assert (await send(daemon, LONG)).outcome == "approved"
        for rule, refused in {
            "repeated": (LONG,),
            "symbol": (LONG, ETH),
            "position": (CLOSE, ETH),
            "analyst": (LONG, BTC, "other"),
        }.items():
            with pytest.raises(SignalRefused) as refusal:
                await send(daemon, *refused)
            assert refusal.value.rule == rule

        assert (await send(daemon, ending)).outcome == "managed"
        assert (held(daemon), len(daemon.store.pending_forecasts())) == ([], 1)


async def test_a_close_that_a_stop_overtakes_is_no_forecast_and_no_verdict(panel):
    async with panel(OUTSIDE) as daemon:
        await send(daemon, LONG)
        daemon.market.now = START + HOUR
        closing = daemon.trader.submit_signal("tv", Signal(BTC, CLOSE))
        await daemon.trader.submit_command(Command("close", "cli", BTC))
        await daemon.trader.outside.wait()

        assert daemon.store.forecast(closing) is None
        assert daemon.store.decision(closing).detail == "not obeyed: its position had closed"
        assert daemon.store.forecast((await send(daemon, HOLD)).id)


async def test_tightening_cannot_use_up_the_rate_limit_nor_bar_a_close(panel):
    tighten = replace(CLOSE, action=Action.TIGHTEN, new_stop=1.0)
    async with panel(OUTSIDE) as daemon:
        await send(daemon, LONG)
        for hours in range(2):
            daemon.market.now = START + hours * HOUR
            await send(daemon, tighten)
            with pytest.raises(SignalRefused, match="one tighten in 30 seconds"):
                await send(daemon, tighten)

        assert (await send(daemon, CLOSE)).outcome == "managed"


async def test_a_symbol_that_joins_is_traded_and_one_that_leaves_stays_managed(panel):
    async with panel(named("a", Speaker(LONG))) as daemon:
        await daemon.cycle()
        await daemon.trader.set_symbols([ETH])
        await daemon.cycle(symbol=ETH)

        assert daemon.trader.overview().symbols == (ETH,)
        assert held(daemon) == [("a", BTC), ("a", ETH)]
        await daemon.poll(30)
        assert held(daemon) == []


async def test_a_shared_call_never_gives_a_result_from_before_it_was_asked_for():
    calls = []

    async def count(symbol):
        calls.append(symbol)
        number = len(calls)
        await asyncio.sleep(0)
        return number

    shared = SharedCalls(count)

    assert await asyncio.gather(*map(shared, [BTC] * 4)) == [1, 2, 2, 2]
    assert await shared(BTC) == 3


async def test_outside_signals_that_arrive_together_compete_for_the_last_slot(panel):
    async with panel(OUTSIDE, symbols=(BTC, ETH), max_positions=1) as daemon:
        daemon.trader.submit_signal("tv", Signal(BTC, WEAK))
        await send(daemon, STRONG, ETH)

        assert held(daemon) == [("tv", ETH)]


async def test_an_assumed_probability_is_over_chance_at_the_distances_traded(panel):
    async with panel(OUTSIDE) as daemon:
        ev = (await send(daemon, complete_verdict(Side.LONG, target_atr=80))).ev

        assert ev.claimed == pytest.approx(ev.no_skill + 0.1)


async def test_a_cycles_evidence_is_freed_as_it_ends_with_no_collection(panel):
    class Watcher:
        async def analyse(self, request):
            self.series = weakref.ref(request.evidence.series["rsi_14"])
            return Analysis(None)

    async with panel(named("a", watcher := Watcher())) as daemon:
        gc.disable()
        try:
            await daemon.cycle()
            # The thread that computed it holds it until that thread next runs.
            assert await eventually(lambda: watcher.series() is None)
        finally:
            gc.enable()
