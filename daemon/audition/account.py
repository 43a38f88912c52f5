"""Brings the paper account's record up to date with the auditions, with or without a daemon."""

import asyncio
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from filelock import FileLock, Timeout
from msgspec.structs import replace

from tribunal.adapters.clock import wall_clock
from tribunal.adapters.store.engines import InUse
from tribunal.daemon.operations.auditions import POLL_SECONDS, AuditionFolder
from tribunal.daemon.settings.root import Settings
from tribunal.daemon.startup.restore import open_state
from tribunal.daemon.state import keeping_owner, read_store
from tribunal.domain.errors import StorageFailed, TribunalError, Unavailable
from tribunal.domain.records import Document
from tribunal.domain.status import OVERVIEW, Overview, Spend
from tribunal.domain.time import Millis
from tribunal.domain.trading.account import Account, Mode
from tribunal.risk.record.history import one_for_each_name
from tribunal.risk.record.state import TRUST, TrustState
from tribunal.risk.record.track import TrackRecord
from tribunal.risk.standing import ranked

_LOOKS = 40


@contextmanager
def one_at_a_time(settings: Settings) -> Iterator[None]:
    """Two runs at once could answer the same days as one try, or raise each other's bar."""
    file = settings.state_dir / "audition.lock"
    with ExitStack() as held:
        try:
            held.enter_context(FileLock(file, blocking=False))
        except Timeout:
            raise InUse(
                "Another audition is under way with this state_dir. Wait for it, or stop it: "
                "it resumes later."
            ) from None
        except OSError as error:
            raise StorageFailed(f"Cannot write {file}: {error.strerror}.") from error
        yield


async def updated_record(settings: Settings) -> TrackRecord:
    """Return the record once its store holds every audition. A running daemon does the saving."""
    auditions, settings = AuditionFolder(settings).read_changed(), _of_paper(settings)
    for _ in range(_LOOKS):
        try:
            with keeping_owner(settings, "paper"), open_state(settings, "paper") as state:
                assert state.store
                saved, now = state.engine_state, wall_clock()
                record = TrackRecord(settings.risk, saved.trust, saved.pending)
                if taken := [r for one in auditions for r in record.take_audition(one, now)]:
                    last = state.store.document(OVERVIEW, Overview)
                    overview = _overview_with(record, last, saved.account, settings, now)
                    state.store.commit([*taken, Document(OVERVIEW, overview)])
                return record
        except InUse:
            record = TrackRecord(settings.risk, stored_states(settings, "paper"))
            if all(map(record.has_taken, auditions)):
                return record
        await asyncio.sleep(POLL_SECONDS / 4)
    raise Unavailable(
        "The running paper daemon has not taken up the audition. It must be of this version and "
        "have the same state_dir: see `tribunal logs`, or stop it and try again."
    )


def _overview_with(
    record: TrackRecord, last: Overview | None, account: Account, settings: Settings, now: Millis
) -> Overview:
    """Return what commands show until a daemon runs. Only that can say what each may trade."""
    standings = tuple(ranked(record.standings()))
    best, exchange = standings[0].analyst, settings.exchange.id
    if last is None:
        return Overview(
            "paper", False, exchange, (), now, account, (), best, standings, Spend(), now
        )
    return replace(last, analyst=best, standings=standings, sizes={}, probation="")


def count_tries(settings: Settings) -> int:
    """Return the tries that a live account would count, which include paper's.

    An audition stops at its bar, so a lower one would leave live trading short of proof.
    """
    states = stored_states(_of_paper(settings), "paper") + stored_states(settings, "live")
    record = TrackRecord(settings.risk, one_for_each_name(states))
    for audition in AuditionFolder(settings).read_changed():
        record.take_audition(audition, wall_clock())
    return record.tries


def stored_states(settings: Settings, mode: Mode) -> list[TrustState]:
    """Return the account's records, or none if it has no store that can be read."""
    with suppress(TribunalError), read_store(settings, mode, history=False) as store:
        return list(store.documents(TRUST, TrustState).values())
    return []


def _of_paper(settings: Settings) -> Settings:
    """A `store.url` without {mode} holds one account. Unless that is paper, it is left for live."""
    url = settings.store.url
    if url is None or "{mode}" in url.get_secret_value():
        return settings
    with suppress(TribunalError), read_store(settings, "paper", history=False):
        return settings
    return settings.model_copy(update={"store": settings.store.model_copy(update={"url": None})})
