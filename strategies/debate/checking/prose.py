"""Compares the indicator values and prices that an argument states with the computed ones."""

from collections.abc import Iterator
from typing import NamedTuple

from strategies.debate.checking import vocabulary as say
from strategies.debate.checking import words
from strategies.debate.checking.mentions import Lexicon
from strategies.debate.checking.quotes import Quote, Sentence
from strategies.debate.checking.sheet import Sheet, agrees, is_price
from strategies.debate.checking.vouching import vouched

_LONGEST_SENTENCE = 200
_PERCENT = ("%", "percent")
_LEVEL_ATR = 0.25
_HEDGED_ATR, _HEDGED_SHARE = 1.0, 0.08


class Statement(NamedTuple):
    fact: str
    quoted: float
    actual: float | None
    true: bool
    sentence: str


def statements(text: str, sheet: Sheet) -> Iterator[Statement]:
    lexicon = Lexicon(sheet)
    for written in words.sentences(text):
        tokens = words.tokens(written)
        for first in range(0, len(tokens), _LONGEST_SENTENCE):
            part = tokens[first : first + _LONGEST_SENTENCE]
            sentence = Sentence(part, lexicon.find(part), sheet.numbers["close"])
            for quote in sentence.quotes():
                if vouched(quote, sentence) and (found := _compare(quote, sentence, sheet)):
                    name, actual, true = found
                    yield Statement(name, float(quote.number), actual, true, written)


def _compare(
    quote: Quote, sentence: Sentence, sheet: Sheet
) -> tuple[str, float | None, bool] | None:
    """The fact meant, its value and whether the quote holds. None if it is of something else."""
    mention, unit = quote.mention, sentence.word(quote.at + 1)
    percent = unit in _PERCENT
    if (percent or unit in say.RATES) and mention.priced:
        return None
    if percent and (mention.name in ("volume", "spread") or not mention.facts):
        return None
    if unit in say.MULTIPLES and not any("ratio" in name for name in mention.facts):
        return None
    values = _values(quote, sentence, sheet)
    for name, value in values.items():
        if _holds(quote, value, sentence, sheet):
            return name, value, True
    if not quote.tight and _fits_another(quote, sentence, sheet):
        return None
    name = next(iter(values), mention.name)
    return name, values.get(name), False


def _values(quote: Quote, sentence: Sentence, sheet: Sheet) -> dict[str, float]:
    """Each fact that may be meant, in the unit and with the sign that the sentence uses."""
    mention, unit = quote.mention, sentence.word(quote.at + 1)
    if mention.level:
        return {mention.name: sheet.nearest_level(float(quote.number))}
    values = {name: sheet.numbers[name] for name in mention.facts}
    if unit in _PERCENT:
        values = {n: 100 * v if "imbalance" in n or "cmf" in n else v for n, v in values.items()}
    if unit in ("bps", "bp", "basis"):
        values = {n: 100 * v if n.endswith("_pct") else v for n, v in values.items()}
    if mention.traded and quote.gap[-1:] == ("to",) and "has" not in quote.gap:
        # "Price dipped to 141" may have come back since.
        values["swing"] = sheet.nearest_level(float(quote.number))
    unsigned = sentence.word(quote.at)[0] not in "+-" and "positive" not in quote.gap
    if unsigned and ("williams" in mention.name or say.FALLS.intersection(sentence.words)):
        values = {name: abs(value) for name, value in values.items()}
    return values


def _holds(quote: Quote, actual: float, sentence: Sentence, sheet: Sheet) -> bool:
    quoted, priced = float(quote.number), quote.mention.priced
    if quote.direction:
        return quote.direction * (actual - quoted) >= 0
    if agrees(quote.number, actual, priced):
        return True
    ranged = sentence.word(quote.at + 1) in ("-", "–", "to") or "between" in quote.gap
    if ranged and not {"span", "spans"} & set(quote.gap) and sentence.word(quote.at + 2):
        other = sentence.tokens[quote.at + 2].number
        if other is not None and (actual - quoted) * (actual - float(other)) <= 0:
            return True
    atr, error = sheet.numbers["atr_14"], abs(quoted - actual)
    if say.HEDGES.intersection(quote.gap):
        return error <= (_HEDGED_ATR * atr if priced else _HEDGED_SHARE * abs(actual))
    return quote.mention.level and error <= _LEVEL_ATR * atr


def _fits_another(quote: Quote, sentence: Sentence, sheet: Sheet) -> bool:
    """A loosely tied number gets the benefit of the doubt, if it is a true one."""
    if quote.direction:
        return False
    named = {name for mention in sentence.mentions for name in mention.facts}
    if quote.mention.priced:
        named.update(filter(is_price, sheet.numbers))
    return any(agrees(quote.number, sheet.numbers[name], is_price(name)) for name in named)
