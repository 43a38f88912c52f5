"""Finding a mode's database from the settings."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from adapters.store.queries import Queries, Stamp, Stored
from daemon.logs.redaction import spellings
from daemon.reports.wording import other_account
from daemon.settings.root import Settings
from domain.errors import TribunalError
from domain.trading.account import Mode

if TYPE_CHECKING:
    from adapters.store.store import Store

SIMULATED = "a simulated or replayed market"


def open_store(settings: Settings, mode: Mode, simulated: bool = False) -> "Store":
    """For the one process that trades. A simulated market never goes into `store.url`."""
    from adapters.store.store import Store

    file = settings.make_directory(mode) / "tribunal.db"
    if simulated:
        return Store.open(file, Stamp(settings.account(mode), SIMULATED), durable=False)
    stamp = Stamp(settings.account(mode), settings.exchange.id)
    return Store.open(_location(settings, mode), stamp, spellings(settings.secrets()))


def read_store(settings: Settings, mode: Mode) -> Queries:
    try:
        queries = Queries.existing(_location(settings, mode), settings.account(mode))
    except PermissionError:
        raise TribunalError(
            f"You may not read {settings.directory(mode)}. Run this as its owner, or with sudo."
        ) from None
    if queries is None:
        start = "run --live" if mode == "live" else "run"
        place = "that store.url" if settings.store.url else settings.directory(mode)
        raise TribunalError(
            f"There is no {settings.account(mode)} state in {place}. `tribunal {start}` makes it. "
            + other_account(mode)
        )
    return queries


def paper_documents(settings: Settings, prefix: str, kind: type[Stored]) -> dict[str, Stored]:
    """What paper has earned, for live to start from. A simulated market earns nothing.

    Trouble with the paper store is only logged: it must not keep live from its positions.
    """
    import structlog  # The inspecting commands are quicker without it.

    log = structlog.get_logger()
    try:
        paper = Queries.existing(_location(settings, "paper"), "paper")
        if paper is None:
            return {}
        with paper:
            simulated = paper.stamp() == Stamp("paper", SIMULATED)
            return {} if simulated else paper.documents(prefix, kind)
    except (TribunalError, OSError) as trouble:
        log.warning("inheritance.failed", cause=str(trouble))
        return {}


@contextmanager
def keeping_owner(settings: Settings, mode: Mode) -> Iterator[None]:
    """Hand what root creates to the directory's owner, or the service could not start again."""
    directory = settings.directory(mode)
    try:
        yield
    finally:
        if os.geteuid() == 0 and directory.is_dir() and (owner := directory.stat()).st_uid:
            for path in directory.iterdir():
                # That owner could plant a link to one of root's own files.
                if (found := path.lstat()).st_uid == 0 and found.st_nlink == 1:
                    os.lchown(path, owner.st_uid, owner.st_gid)


def _location(settings: Settings, mode: Mode) -> str | Path:
    if settings.store.url is None:
        return settings.directory(mode) / "tribunal.db"
    return settings.store.url.get_secret_value().replace("{mode}", settings.account(mode))
