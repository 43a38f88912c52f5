import pytest

from tests.support.history import refusal


@pytest.mark.parametrize(
    ("typed", "blamed"),
    [
        ("data download btc", "SYMBOL: market.symbols: 'btc' is not a symbol"),
        ("data download --timeframe hourly", "--timeframe: market.timeframe"),
        ("data download --set market.timeframe=hourly", "--set: market.timeframe"),
        ("sweep any.csv --vary exits.mode=hard,sfot", "--vary: exits.mode"),
        ("evaluate any.csv --vary debate.chrat=true", "--vary: debate.chrat is not a setting"),
    ],
)
def test_a_bad_value_is_laid_at_the_option_that_gave_it(typed, blamed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TRIBUNAL_EXCHANGE__BASE_URL", "http://127.0.0.1:1")

    assert refusal(*typed.split()).startswith(f"Error: {blamed}")
