"""The many spellings of each indicator's name, and the one that each is rewritten to."""

import re
from collections.abc import Callable

Rewrites = tuple[tuple[str, str | Callable[[re.Match[str]], str]], ...]

SPAN = r"(period|bar|candle|session|hour|day|week|h|d)"
FRESH = r"(?<![\w.,])"
_AVERAGE = r"(?:(?:simple |exponential |weighted )?(?:moving )?average|[sewd]?ma)"
_INDICATOR = r"rsi|atr|adx|roc|cci|mfi|cmf|vwap"
_CUSTOMARY = r"(9|10|12|20|21|26|50|100|200)"
_PERIODS = r"(?:9|20|50|100|200)(?:/(?:20|50|100|200)\b){1,4}"
_FIB = r"(?:0?\.|)(23\.?6|38\.?2|61\.?8|78\.?6)"


def _average(match: re.Match[str]) -> str:
    """In "the 9 EMA is above the 20-period", the kind of average goes without saying."""
    earlier = match.string[max(0, match.start() - 200) : match.start()]
    kinds = re.findall(r"\b(ema|sma|average|rsi)s?(?![a-z])", earlier)
    if not (kinds or match[2]):
        return match[0]
    return f"the {match[1]}-{match[2] or 'bar'} {kinds[-1] if kinds else 'ma'}"


NAMES: Rewrites = (
    (r"\b(stop|target)[_ ]atr\b", r"\1"),
    (r"\bspread(?= between)|(?<=di )spread|(?<=ma )(?:spread|slope)|(?<=macd )spread", "gap"),
    (r"(?:^|\b(?:the|this|last|latest|current)|,) ?(?:candle|bar|hour) (high|low)\b", r", ohlc_\1"),
    (rf"{FRESH}((?:\d{{1,3}}-?, ){{0,3}}\d{{1,3}}-? and \d{{1,3}})[- ](?:{SPAN}[- ])?"
     rf"({_AVERAGE}|rsi)s\b", lambda match: re.sub(r"(\d+)-?", rf"{match[3]}_\1", match[1])),
    (r"\bthe (9|14)[- ]rsi(?= is| at| of| \()", r"the rsi_\1"),
    (r"\b(kijun|tenkan)[- ]sen\b", r"\1"),
    (r"\b(supertrend|sar|parabolic|chandelier) (?:trailing )?stop(?:[- ]and[- ]reverse)?\b", r"\1"),
    (rf"\b([sew]ma) ?({_PERIODS})|\b({_PERIODS})[- ](?:{SPAN} )?({_AVERAGE})s?\b",
     lambda match: re.sub(r"\d+", rf"\g<0> {match[1] or match[5]}", match[2] or match[3])),
    (rf"\b{_PERIODS}", "several"),
    (r"\b(?:higher|larger|longer)[- ]time ?frame\b", "daily and weekly"),
    (r"(?<=daily )reading of(?: the)? |(?<=weekly )reading of(?: the)? ", ""),
    (r"\bnext level(?: down| up| lower| higher)?", "floor"),
    (r"(?<=swing )(?:peak|top)\b", "high"),
    (r"(?<=swing )(?:trough|bottom)\b", "low"),
    (r"\b([sr][123]) pivot\b", r"pivot_\1"),
    (r"\bpivot(?= high| low)", "swing"),
    (r"\brate[- ]of[- ]change\b", "roc"),
    (r"\baverage[- ]true[- ]range\b", "atr"),
    (r"\brelative[- ]strength(?: index)?\b", "rsi"),
    (rf"(?:\bthe |(?<=[:,] )|(?<= and ))(9|20|50|100|200)(?:-{SPAN})?(?: line| one)?"
     r"(?= at| is| sits| \()", _average),
    (rf"(?<=0-){SPAN} mean\b", r"\1 ma"),
    (rf"{FRESH}(\d{{1,3}})[- ]{SPAN}[- ]({_AVERAGE}|{_INDICATOR})\b(?! volume)", r"\2 \3_\1"),
    (rf"{FRESH}{_CUSTOMARY}[- ]?({_AVERAGE})\b", r"\2_\1"),
    (r"\bexponential (?:moving )?average", "ema"),
    (r"\bweighted moving average", "wma"),
    (r"\b(?:(?:simple )?moving average|simple average|average(?=_\d)|d?ma(?![a-z]))", "sma"),
    (r"(?<=[a-z]) ?\((\d{1,3}), ?\d{1,3}(?:, ?\d{1,3})?\)(?<!\d{3}\))", ""),
    (rf"(\b(?:[sew]ma|{_INDICATOR})|%r)(?: (?=\(14\)|\(\d+\) ?[=:≈]))?\((\d{{1,3}})\)"
     r"(?= *[a-z=:≈~,\d-])", r"\1_\2"),
    (r"\b([sew]ma) \((9|20|50|100|200)\)", r"\1_\2"),
    (r"williams[ '’]*%? ?r\b|w?%r\b|\bwilliams\b", "williams_r"),
    (r"(?:stoch(?:astic)? )?%([kd])\b", r"stoch_\1"),
    (r"\+di\b|\bdi\+", "plus_di"),
    (r"(?<!\w)[-−–]di\b|\bdi-", "minus_di"),
    (r"\b(upper|lower|middle) (bollinger|bb|keltner|donchian)(?: band| channel)?", r"\2_\1"),
    (r"\b(upper|lower|middle) band", r"bb_\1"),
    (r"\bthe (upper|lower)(?= at| is| \(| \d[\d.,]*(?:$|[,;]| and))", r"the \1_edge"),
    (rf"\b({_INDICATOR})\b([^;]{{0,60}}?(?:and|while|,) the (?:daily|weekly|[14]h))"
     r"(?= \(?-?\d| at| is)", r"\1\2 \1"),
    (r"\bbollinger", "bb"),
    (r"\b([\d.]{2,4}%)(?=(?:, [\d.]{2,4}%){0,3},? and [\d.]{2,4}% (?:fib|retrace))", r"\1 fib"),
    (rf"\b{_FIB} ?%? (?:fib\w*|retrace\w*|pullback|level)|\bfib\w* {_FIB}\b ?%?",
     lambda match: f"fib_{(match[1] or match[2]).replace('.', '')} "),
    (r"\bgolden[- ](?:ratio|pocket)(?: retracement| level)?", "fib_618"),
    (r"\b(?:50 ?%|0\.5|halfway) (?:fib\w*|retrace\w*)|\bfib\w* midpoint", "fib_500"),
    (r"\bfear[ -]?(?:and|&|/)[ -]?greed|\bf&g\b", "fear_greed"),
)  # fmt: skip
