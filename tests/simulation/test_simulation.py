import pytest

from daemon.engine.halts import Halts
from daemon.engine.position import absence, executor, ledger, post, reconcile
from daemon.runtime.desk import Desk
from domain.trading.order import Purpose, Status
from tests.simulation.runner import simulate


def test_the_invariants_hold_through_seeded_faults():
    assert [(seed, fault) for seed, fault, _ in simulate(range(20)) if fault] == []


def test_a_sale_by_hand_is_found_though_a_lagging_list_still_showed_the_stop():
    [(_, fault, happened)] = simulate([1264])

    assert (fault, happened["closed by external"]) == (None, 1)


def test_after_an_outage_an_exit_spares_what_the_owner_added_while_our_stop_filled():
    [(_, fault, happened)] = simulate([3150])

    assert (fault, bool(happened["owner_adds"] and happened["outage"])) == (None, True)


def test_a_restart_on_a_full_disk_waits_for_unjournalled_orders_to_be_listed():
    [(_, fault, happened)] = simulate([6017])

    assert (fault, all(happened[kind] for kind in ("crash", "disk", "lag"))) == (None, True)


def test_a_fill_taken_in_part_for_the_owners_is_booked_whole_once_its_order_is_known():
    [(_, fault, happened)] = simulate([10140])

    assert (fault, all(happened[kind] for kind in ("owner_adds", "lost_reply"))) == (None, True)


def test_a_run_replays_exactly_from_its_seed():
    def events():
        heard = []
        [_] = simulate([7], lambda seconds, event, out: heard.append((seconds, repr(out))))
        return heard

    first = events()
    assert len(first) > 500
    assert events() == first


def resend_on_timeout(patch):
    call = Desk._call

    async def twice(desk, request):
        event = await call(desk, request)
        reports = event.update.reports if hasattr(event, "update") else ()
        timed_out = any(report.status is Status.UNKNOWN for report in reports)
        return await call(desk, request) if timed_out else event

    patch.setattr(Desk, "_call", twice)


def skip_the_stop(patch):
    place = executor.Executor._place
    patch.setattr(
        executor.Executor,
        "_place",
        lambda self, *orders: orders[0].purpose is Purpose.STOP or place(self, *orders),
    )


def book_a_fill_twice(patch):
    def forgetful(trade, update, now, out):
        trade.foreign_fills += [fill for fill in update.fills if fill in trade.fills]
        return ledger.fold(trade, update, now, out)

    patch.setattr(post, "fold", forgetful)


def believe_the_first_not_found(patch):
    patch.setattr(absence.Absences, "_outwaited", lambda *_: True)


def enter_while_paused(patch):
    patch.setattr(Halts, "refusals", lambda _: [])


def leave_the_sibling_resting(patch):
    cancel = executor.Executor._cancel

    def forget(self, orders):
        for order in orders:
            if order.purpose is Purpose.TARGET and order.status is Status.OPEN:
                order.status = Status.CANCELED
        cancel(self, orders)

    patch.setattr(executor.Executor, "_cancel", forget)


def sell_the_owners_coins(patch):
    patch.setattr(reconcile, "_stop_removed_by_owner", lambda _: False)


@pytest.mark.parametrize(
    ("bug", "invariant"),
    [
        (resend_on_timeout, 1),
        (believe_the_first_not_found, 2),
        (book_a_fill_twice, 3),
        (skip_the_stop, 4),
        (leave_the_sibling_resting, 5),
        (enter_while_paused, 6),
        (sell_the_owners_coins, 7),
    ],
)
def test_a_deliberate_bug_is_caught(monkeypatch, bug, invariant):
    bug(monkeypatch)

    faults = (fault or "" for _, fault, _ in simulate(range(40, 240)))

    assert any(fault.startswith(f"invariant {invariant} ") for fault in faults)
