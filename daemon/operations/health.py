"""This module reports the daemon's health for /healthz, MQTT and metrics."""

from tribunal.daemon.api import DaemonApi
from tribunal.daemon.engine.position.protection import ALARM
from tribunal.daemon.engine.rebuild import ADOPTED
from tribunal.daemon.reports.status import entries_state
from tribunal.daemon.reports.views import View, issues_view
from tribunal.domain.time import Millis
from tribunal.domain.trading.trade import Trade

PARTS = (
    "exchange",
    "venue",
    "search",
    "stream",
    "model",
    "poller",
    "store",
    "clock",
    "cycle",
    "decisions",
)


def health(api: DaemonApi) -> tuple[bool, View]:
    """Return whether the daemon is healthy, and the details. A pause or a halt is healthy."""
    overview, progress = api.overview(), api.making_progress()
    parts = dict.fromkeys(PARTS, True) | {issue.part: False for issue in overview.issues}
    parts["poller"] &= progress
    unprotected = [each.symbol for each in overview.positions if _lacks_stop(each, overview.time)]
    ok = all(parts.values()) and not unprotected
    return ok, {
        "ok": ok,
        "parts": parts,
        "unprotected": unprotected,
        "ailments": issues_view(overview),
        "entries": entries_state(overview),
    }


def _lacks_stop(trade: Trade, now: Millis) -> bool:
    """A new stop is given time to arrive, but an adopted trade may have lacked one for long."""
    since = trade.unprotected_since
    return since is not None and (trade.analyst.model == ADOPTED or now - since >= ALARM)
