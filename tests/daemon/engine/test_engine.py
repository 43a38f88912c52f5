"""Events in, records and requests out."""

from copy import deepcopy

import pytest
from msgspec.structs import replace

from tests.daemon.engine.driver import CAPITAL, LONG, Driver, cancelled, decision_of, placed
from tests.support.records import ANALYST, SYMBOL
from tribunal.daemon.engine.core import EngineState
from tribunal.daemon.engine.events import EntriesBlocked
from tribunal.daemon.journal.encoding import decode_engine, encode_engine
from tribunal.domain.analysis.decision import Outcome
from tribunal.domain.analysis.forecast import Forecast
from tribunal.domain.market.instrument import OrderSide
from tribunal.domain.time import DAY, MINUTE
from tribunal.domain.trading.account import Account
from tribunal.domain.trading.order import OrderRole, Status
from tribunal.domain.trading.trade import Trade


def reconciled(**options):
    driver = Driver(**options)
    driver.answer(driver.poll())
    return driver


def protected(driver):
    """Enters at 100, and returns the stop and the target, which the venue has confirmed."""
    [entry] = placed(driver.signal())
    orders = placed(driver.fill(entry, 100))
    for order in orders:  # The list grows if the target waits for the stop.
        orders += placed(driver.report(order, Status.OPEN))
    driver.answer(driver.poll(), entry.quantity, orders)
    assert driver.engine.settled
    return orders


@pytest.fixture
def driver():
    return reconciled()


def test_an_approved_signal_is_saved_with_its_order_and_its_forecast(driver):
    out = driver.signal()

    [entry] = placed(out)
    assert decision_of(out).outcome is Outcome.APPROVED
    assert (entry.role, entry.side) == (OrderRole.ENTRY, OrderSide.BUY)
    assert any(isinstance(record, Trade) and record.orders == [entry] for record in out.records)
    assert any(isinstance(record, Forecast) for record in out.records)


@pytest.mark.parametrize(
    ("obstacle", "rule"),
    [
        (lambda driver: driver.command("pause"), "paused"),
        (lambda driver: driver.answer(driver.poll(), None), "unreconciled"),
        (lambda driver: driver.answer(driver.poll(), CAPITAL), "owner_position"),
        (lambda driver: driver.engine.step(EntriesBlocked(driver.now, "store", "full")), "store"),
    ],
)
def test_a_blocked_signal_sends_nothing_but_is_still_forecast(driver, obstacle, rule):
    obstacle(driver)

    out = driver.signal()

    assert (decision_of(out).rule, out.requests) == (rule, [])
    assert any(isinstance(record, Forecast) for record in out.records)


def test_a_second_signal_on_one_candle_is_refused(driver):
    driver.signal()

    out = driver.signal("b" * 12)

    assert (decision_of(out).rule, out.requests) == ("repeated", [])


def test_a_fill_gets_a_stop_and_a_target_for_its_whole_size(driver):
    orders = protected(driver)

    [trade] = driver.engine.positions
    assert [(order.role, order.side, order.quantity, order.price) for order in orders] == [
        (OrderRole.STOP, OrderSide.SELL, trade.size, 95),
        (OrderRole.TARGET, OrderSide.SELL, trade.size, 108),
    ]
    assert not driver.timer().requests


def test_a_fill_that_is_reported_twice_is_booked_once(driver):
    [entry] = placed(driver.signal())
    driver.fill(entry, 100)

    again = driver.fill(entry, 100)

    assert (again.records, again.requests) == ([], [])
    assert driver.engine.positions[0].size == entry.quantity


def test_an_entry_that_times_out_is_looked_up_and_not_sent_again(driver):
    [entry] = placed(driver.signal())
    driver.report(entry, Status.UNKNOWN)

    [query] = driver.timer().requests

    assert query.trade_id == "a" * 12
    assert not placed(driver.answer(query, None))
    assert driver.engine.positions


def test_a_filled_stop_cancels_the_target_and_the_loss_is_booked_once_the_venue_agrees(driver):
    stop, target = protected(driver)

    assert cancelled(driver.fill(stop, 95)) == [target.id]
    [query] = driver.report(target, Status.CANCELED).requests
    assert driver.engine.account.trades == 0
    driver.answer(query)

    assert driver.engine.account.net_pnl == -5 * stop.quantity
    assert not driver.engine.positions


