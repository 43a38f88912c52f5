"""Schedules the venue reads that confirm changes to one symbol's trade."""

from tribunal.daemon.engine.step_result import StateQuery
from tribunal.domain.time import SECOND, Millis

_LONGEST_BETWEEN = 10 * SECOND
_AFTER_CANCEL = 2 * SECOND


class ReconcileTimer:
    """Makes a read due after each change, and repeats it ever more slowly until it confirms.

    `revision` counts changes. A read that was asked for before the latest change confirms nothing.
    """

    def __init__(self) -> None:
        self.revision = 0
        self.confirmed_revision = -1
        self.due: Millis | None = None
        self._repeats = 0

    def on_change(self) -> None:
        self.revision += 1
        self.due, self._repeats = 0, 0

    def is_current(self, request: StateQuery) -> bool:
        """Whether nothing has changed since this read was asked for."""
        return request.revision == self.revision

    def is_due(self, now: Millis) -> bool:
        """Whether to read now. A time beyond the longest pause means that the clock went back."""
        return self.due is not None and not 0 < self.due - now <= _LONGEST_BETWEEN

    def on_cancel_sent(self, now: Millis) -> None:
        """Schedules a read, in case the cancel's reply is lost."""
        if self.due is None:
            self.due = now + _AFTER_CANCEL

    def on_answer(self, confirmed: bool, now: Millis) -> None:
        if confirmed:
            self.due, self._repeats = None, 0
        else:
            self.due = now + min(SECOND << self._repeats, _LONGEST_BETWEEN)
            self._repeats = min(self._repeats + 1, 4)
