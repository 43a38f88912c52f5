"""Times `tribunal replay` against peers, against the first release, and on ten times the work.

Each time is processor time, from reading the files to the summary, with start-up taken off.
"""

import json
import resource
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import peers, replay_files
from benchmarks.harness import Result

ROUNDS = 2
CANDLES = 500_000
RELEASE = "6c378e1"
SETTINGS = {
    "risk.trust": "claimed",
    "risk.breakers": "false",
    "risk.max_positions": 20,
    "risk.max_open_risk": 0.1,
    "risk.max_side_risk": 0.1,
    "risk.max_loss_at_stop": 0.002,
    "risk.leverage": 3,
}
"""Limits are out of the way, so that nearly every call to enter is traded."""

_SMALL_STAKE = "--set=risk.max_loss_at_stop=0.0002"
"""Thousands of random trades at a larger stake would lose the account in fees."""

Timed = Callable[[], tuple[float, int]]
"""Does some work, and returns its seconds and its count of trades."""


class Command:
    """Times one version of `tribunal replay`, which `module` starts from the folder `where`."""

    def __init__(self, module: str, where: Path, trifle: list[object]) -> None:
        self._module, self._where = module, where
        # The first run may compile, and each after it is almost all start-up.
        self._start_up = min(self._run(trifle)[0] for _ in range(1 + ROUNDS))

    def __call__(self, arguments: list[object]) -> tuple[float, int]:
        seconds, trades = self._run(arguments)
        return seconds - self._start_up, trades

    def _run(self, arguments: list[object]) -> tuple[float, int]:
        options = [f"--set={key}={value}" for key, value in SETTINGS.items()]
        words = [sys.executable, "-m", self._module, "replay", "--json", *options]
        before = _seconds_of_children()
        done = subprocess.run(
            [*words, *map(str, arguments)], cwd=self._where, check=True, capture_output=True
        )
        return _seconds_of_children() - before, json.loads(done.stdout)["trades"]


def measure() -> list[Result]:
    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        trifle, _ = replay_files.brackets(scratch / "trifle", 500, 30)
        ours = Command("tribunal.daemon", scratch, trifle)
        released = Command("daemon", _unpack(RELEASE, scratch / "release"), trifle)
        year = replay_files.panel(scratch / "year", coins=20, days=365)
        (now, then), trades = _same_work(partial(ours, year), partial(released, year))
        work = f"a year of 20 coins and {trades:,} trades in {now:.1f} s"
        return [
            Result.at_least(f"{work}, times as fast as {RELEASE}", then / now, 3),
            *_against_peers(ours, scratch),
            *_ten_times(ours, scratch),
        ]


def _against_peers(ours: Command, scratch: Path) -> Iterator[Result]:
    """The first peer of each case sets the target. Another is given beside it."""
    for every, names in ((225, ["backtesting"]), (30, ["jesse", "backtesting"])):
        arguments, file = replay_files.brackets(scratch / f"one-in-{every}", CANDLES, every)
        others = [partial(peers.run, name, file) for name in names]
        (own, *theirs), trades = _same_work(partial(ours, [*arguments, _SMALL_STAKE]), *others)
        work = f"{CANDLES:,} candles and {trades:,} trades in {own:.1f} s"
        for name, seconds in zip(names[1:], theirs[1:], strict=True):
            work += f" ({seconds / own:.2f} times as fast as {name})"
        yield Result.at_least(f"{work}, times as fast as {names[0]}", theirs[0] / own, 2)


def _ten_times(ours: Command, scratch: Path) -> Iterator[Result]:
    usual = {"coins": 20, "days": 60, "analysts": 1}
    sizes = [usual, *(usual | {name: 10 * size} for name, size in usual.items())]
    inputs = [replay_files.panel(scratch / f"size-{n}", **size) for n, size in enumerate(sizes)]
    (small, _), *larger = _best(*(partial(ours, arguments) for arguments in inputs))
    for (name, size), (seconds, _) in zip(usual.items(), larger, strict=True):
        yield Result.at_most(
            f"{10 * size} {name} against {size}, times as long", seconds / small, 12
        )


def _same_work(*runs: Timed) -> tuple[list[float], int]:
    """Returns each run's best seconds and the first's trades, which all must nearly match."""
    seconds, trades = zip(*_best(*runs), strict=True)
    assert max(trades) <= 1.02 * min(trades), trades
    return list(seconds), trades[0]


def _best(*runs: Timed) -> list[tuple[float, int]]:
    """The runs take turns, so that a noisy moment falls on all alike."""
    rounds = [[run() for run in runs] for _ in range(ROUNDS)]
    return [min(own) for own in zip(*rounds, strict=True)]


def _unpack(commit: str, folder: Path) -> Path:
    folder.mkdir()
    root = Path(__file__).parents[1]
    archive = subprocess.check_output(["git", "archive", commit], cwd=root)
    subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
    return folder


def _seconds_of_children() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime
