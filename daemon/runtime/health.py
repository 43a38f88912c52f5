"""The health of the daemon's parts."""

from collections import defaultdict
from collections.abc import Container

from tribunal.domain.records import Listener, Notice
from tribunal.domain.status import HealthIssue
from tribunal.domain.time import Clock

_FAILURES_IN_A_ROW = {"model": 3, "venue": 2, "search": 2}
"""Where one failure is not yet an incident."""


class Health:
    """Tracks which parts are failing, and publishes each incident's start and its end."""

    def __init__(self, clock: Clock, publish: Listener) -> None:
        self._clock = clock
        self._publish = publish
        self._failures: defaultdict[tuple[str, str], int] = defaultdict(int)
        self.issues: dict[str, HealthIssue] = {}

    def report(self, part: str, cause: str | None, symbol: str = "", sure: bool = False) -> None:
        """Records a part's failure, or its success if there is no `cause`.

        A part is unhealthy while it fails for any symbol. A failure that is `sure` to recur, as a
        refused key is, counts the first time.
        """
        if cause is not None:
            self._failures[part, symbol] += 1
            enough = sure or self._failures[part, symbol] >= _FAILURES_IN_A_ROW.get(part, 1)
            if enough and part not in self.issues:
                self.issues[part] = HealthIssue(part, self._clock(), cause)
                self._publish(Notice("health.degraded", "error", {"part": part, "cause": cause}))
        elif self._failures.pop((part, symbol), 0) and not self.failing(part):
            self._recover(part)

    def failing(self, part: str) -> list[str]:
        """Returns the symbols for which the part last failed."""
        return [symbol for each, symbol in self._failures if each == part]

    def forget_others(self, parts: Container[str], symbols: Container[str]) -> None:
        """Clears these parts' failures for any other symbol, which an analyst's name may follow."""
        for part, key in list(self._failures):
            if part in parts and key and key.partition(" ")[0] not in symbols:
                self.report(part, None, key)

    def _recover(self, part: str) -> None:
        if self.issues.pop(part, None):
            self._publish(Notice("health.recovered", "info", {"part": part}))
