"""How traders write: numbers, the names of indicators, and the words between them."""

import re
from decimal import Decimal
from typing import NamedTuple


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_AVERAGE = r"(?:(?:simple |exponential |weighted )?(?:moving )?average|[sewd]?ma)"
_SPAN = r"(period|bar|candle|hour|day|week|h|d)"
# Applied in order, each bringing a spelling closer to a fact's name.
_SPELLINGS = [
    (re.compile(pattern), name)
    for pattern, name in (
        (r"[*`\"$€£]|'s\b|’s\b", ""),
        (r"(?<!\d)[−–](?=\.?\d)", "-"),
        (r"\b(?:minus|negative) (?=\.?\d)", "-"),
        (r"\b(?:hourly|h1|1[- ]hour|one[- ]hour)\b", "1h"),
        (r"\b(?:h4|4[- ]hour|four[- ]hour)\b", "4h"),
        (r"\b(5|15|30)[- ]min(?:ute)?\b", r"\1m"),
        (r"\b24[- ]?h(?:our)? (?:quote )?volume", "quote_volume_24h"),
        (r"\b(?:20|50|100|200)(?:/\d+)+", "several"),
        (rf"(?<![\w.,])(\d{{1,3}})[- ]{_SPAN}[- ]({_AVERAGE}|rsi|atr|adx|roc|cci|mfi|cmf|vwap)\b",
         r"\2 \3_\1"),
        (r"(?<![\w.,])(9|10|12|20|21|26|50|100|200)[- ]?(" + _AVERAGE + r")\b", r"\2_\1"),
        (r"\bexponential (?:moving )?average", "ema"),
        (r"\bweighted moving average", "wma"),
        (r"\b(?:(?:simple )?moving average|simple average|average(?=_\d)|d?ma(?![a-z]))", "sma"),
        (r"(?<=[a-z]) ?\((\d{1,3}), ?\d{1,3}(?:, ?\d{1,3})?\)(?<!\d{3}\))", ""),
        (r"\b([sew]ma|rsi|atr|adx|roc|cci|mfi|cmf|vwap|%r)\((\d{1,3})\)(?= ?[a-z=:,\d-])",
         r"\1_\2"),
        (r"williams[ '’]*%? ?r\b|%r\b|\bwilliams\b", "williams_r"),
        (r"(?:stoch(?:astic)? )?%([kd])\b", r"stoch_\1"),
        (r"\+di\b|\bdi\+", "plus_di"),
        (r"(?<!\w)[-−–]di\b|\bdi-", "minus_di"),
        (r"\b(upper|lower|middle) (bollinger|bb|keltner|donchian)(?: band| channel)?", r"\2_\1"),
        (r"\b(upper|lower|middle) band", r"bb_\1"),
        (r"\bbollinger", "bb"),
        (r"\b(?:0?\.|)(23\.?6|38\.?2|61\.?8|78\.?6) ?%? (?:fib\w*|retracement)",
         lambda match: f"fib_{match[1].replace('.', '')}"),
        (r"\b(?:50 ?%|0\.5) (?:fib\w*|retracement)", "fib_500"),
        (r"\bfib\w* (?:0?\.|)(23\.?6|38\.?2|61\.?8|78\.?6)\b ?%?",
         lambda match: f"fib_{match[1].replace('.', '')} "),
        (r"\bfear ?(?:and|&|/) ?greed", "fear_greed"),
    )
]  # fmt: skip

ALIASES = {
    "price": "close",
    "last price": "close",
    "closed": "close",
    "bitcoin": "close",
    "relative strength index": "rsi",
    "average true range": "atr",
    "average directional index": "adx",
    "rate of change": "roc",
    "chaikin money flow": "cmf",
    "money flow index": "mfi",
    "money flow": "cmf mfi",
    "commodity channel index": "cci",
    "macd": "macd macd_hist macd_signal",
    "macd line": "macd",
    "macd histogram": "macd_hist",
    "histogram": "macd_hist",
    "signal line": "macd_signal kst_signal",
    "its signal": "macd_signal kst_signal stoch_d",
    "stoch": "stoch_k stoch_d",
    "stochastic": "stoch_k stoch_d",
    "stochastics": "stoch_k stoch_d",
    "sma": "sma ema",
    "atr": "atr atr_pct atr_30d",
    "volume": "volume quote_volume_24h volume_ratio day_volume_ratio",
    "funding": "funding_8h_pct",
    "spread": "spread_bps",
    "imbalance": "book_imbalance top_imbalance flow_imbalance",
    "z score": "zscore",
    "standard deviation": "stddev",
    "point of control": "volume_poc",
    "poc": "volume_poc",
    "swing high": "last_swing_high prior_swing_high high",
    "swing low": "last_swing_low prior_swing_low low",
    "channel support": "close_channel_support range_channel_support",
    "channel resistance": "close_channel_resistance range_channel_resistance",
    "dominance": "btc_dominance btc_dominance_pct",
    **{
        f"{side}{rank}": f"pivot_{side}{rank} fib_pivot_{side}{rank} {level}_{rank}"
        for side, level in (("s", "support"), ("r", "resistance"))
        for rank in (1, 2, 3)
    },
}
"""What else a fact is called. A name without its period stands for every period."""

LEVELS = _set("support resistance high low highs lows floor ceiling swing_high swing_low fib")
"""These may be read off the chart, and so need not be the fact of that name."""

EVERYDAY = _set("volume momentum force slope ultimate open ask bid entropy skew spread imbalance")
"""Also plain words, so a number must follow closely to be theirs."""

COPULAS = _set(
    "is are sits sitting stands standing remains stays holds holding hovers hovering lies rests "
    "trades trading closed reads reading prints printed shows showing now"
)
HEDGES = _set("near nearly around about roughly approximately approx almost ~ ≈ nearing")
LINKS = (
    COPULAS
    | HEDGES
    | _set("at of = : ( @ to just only a an still currently exactly comes in equals hit reached")
)
"""The word just before a quoted value."""

FILLERS = LINKS | _set(
    ", the its has have current latest last level line zone area value band index rate point "
    "retracement which already right firmly comfortably well far overhead nearby below above "
    "flat rising falling up down rose fell risen fallen climbed dropped slipped pushed rallied "
    "settled finished ended acts acting as dynamic support resistance strong key higher lower "
    "positive negative elevated high low thin heavy tight wide today"
)
"""All that may stand between a price, or an everyday word, and its value."""

ABOVE = _set("above over > exceeds")
BELOW = _set("below under < beneath")
CLAUSE_ENDS = _set(", ; but while whereas although though because so and with yet — )")
UNREAL = _set(
    "if unless until once when whenever should would could may might will can must need needs "
    "expect expects expected want wait waiting watch toward towards room before were not never "
    "no isn hasn nowhere cannot risk risks likely break breaks reclaim reclaims require requires"
)
"""What follows is supposed, foreseen or denied."""

PAST = _set("was had ago earlier yesterday previous previously peaked bottomed topped")
HEARSAY = _set("claims claimed claim says said quotes quoted cites cited misquoted misread")
DENIALS = _set("wrong false incorrect mistaken untrue misquoted invented")
OTHER_THINGS = _set(
    "stop stops target targets entry invalidation probability chance odds confidence ratio "
    "threshold by from than between since within long short period"
)
"""A number after one of these is not the indicator's value."""

UNITS = _set(
    "atr atrs point points pts candle candles bar bars period periods hour hours day days week "
    "weeks month months minute minutes r touches tests h d w sigma standard threshold mark line "
    "midline"
)
TIMEFRAMES = {"daily": "1d", "day": "1d", "d": "1d", "weekly": "1w", "week": "1w"}

_SCALES = {"k": 3, "thousand": 3, "m": 6, "mn": 6, "million": 6, "b": 9, "bn": 9, "billion": 9,
           "t": 12, "trillion": 12}  # fmt: skip
_TOKEN = re.compile(
    r"(?P<interval>(?<![\w.,])(?:[135]m|15m|30m|\d{1,2}[hdw])(?![a-z\d]))"
    r"|(?P<number>(?:(?<![\w)%])[-+])?"
    r"(?:\d{1,3}(?:,\d{3}){1,5}(?!\d)(?:\.\d{1,20})?|\d{0,20}\.\d{1,20}|\d{1,20})"
    r"(?:e[-+]?\d{1,2}(?!\d))?)"
    r"(?: ?(?P<scale>thousand|million|billion|trillion|mn|bn|[kmbt])(?![a-z\d]))?"
    r"|[a-z]+|[^\s_]"
)
_JOINERS = re.compile(r"_|(?<=[a-z])-(?=[a-z\d])")
_SENTENCE_END = re.compile(r"[.!?](?:\s+|$)|\n")


class Token(NamedTuple):
    text: str
    number: Decimal | None = None


def sentences(text: str) -> list[str]:
    return [sentence.strip() for sentence in _SENTENCE_END.split(text) if sentence.strip()]


def split(name: str) -> tuple[str, ...]:
    """A fact's name as the words that `tokens` would make of it."""
    return tuple(match[0] for match in _TOKEN.finditer(name.replace("_", " ")))


def tokens(sentence: str) -> list[Token]:
    text = " ".join(sentence.lower().split())
    for pattern, name in _SPELLINGS:
        text = pattern.sub(name, text)
    return [
        Token(
            match[0],
            Decimal(match["number"].replace(",", "")).scaleb(_SCALES.get(match["scale"], 0))
            if match["number"]
            else None,
        )
        for match in _TOKEN.finditer(_JOINERS.sub(" ", text))
    ]
