import gzip
import json
import zipfile
from datetime import UTC, datetime, timedelta, timezone
from functools import partial
from io import BytesIO
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.data import recorded, recorded_candles
from tests.support.workbooks import workbook
from tribunal.adapters.history import source
from tribunal.adapters.history.candles import irregularities, read_candles, write_candles
from tribunal.adapters.history.source import MAX_BYTES, Unreadable, unpacked
from tribunal.domain.errors import BadInput
from tribunal.domain.time import HOUR, iso, to_millis

START = datetime(2024, 1, 12, 22, tzinfo=UTC)
MOMENTS = [START + timedelta(hours=hour) for hour in range(4)]
NUMBERS = [
    (1000.5, 1010.25, 990.0, 1005.0, 12345.5),
    (1005.0, 1020.0, 1001.75, 1015.5, 0.0),
    (1015.5, 1016.0, 999.0, 999.5, 7.125),
    (999.5, 1234.567, 998.0, 1200.0, 1000000.0),
]
ROWS = [[to_millis(moment), *numbers] for moment, numbers in zip(MOMENTS, NUMBERS, strict=True)]
HEADER = "time,open,high,low,close,volume"


def table(time="{:%Y-%m-%d %H:%M:%S}".format, number=str, mark=",", header=HEADER, at=MOMENTS):
    lines = [
        mark.join([time(moment), *map(number, numbers)])
        for moment, numbers in zip(at, NUMBERS, strict=False)
    ]
    return "\n".join([header.replace(",", mark), *lines] if header else lines) + "\n"


def epoch(scale):
    return lambda moment: str(int(moment.timestamp()) * scale)


def german(number):
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


def zipped(**members):
    archive = BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as file:
        for name, text in members.items():
            file.writestr(name, text)
    return archive.getvalue()


def typed(write, time):
    names = HEADER.split(",")
    file = BytesIO()
    write(pl.DataFrame(ROWS, schema=names, orient="row").with_columns(time), file)
    return file.getvalue()


def rows_of(candles):
    columns = (candles.time, candles.open, candles.high, candles.low, candles.close, candles.volume)
    return np.column_stack(columns).tolist()


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("candles") / "BTC [1h].csv"

    def read(content, zone="UTC"):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_candles(path, zone)

    return read


