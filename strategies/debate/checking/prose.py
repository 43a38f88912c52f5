"""Reads the indicator values and prices that an argument states, and compares them.

A number counts only where the sentence gives it as a named thing's present value. What is
supposed, remembered, denied or put in another's mouth is no claim, nor are a stop and a target.
"""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from strategies.debate.checking import words
from strategies.debate.checking.mentions import Lexicon, Mention
from strategies.debate.checking.sheet import Sheet, agrees, is_price
from strategies.debate.checking.words import Token

_LONGEST_GAP = 8
_LONGEST_SENTENCE = 200
_LEVEL_ATR = 0.25
_HEDGED_ATR, _HEDGED_SHARE = 1.0, 0.08
_CONDITIONS = {"if", "unless", "until", "once", "when", "should"}


class Statement(NamedTuple):
    fact: str
    quoted: float
    actual: float | None
    true: bool
    sentence: str


class _Quote(NamedTuple):
    """The number at token `at`, and the words that led from the name to it."""

    at: int
    number: Decimal
    gap: list[str]


def statements(text: str, sheet: Sheet, lexicon: Lexicon) -> Iterator[Statement]:
    for sentence in words.sentences(text):
        tokens = words.tokens(sentence)
        for first in range(0, len(tokens), _LONGEST_SENTENCE):
            part = tokens[first : first + _LONGEST_SENTENCE]
            yield from _Sentence(sentence, part, sheet, lexicon.find(part)).statements()