def test_a_position_whose_stop_is_refused_three_times_is_closed_and_entries_halt(driver):
    [entry] = placed(driver.signal())
    orders, roles = placed(driver.fill(entry, 100)), []
    for _ in range(3):
        roles += [order.role for order in orders if order.role is not OrderRole.TARGET]
        orders = placed(driver.report(orders[0], Status.REJECTED)) + placed(driver.timer())

    assert roles == [OrderRole.STOP] * 3
    assert (orders[0].role, orders[0].quantity) == (OrderRole.EXIT, entry.quantity)
    assert list(driver.engine.account.halts) == ["unprotected"]


def test_a_position_is_closed_at_its_horizon_while_its_stop_still_rests(driver):
    stop, _ = resting = protected(driver)
    assert not driver.price(100).requests
    driver.timer(DAY)

    [query] = driver.price(100).requests
    out = driver.answer(query, stop.quantity, resting)

    assert [order.role for order in placed(out)] == [OrderRole.EXIT]
    assert stop.id not in cancelled(out)


def test_flatten_exits_and_pauses_even_while_the_store_and_reads_fail(driver):
    stop, _ = protected(driver)
    driver.engine.step(EntriesBlocked(driver.now, "store", "full"))

    [query] = driver.command("flatten").requests
    [order] = placed(driver.answer(query, None))

    assert (order.role, order.quantity, order.symbol) == (OrderRole.EXIT, stop.quantity, SYMBOL)
    assert driver.engine.account.paused


def test_an_entry_waits_for_approval_and_is_judged_again_on_the_fresh_quote():
    approved, drifted, lapsed = (reconciled(approval_timeout=MINUTE) for _ in range(3))
    for driver in approved, drifted, lapsed:
        out = driver.signal()
        assert (decision_of(out).outcome, out.requests) == (Outcome.AWAITING, [])

    assert len(placed(approved.command("approve", "aaa"))) == 1
    assert decision_of(drifted.command("approve", "aaa", price=110)).outcome is Outcome.REFUSED
    assert decision_of(lapsed.timer(MINUTE)).rule == "approval"
    assert not lapsed.command("approve", "aaa").requests


@pytest.mark.parametrize("claims", [(0.8, 0.5), (0.5, 0.8)])
def test_the_best_entry_on_a_candle_awaits_approval_whichever_came_first(claims):
    driver = reconciled(approval_timeout=MINUTE)

    for name, claim in zip("ab", claims, strict=True):
        driver.signal(name * 12, replace(LONG, probability=claim), replace(ANALYST, name=name))

    [waiting] = driver.engine.signal_handler.approvals.terms.values()
    assert waiting.analyst == "ab"[claims.index(0.8)]


def test_an_approved_entry_is_never_larger_than_the_one_that_was_shown():
    driver = reconciled(approval_timeout=MINUTE)
    driver.signal()
    [shown] = driver.engine.signal_handler.approvals.terms.values()

    [entry] = placed(driver.command("approve", "aaa", price=98.5))  # Nearer its stop.

    assert entry.quantity == shown.plan.quantity


def test_after_a_restart_an_order_in_flight_is_looked_up_and_its_fill_protected(driver):
    [entry] = placed(driver.signal())
    restarted = Driver(EngineState(Account(CAPITAL), deepcopy(driver.engine.positions)), seed=1)

    [query] = restarted.timer().requests
    restarted.answer(query, None)

    assert placed(restarted.fill(entry, 100))[0].role is OrderRole.STOP


def test_a_request_does_not_change_with_later_steps(driver):
    [entry] = placed(driver.signal())

    driver.fill(entry, 100)

    assert entry.status is Status.SENT


def test_order_ids_follow_from_the_seed():
    first, same, other = (placed(reconciled(seed=seed).signal())[0].id for seed in (1, 1, 2))

    assert first == same != other


def test_a_checkpoint_goes_on_as_the_engine_would(driver):
    protected(driver)
    copy = Driver()
    copy.engine = decode_engine(encode_engine(driver.engine))

    for each in driver, copy:
        [query] = each.command("flatten").requests
    out = copy.answer(query, None)

    assert placed(out)
    assert out == driver.answer(query, None)


def test_an_entrys_funds_stay_reserved_until_a_read_whose_buying_power_is_used():
    def reserved():
        return driver.engine.signal_handler.reservations.reserved(SYMBOL, driver.engine.positions)

    driver = reconciled()
    [entry] = placed(driver.signal())
    [stop] = placed(driver.fill(entry, 100))
    outdated = driver.poll()
    driver.report(stop, Status.OPEN)

    driver.answer(outdated, entry.quantity, [stop])
    assert reserved() > 0

    driver.answer(driver.poll(), entry.quantity, [stop])
    assert reserved() == 0
