import subprocess
import sys

import pytest

from tribunal.adapters.exchange.loaded import STREAMING
from tribunal.adapters.live.connect import ADAPTERS

EVERY_EXCHANGE = """
import gc
import ccxt
from tribunal.adapters.exchange.loaded import exchange_class

assert not [kind for kind in gc.get_objects() if type(kind) is type and kind.__name__ == "kraken"]
for name in ccxt.exchanges:
    assert exchange_class(name, streams=False).__name__ == name
"""


def test_every_live_exchange_keeps_its_streams():
    assert STREAMING.issuperset(ADAPTERS)


@pytest.mark.slow
def test_an_unused_exchange_is_freed_and_each_can_be_loaded_again():
    subprocess.run([sys.executable, "-c", EVERY_EXCHANGE], check=True, timeout=120)
