"""The English in which traders quote numbers."""


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


ALIASES = {
    "price": "close",
    "last price": "close",
    "closed": "close",
    "spot": "close",
    "we are trading": "close",
    "opened": "open",
    "ohlc high": "high",
    "ohlc low": "low",
    "market is": "close",
    "last :": "close",
    "relative strength": "rsi",
    "relative strength index": "rsi",
    "average true range": "atr",
    "average directional index": "adx",
    "rate of change": "roc",
    "chaikin money flow": "cmf",
    "money flow index": "mfi",
    "money flow": "cmf mfi",
    "commodity channel index": "cci",
    "volume weighted average price": "vwap",
    "positive directional indicator": "plus_di",
    "negative directional indicator": "minus_di",
    "chaikin": "cmf",
    "chop": "choppiness",
    "oi": "open_interest",
    "psar": "sar",
    "bands": "bb_lower bb_middle bb_upper keltner_lower keltner_upper",
    "top band": "bb_upper",
    "bottom band": "bb_lower",
    "mid band": "bb_middle",
    "bb midline": "bb_middle",
    "macd": "macd macd_hist macd_signal",
    "macd line": "macd",
    "macd histogram": "macd_hist",
    "histogram": "macd_hist",
    "hist": "macd_hist",
    "signal": "macd_signal kst_signal stoch_d",
    "stoch": "stoch_k stoch_d",
    "stochastic": "stoch_k stoch_d",
    "stochastics": "stoch_k stoch_d",
    "sma": "sma ema",
    "bb": "bb_lower bb_middle bb_upper",
    "keltner": "keltner_lower keltner_middle keltner_upper",
    "donchian": "donchian_lower donchian_middle donchian_upper",
    "cloud": "cloud_a cloud_b senkou_a senkou_b",
    "value area": "value_area_low value_area_high",
    "atr": "atr atr_pct atr_30d",
    "obv": "obv_change obv_slope",
    "on balance volume": "obv_change obv_slope",
    "volume": "volume quote_volume_24h volume_ratio day_volume_ratio",
    "funding": "funding_8h_pct",
    "funding rate": "funding_8h_pct",
    "spread": "spread_bps",
    "imbalance": "book_imbalance top_imbalance flow_imbalance",
    "taker flow": "flow_imbalance",
    "order flow": "flow_imbalance",
    "trade flow": "flow_imbalance",
    "dominance": "btc_dominance_pct",
    "market cap": "market_cap total_market_cap",
    "z score": "zscore",
    "z": "zscore",
    "touches": " ".join(
        f"{level}_{rank}_touches" for level in ("support", "resistance") for rank in (1, 2, 3)
    ),
    "sentiment": "fear_greed",
    "base line": "kijun",
    "conversion line": "tenkan",
    "volume node": "volume_poc",
    "standard deviation": "stddev",
    "point of control": "volume_poc",
    "poc": "volume_poc",
    "channel support": "close_channel_support range_channel_support",
    "channel resistance": "close_channel_resistance range_channel_resistance",
    **{
        f"{edge} edge": f"bb_{edge} keltner_{edge} donchian_{edge}"
        for edge in ("upper", "middle", "lower")
    },
    **{
        f"{side}{rank}": f"pivot_{side}{rank} fib_pivot_{side}{rank} {level}_{rank}"
        for side, level in (("s", "support"), ("r", "resistance"))
        for rank in (1, 2, 3)
    },
}
"""What else a fact is called. A name without its period stands for every period."""

COINS = {
    "btc": ("bitcoin",),
    "eth": ("ether", "ethereum"),
    "sol": ("solana",),
    "doge": ("dogecoin",),
    "ada": ("cardano",),
    "ltc": ("litecoin",),
    "avax": ("avalanche",),
    "link": ("chainlink",),
    "dot": ("polkadot",),
}
TIMEFRAMES = {"daily": "1d", "day": "1d", "d": "1d", "weekly": "1w", "week": "1w"}

LEVELS = _set(
    "support supports resistance resistances high low highs lows floor ceiling swing_high "
    "swing_low fib retracement supply_zone demand_zone"
)
"""These may be read off the chart, and so need not be the fact of that name."""

EVERYDAY = _set(
    "volume momentum force slope ultimate open ask bid entropy skew spread imbalance signal"
)
"""Also plain words, so a number must follow closely to be theirs."""

COPULAS = _set(
    "is are sits sit sitting stands standing remains stays holds holding hovers hovering lies "
    "lie rests trades trading traded closed reads reading prints printed shows showing now "
    "span spans runs running ran consolidating registers measures printing being read "
    "priced pinned"
)
MOVES = _set(
    "rose risen fell fallen climbed dropped slipped slid sank sunk pushed rallied jumped "
    "moved dipped eased cooled recovered bounced settled finished ended broke broken out"
)
ARRIVALS = MOVES | _set("up down back")
VERBS = COPULAS | _set(
    "says means suggests indicates signals confirms supports implies favours favors points "
    "warns leaves tells keeps has"
)
"""Words that end in s, and yet are not things counted."""

