"""Runs the live daemon as a process with several analysts, and reads what it all uses."""

import json
import os
import signal
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path
from time import monotonic, sleep
from typing import Any

from benchmarks.hurried import SharedClock
from benchmarks.processes import TOKEN, command, options
from tests.exchange.simulator import Simulator
from tests.support.live import keys_on

EXCHANGE = "binanceusdm"

_PLUGIN = """\
from tribunal import Verdict

def trades(market):
    if market.position:
        return Verdict(market.position, "close")
    coin = int(market.symbol.partition("/")[0].removeprefix("C"))
    return Verdict("long", "enter" if (coin + market.time.hour) % 8 == 0 else "hold")

def holds(market):
    return Verdict("long" if market.facts["rsi_14"] > 50 else "short", "hold")
"""
_LONGEST_WAIT_SECONDS = 300


def simulator(clock: SharedClock, markets: int) -> Any:
    """Returns an exchange that also lists the perpetuals C0, C1 and so on, each at 100."""
    sim = Simulator(clock=clock)
    terms = sim.venue(EXCHANGE).terms
    like = terms["LTCUSDT"]
    terms.update({f"C{number}USDT": like._replace(base=f"C{number}") for number in range(markets)})
    return sim


def plugin(name: str, folder: Path, function: str) -> dict[str, object]:
    """Returns the settings of a plug-in. `trades` holds one coin in eight for a candle."""
    (file := folder / "rules.py").write_text(_PLUGIN)
    return {f"analysts.{name}.plugin": f"{file}:{function}"}


def model(provider: str, url: str) -> dict[str, object]:
    """Returns the settings of a model that debates as by default, with a chart."""
    name = {"openai": "gpt-6.1-terra", "anthropic": "claude-sonnet-5-5"}[provider]
    own = {"name": name, "provider": provider, "base_url": url, "api_key": TOKEN}
    return {f"analysts.{provider}.model.{key}": value for key, value in own.items()}


class LiveProcess:
    """Follows the daemon's log. `counts` has each event's count, and each analyst's decisions.

    `last` has each event's latest line, and `outcomes` counts how the decisions ended.
    """

    def __init__(
        self, process: subprocess.Popen[bytes], log: Path, settings: Mapping[str, object]
    ) -> None:
        self.process, self._log, self._settings, self._read = process, log, settings, 0
        self.counts: Counter[str] = Counter()
        self.last: dict[str, dict[str, Any]] = {}
        self.outcomes: Counter[str] = Counter()

    def await_count(self, event: str, count: int) -> None:
        deadline = monotonic() + _LONGEST_WAIT_SECONDS
        while self.read_log()[event] < count:
            if self.process.poll() is not None or monotonic() > deadline:
                raise RuntimeError(f"no {event} {count}: {self._log.read_text()[-3000:]}")
            sleep(0.1)

    def read_log(self) -> Counter[str]:
        with self._log.open("rb") as log:
            log.seek(self._read)
            for line in takewhile(lambda line: line.endswith(b"\n"), log):
                self._read += len(line)
                said = json.loads(line)
                self.counts[said["event"]] += 1
                self.last[said["event"]] = said
                if said["event"] == "decision.made":
                    self.counts[said["analyst"]] += 1
                    self.outcomes[said["rule"] or said["outcome"]] += 1
        return self.counts

    def family(self) -> list[Path]:
        """Returns the folders in /proc of the daemon and then of its children."""
        own = Path(f"/proc/{self.process.pid}")
        children = " ".join(file.read_text() for file in own.glob("task/*/children")).split()
        return [own, *(Path("/proc", pid) for pid in children)]

    def megabytes(self, field: str) -> list[float]:
        """Returns a figure such as `Pss`, or the peak RSS as `VmHWM`, for each of the family."""
        file = "status" if field.startswith("Vm") else "smaps_rollup"
        texts = ((each / file).read_text() for each in self.family())
        return [int(text.partition(f"\n{field}:")[2].split()[0]) / 1024 for text in texts]

    def resume(self) -> None:
        """Lifts any halt, as the owner would."""
        subprocess.run(command(self._settings, "resume", "--live"), check=True, capture_output=True)

    def tasks(self) -> int:
        logged = self.read_log()["tasks"]
        self.process.send_signal(signal.SIGUSR1)
        self.await_count("tasks", logged + 1)
        return self.last["tasks"]["count"]

    def processor_seconds(self) -> float:
        stats = ((each / "stat").read_text().rpartition(")")[2].split() for each in self.family())
        return sum(int(stat[11]) + int(stat[12]) for stat in stats) / os.sysconf("SC_CLK_TCK")


@contextmanager
def live_process(
    folder: Path, sim: Any, data_url: str, settings: Mapping[str, object]
) -> Iterator[LiveProcess]:
    """Yields the daemon once it is ready. Its account is at `sim`, and its clock in `folder`."""
    usual = {
        "state_dir": folder / "state",
        "exchange.base_url": sim.url,
        "live.capital": 10_000,
        "live.probation": "true",
        **{f"live.{name}": key for name, key in keys_on(sim, EXCHANGE).items()},
        "debate.daily_budget": 10**6,
        "debate.daily_tokens": 10**12,
        "feeds.enabled": "false",
        "dashboard.port": 0,
        # With room for every symbol, an entry is sent while the other symbols are being analysed.
        "risk.max_positions": 100,
        "risk.max_loss_at_stop": 0.0005,
        "risk.max_side_risk": 0.05,
        "risk.max_open_risk": 0.05,
        "risk.max_notional": 0.01,
        "risk.max_trades_per_day": 10**6,
        "risk.max_losing_streak": 10**6,
    }
    hurried = [sys.executable, "-m", "benchmarks.hurried", str(folder / "clock"), data_url]
    settings, log = usual | dict(settings), folder / "log"
    running = [*hurried, "run", "--live", *options(settings)]
    with log.open("wb") as errors, subprocess.Popen(running, stderr=errors) as process:
        try:
            daemon = LiveProcess(process, log, settings)
            daemon.await_count("daemon.ready", 1)
            yield daemon
        finally:
            process.terminate()
