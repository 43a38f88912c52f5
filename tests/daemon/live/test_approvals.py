import pytest

from tribunal.domain.records import Command
from tribunal.domain.time import MINUTE

pytestmark = pytest.mark.parametrize("daemon", ["binanceusdm"], indirect=True)


async def a_waiting_entry(daemon, minutes=5):
    await daemon.start(live={"approval_minutes": minutes})
    await daemon.next_cycle()
    (entry,) = daemon.trader.overview().waiting
    return entry


def send(daemon, verb, subject=""):
    return daemon.trader.submit_command(Command(verb, "cli", subject))


async def test_an_approval_while_paused_leaves_the_entry_waiting_and_a_decline_ends_it(daemon):
    entry = await a_waiting_entry(daemon)
    assert 0 < entry.deadline - daemon.clock.now <= 5 * MINUTE

    await send(daemon, "pause")
    assert not (await send(daemon, "approve", entry.id)).accepted
    assert daemon.trader.overview().waiting == (entry,)

    assert (await send(daemon, "decline", entry.id)).accepted
    assert not (await send(daemon, "decline", entry.id)).accepted
    assert daemon.books.refusals == {"approval": 1}
    assert not daemon.trader.overview().positions


async def test_one_entry_waits_on_a_symbol(daemon):
    first = await a_waiting_entry(daemon, minutes=120)

    await daemon.next_cycle()

    (second,) = daemon.trader.overview().waiting
    assert second.id != first.id
    assert daemon.books.refusals == {"approval": 1}


async def test_an_answer_that_names_no_entry_does_nothing(daemon):
    entry = await a_waiting_entry(daemon)

    answers = [await send(daemon, verb) for verb in ("approve", "decline")]

    assert [answer.accepted for answer in answers] == [False, False]
    assert daemon.trader.overview().waiting == (entry,)
