import pytest

from tests.simulation import bugs
from tests.simulation.invariants import Checks
from tests.simulation.life import CAPITAL
from tests.simulation.owner import Owner
from tests.simulation.runner import simulate
from tribunal.adapters.store.queries import StoreIdentity
from tribunal.adapters.store.store import Store
from tribunal.daemon.runtime.trader import Trader
from tribunal.daemon.startup.restore import load_engine_state
from tribunal.domain.trading.trade import Trade


def story(seed, fork=None):
    heard = []
    simulate(seed, lambda seconds, _, *what: heard.append((seconds, repr(what))), fork)
    return heard


def test_the_invariants_hold_through_every_kind_of_fault():
    violations, counts = zip(*map(simulate, range(20)), strict=True)

    assert set(violations) == {None}
    assert set().union(*counts) >= {
        *("route_fails", "route_hangs", "store_hangs", "store_fails", "model_hangs", "throttled"),
        *("changed_terms", "clock_step", "restore", "crash", "outage", "closed by flatten"),
        *("outside_signal", "new_universe", "outranked"),
    }


def test_a_run_replays_exactly_and_another_future_leaves_its_past_alone():
    first, forked = story(7), story(7, fork=150)
    past = [line for line in first if line[0] < 150]

    assert len(past) > 200
    assert forked[: len(past)] == past
    assert forked != first


def test_state_that_changes_outside_a_step_is_caught_by_the_journals_replay(monkeypatch):
    on_timer = Trader.on_timer

    def meddling(trader):
        trader.engine.account.errors += 1
        on_timer(trader)

    monkeypatch.setattr(Trader, "on_timer", meddling)

    assert simulate(0)[0].startswith("the journal does not replay")


def test_the_store_in_memory_gives_back_what_the_real_one_does(monkeypatch, tmp_path):
    journalled, compared = Checks.journalled, []

    def mirror(checks, records):
        journalled(checks, records)
        store.commit(records)
        traded = any(isinstance(record, Trade) for record in records)
        if traded and store.open_trades() and store.last_closed_trades():
            compared.append(
                (load_engine_state(store, CAPITAL), load_engine_state(checks._world.disk, CAPITAL))
            )

    monkeypatch.setattr(Checks, "journalled", mirror)
    monkeypatch.setattr(Owner, "restore", lambda _: None)
    with Store.open(
        tmp_path / "books.db", StoreIdentity("live", "simulated"), durable=False
    ) as store:
        simulate(0)

    assert compared
    for real, simulated in compared:
        assert real.account == simulated.account
        for part in ("open_trades", "last_trades", "trust", "pending"):
            assert sorted(map(repr, getattr(real, part))) == sorted(
                map(repr, getattr(simulated, part))
            )


@pytest.mark.parametrize(
    ("bug", "invariant", "first_seed"),
    [
        (bugs.wait_for_a_whole_venue_state, 10, 178),
        (bugs.wait_for_the_store, 10, 13),
        (bugs.keep_the_old_terms, 4, 147),
        (bugs.follow_the_wall_clock, 12, 2),
        (bugs.know_only_the_database, 7, 31),
        (bugs.take_a_refusal_as_unknown, 2, 9),
        (bugs.resend_on_timeout, 1, 5),
        (bugs.believe_the_first_not_found, 2, 33),
        (bugs.book_a_fill_twice, 3, 0),
        (bugs.skip_the_stop, 4, 0),
        (bugs.leave_the_sibling_resting, 5, 4),
        (bugs.enter_while_paused, 6, 6),
        (bugs.reserve_no_margin, 6, 2),
        (bugs.sell_the_owners_coins, 7, 10),
        (bugs.decide_on_the_forming_candle, 8, 0),
        (bugs.quote_the_venues_error_whole, 9, 0),
        (bugs.cancel_the_stop_before_the_exit, 11, 0),
        (bugs.show_the_wanted_stop, 12, 0),
        (bugs.cycle_at_the_minute_of_the_start, 12, 0),
        (bugs.never_recover, 12, 1),
    ],
)
def test_a_deliberate_bug_is_caught(monkeypatch, bug, invariant, first_seed):
    """The first seed catches it today. Later ones serve if a change sends that run another way."""
    bug(monkeypatch)
    seeds, named = range(first_seed, first_seed + 200), f"invariant {invariant} "

    seed = next((seed for seed in seeds if (simulate(seed)[0] or "").startswith(named)), None)

    assert seed is not None
    monkeypatch.undo()
    assert simulate(seed)[0] is None
