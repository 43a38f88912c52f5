import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import event

from tests.support.dashboard import empty_store


@pytest.mark.parametrize("symbol", [None, "BTC/USDT"])
@pytest.mark.parametrize("outcome", [None, "refused"])
def test_every_filter_of_decisions_is_answered_from_one_index(tmp_path, symbol, outcome):
    asked = []
    with empty_store(tmp_path) as store:
        event.listen(store._reader, "before_cursor_execute", lambda *call: asked.append(call[2:4]))
        store.decisions(50, symbol=symbol, outcome=outcome, analyst="quiet:")
    query, values = asked[-1]

    with closing(sqlite3.connect(tmp_path / "tribunal.db")) as database:
        only_ids = "SELECT id FROM" + query.partition("FROM")[2]
        [(*_, plan)] = database.execute(f"EXPLAIN QUERY PLAN {only_ids}", values)

    assert "COVERING INDEX" in plan
