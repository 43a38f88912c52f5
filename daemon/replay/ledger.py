"""What a replay keeps: a little in memory for its report, and everything in a store if asked."""

from collections.abc import Sequence

from tribunal.domain.analysis.forecast import Forecast, RecordSummary
from tribunal.domain.analysis.verdict import AnalystId
from tribunal.domain.ports import RecordStore, Stored
from tribunal.domain.records import Document, Record, TrustPoint
from tribunal.domain.status import OVERVIEW, Overview, Spend
from tribunal.domain.time import Millis
from tribunal.domain.trading.account import ACCOUNT, Account
from tribunal.domain.trading.trade import Trade

_BATCH = 20_000


class ReplayLedger:
    """A `RecordStore` that need not survive a crash, and so writes in batches.

    `forced` says that every claim is believed, whatever the record shows.
    """

    def __init__(self, store: RecordStore | None, forced: bool = False) -> None:
        self.trades: dict[str, Trade] = {}
        self.traded_forecasts: list[Forecast] = []
        self.trust: list[TrustPoint] = []
        self._store = store
        self._forced = forced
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
        standings: tuple[RecordSummary, ...],
        end: Millis,
    ) -> None:
        """Leaves what `status` and `report` read."""
        analyst = standings[0].analyst if standings else AnalystId("none", "", "1h")
        overview = Overview(
            "paper",
            None,
            "replay",
            symbols,
            end,
            account,
            (),
            analyst,
            standings,
            Spend(),
            end,
            forced=self._forced,
        )
        self.commit([Document(ACCOUNT, account), Document(OVERVIEW, overview)])
        self.flush(at_least=1)