CLEAN = table()
LINES = CLEAN.splitlines()
AS_TIME = pl.col("time").cast(pl.Datetime("ms"))
SHEET = [HEADER.split(","), *([at, *row] for at, row in zip(MOMENTS, NUMBERS, strict=True))]
SAME = {
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "UTF-16 JSON, big end first": ("\ufeff" + json.dumps(ROWS)).encode("utf-16-be"),
    "a workbook": workbook(SHEET),
    "a workbook with notes and a title": workbook([["Notes"]], [["BTC"], [], *SHEET]),
    "a workbook with date and time apart": workbook(
        [["date", *SHEET[0]], *([at.date(), at.time(), *row] for at, *row in SHEET[1:])]
    ),
    "currency signs": table(number='"${:,}"'.format),
    "hours alone": table("{:%Y-%m-%d %I-%p}".format),
    "a date beside a whole time": table(
        "{0:%F},{0:%F %T}".format, header="date,time,open,high,low,close,volume"
    ),
    "CoinMarketCap": table(
        "{0:%FT%T}.000Z;{0:%FT%H}:59:59.999Z".format,
        mark=";",
        header="timeOpen,timestamp,open,high,low,close,volume",
    ),
    "Investing.com": "Date,Price,Open,High,Low,Vol.,Change %\n"
    + "".join(
        f'"{at:%b %d, %Y %H:%M}","{c:,}","{o:,}","{h:,}","{low:,}",{v / 1000}K,0.5%\n'
        for at, o, h, low, c, v in SHEET[1:]
    ),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "byte-order mark and no header": "\ufeff" + table(epoch(1), header=""),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "title and units": "My export\n\n" + CLEAN.replace("volume\n", "volume\n,$,$,$,$,BTC\n"),
    "blank and bare rows": "\n".join([*LINES[:2], "", "  ", *LINES[2:], ",,,,,"]),
    "joined files": "\n".join(LINES[:4] + LINES[:1] + LINES[3:]),
    "newest first": "\n".join(LINES[:1] + LINES[:0:-1]),
    "spaces and quotes": table(number=" {} ".format, time='"{:%FT%T}Z"'.format),
    "seconds": table(epoch(1), header=""),
    "microseconds": table(epoch(10**6), header=""),
    "nanoseconds": table(epoch(10**9)),
    "a change of unit": table(lambda m: epoch(10**3 if m.day == 12 else 10**6)(m)),
    "exact scientific notation": table(lambda m: f"{m.timestamp() * 1000:.8E}"),
    "serial dates": table(lambda m: f"{m.timestamp() / 86400 + 25569:.5f}"),
    "day first": table("{:%d/%m/%Y %H:%M}".format),
    "month first": table("{0.month}/{0.day}/{0:%y %I:%M %p}".format),
    "month names": table('"{:%b %d, %Y %H:%M}"'.format),
    "no-break spaces": table('"{:%b\xa0%d,\xa0%Y %I:%M\u202f%p}"'.format),
    "bare midnight": CLEAN.replace(" 00:00:00", ""),
    "an offset": table(lambda m: m.astimezone(timezone(timedelta(hours=5.5))).isoformat()),
    "many offsets": table(
        lambda m: m.astimezone(timezone(-timedelta(hours=m.hour % 5))).isoformat()
    ),
    "fractions of a second": table("{:%FT%T}.000Z".format),
    "thousands commas": table(number='"{:,}"'.format),
    "German spreadsheet": table("{:%d.%m.%Y %H:%M}".format, german, ";"),
    "French spreadsheet": table(number=lambda n: german(n).replace(".", "\u202f"), mark=";"),
    "MetaTrader 4": table("{:%Y.%m.%d,%H:%M}".format, header=""),
    "MetaTrader 5": table(
        "{:%Y.%m.%d\t%T}".format,
        mark="\t",
        header="<DATE>,<TIME>,<OPEN>,<HIGH>,<LOW>,<CLOSE>,<TICKVOL>",
    ),
    "three header rows": table(
        header="Price,Open,High,Low,Close,Volume\nTicker,X,X,X,X,X\nDate,,,,,"
    ),
    "a ruined Unix column beside a date": table(
        "1.7051E+12,{:%m/%d/%Y %H:%M}".format, header="Unix,Date,Open,High,Low,Close,Volume BTC"
    ),
    "JSON arrays": json.dumps(ROWS, indent=2),
    "JSON arrays of text": json.dumps([list(map(str, row)) for row in ROWS]),
    "JSON objects": json.dumps([dict(zip("tohlcv", row, strict=True)) for row in ROWS]),
    "gzipped JSON": gzip.compress(json.dumps(ROWS).encode(), mtime=0),
    "zipped on a Mac": zipped(**{"a.csv": CLEAN, "__MACOSX/._a.csv": "x"}),
    "Parquet with naive times": typed(pl.DataFrame.write_parquet, AS_TIME),
    "Feather in Tokyo": typed(pl.DataFrame.write_ipc, AS_TIME.dt.convert_time_zone("Asia/Tokyo")),
}


@pytest.mark.parametrize("form", SAME)
def test_every_form_gives_the_same_candles(read, form):
    candles = read(SAME[form])

    assert (candles.timeframe, rows_of(candles)) == ("1h", ROWS)
    assert all(a.flags.writeable and a.flags.c_contiguous for a in (candles.time, candles.close))


