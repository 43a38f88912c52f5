import subprocess
import sys

import pytest

SCRIPT = """
import asyncio
from numba.core.dispatcher import Dispatcher
from tests.support.walks import walk
from tribunal.daemon.replay.market import SymbolHistory, bare_instrument
from tribunal.daemon.replay.run import Replay
from tribunal.daemon.settings.root import Settings
from tribunal.risk.record import edge, moves, proof, scoring, settlement, track

def loaded():
    things = [one for module in (edge, moves, proof, scoring, settlement)
              for one in vars(module).values()]
    return {one: len(one.signatures) for one in things if isinstance(one, Dispatcher)}

track.warm_up()
before = loaded()
asyncio.run(Replay(Settings(), [SymbolHistory(bare_instrument("SIM"), walk(400))]).run())
assert before and loaded() == before, (before, loaded())
"""


@pytest.mark.slow
def test_after_the_warm_up_scoring_loads_no_kernel_that_would_hold_up_orders(pytestconfig):
    subprocess.run(
        [sys.executable, "-c", SCRIPT], check=True, cwd=pytestconfig.rootpath, timeout=180
    )
