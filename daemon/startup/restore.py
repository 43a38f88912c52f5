"""Reads what the last run left, or as much of it as a damaged store gives up."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from decimal import Decimal
from functools import partial
from typing import TypeVar

from msgspec import Struct

from tribunal.adapters.paper.venue import PAPER, PaperAccount
from tribunal.adapters.store.engines import InUse
from tribunal.adapters.store.queries import Queries
from tribunal.adapters.store.store import Store
from tribunal.adapters.threads import start_thread
from tribunal.daemon.engine.approvals import AWAITING, PendingApprovals
from tribunal.daemon.engine.core import EngineState
from tribunal.daemon.operations.auditions import candle_source
from tribunal.daemon.settings.root import Settings
from tribunal.daemon.state import open_store, paper_documents, pause_marker, salvage_store
from tribunal.domain.analysis.decision import Outcome
from tribunal.domain.errors import BadInput, StorageFailed
from tribunal.domain.market.universe import UNIVERSE, Universe
from tribunal.domain.money import ZERO, exact
from tribunal.domain.records import Document, Record
from tribunal.domain.time import Millis
from tribunal.domain.trading.account import ACCOUNT, Account, AnalystTotals, Mode
from tribunal.risk.record.audition import believed_live
from tribunal.risk.record.history import one_for_each_name, rebuild
from tribunal.risk.record.state import TRUST, TrustState
from tribunal.risk.record.track import document_of
from tribunal.strategies.debate import budget, memory

Found = TypeVar("Found")

RUN = "run"
"""The key of the latest `DaemonRun` in the store."""

OPENING_SECONDS = 10.0
_BRIEF_SECONDS = 3.0
_REBUILT_FORECASTS = 100_000


class DaemonRun(Struct, frozen=True):
    """One run of the daemon. A kill or a crash leaves it without `stopped`."""

    started: Millis
    stopped: Millis | None = None


class RestoredState(Struct, frozen=True):
    """What a daemon starts from. With no `store` nothing can be kept, and `damage` says why.

    `recent` holds the records that the debate remembers, oldest first. `upgrade` is a migration
    that is still running; once it ends, the state can be opened again.
    """

    engine_state: EngineState
    store: Store | None = None
    damage: str = ""
    paper: PaperAccount | None = None
    spent: Mapping[str, budget.SpendLedger] = {}
    recent: Sequence[Record] = ()
    last_run: DaemonRun | None = None
    upgrade: Future[None] | None = None
    universe: Universe | None = None


@contextmanager
def open_state(settings: Settings, mode: Mode) -> Iterator[RestoredState]:
    """Opens the store and reads it. Live goes on without one that fails, for its stops' sake."""
    state = _open(settings, mode) if mode == "paper" else _open_or_salvage(settings)
    try:
        yield state
    finally:
        if state.store:
            _briefly(state.store.close)


def is_mended(settings: Settings) -> bool:
    """Says whether the live store can be opened and read. It may hang."""
    try:
        _close(_open(settings, "live"))
    except (StorageFailed, BadInput, OSError):
        return False
    return True


def keep_pause(settings: Settings, mode: Mode) -> bool:
    """Leaves the next start a pause that the store could not take. Says whether that worked."""
    return _succeeds(pause_marker(settings, mode).touch)


def drop_pause(settings: Settings, mode: Mode) -> bool:
    """Undoes `keep_pause`. Says whether that worked."""
    return _succeeds(partial(pause_marker(settings, mode).unlink, missing_ok=True))


def read_state(settings: Settings, mode: Mode, store: Store) -> RestoredState:
    if mode == "paper":
        engine_state = load_engine_state(store, settings.paper.equity)
    else:
        earned = _briefly(lambda: paper_documents(settings, TRUST, TrustState)) or {}
        inherited = [believed_live(state, candle_source(settings)) for state in earned.values()]
        engine_state = load_engine_state(store, settings.live.capital or ZERO, inherited)
    newest_first: list[Record] = [
        *store.decisions(memory.REFUSALS, outcome=Outcome.REFUSED),
        *store.trades(memory.TRADES),
        *store.scored_forecasts(memory.FORECASTS),
    ]
    return RestoredState(
        engine_state,
        store,
        paper=store.document(PAPER, PaperAccount),
        spent=store.documents(budget.KEY, budget.SpendLedger),
        recent=newest_first[::-1],
        last_run=store.document(RUN, DaemonRun),
        universe=store.document(UNIVERSE, Universe),
    )