REFUSED = {
    "row 3: the high is 'n/a', not a number": CLEAN.replace("1020.0", "n/a"),
    "row 3: the high is 'inf'": CLEAN.replace("1020.0", "inf"),
    "row 3: the high is empty or NaN": CLEAN.replace("1020.0", ""),
    "row 5: the close is empty or NaN": CLEAN[: CLEAN.rindex(",1200")],
    r"row 3: the high is '\\x1b\[2J'": CLEAN.replace("1020.0", "\x1b[2J"),
    "row 5: impossible candle: the high is below the open": "\n\n"
    + CLEAN.replace("1020.0", "1002"),
    "row 4: impossible candle: the high is below the low": CLEAN.replace("1016.0", "1"),
    "row 2: impossible candle: the low is above": CLEAN.replace("990.0", "1001"),
    "row 2: impossible candle: a price is zero": CLEAN.replace("990.0", "0"),
    "row 4: impossible candle: the volume is negative": CLEAN.replace("7.125", "-7"),
    "row 6: it conflicts with row 3": CLEAN + LINES[2].replace("1020", "1021"),
    "row 2: the timestamp '1.70510E.12' has lost": table(lambda m: f"{m.timestamp() * 1e3:.5E}"),
    "row 2: the date '01/02/2024' is ambiguous": table("01/02/2024 {:%H:%M}".format),
    "row 2: the open '1,500' is ambiguous": table(number=lambda _: "1,500", mark=";"),
    "row 2: the open '1.500' is ambiguous": table(number=lambda _: "1.500", mark=";"),
    "row 6: 'Total' is not a time": CLEAN + "Total,1,1,1,1,1",
    "row 4: '2024-02-30 00:00:00' is not a time": CLEAN.replace("01-13 00", "02-30 00"),
    "row 1: '[0-9]{19}' is not a time": typed(
        pl.DataFrame.write_ipc, (pl.col("time") * 10**6).cast(pl.Datetime("ms"))
    ),
    "row 2: '22' is not a time": table(lambda m: str(m.hour)),
    "row 5: 2024-01-13T01:17:00Z is 77 min after row 4": CLEAN.replace(" 01:00", " 01:17"),
    "row 2: the time is not on a whole minute": CLEAN.replace(":00:00", ":59:59.999"),
    "rows are 1 s apart": table(at=[START + timedelta(seconds=s) for s in range(4)]),
    "no column is named close": CLEAN.replace("close", "adj close"),
    "no column is named open or high or low or close": table(header="Zeit,Auf,Hoch,Tief,Zu,Menge"),
    "several columns are named close": CLEAN.replace("volume", "close"),
    "one candle does not tell": "\n".join(LINES[:2]),
    "no rows of numbers": HEADER,
    "the file is empty": "",
    "not text": CLEAN.encode("utf-16-le"),
    "the sheets 'Sheet1' and 'Sheet2' both hold": workbook(SHEET, SHEET),
    "row 7: 'Total' is not a time": workbook([[], *SHEET, ["Total", 1, 1, 1, 1, 1]]),
    "XFD1048576, over the limit": workbook(SHEET, stray="XFD1048576"),
    "the workbook is empty": workbook([]),
    "not a JSON list": json.dumps(ROWS)[:-9],
    "not a JSON list of rows .maximum recursion": "[" * 100_000,
    "cannot be unpacked": gzip.compress(CLEAN.encode(), mtime=0)[:-20],
    "holds 2 files": zipped(a=CLEAN, b=CLEAN),
    "damaged .*file format": zipped(**{"[Content_Types].xml": ""}),
    "OpenDocument": zipped(mimetype=""),
    "damaged": SAME["Parquet with naive times"][:-30],
    "limit of 1,000 columns": CLEAN.replace("\n", ",0" * 1000 + "\n"),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_faulty_file_is_refused_with_its_row_and_cause(read, message):
    with pytest.raises(BadInput, match=rf"BTC \[1h\].csv.*{message}"):
        read(REFUSED[message])


@pytest.mark.parametrize("form", ["Parquet", "Feather"])
def test_a_corrupt_length_gets_a_message_and_does_not_end_the_process(read, capfd, form):
    write = pl.DataFrame.write_parquet if form == "Parquet" else pl.DataFrame.write_ipc
    whole, huge = typed(partial(write, compression="lz4"), AS_TIME), b"\xfe\xff\xff\xff\xff\x7f"
    refusals = []
    for at in range(8, 100) if form == "Parquet" else range(8, len(whole), 24):
        try:
            read(whole[:at] + huge + whole[at + (1 if form == "Parquet" else len(huge)) :])
        except BadInput as refusal:
            refusals.append(str(refusal))

    assert any("damaged" in refusal for refusal in refusals)
    assert capfd.readouterr().err == ""


def test_a_far_cell_is_refused_though_the_sheet_does_not_declare_it(read):
    book = zipfile.ZipFile(BytesIO(workbook(SHEET)))
    parts = {name: book.read(name).replace(b'r="F5"', b'r="ZZ999999"') for name in book.namelist()}

    with pytest.raises(BadInput, match="reaches ZZ999999"):
        read(zipped(**parts))


def test_a_damaged_lzma_archive_gets_a_message(read):
    archive = BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_LZMA) as file:
        file.writestr("a", CLEAN)
    whole = archive.getvalue()

    with pytest.raises(BadInput, match=r"cannot be unpacked \(Corrupt"):
        read(whole[:40] + b"\xff" * 20 + whole[60:])