HEDGES = _set("near nearly around about roughly approximately approx almost ~ ≈ nearing")
ABOVE = _set("above over > past beyond")
BELOW = _set("below under < beneath")
FALLS = _set(
    "negative down outflow outflows fell fallen decline drop dropped loss shed shorts sell"
)
"""These can stand for a minus sign."""

LINKS = (
    COPULAS
    | HEDGES
    | _set(
        "at of = : ( @ , to just only still currently exactly equals hit reached between through"
    )
)
"""The word just before a quoted value."""

FILLERS = (
    LINKS
    | MOVES
    | ABOVE
    | BELOW
    | _set(
        "a an the its has have current latest last level levels line zone area value band bands "
        "index oscillator retracement which already right firmly comfortably well far way "
        "overhead nearby flat rising falling acts acting as dynamic support supports resistance "
        "strong key higher lower positive negative elevated high low thin heavy tight wide today "
        "in changing hands up down back bullish bearish neutral overbought oversold weak "
        "mere modest healthy "
        "away territory action provides offers floor ceiling"
    )
)
"""Words between a name and a number that leave no doubt whose number it is."""

PADDING = _set("the a an key first next nearest major main strong prior recent usual level reading")
PAIRS = _set("vs versus against > <")
RESUMPTIONS = _set("it its is are has have now still currently stands sits reads trades remains")
"""A clause that opens with one of these goes on about the sentence's subject."""

ASIDES = _set("at now currently which")
CLAUSE_ENDS = _set(", ; but while whereas although though because so and with yet — ) versus vs")

CONDITIONS = _set("if unless until once when whenever should assuming suppose provided ideally")
UNREAL = CONDITIONS | _set(
    "set poised would could may might will can must need needs expect expects expected want "
    "wait waiting watch toward towards room before were cannot risk risks likely break breaks "
    "reclaim reclaims require requires see usually typically look "
    "scenario worst normally often rarely historically tends"
)
"""What follows is supposed or foreseen."""

NEGATIONS = _set("not never no neither nor isn hasn doesn didn nowhere approaching")
PAST = _set(
    "was had ago earlier yesterday previous previously peaked bottomed topped prior "
    "during peak ranged averaged averages then similar started began morning "
    "monday tuesday wednesday thursday friday saturday sunday"
)
PRESENT = _set("now currently already today")
IRREGULAR = _set("hit stood sat fell rose sank went read")
HEARSAY = _set(
    "claims claimed claim says said quotes quoted cites cited puts reports asserts misquoted "
    "misread headline headlines analyst analysts contrary stated argues argued insists thinks"
)
DENIALS = _set("wrong false incorrect mistaken untrue misquoted invented match")
SPEAKERS = _set("bull bear opponent")
ENDORSEMENTS = _set("agree accurate correct correctly right rightly")
OTHER_THINGS = _set(
    "stop stops target targets entry invalidation profit probability chance odds confidence "
    "ratio threshold midline cutoff by from than since within long short period off i we "
    "annualised annualized annualises annualizes worth becomes starts gained lost"
)
"""A number after one of these is not the indicator's value."""

PLANS = _set("invalidation trigger exit stop entry condition")
"""After one of these, as in "Trigger: ADX > 35", a comparison is yet to come true."""

OTHER_PRICES = _set(
    "buy sell short long exit liquidation traded weighted fair fill "
    "a an any such target entry stop invalidation limit to average push pushes take takes "
    "send sends drive drives drag drags pull pulls lift lifts keep get"
)
"""A price, or a close, after one of these is not the present one."""

UNCOMPUTED = _set("twice half average psychological round time normal typical")
"""A name just after one of these, as in "average volume" or "all-time high", is not the fact."""

TRADES = _set(
    "buy sell short shorting long cover add sl tp aim scale retest objective targets targeting "
    "stops projects opens exposes upside downside move bounce pullback breakout breakdown"
)
"""A number after one of these belongs to a plan or a forecast."""

CURRENT = _set("current present actual")
"""Just before a number, these make it the present value, whatever else is supposed."""

OTHERS = _set(
    "1h 4h daily weekly fast slow upper lower middle one other latest reading value figure"
)
"""These stand in for a name just given: "RSI is 47 and the weekly 53"."""

PERCENT = _set("% percent")
MULTIPLES = _set("x × times twice half")
RATES = _set("x × times bps")
DISTANCES = _set("above below away higher lower more less from off short")
SPANS = DISTANCES | _set("distance gap risk reward under overhead wide apart up down")
"""Beside one of these, a number far from the price is a distance."""
UNITS = _set(
    "atr atrs point points pts candle candles bar bars period periods hour hours day days "
    "week weeks month months minute minutes r touches tests h d w sigma standard threshold "
    "mark line midline st nd rd th s"
)
