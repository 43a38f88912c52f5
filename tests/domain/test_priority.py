import asyncio

from tests.simulation.clock import VirtualLoop
from tribunal.domain.priority import behind_orders, heavy_work, order_work


def heavy_work_begins(order_seconds):
    """When two pieces of a second each begin, if an order was sent just before them."""

    async def order():
        with order_work():
            await asyncio.sleep(order_seconds)

    async def piece():
        async with heavy_work():
            began = asyncio.get_running_loop().time()
            await asyncio.sleep(1)
            return began

    async def all_three():
        return (await asyncio.gather(order(), piece(), piece()))[1:]

    with asyncio.Runner(loop_factory=VirtualLoop) as runner:
        return runner.run(all_three())


def test_heavy_work_waits_for_an_order_and_then_goes_one_piece_at_a_time():
    assert heavy_work_begins(0.25) == [0.25, 1.25]


def test_an_order_that_hangs_holds_heavy_work_back_for_only_a_second():
    assert heavy_work_begins(30) == [1, 2]


async def test_a_call_to_a_model_waits_for_an_order_but_not_for_a_chart():
    async with heavy_work():
        with order_work():
            call = asyncio.create_task(behind_orders())
            await asyncio.sleep(0.01)
            assert not call.done()
        await asyncio.wait_for(call, 5)
