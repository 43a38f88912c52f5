"""Splits an argument into words and numbers, with each indicator spelt one way."""

import re
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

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
_JOINERS = re.compile(r"_|(?<=[a-z])(?<!\de)-(?=[a-z\d])")
_SENTENCE_END = re.compile(r"[.!?](?:\s+|$)|\n")


class Token(NamedTuple):
    text: str
    number: Decimal | None = None


def sentences(text: str) -> list[str]:
    return [sentence.strip() for sentence in _SENTENCE_END.split(text) if sentence.strip()]


@lru_cache(maxsize=2048)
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
