import pytest

from tests.support.data import recorded
from tribunal.adapters.history.series import read_fear_greed, read_settlements
from tribunal.domain.errors import BadInput
from tribunal.domain.market.instrument import Settlement
from tribunal.domain.time import HOUR, iso


@pytest.mark.parametrize(
    "text",
    [
        "calc_time,funding_interval_hours,last_funding_rate\n1600128000047,8,-0.0002\n",
        '[{"symbol": "X", "fundingTime": 1600128000000, "fundingRate": "-0.00020000"}]',
        "Time;Funding Rate\n15.09.2020 00:00;-0,0002\n",
    ],
)
def test_funding_is_read_as_exchanges_and_spreadsheets_write_it(tmp_path, text):
    (tmp_path / "funding").write_text(text)

    assert read_settlements(tmp_path / "funding") == [Settlement(1600128000000, -0.0002)]


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (read_settlements, "date,rate\n2024-01-01,0.3", "row 2: .* Give fractions"),
        (read_settlements, "date,rate\n2024-01-01,0\n2024-01-02,", "row 3: .* empty or NaN"),
        (read_settlements, "1600128000000,1,2,1,1,5", "no header"),
        (read_fear_greed, "date,value\n2024-01-01,101", "row 2: .* outside 0 to 100"),
    ],
)
def test_a_history_of_something_else_is_refused(tmp_path, read, text, message):
    (tmp_path / "history").write_text(text)

    with pytest.raises(BadInput, match=message):
        read(tmp_path / "history")


def test_recorded_histories_are_read_whole():
    funding = read_settlements(recorded("funding/binanceusdm-BTCUSDT-funding.parquet"))
    index = read_fear_greed(recorded("feeds/alternative-me-fng-history.json"))

    assert len(funding) == 6914
    assert {settlement.time % (8 * HOUR) for settlement in funding} == {0}
    assert (len(index), iso(index[0].as_of), index[0].value) == (2887, "2018-02-01T00:00:00Z", 30)
    assert len(read_fear_greed(recorded("feeds/alternative-me-fng.json"))) == 1


def test_freqtrades_funding_is_read_and_candles_are_not_taken_for_it(tmp_path):
    path, header = tmp_path / "funding.csv", "date,open,high,low,close,volume\n"

    path.write_text(header + "2025-03-01,0.0001,0,0,0,0")
    assert [settlement.rate for settlement in read_settlements(path)] == [0.0001]
    path.write_text(header + "2025-03-01,0.0001,0.0002,0.0001,0.0001,5")
    with pytest.raises(BadInput, match="it holds candles"):
        read_settlements(path)


def test_a_rate_in_percent_is_never_read_as_a_fraction(tmp_path):
    path = tmp_path / "funding.csv"

    path.write_text("Time,Funding Rate\n2025-03-01,0.0100%")
    assert [settlement.rate for settlement in read_settlements(path)] == [0.0001]
    path.write_text("Time,Funding Rate (%)\n2025-03-01,0.0100")
    with pytest.raises(BadInput, match="is in percent"):
        read_settlements(path)