def test_a_damaged_time_zone_gets_a_message_and_no_panic(read, capfd):
    with pytest.raises(BadInput, match="damaged"):
        read(SAME["Feather in Tokyo"].replace(b"Tokyo", b"Tok\xffo"))

    assert capfd.readouterr().err == ""


def test_a_changed_price_in_our_own_parquet_file_is_noticed(tmp_path, read):
    write_candles(read(CLEAN), path := tmp_path / "ours.parquet")
    whole = path.read_bytes()
    at = whole.index(np.float64(1010.25).tobytes())

    with pytest.raises(BadInput, match=r"damaged.*CRC"):
        read(whole[:at] + b"\x01" + whole[at + 1 :])


def test_a_workbook_keeps_every_digit_of_a_small_price(read):
    sheet = [SHEET[0], *([at, *(number / 3e8 for number in row)] for at, *row in SHEET[1:])]

    assert read(workbook(sheet)).close.tolist() == pytest.approx(
        [row[4] for row in sheet[1:]], 1e-14, 0
    )


def test_a_missing_file_or_a_folder_is_refused(tmp_path):
    for path in (tmp_path / "absent.csv", tmp_path):
        with pytest.raises(BadInput, match="cannot be read"):
            read_candles(path)


def test_sizes_past_the_limits_are_refused_packed_or_not(tmp_path, read, monkeypatch):
    path = tmp_path / "large"
    with path.open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(BadInput, match="limit of 1,024 MiB"):
        read_candles(path)
    for packed in (gzip.compress(bytes(2 << 20)), zipped(a=bytes(2 << 20))):
        path.write_bytes(packed)
        with pytest.raises(Unreadable, match="limit of 1 MiB"), unpacked(path, 1 << 20):
            pass
    with pytest.raises(BadInput, match="over 100 times its size"):
        read(gzip.compress(bytes(1 << 20)) * 20)
    monkeypatch.setattr(source, "MAX_ROWS", 3)
    for form in ("seconds", "JSON arrays", "Feather in Tokyo"):
        with pytest.raises(BadInput, match="limit of 3 rows"):
            read(SAME[form])
    with pytest.raises(BadInput, match="limit of 3 rows"):
        read("[" + "[]," * 20 + "never decoded")


def test_a_row_with_no_prices_is_reported_as_a_gap(read):
    candles = read(CLEAN.replace("1005.0,1020.0,1001.75,1015.5,0.0", "null,null,null,null,null"))

    assert rows_of(candles) == ROWS[:1] + ROWS[2:]
    assert irregularities(candles) == [
        "gaps: 1; candles missing: 1; the longest gap is 1 from 2024-01-12T23:00:00Z"
    ]


def test_absent_volume_is_reported(read):
    candles = read(CLEAN.replace("volume", "RSI"))

    assert not candles.volume.any()
    assert "no volume" in irregularities(candles)[0]


def test_the_time_zone_moves_only_times_that_have_none(read):
    assert (
        read(CLEAN, "Asia/Tokyo").time[0] == read(CLEAN, "+09:00").time[0] == ROWS[0][0] - 9 * HOUR
    )
    assert read(SAME["serial dates"], "UTC-3").time[0] == ROWS[0][0] + 3 * HOUR
    for form in ("seconds", "an offset", "many offsets", "Feather in Tokyo"):
        assert rows_of(read(SAME[form], "America/New_York")) == ROWS
    with pytest.raises(BadInput, match="'Mars' is not a time zone"):
        read(CLEAN, "Mars")


@pytest.mark.parametrize("order", [1, -1])
def test_the_hour_that_comes_twice_in_autumn_is_told_apart_by_order(read, order):
    moments = [datetime(2024, 11, 3, hour, tzinfo=UTC) for hour in (4, 5, 6, 7)]
    local = [moment.astimezone(ZoneInfo("America/New_York")) for moment in moments]
    text = "\n".join(table(at=local, header="").splitlines()[::order])

    assert rows_of(read(text, "America/New_York")) == [
        [to_millis(moment), *numbers] for moment, numbers in zip(moments, NUMBERS, strict=True)
    ]
    with pytest.raises(BadInput, match=r"conflicts.*--timezone"):
        read(text)