def load_engine_state(
    store: Queries, capital: Decimal, inherited: Sequence[TrustState] = ()
) -> EngineState:
    """Reads the engine's state. Inherited track records compete with the store's own."""
    states = [*inherited, *store.documents(TRUST, TrustState).values()]
    account = _account(store, capital)
    if (account.trades or account.model_cost) and not account.analysts:
        _total_by_analyst(store, account)
    return EngineState(
        account,
        store.open_trades(),
        [trade for trade in store.last_closed_trades() if trade.fills],
        one_for_each_name(states),
        store.pending_forecasts(),
        (store.document(AWAITING, PendingApprovals) or PendingApprovals()).decisions,
    )


def _rebuild_records(store: Store) -> None:
    """Makes track records from the scored forecasts of an account that has none: an upgrade."""
    if store.documents(TRUST, TrustState):
        return
    if states := rebuild(store.scored_forecasts(_REBUILT_FORECASTS)):
        store.commit([document_of(state) for state in states])


def _account(store: Queries, capital: Decimal) -> Account:
    account = store.document(ACCOUNT, Account) or Account(capital)
    account.capital = capital or account.capital
    return account


def _total_by_analyst(store: Queries, account: Account) -> None:
    """Fills in the totals that format 1 did not keep. Its bill goes to the analyst last asked."""
    for (version, net_r, _), (_, profit) in zip(
        store.trade_results(), store.profits(), strict=True
    ):
        totals = account.analysts.setdefault(version.rpartition("@")[0], AnalystTotals())
        totals.trades += 1
        totals.net_r += net_r
        totals.net_pnl += exact(profit)
    for decision in store.decisions(1):
        account.totals_of(decision.analyst).model_cost = account.model_cost


def _open(
    settings: Settings, mode: Mode, before_upgrade: Callable[[Queries], None] = lambda _: None
) -> RestoredState:
    with ExitStack() as on_failure:
        store = on_failure.enter_context(open_store(settings, mode, before_upgrade=before_upgrade))
        _rebuild_records(store)
        state = read_state(settings, mode, store)
        if (marker := pause_marker(settings, mode)).exists():
            state.engine_state.account.paused = True
            with suppress(StorageFailed, OSError):  # The marker then stays for the next start.
                store.commit([Document(ACCOUNT, state.engine_state.account)])
                marker.unlink()
        on_failure.pop_all()
    return state


def _open_or_salvage(settings: Settings) -> RestoredState:
    capital = settings.live.capital or ZERO
    try:
        settings.make_directory("live")
    except BadInput as failure:
        return RestoredState(EngineState(Account(capital)), damage=str(failure))
    before_upgrade: Future[EngineState] = Future()

    def read_positions(old: Queries) -> None:
        with old.upgraded_copy(history=False) as copy:
            before_upgrade.set_result(_exit_state(copy, capital))

    opening = start_thread(_open, settings, "live", read_positions)
    try:
        return opening.result(OPENING_SECONDS)
    except InUse:
        raise
    except TimeoutError:
        closing = start_thread(lambda: _close(opening.result()))
        if before_upgrade.done():
            damage = "The database is being upgraded to this version's format."
            return RestoredState(before_upgrade.result(), damage=damage, upgrade=closing)
        damage = f"The store has not answered for {OPENING_SECONDS:g} s"
    except (StorageFailed, OSError) as failure:
        damage = str(failure)
    engine_state = _briefly(lambda: _salvage(settings, capital)) or EngineState(Account(capital))
    return RestoredState(engine_state, damage=f"{damage.rstrip('.')}.")


def _salvage(settings: Settings, capital: Decimal) -> EngineState | None:
    with suppress(StorageFailed, OSError), salvage_store(settings) as store:
        return _exit_state(store, capital)
    return None


def _exit_state(store: Queries, capital: Decimal) -> EngineState:
    """Reads only what exits need, each part on its own. The venue knows the rest."""
    account, trades = Account(capital), []
    with suppress(StorageFailed):
        account = _account(store, capital)
    with suppress(StorageFailed):
        trades = store.open_trades()
    return EngineState(account, trades)


def _close(state: RestoredState) -> None:
    if state.store:
        state.store.close()


def _succeeds(work: Callable[[], None]) -> bool:
    try:
        start_thread(work).result(_BRIEF_SECONDS)
    except OSError:  # A timeout is one too.
        return False
    return True


def _briefly(work: Callable[[], Found]) -> Found | None:
    """Returns the work's result, or None if the store hangs."""
    try:
        return start_thread(work).result(_BRIEF_SECONDS)
    except TimeoutError:
        return None
