"""Compares the indicator values and prices that an argument states with the computed ones."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from strategies.debate.checking import vocabulary as say
from strategies.debate.checking import words
from strategies.debate.checking.mentions import Lexicon, Mention
from strategies.debate.checking.quotes import Quote, Sentence, has_verb
from strategies.debate.checking.sheet import LEVEL_ATR, Sheet, agrees, is_price
from strategies.debate.checking.strays import misstatement
from strategies.debate.checking.vouching import vouched

_LONGEST_SENTENCE = 200
_TELLING_DIGITS = 3
"""A number this precise seldom agrees with a fact by chance."""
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
            for quote in _claimed(sentence, sheet):
                if found := _compare(quote, sentence, sheet):
                    name, actual, true = found
                    yield Statement(name, float(quote.number), actual, true, written)


def _claimed(sentence: Sentence, sheet: Sheet) -> Iterator[Quote]:
    stated: set[Mention] = set()
    for at, number, quote in sentence.quotes():
        if quote is None:
            if stray := misstatement(at, number, sentence, sheet, stated):
                yield stray
        elif vouched(quote, sentence):
            stated.add(quote.mention)
            yield quote


def _compare(
    quote: Quote, sentence: Sentence, sheet: Sheet
) -> tuple[str, float | None, bool] | None:
    """The fact meant, its value and whether the quote holds. None if it is of something else."""
    mention, unit = quote.mention, sentence.word(quote.at + 1)
    percent = unit in say.PERCENT
    if mention.priced and (percent or unit in say.RATES):
        return _compare_distance(quote, sentence, sheet) if percent else None
    if percent and (mention.name in ("volume", "spread") or not mention.facts):
        return None
    if percent and sentence.words[quote.at + 2 : quote.at + 4] in (["a", "day"], ["per", "day"]):
        return None
    if mention.name == "touches" and not mention.facts:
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


def _compare_distance(
    quote: Quote, sentence: Sentence, sheet: Sheet
) -> tuple[str, float, bool] | None:
    """In "price is 4% below the 50 SMA", the share may be of either."""
    other = next((each for each in sentence.mentions if 2 < each.start - quote.at < 6), None)
    related = sentence.word(quote.at + 2) in say.ABOVE | say.BELOW and has_verb(quote.gap)
    if not (related and other and other.priced) or other.level or quote.mention.level:
        return None
    facts = sheet.numbers
    distances = [
        (f"{a}_to_{b}_pct", 100 * abs(facts[a] - facts[b]) / facts[base])
        for a, b in product(quote.mention.facts, other.facts)
        for base in (b, a)
        if facts[base]
    ]
    share = quote._replace(mention=Mention(quote.at, quote.at, "distance", ()))
    true = [each for each in distances if _holds(share, each[1], sentence, sheet)]
    return (*(true or distances)[0], bool(true)) if distances else None


def _values(quote: Quote, sentence: Sentence, sheet: Sheet) -> dict[str, float]:
    """Each fact that may be meant, in the unit and with the sign that the sentence uses."""
    mention, unit = quote.mention, sentence.word(quote.at + 1)
    if mention.level:
        return {mention.name: sheet.nearest_level(float(quote.number))}
    values = {name: sheet.numbers[name] for name in mention.facts}
    if unit in say.PERCENT:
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
    return quote.mention.level and error <= LEVEL_ATR * atr


def _fits_another(quote: Quote, sentence: Sentence, sheet: Sheet) -> bool:
    """A loosely tied number gets the benefit of the doubt, if it is a true one."""
    if quote.direction:
        return False
    named = {name for mention in sentence.mentions for name in mention.facts}
    if len(quote.number.normalize().as_tuple().digits) >= _TELLING_DIGITS:
        named.update(sheet.numbers)
    elif quote.mention.priced:
        named.update(filter(is_price, sheet.numbers))
    return any(agrees(quote.number, sheet.numbers[name], is_price(name)) for name in named)
