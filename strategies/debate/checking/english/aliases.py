"""What else the facts, the coins and the timeframes are called."""

_VOLUMES = "quote_volume_24h all_exchanges_volume_24h"
_CALLED = {
    "close": "price, last price, last print, last trade, closed, spot, we are trading, last :, "
    "closing price",
    "open": "opened, opening price, opening print",
    "high": "ohlc high",
    "low": "ohlc low",
    "high daily_high": "today high, day high, session high",
    "low daily_low": "today low, day low, session low",
    "last_swing_high": "last swing high, latest swing high, most recent swing high",
    "last_swing_low": "last swing low, latest swing low, most recent swing low",
    "prior_swing_high last_swing_high": "prior_swing_high",
    "prior_swing_low last_swing_low": "prior_swing_low",
    "adx": "average directional index, trend strength, strength of the trend",
    "plus_di": "positive directional indicator, positive directional index, positive di",
    "minus_di": "negative directional indicator, negative directional index, negative di",
    "plus_di minus_di": "di, dmi, directional indicators, directional lines",
    "cmf": "chaikin money flow, chaikin",
    "mfi": "money flow index",
    "cmf mfi": "money flow",
    "cci": "commodity channel",
    "vwap": "volume weighted average price, volume weighted average, volume weighted price",
    "sar": "psar, stop and reverse",
    "macd macd_hist macd_signal": "macd",
    "macd": "macd line",
    "macd_hist": "macd histogram, histogram, hist",
    "macd_signal kst_signal stoch_d": "signal, signal line",
    "stoch_k stoch_d": "stoch, stochastic, stochastics",
    "sma ema": "sma",
    "bb_lower bb_middle bb_upper": "bb",
    "bb_lower bb_middle bb_upper keltner_lower keltner_upper": "bands",
    "bb_upper": "top band",
    "bb_lower": "bottom band",
    "bb_middle": "mid band, midband, bb midline, bb basis, bb mid",
    "keltner_lower keltner_middle keltner_upper": "keltner",
    "donchian_lower donchian_middle donchian_upper": "donchian",
    "cloud_a cloud_b senkou_a senkou_b": "cloud",
    "kijun": "base line, ichimoku baseline",
    "tenkan": "conversion line",
    "value_area_low value_area_high": "value area",
    "atr atr_pct atr_30d": "atr, true range, average range, average bar range, "
    "average candle range, average daily range, average 1h range, average 4h range",
    "obv_change obv_slope": "obv, on balance volume",
    f"volume volume_ratio day_volume_ratio {_VOLUMES}": "volume",
    f"{_VOLUMES} volume volume_ratio": "turnover, daily volume, daily turnover",
    _VOLUMES: "24h volume, 24h quote volume, quote volume, dollar volume, 24h turnover",
    "volume_ratio day_volume_ratio": "relative volume, rvol",
    "volume_poc": "poc, point of control, volume node, heaviest traded price, most traded price, "
    "most traded level, busiest price, heaviest volume, volume shelf, "
    "volume profile, volume by price",
    "open_interest": "oi",
    "funding_8h_pct": "funding, funding rate, 8h rate",
    "spread_bps": "spread, spreads",
    "book_imbalance top_imbalance flow_imbalance": "imbalance",
    "book_imbalance top_imbalance skew": "book skew",
    "flow_imbalance": "taker flow, order flow, trade flow, taker imbalance, aggressor flow",
    "btc_dominance_pct": "dominance",
    "market_cap total_market_cap": "market cap",
    "zscore": "z score, z",
    "fear_greed": "sentiment",
    "pivot_s1 pivot_s2 pivot_s3": "pivot support",
    "pivot_r1 pivot_r2 pivot_r3": "pivot resistance",
    "close_channel_support range_channel_support": "channel support",
    "close_channel_resistance range_channel_resistance": "channel resistance",
    **{
        f"bb_{edge} keltner_{edge} donchian_{edge}": f"{edge} edge, {edge} one"
        for edge in ("upper", "middle", "lower")
    },
    **{
        f"pivot_{level[0]}{rank} fib_pivot_{level[0]}{rank} {level}_{rank}": f"{level[0]}{rank}"
        for level in ("support", "resistance")
        for rank in (1, 2, 3)
    },
}
_HINTED = {
    "close": "we are, market, the coin, the token, the pair",
    "sar": "parabolic, dots",
    "atr atr_pct": "typical candle, typical bar, average candle, average bar, each bar, "
    "each candle, typical move, typical movement, volatility",
    "bb_middle keltner_middle donchian_middle": "midline, basis, midpoint",
    "slope close_channel_support_slope close_channel_resistance_slope": "slope",
    "macd": "line itself",
    "hurst": "persistence",
    "choppiness": "chop",
    "volume volume_ratio": "participation, activity",
    _VOLUMES: "notional, business",
    "open_interest": "open contracts, open positions, futures positions, outstanding contracts",
    "book_imbalance top_imbalance": "book, resting orders",
    "flow_imbalance": "takers, taker, aggressors, tape, market orders",
    "flow_imbalance cmf": "flow",
    "fear_greed": "greed, fear, crowd, mood",
}

HINTS = {hint: facts for facts, hints in _HINTED.items() for hint in hints.split(", ")}
"""Words that only suggest a fact. A number is its value only if of the right size and unit."""

ALIASES = HINTS | {name: facts for facts, names in _CALLED.items() for name in names.split(", ")}
"""The facts that a name may mean. One without its period stands for every period."""

COINS = {
    "btc": ("bitcoin",),
    "eth": ("ether", "ethereum"),
    "sol": ("solana",),
    "xrp": ("ripple",),
    "doge": ("dogecoin",),
    "ada": ("cardano",),
    "ltc": ("litecoin",),
    "avax": ("avalanche",),
    "link": ("chainlink",),
    "dot": ("polkadot",),
}
TICKERS = {name: ticker for ticker, names in COINS.items() for name in (ticker, *names)}
TIMEFRAMES = {"daily": "1d", "day": "1d", "d": "1d", "weekly": "1w", "week": "1w"}