def test_the_hour_that_spring_skips_is_refused(read):
    moments = [datetime(2024, 3, 10, hour, tzinfo=UTC) for hour in range(4)]

    with pytest.raises(BadInput, match="row 4: this time never happened"):
        read(table(at=moments), "America/New_York")


def test_long_candles_on_a_local_clock_are_read_with_a_warning(read):
    text = table(at=[datetime(2024, 11, 3, hour, tzinfo=UTC) for hour in (0, 3, 7, 11)])

    assert "check --timezone" in irregularities(read(text))[0]
    assert irregularities(read(text, "America/New_York")) == []


@pytest.mark.parametrize("name", ["out.csv", "out.PARQUET"])
def test_what_is_written_reads_back_exactly(read, tmp_path, name):
    candles = read(table(number=lambda number: repr(number / 3e8)))

    write_candles(candles, tmp_path / name)

    assert rows_of(read_candles(tmp_path / name)) == rows_of(candles)
    assert [path.name for path in tmp_path.iterdir()] == [name]


@settings(max_examples=250)
@given(
    form=st.sampled_from(sorted(SAME)),
    edits=st.lists(
        st.tuples(
            st.floats(0, 1),
            st.integers(0, 12),
            st.binary(max_size=4)
            | st.text('0123456789,;.:-"\r\n\t []{}eE', max_size=6).map(str.encode),
        ),
        min_size=1,
        max_size=3,
    ),
)
def test_a_mangled_file_gives_sound_candles_or_a_message(read, form, edits):
    data = SAME[form].encode() if isinstance(SAME[form], str) else SAME[form]
    for place, cut, insert in edits:
        at = int(place * len(data))
        data = data[:at] + insert + data[at + cut :]
    try:
        candles = read(data)
    except BadInput as refusal:
        message = str(refusal)
    else:
        message = ""
        assert (np.diff(candles.time) > 0).all()
        assert np.isfinite(rows_of(candles)).all()
        assert (candles.high >= np.maximum(candles.open, candles.close)).all()
    assert message.isprintable()


EXPORTS = [
    ("binance-vision/spot-BTCUSDT-1h-2024-10-28.zip", 24, "binance-BTCUSDT-1h"),
    ("binance-vision/um-BTCUSDT-1h-2024-10-28.zip", 24, None),
    ("binance-vision/BTCUSDT-1h-2025-06-30-excerpt.csv", 24, "binance-BTCUSDT-1h"),
    ("binance-vision/BTCUSDT-5m-2025-02.csv", 8064, "binanceusdm-BTCUSDT-5m"),
    ("binance-vision/ADABTC-1m-2021-11-27.csv", 10, None),
    ("cryptodatadownload/Binance_BTCUSDT_d.csv", 2805, "binance-BTCUSDT-1d"),
    ("tradingview/BINANCE_BTCUSDT, 60.csv", 1902, "binance-BTCUSDT-1h"),
    ("kraken/XBTUSD_1440.csv", 3087, None),
    ("yahoo/BTC-USD.csv", 1827, None),
    ("yahoo/BTC-USD-yfinance.csv", 1640, None),
    ("freqtrade/XRP_USDT_USDT-5m-futures.feather", 1999, None),
    ("freqtrade/UNITTEST_BTC-1m.json", 13681, None),
    ("metatrader/BTCUSD60.csv", 3841, None),
]


@pytest.mark.parametrize(("name", "count", "twin"), EXPORTS)
def test_real_exports_are_read_whole_and_agree_with_the_exchange(name, count, twin):
    candles = read_candles(recorded(f"formats/{name}"))

    assert len(candles) == count
    if twin:
        other = recorded_candles(twin)
        _, ours, theirs = np.intersect1d(candles.time, other.time, return_indices=True)
        assert len(ours) > count / 2
        assert (candles.open[ours] == other.open[theirs]).mean() > 0.99


def test_eastern_times_land_on_the_exchanges_candles():
    candles = read_candles(recorded("quantagent/btc/BTC_4h_1.csv"), "America/New_York")
    exchange = recorded_candles("binance-BTCUSDT-1h").resample("4h").since(int(candles.time[0]))

    assert iso(int(candles.time[0])) == "2023-08-23T04:00:00Z"
    assert candles.open.tolist() == exchange.open[:100].tolist()
