"""Finds an account's present state from outside the daemon, whether that runs or not."""

from typing import TYPE_CHECKING

from msgspec.structs import replace

from tribunal.daemon.operations.control.client import ask
from tribunal.daemon.operations.control.wire import ControlRequest
from tribunal.daemon.settings.root import Settings
from tribunal.domain.errors import BadInput, TribunalError, Unavailable
from tribunal.domain.market.symbols import meant_by
from tribunal.domain.status import OVERVIEW, Overview
from tribunal.domain.trading.account import ACCOUNT, Account, Mode

if TYPE_CHECKING:  # A running daemon is asked without loading SQLAlchemy.
    from tribunal.adapters.store.queries import Queries

STATUS_SECONDS = 3


def current_overview(settings: Settings, mode: Mode) -> tuple[Overview, str]:
    """Returns the daemon's overview, or else the stored one, and the daemon's state."""
    try:
        reply = ask(settings.directory(mode), ControlRequest("status"), STATUS_SECONDS)
        overview, state = (reply.overview, "running") if reply else (None, "stopped")
    except Unavailable:
        overview, state = None, "not answering"
    if overview is None:
        from tribunal.daemon.state import read_store

        with read_store(settings, mode, history=False) as store:
            overview = last_overview(store)
    return overview, state


def last_overview(store: "Queries") -> Overview:
    """Returns the stored overview with the latest account and positions, which may be newer."""
    overview = store.document(OVERVIEW, Overview)
    if overview is None:
        raise TribunalError("The daemon has never finished starting here. See `tribunal logs`.")
    account = store.document(ACCOUNT, Account) or overview.account
    return replace(overview, account=account, positions=tuple(store.open_trades()), priced_at={})


def in_full(typed: str, store: "Queries") -> str:
    """Returns the account's symbol that `typed` names: whole, by pair or by coin."""
    overview = store.document(OVERVIEW, Overview)
    known = {trade.symbol for trade in (*store.open_trades(), *store.last_closed_trades())}
    known.update(overview.symbols if overview else ())
    named = meant_by(typed, known)
    if len(named) > 1:
        raise BadInput(f"{typed} could be {' or '.join(sorted(named))}. Give it in full.")
    return named[0] if named else typed
