"""Splits an argument into words and numbers, with each indicator spelt one way."""

import re
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

_AVERAGE = r"(?:(?:simple |exponential |weighted )?(?:moving )?average|[sewd]?ma)"
_PERIODIC = r"\b(?:[sew]ma|rsi|atr|adx|roc|cci|mfi|cmf|vwap)|%r"
_SIGNS = {"above": 1, "below": -1}
_COUNTS = {
    word: str(count)
    for count, word in enumerate(("two", "three", "four", "five", "six", "seven", "eight"), 2)
}
_SPAN = r"(period|bar|candle|hour|day|week|h|d)"
# Applied in order: markup, then idioms, then each spelling of a fact's name.
_SPELLINGS = [
    (re.compile(pattern), name)
    for pattern, name in (
        (r"[*`\"$€£]|'s\b|’s\b", ""),
        (r"(?<=[a-z)]) [—–-] (?=[-+−]?\d)|\|", " : "),
        (r"\[([^\[\]]*)\]", r"(\1)"),
        (r"(?<![\w.,])(-?[\d.,]{1,20}) ?(?:→|->) ?(?=[-+]?\d)", r"moved from \1 to "),
        (r"(?<!\d)[−–](?=\.?\d)", "-"),
        (r"\b(?:minus|negative) (?=\.?\d)", "-"),
        (r"\b(?:hourly|h1|1[- ]hour|one[- ]hour)\b", "1h"),
        (r"\b(?:h4|4[- ]hour|four[- ]hour)\b", "4h"),
        (r"\b(5|15|30)[- ]min(?:ute)?\b", r"\1m"),
        (r"\b24[- ]?h(?:our)? (?:quote )?volume", "quote_volume_24h"),
        (r" over (?:the )?(?:last |past )?\d+ (?:periods|bars|candles)(?= is| at| of)", ""),
        (r" (?:on|of|for) (?:this|the(?: last| latest| current)?) (?:bar|candle)\b( was)?",
         lambda match: " is" if match[1] else ""),
        (r" (?:in fact|a current|all the way|a (?:hair|touch|shade|little|bit)|(?<=has )since)\b",
         ""),
        (r"\b(?:is|sits) (\d\.\d+) standard deviations (above|below)",
         lambda match: f"zscore is {_SIGNS[match[2]] * Decimal(match[1])} ,"),
        (r"\b(volume (?:[a-z]+ ){0,3})(\d{1,3})% (above|below)(?= (?:its )?(?:average|norm))",
         lambda match: f"{match[1]}{1 + _SIGNS[match[3]] * int(match[2]) / 100:g}x"),
        (r"\b(stop|target)[_ ]atr\b", r"\1"),
        (r"\b(?:close to|(?<=is )pushing)(?= -?\d)", "near"),
        (r"\b(?:goes for|is quoted at|last traded at)\b", "trades at"),
        (r"\bpoints (?:to|towards?) (?!go\b)", "suggests "),
        (r"\b(bands|channel|cloud|area) (?:runs?|running|stretch\w*|extends?) from", r"\1 span"),
        (r"\b((?:obv|balance volume) (?:[a-z]+ ){1,3})by ", r"\1"),
        (r"\b(?:the|this|last|latest|current) (?:candle|bar|hour) (high|low)\b", r"the ohlc_\1"),
        (rf"\b({'|'.join(_COUNTS)})(?= touches| times)", lambda match: _COUNTS[match[1]]),
        (r"(?<![\w.,])(\d{1,2}) touches|\b(?:touch|test)ed (\d{1,2}) times",
         r", touches = \1\2 ,"),
        (r"\bexceeds\b", "is above"),
        (r"\bsub-(?=\d)", "below "),
        (r"(?<= )(\d{1,3})\+(?!\w)", r"above \1"),
        (r"\b(?:(?:shy|short|south) of|(?:less|lower|tighter) than|at most)\b|≤|<=", "below"),
        (r"\b(?:(?:north|in excess) of|(?:more|greater|higher|wider) than|at least)\b|≥|>=",
         "above"),
        (r"\bin the (?:[a-z]+[- ]){0,3}([1-9])0s\b", r"between \g<1>0 and \g<1>9.9"),
        (r"\bin the (-?[\d.,]{1,20}) ?(?:[-–]|to) ?([\d.,]{1,20}) (?:range|band|zone|area)",
         r"between \1 and \2"),
        (r"\b(?:(?:came|comes|coming) in|can be found)\b", "stands"),
        (r"^back in\b|\b(?:last (?:time|week|month|year)|at entry|(?:bar|day|week)s? back)\b",
         "earlier"),
        (r"\b(?:as|so) long as\b", "if"),
        (r"(?<=[a-z])/usd[tc]?\b", ""),
        (rf"(?<![\w.,])((?:\d{{1,3}}-?, ){{0,3}}\d{{1,3}}-? and \d{{1,3}})[- ](?:{_SPAN}[- ])?"
         rf"({_AVERAGE}|rsi)s\b", lambda match: re.sub(r"(\d+)-?", rf"\1 {match[3]}", match[1])),
        (r"\b(kijun|tenkan)[- ]sen\b", r"\1"),
        (r"\b(supertrend|sar|chandelier) (?:trailing )?stop\b", r"\1"),
        (r"\b(?:20|50|100|200)(?:/\d+)+", "several"),
        (rf"(?<![\w.,])(\d{{1,3}})[- ]{_SPAN}[- ]({_AVERAGE}|rsi|atr|adx|roc|cci|mfi|cmf|vwap)\b",
         r"\2 \3_\1"),
        (r"(?<![\w.,])(9|10|12|20|21|26|50|100|200)[- ]?(" + _AVERAGE + r")\b", r"\2_\1"),
        (r"\bexponential (?:moving )?average", "ema"),
        (r"\bweighted moving average", "wma"),
        (r"\b(?:(?:simple )?moving average|simple average|average(?=_\d)|d?ma(?![a-z]))", "sma"),
        (r"(?<=[a-z]) ?\((\d{1,3}), ?\d{1,3}(?:, ?\d{1,3})?\)(?<!\d{3}\))", ""),
        (rf"({_PERIODIC})(?: (?=\(14\)|\(\d+\) ?[=:≈]))?\((\d{{1,3}})\)(?= *[a-z=:≈~,\d-])",
         r"\1_\2"),
        (r"\b([sew]ma) \((9|20|50|100|200)\)", r"\1_\2"),
        (r"williams[ '’]*%? ?r\b|%r\b|\bwilliams\b", "williams_r"),
        (r"(?:stoch(?:astic)? )?%([kd])\b", r"stoch_\1"),
        (r"\+di\b|\bdi\+", "plus_di"),
        (r"(?<!\w)[-−–]di\b|\bdi-", "minus_di"),
        (r"\b(upper|lower|middle) (bollinger|bb|keltner|donchian)(?: band| channel)?", r"\2_\1"),
        (r"\b(upper|lower|middle) band", r"bb_\1"),
        (r"(?<=[:,(] )(upper|middle|lower):? (?=\d)", r"\1_edge "),
        (r"\bbollinger", "bb"),
        (r"\b(?:0?\.|)(23\.?6|38\.?2|61\.?8|78\.?6) ?%? (?:fib\w*|retracement)",
         lambda match: f"fib_{match[1].replace('.', '')}"),
        (r"\b(?:50 ?%|0\.5) (?:fib\w*|retracement)", "fib_500"),
        (r"\bfib\w* (?:0?\.|)(23\.?6|38\.?2|61\.?8|78\.?6)\b ?%?",
         lambda match: f"fib_{match[1].replace('.', '')} "),
        (r"\bfear ?(?:and|&|/) ?greed|\bf&g\b", "fear_greed"),
    )
]  # fmt: skip

_SCALES = {"k": 3, "thousand": 3, "m": 6, "mn": 6, "million": 6, "b": 9, "bn": 9, "billion": 9,
           "t": 12, "trillion": 12, "cent": -2, "cents": -2}  # fmt: skip
_TOKEN = re.compile(
    r"(?P<interval>(?<![\w.,])(?:[135]m|15m|30m|\d{1,2}[hdw])(?![a-z\d]))"
    r"|(?P<number>(?:(?<![\w)%])[-+])?"
    r"(?:\d{1,3}(?:,\d{3}){1,5}(?!\d)(?:\.\d{1,20})?|\d{0,20}\.\d{1,20}|\d{1,20})"
    r"(?:e[-+]?\d{1,2}(?!\d))?)"
    r"(?:[ -]?(?P<scale>cents?|thousand|million|billion|trillion|mn|bn|[kmbt])(?![a-z\d]))?"
    r"|[a-z]+|[^\s_]"
)
_JOINERS = re.compile(r"_|(?<=[a-z])(?<!\de)-(?=[a-z\d])")
_SENTENCE_END = re.compile(r"(?<!\bvs)[.!?](?:\s+|$)|\n")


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
