"""The running daemon, as the dashboard, MQTT, alerts and the control socket see it."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol

from tribunal.domain.records import Command, CommandResult, Listener
from tribunal.domain.status import Overview

if TYPE_CHECKING:  # Commands that only read start quicker without Numba.
    from tribunal.risk.record.audition import Audition


class HealthReports(Protocol):
    """This is where a service says that it is failing, or that it works again."""

    def report(self, part: str, cause: str | None, symbol: str = "") -> None:
        """No `cause` is a success. The part is failing while it fails for any `symbol`."""


class DaemonApi(Protocol):
    """This is how the dashboard, MQTT and the control socket read and command a running daemon."""

    @property
    def health(self) -> HealthReports: ...

    def overview(self) -> Overview:
        """From memory, so it is cheap and works with a failing disk."""

    def subscribe(self, listener: Listener) -> Callable[[], None]:
        """Hear every record and notice. A failure is only logged. The result unsubscribes."""

    async def submit_command(self, command: Command) -> CommandResult:
        """The one path for operator commands. Each is audited."""

    def submit_audition(self, audition: "Audition") -> None:
        """Put an audition on the track record. What is there already is ignored."""

    async def market_facts(self, symbol: str) -> dict[str, Any]:
        """What a model would be shown of a symbol now, as JSON values. It may ask the exchange."""

    def making_progress(self) -> bool:
        """Whether the engine and the exit poller have both run as lately as they should."""
