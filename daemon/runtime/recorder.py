"""Commits records, and holds on to those that a failing store would not take."""

from collections.abc import Hashable, Iterable

from domain.analysis.decision import Dossier
from domain.ports import Journal
from domain.records import Document, Record


class Recorder:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self.backlog: list[Record] = []

    def keep(self, record: Record) -> None:
        """To go in the same transaction as the next commit."""
        self.backlog.append(record)

    def commit(self, records: Iterable[Record] = ()) -> str | None:
        """Returns the trouble, if the store has any."""
        self.backlog += records
        try:
            self._journal.commit(self.backlog)
        except Exception as trouble:  # noqa: BLE001 - whatever ails the store, exits must go on
            # Dossiers are bulky, and the books are whole without them.
            latest = {_identity(r): r for r in self.backlog if not isinstance(r, Dossier)}
            self.backlog = list(latest.values())
            return str(trouble) or type(trouble).__name__
        self.backlog = []
        return None


def _identity(record: Record) -> Hashable:
    return record.key if isinstance(record, Document) else id(record)
