"""Times the inspecting commands as processes, on both databases, and the store's commits."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import large_state
from benchmarks.harness import Result, best_times
from tests.support import records
from tribunal.adapters.store.queries import StoreIdentity
from tribunal.adapters.store.store import Store
from tribunal.domain.records import Document
from tribunal.domain.trading.account import ACCOUNT

COMMANDS = ("--help", "status", "trades", "why", "analysts", "report", "logs", "logs --level error")


def measure() -> list[Result]:
    with TemporaryDirectory() as directory:
        results = _commits(Path(directory))
        for size, days in large_state.SIZES.items():
            results += time_commands(large_state.build(Path(directory, size), days).state_dir, size)
    return results


def time_commands(state_dir: Path, size: str) -> list[Result]:
    def tribunal(command: str) -> None:
        words = [sys.executable, "-m", "tribunal.daemon", *command.split()]
        environment = os.environ | {"TRIBUNAL_STATE_DIR": str(state_dir)}
        subprocess.run(words, env=environment, check=True, capture_output=True)

    calls = [partial(tribunal, command) for command in COMMANDS]
    return [
        Result.at_most(f"{command} on the {size} database, s", seconds, 1)
        for command, seconds in zip(COMMANDS, best_times(*calls, rounds=5), strict=True)
    ]


def _commits(directory: Path) -> list[Result]:
    """A durable commit must wait for the disk, so that wait is timed bare and taken off."""
    trade, account = records.an_open_trade(), records.an_overview().account
    small = [records.a_decision(), records.a_forecast(), trade, Document(ACCOUNT, account)]
    many = [records.a_decision(f"{number:012x}") for number in range(100_000)]
    with (
        Store.open(directory / "commits.db", StoreIdentity("paper", "none")) as store,
        closing(sqlite3.connect(directory / "bare.db", isolation_level=None)) as bare,
    ):
        bare.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; CREATE TABLE t (n)")
        ours, disk = best_times(
            partial(store.commit, small),
            partial(bare.execute, "INSERT INTO t VALUES (1)"),
            rounds=200,
        )
        [bulk] = best_times(partial(store.commit, many), rounds=2)
    return [
        Result.at_most(
            "commit of 4 records, ms beyond a bare synced write", 1000 * (ours - disk), 1
        ),
        Result.at_most("commit of 100,000 decisions, s", bulk, 3),
    ]