class _Sentence:
    def __init__(
        self, text: str, tokens: Sequence[Token], sheet: Sheet, mentions: list[Mention]
    ) -> None:
        self._text, self._tokens, self._sheet, self._mentions = text, tokens, sheet, mentions
        self._words = [token.text for token in tokens]
        self._named = {at: each for each in mentions for at in range(each.start, each.end)}

    def statements(self) -> Iterator[Statement]:
        taken: set[int] = set()
        for index, mention in enumerate(self._mentions):
            if mention.name in self._sheet.facts and mention.name not in self._sheet.numbers:
                continue
            quote = self._after(mention) or self._before(mention)
            if quote and quote.at not in taken:
                taken.add(quote.at)
                if self._asserted(mention, quote):
                    yield from self._compare(self._with_listed(index), quote)

    def _after(self, mention: Mention) -> _Quote | None:
        strict = _is_level(mention) or _is_priced(mention) or mention.name in words.EVERYDAY
        gap: list[str] = []
        at = mention.end
        while at < len(self._tokens) and len(gap) <= _LONGEST_GAP:
            word, number = self._tokens[at]
            named = self._named.get(at)
            if word == "from" and self._word(at + 2) == "to":
                at += 2
                continue
            if named and named.name not in words.FILLERS:
                return None
            if number is not None:
                linked = not gap or gap[-1] in words.LINKS | words.ABOVE | words.BELOW
                return _Quote(at, number, gap) if linked else None
            aside = word == "," and self._word(at + 1) in ("at", "now", "currently", "which")
            if word in words.OTHER_THINGS or (word in words.CLAUSE_ENDS and not aside):
                return None
            if strict and word not in words.FILLERS | words.ABOVE | words.BELOW:
                return None
            gap.append(word)
            at += 1
        return None

    def _before(self, mention: Mention) -> _Quote | None:
        """As in "the 106,950 support" and "a 61 RSI"."""
        at = mention.start - 1 - (self._word(mention.start - 1) == "%")
        if at < 0 or at in self._named or "close" in mention.facts or "atr" in mention.name:
            return None
        number = self._tokens[at].number
        article = self._word(at - 1) in ("the", "a", "an") or _is_level(mention)
        return _Quote(at, number, []) if number is not None and article else None

    def _asserted(self, mention: Mention, quote: _Quote) -> bool:
        first, last = min(mention.start, quote.at), max(mention.end - 1, quote.at)
        start = max((at + 1 for at in range(first) if self._ends_clause(at)), default=0)
        ends = (at for at in range(last + 1, len(self._words)) if self._ends_clause(at))
        before, after = self._words[start:last], self._words[last + 1 : next(ends, None)]
        unit = self._word(quote.at + 1 + (self._word(quote.at + 1) == "-"))
        if unit in words.UNITS and quote.at + 1 != mention.start:
            return False
        if words.HEARSAY.intersection(before) or words.DENIALS.intersection(after[:3]):
            return False
        compared = self._comparison(quote)
        if compared and not words.COPULAS.intersection(quote.gap):
            return False
        if (_is_level(mention) or _is_priced(mention)) and "close" not in mention.facts:
            # "If it loses the SMA at 109,200" supposes the fall, but states the average.
            return not words.PAST.intersection(quote.gap) or _is_level(mention)
        if "close" in mention.facts and self._word(mention.start - 1) in _NOT_THIS_PRICE:
            return False
        return not (
            words.UNREAL.intersection(before)
            or _CONDITIONS.intersection(self._words[self._last_comma(first) : first])
            or words.PAST.intersection(before + after)
            or "would" in after[:2]
        )

    def _with_listed(self, index: int) -> Mention:
        """In "SMA 20 and SMA 50 at 111,000 and 109,200", the first number is the first name's."""
        mention = later = self._mentions[index]
        for earlier in reversed(self._mentions[:index]):
            between = set(self._words[earlier.end : later.start]) - {"the"}
            if not between <= {"and", ",", "/", "&"}:
                break
            if between or not _is_level(earlier):
                mention = mention._replace(facts=mention.facts + earlier.facts)
            later = earlier
        return mention

    def _compare(self, mention: Mention, quote: _Quote) -> Iterator[Statement]:
        quoted, unit = float(quote.number), self._word(quote.at + 1)
        percent = unit in ("%", "percent")
        if _is_level(mention) or _is_priced(mention):
            if percent or unit in ("x", "×", "times"):
                return
        elif quote.gap[1:] and self._looks_like_price(quoted, mention):
            return
        values = self._values(mention, quote, percent)
        if _is_level(mention):
            if self._comparison(quote):
                return
            values["price level"] = self._sheet.nearest_level(quoted)
        if not values:
            if not mention.facts and not percent:
                yield Statement(mention.name, quoted, None, False, self._text)
            return
        true = [name for name, value in values.items() if self._holds(quote, name, value, mention)]
        name = (true or list(values))[0]
        shown = mention.name if name == "price level" else name
        yield Statement(shown, quoted, values[name], bool(true), self._text)

    def _values(self, mention: Mention, quote: _Quote, percent: bool) -> dict[str, float]:
        """Each fact that may be meant, in the unit and with the sign that the sentence uses."""
        values = {} if _is_level(mention) else {n: self._sheet.numbers[n] for n in mention.facts}
        if percent and mention.name in ("volume", "spread"):
            return {}
        if percent:
            values = {n: 100 * v if _is_fraction(n) else v for n, v in values.items()}
        if "williams" in mention.name or _FALLS.intersection(quote.gap):
            values = {n: abs(v) if quote.number > 0 else v for n, v in values.items()}
        return values

    def _holds(self, quote: _Quote, name: str, actual: float, mention: Mention) -> bool:
        quoted = float(quote.number)
        priced = name == "price level" or is_price(name)
        if agrees(quote.number, "price" if priced else name, actual):
            return True
        if direction := self._comparison(quote):
            return direction * (actual - quoted) > 0
        if self._word(quote.at + 1) in ("-", "–", "to") and quote.at + 2 < len(self._tokens):
            other = self._tokens[quote.at + 2].number
            if other is not None and (actual - quoted) * (actual - float(other)) <= 0:
                return True
        atr, error = self._sheet.numbers.get("atr_14", 0.0), abs(quoted - actual)
        if words.HEDGES.intersection(quote.gap):
            return error <= (_HEDGED_ATR * atr if priced else _HEDGED_SHARE * abs(actual))
        return _is_level(mention) and error <= _LEVEL_ATR * atr

    def _comparison(self, quote: _Quote) -> int:
        last = quote.gap[-1] if quote.gap else ""
        return (last in words.ABOVE) - (last in words.BELOW)

    def _looks_like_price(self, quoted: float, mention: Mention) -> bool:
        """In "RSI diverged at 111,960", the number is the price at which it did."""
        close = self._sheet.numbers["close"]
        sizes = [abs(self._sheet.numbers[name]) for name in mention.facts]
        alike = any(close / 10 < size < close * 10 for size in sizes) or 10 < close < 100
        return abs(quoted - close) < close / 5 and not alike

    def _word(self, at: int) -> str:
        return self._words[at] if 0 <= at < len(self._words) else ""

    def _ends_clause(self, at: int) -> bool:
        return self._words[at] in words.CLAUSE_ENDS and at not in self._named

    def _last_comma(self, before: int) -> int:
        return max((at for at in range(before) if self._words[at] in ",;"), default=0)


_NOT_THIS_PRICE = {"a", "an", "any", "target", "entry", "stop", "invalidation", "limit", "to"}
_FALLS = {"negative", "down", "outflow", "outflows", "fell"}


def _is_level(mention: Mention) -> bool:
    return mention.name.replace(" ", "_") in words.LEVELS


def _is_priced(mention: Mention) -> bool:
    return is_price(mention.facts[0] if mention.facts else mention.name)


def _is_fraction(name: str) -> bool:
    return "imbalance" in name or "cmf" in name
