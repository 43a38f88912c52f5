"""Runs seeds, each on an emptied store."""

import logging
import sqlite3
from collections import Counter
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import structlog

from adapters.store.queries import Stamp
from adapters.store.store import Store
from adapters.store.tables import METADATA
from tests.simulation.world import World

_MEMORY = Path("/dev/shm")


@contextmanager
def _failing_on_logged_exceptions():
    """A supervisor that swallows a bug must not hide it from the run."""
    caught, before = [], structlog.get_config()

    def note(logger, method, fields):
        if fields.get("exc_info"):
            caught.append(structlog.processors.format_exc_info(logger, method, fields)["exception"])
        raise structlog.DropEvent

    quiet = structlog.make_filtering_bound_logger(logging.ERROR)
    structlog.configure(processors=[note], wrapper_class=quiet)
    try:
        yield caught
    finally:
        structlog.configure(**before)


def simulate(seeds, trace=None):
    """Yields each seed, its violation or None, and a count of what happened."""
    with (
        TemporaryDirectory(dir=_MEMORY if _MEMORY.is_dir() else None) as scratch,
        Store.open(file := Path(scratch) / "books.db", Stamp("live", "simulated")) as store,
        closing(sqlite3.connect(file)) as connection,
        _failing_on_logged_exceptions() as caught,
    ):
        for seed in seeds:
            connection.executescript("".join(f"DELETE FROM {t};" for t in METADATA.tables))
            caught.clear()
            world, violation = World(seed, store, trace), None
            try:
                world.run()
            except AssertionError as failure:
                violation = str(failure)
            happened = world.faults.counts + Counter(
                f"closed by {trade.exit_reason}" for trade in store.trades()
            )
            yield seed, violation or next(iter(caught), None), happened
