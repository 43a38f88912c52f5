"""What a replay keeps: a little in memory for its report, and everything in a store if asked."""

from collections.abc import Sequence

from domain.analysis.forecast import Forecast, Standing
from domain.analysis.verdict import AnalystId
from domain.ports import Journal, Stored
from domain.records import Document, Record, TrustPoint
from domain.status import OVERVIEW, Overview, Spend
from domain.time import Millis
from domain.trading.account import ACCOUNT, Account
from domain.trading.trade import Trade

_BATCH = 20_000


class ReplayLedger:
    """A `Journal` that need not survive a crash, and so writes in batches."""

    def __init__(self, store: Journal | None) -> None:
        self.trades: dict[str, Trade] = {}
        self.traded_forecasts: list[Forecast] = []
        self.trust: list[TrustPoint] = []
        self._store = store
        self._batch: list[Record] = []

    def commit(self, records: Sequence[Record]) -> None:
        for record in records:
            if type(record) is Forecast:
                if record.id in self.trades and record.score:
                    self.traded_forecasts.append(record)
            elif type(record) is Document:
                continue
            elif type(record) is Trade:
                self.trades[record.id] = record
            elif type(record) is TrustPoint:
                self.trust.append(record)
        if self._store is not None:
            self._batch += records

    def document(self, key: str, kind: type[Stored]) -> Stored | None:
        return None

    def flush(self, at_least: int = _BATCH) -> None:
        if self._store is not None and len(self._batch) >= at_least:
            self._store.commit(self._batch)
            self._batch = []

    def close(
        self,
        account: Account,
        symbols: tuple[str, ...],
        standings: tuple[Standing, ...],
        end: Millis,
    ) -> None:
        """Leaves what `status` and `report` read."""
        analyst = standings[0].analyst if standings else AnalystId("none", "", "1h")
        overview = Overview(
            "paper", None, "replay", symbols, end, account, (), analyst, standings, Spend(), end
        )
        self.commit([Document(ACCOUNT, account), Document(OVERVIEW, overview)])
        self.flush(at_least=1)
