"""Keeps each audition in a file, from which every account of the state directory takes it."""

import asyncio
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import TypeAlias

import msgspec
from msgspec.structs import replace

from tribunal.adapters.threads import in_thread
from tribunal.daemon.api import DaemonApi
from tribunal.daemon.settings.root import Settings
from tribunal.domain.trading.account import Mode
from tribunal.risk.record.audition import Audition, source_of

POLL_SECONDS = 2.0
LARGEST_BYTES = 100_000_000

ReportHealth: TypeAlias = Callable[[str, str | None], None]
"""Takes a part of the daemon, and why it is failing, or None if it works."""


class AuditionFolder:
    """The files are named by id, which begins with the time, so the first answer is read first.

    A file that cannot be read is passed over, and `damaged` says why.
    """

    def __init__(self, settings: Settings) -> None:
        self.path = settings.state_dir / "auditions"
        self.damaged: dict[Path, str] = {}
        self._versions: dict[Path, tuple[int, int]] = {}

    def write(self, audition: Audition) -> None:
        from tribunal.adapters.history.writing import replacing  # Spares the daemon Polars.

        with replacing(self.path / f"{audition.id}.json") as draft:
            draft.write_bytes(msgspec.json.encode(audition))

    def read_changed(self) -> list[Audition]:
        """Return the auditions that are new, or have changed, since the last call."""
        files, changed = sorted(self.path.glob("*.json")), []
        self.damaged = {file: why for file, why in self.damaged.items() if file in files}
        self._versions = {file: seen for file, seen in self._versions.items() if file in files}
        for file in files:
            try:
                status = file.stat()
                if (version := (status.st_size, status.st_ctime_ns)) != self._versions.get(file):
                    self._versions[file] = version
                    changed.append(_read(file, status.st_size))
                    self.damaged.pop(file, None)
            except (OSError, ValueError, RecursionError) as error:
                self.damaged[file] = (
                    f"{file} cannot be read as an audition ({error}), and is passed over. "
                    "Restore it, or move it elsewhere."
                )
        return changed


def _read(file: Path, size: int) -> Audition:
    if size > LARGEST_BYTES or not file.is_file():
        raise ValueError(f"it is not a file of at most {LARGEST_BYTES:,} bytes")
    audition = msgspec.json.decode(file.read_bytes(), type=Audition)
    if audition.id != file.stem:
        raise ValueError("it is not named after its id")
    return audition


def candle_source(settings: Settings) -> str:
    """Name where candles are downloaded from. A `base_url` may be a simulator, so it is apart."""
    name, url = settings.exchange.id, settings.exchange.base_url
    return f"{name}-{sha256(url.encode()).hexdigest()[:8]}" if url else name


async def follow_auditions(
    api: DaemonApi, settings: Settings, mode: Mode, report_health: ReportHealth
) -> None:
    """Hand the running daemon each audition, as it begins and as it grows.

    A live account counts every try, but believes only the candles of its own exchange.
    """
    folder, own = AuditionFolder(settings), candle_source(settings)
    while True:
        for audition in await in_thread(folder.read_changed):
            believed = mode == "paper" or source_of(audition.id) == own
            api.submit_audition(audition if believed else replace(audition, results=()))
        report_health("audition folder", next(iter(folder.damaged.values()), None))
        await asyncio.sleep(POLL_SECONDS)
