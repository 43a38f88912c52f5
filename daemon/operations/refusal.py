"""This module sends an alert when a start fails, since under systemd nobody sees the error."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tribunal.adapters.clock import wall_clock
from tribunal.adapters.store.engines import InUse
from tribunal.daemon.settings.root import Settings
from tribunal.domain.commands import with_options
from tribunal.domain.errors import BadInput
from tribunal.domain.trading.account import Mode

REPEAT_SECONDS = 3600


@contextmanager
def alerting_refusal(settings: Settings, mode: Mode) -> Iterator[None]:
    """Send an alert if the start fails, at most once an hour. A marker file dates the last."""
    marker = settings.state_dir / f"{settings.account(mode)}.refused"
    try:
        yield
    except InUse:
        raise  # The daemon that holds the state is running.
    except Exception as error:
        last = 0.0
        with suppress(OSError):
            last = marker.lstat().st_mtime
        if abs(time.time() - last) > REPEAT_SECONDS and _alert(settings, mode, error):
            with suppress(OSError):
                marker.parent.mkdir(parents=True, exist_ok=True)
                marker.unlink(missing_ok=True)
                marker.touch(exist_ok=False)
        raise
    with suppress(OSError):
        marker.unlink()


def _alert(settings: Settings, mode: Mode, error: Exception) -> bool:
    """Whether any destination took it."""
    if not (settings.alerts.urls or settings.telegram.token):
        return False
    from tribunal.adapters.alerts.notifier import Notifier
    from tribunal.daemon.operations.alerts import refusal_alert
    from tribunal.daemon.operations.telegram.bot import send_once

    cause = with_options(str(error), settings.options(mode))
    alert = refusal_alert(settings.account(mode), cause, wall_clock())
    told = asyncio.run(send_once(settings.telegram, alert)) if settings.telegram.token else []
    try:
        notifier = Notifier(settings.alerts.urls, told.copy)
    except BadInput:
        return bool(told)
    notifier.send(alert)
    notifier.start()
    notifier.stop()
    return bool(told) or notifier.has_delivered
