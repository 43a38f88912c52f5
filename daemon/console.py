"""The running daemon, as the dashboard, MQTT, alerts and the control socket see it."""

from collections.abc import Callable
from typing import Protocol

from domain.records import Instruction, Listener, Receipt
from domain.status import Overview


class Console(Protocol):
    def overview(self) -> Overview:
        """From memory, so it is cheap and works with a failing disk."""

    def subscribe(self, listener: Listener) -> Callable[[], None]:
        """Hear every record and notice. A failure is only logged. The result unsubscribes."""

    async def instruct(self, instruction: Instruction) -> Receipt:
        """The one path for operator commands. Each is audited."""

    def making_progress(self) -> bool:
        """Whether the engine and the exit poller have both run as lately as they should."""
