"""Any spelling of a time or a number gives the right value or a message, never a wrong value."""

from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal

import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tribunal.adapters.history.numbers import parse_numbers
from tribunal.adapters.history.source import Unreadable
from tribunal.adapters.history.times import parse_times
from tribunal.domain.time import to_millis

DATES = [
    *("{0:%Y-%m-%d}", "{0:%Y.%m.%d}", "{0.year}/{0.month}/{0.day}", "{0:%Y%m%d}"),
    *("{0:%d.%m.%Y}", "{0.day}.{0.month}.{0:%y}", "{0:%d/%m/%Y}", "{0:%d-%m-%y}"),
    *("{0.month}/{0.day}/{0:%y}", "{0:%m/%d/%Y}", "{0:%d %b %Y}", "{0:%d-%b-%y}"),
    *("{0:%B} {0.day}, {0.year}", "{0:%b %d, %Y}", "{0:%Y-%b-%d}"),
]
CLOCKS = [
    *(" {0:%H:%M}", "T{0:%H:%M:%S}", " {0.hour}:{0:%M}", ", {0:%I:%M %p}", " {0:%H%M%S}"),
    *(" {0:%T}.000", " {0:%T},000", "T{0:%T.%f}", " {0:%I:%M:%S%p}"),
]
MOMENTS = st.integers(1_230_000_000, 2_800_000_000).map(lambda at: datetime.fromtimestamp(at, UTC))


def times_of(cells):
    return parse_times(pl.Series(cells), pl.Series(range(len(cells))), "UTC").to_list()


def numbers_of(cells):
    frame = pl.DataFrame({"x": cells}).with_row_index("row")
    return parse_numbers(frame, ["x"], semicolons=False)["x"].to_list()


@settings(max_examples=60)
@given(
    moments=st.lists(MOMENTS, max_size=4),
    date=st.sampled_from(DATES),
    clock=st.sampled_from(CLOCKS),
    offset=st.none() | st.sampled_from([0, -5, 5.5]),
)
def test_times_are_read_as_they_were_written(moments, date, clock, offset):
    zone = timezone(timedelta(hours=offset or 0))
    moments = [*moments, datetime(2025, 1, 31, tzinfo=UTC)]  # It tells day from month.
    moments = [one.replace(second=0, microsecond=0, tzinfo=zone) for one in moments]
    spelling = date + clock + ("" if offset is None else "{0:%z}")

    assert times_of(list(map(spelling.format, moments))) == list(map(to_millis, moments))


def test_a_short_year_among_long_ones_is_never_the_first_century():
    days = datetime(2025, 1, 31, tzinfo=UTC), datetime(2025, 1, 30, tzinfo=UTC)

    assert times_of(["31/01/2025", "30/01/25"]) == list(map(to_millis, days))


def test_one_column_never_mixes_day_first_and_month_first():
    with pytest.raises(Unreadable, match="'01/31/2025' is not a time"):
        times_of(["30/01/2025", "31/01/2025", "01/31/2025"])


@settings(max_examples=60)
@given(
    values=st.lists(st.decimals(-(10**7), 10**7, places=3).map(Decimal.normalize), min_size=1),
    marks=st.sampled_from([("", "."), (",", "."), ("", ","), (".", ","), (" ", ","), ("'", ".")]),
)
@example([Decimal(1500), Decimal("2.5")], (".", ","))
def test_numbers_are_read_as_they_were_written_or_called_ambiguous(values, marks):
    swap = str.maketrans(dict(zip(",.", marks, strict=True)))
    cells = [f"{value:,f}".translate(swap) for value in values]
    if marks[0] == "." and not any("," in cell or cell.count(".") > 1 for cell in cells):
        return  # With no other sign, a point is the decimal mark.
    try:
        assert numbers_of(cells) == list(map(float, values))
    except Unreadable as fault:
        message = str(fault)
    else:
        message = "ambiguous"
    assert "ambiguous" in message


@settings(max_examples=60)
@given(st.lists(st.text("0123456789-+/.,: TZPMKe%$٣²", max_size=22), min_size=1, max_size=2))
def test_any_cells_give_values_or_a_message(cells):
    for parse in (times_of, numbers_of):
        try:
            outcome = len(parse(cells)) == len(cells)
        except Unreadable as fault:
            outcome = str(fault).isprintable()
        assert outcome
