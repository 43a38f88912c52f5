import json
from datetime import UTC, datetime
from math import inf

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.workbooks import workbook
from tribunal.adapters.history.verdicts import TimedVerdict, read_verdicts, write_verdicts
from tribunal.domain.analysis.signal import complete_verdict
from tribunal.domain.analysis.verdict import Action
from tribunal.domain.errors import BadInput
from tribunal.domain.market.instrument import Side
from tribunal.domain.time import HOUR

TIME = 1740837600000
VERDICTS = [
    TimedVerdict(TIME, "BTC", complete_verdict(Side.LONG, reasoning="-5%; a|b, c"), "007"),
    TimedVerdict(TIME + HOUR, "BTC", complete_verdict(Side.SHORT, Action.HOLD, 0.6, 1.5), "@cf/x"),
]
CLEAN = """time,symbol,analyst,side,action,probability,stop_atr,reasoning
2025-03-01 14:00,BTC,007,long,,,,"-5%; a|b, c"
2025-03-01 15:00,BTC,@cf/x,short,hold,0.6,1.5,
"""
HEADER, *ROWS = CLEAN.splitlines()
SHEET = [
    HEADER.split(","),
    [datetime(2025, 3, 1, 14, tzinfo=UTC), "BTC", "007", "long", None, None, None, "-5%; a|b, c"],
    [datetime(2025, 3, 1, 15, tzinfo=UTC), "BTC", "@cf/x", "short", "hold", 0.6, 1.5],
]
OBJECTS = [
    {name: str(cell) for name, cell in zip(SHEET[0], row, strict=False) if cell}
    for row in SHEET[1:]
]
SAME = {
    "clean": CLEAN,
    "guarded for a spreadsheet": CLEAN.replace("@", "'@").replace("-5%", "'-5%"),
    "German spreadsheet": "Date;Ticker;Analyst;Side;Action;Probability;Stop ATR;Reasoning\n"
    '1. Mar 2025 14:00;BTC;007;Buy;;;;"-5%; a|b, c"\n'
    "01.03.2025 15:00;BTC;@cf/x;SELL ;hold;60 %;1,5;",
    "a title, a repeated header and a blank row": "\n".join(
        ["My signals", HEADER, ROWS[0], HEADER, ",,,", ROWS[1]]
    ),
    "an index and a column of one's own": f",{HEADER},notes\n0,{ROWS[0]},x\n1,{ROWS[1]},y",
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 JSON Lines": "\n".join(map(json.dumps, OBJECTS)).encode("utf-16"),
    "a JSON list whose first object lacks keys": json.dumps(OBJECTS),
    "a workbook": workbook(SHEET),
}
REFUSED = {
    "the column 'acton' is unknown. If it holds action": CLEAN.replace("action", "acton"),
    "the column 'stop_loss' is unknown": CLEAN.replace("stop_atr", "stop_loss"),
    "no column is named side": CLEAN.replace("side", "way"),
    "row 2: 'soon' is not a time": CLEAN.replace("2025-03-01 14:00", "soon"),
    "row 2: '' is not one of long": CLEAN.replace("long", ""),
    "row 3: .*<= 1.0 - at `probability`": CLEAN.replace("0.6", "60"),
    "row 3: it has more cells than the header": CLEAN.replace("0.6,1.5", "0,6,1,5"),
    "row 4: an earlier row has a different verdict": CLEAN + ROWS[1].replace("short", "long"),
    "cell F2 shows an error": workbook([SHEET[0], [*SHEET[1][:5], inf]]),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("verdicts")


def read(folder, content):
    path = folder / "verdicts"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_verdicts(path)


@pytest.mark.parametrize("form", SAME)
def test_every_form_gives_the_same_verdicts(folder, form):
    assert read(folder, SAME[form]) == VERDICTS


@pytest.mark.parametrize("message", REFUSED)
def test_a_faulty_table_is_refused_with_its_cause(folder, message):
    with pytest.raises(BadInput, match=message):
        read(folder, REFUSED[message])


@settings(max_examples=15)
@given(
    suffix=st.sampled_from([".csv", ".parquet", ".jsonl"]),
    symbol=st.text("aB7=-+@\"',;|\t/测", max_size=6).map(str.strip).filter(lambda s: s[:1] != "'"),
    analyst=st.text("aé07_@.-", max_size=5),
    probability=st.none() | st.floats(0, 1),
)
def test_what_is_written_reads_back_exactly(folder, suffix, symbol, analyst, probability):
    verdict = complete_verdict(Side.SHORT, Action.TIGHTEN, probability, new_stop=1 / 3e8)
    written = [TimedVerdict(TIME, symbol, verdict, analyst), VERDICTS[1]]

    write_verdicts(written, folder / f"out{suffix}")

    assert read_verdicts(folder / f"out{suffix}") == written
