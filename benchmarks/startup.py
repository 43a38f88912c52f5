"""The daemon as a process, against the simulator: time to ready, and resident memory."""

from tempfile import TemporaryDirectory
from time import perf_counter

from benchmarks import peers
from benchmarks.harness import Result, megabytes
from benchmarks.processes import SYMBOLS, await_event, daemon, on_loopback
from tests.exchange.simulator import Simulator
from tests.support.model_server import ModelServer


def measure() -> list[Result]:
    with Simulator().threaded() as sim, ModelServer() as model, TemporaryDirectory() as state:
        settings = on_loopback(state, sim.url, model.url)
        with daemon(settings) as process:
            for _ in SYMBOLS:
                await_event(process, "decision.made")
            resident = megabytes(process.pid, "VmRSS")
        ours, theirs = [], []
        for _ in range(4):
            start = perf_counter()
            with daemon(settings) as process:
                await_event(process, "daemon.ready")
                ours.append(perf_counter() - start)
            theirs.append(peers.freqtrade_import_seconds())
    name = "start to ready with a model, in imports of freqtrade's bot"
    return [
        Result.at_most(name, min(ours) / min(theirs), 1),
        Result.at_most("resident memory after debating ten symbols, MB", resident, 330),
    ]
