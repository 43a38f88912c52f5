"""Numbers that no rule of grammar ties to a name, in a sentence that names a fact.

One that is said of the present, and that nothing on the sheet explains, is taken to misstate it.
"""

from collections.abc import Collection
from decimal import Decimal
from itertools import combinations

from strategies.debate.checking import vocabulary as say
from strategies.debate.checking.mentions import Mention
from strategies.debate.checking.quotes import Quote, Sentence, has_verb
from strategies.debate.checking.sheet import LEVEL_ATR, Sheet, agrees, is_price

_THRESHOLDS = {0, 0.5, 1, 2, 3, 20, 25, 30, 50, 70, 80, 100, 200}
_SURELY_A_PRICE = 0.25
_NEAREST_NAMES = 4
_IN_PERCENT = ("pct", "roc", "imbalance")
_SUPPOSED = say.UNREAL | say.PLANS | say.TRADES
_PAST = say.PAST - {"then"}
_NOT_NOW = _SUPPOSED | _PAST | say.HEARSAY | say.SPEAKERS | say.NEGATIONS | say.DENIALS
_NOT_A_VALUE = say.ABOVE | say.BELOW | {"-", "–", "in"}
_DETERMINERS = {"the", "a", "an", "my", "our", "your"}
_DERIVED = say.OTHER_THINGS | say.MULTIPLES | say.UNCOMPUTED - {"average"} | {"double"}


def misstatement(
    at: int, number: Decimal, sentence: Sentence, sheet: Sheet, stated: Collection[Mention]
) -> Quote | None:
    """`stated` holds the names that the sentence has already given a value."""
    owner = _owner(at, number, sentence, sheet)
    lead = sentence.clause(range(at - 1, -1, -1))
    if sentence.word(at - 1) in say.CURRENT:
        if (say.OTHER_THINGS - {"from", "short", "long"}) & {*lead, sentence.word(at + 1)}:
            return None  # "Raise the stop from its current 140".
        if sentence.like_a_price(number) and not owner:
            owner = Mention(at, at, "price", ("close",))
        return Quote(owner, at, number, (), True) if owner else None
    if not owner or _is_anothers(at, lead, owner, sentence, stated):
        return None
    if _is_present(at, lead, sentence) and not _is_explained(at, number, sentence, sheet):
        return Quote(owner, at, number, tuple(say.HEDGES.intersection(lead)), False)
    return None


def _owner(at: int, number: Decimal, sentence: Sentence, sheet: Sheet) -> Mention | None:
    """The last name before the number that could have such a value, or one just after it."""
    unit = sentence.word(at + 1)
    if unit.endswith("s") and unit not in say.VERBS | say.RATES | {"as", "versus", "vs"}:
        return None
    kinds = _IN_PERCENT if unit in say.PERCENT else ("ratio",) if unit in say.MULTIPLES else ("",)
    priced = kinds == ("",) and sentence.like_a_price(number)
    near = priced and abs(float(number) / sheet.numbers["close"] - 1) < _SURELY_A_PRICE
    ahead = len(sentence.clause(range(at + 1, at + 5)))
    beside = [each for each in sentence.mentions if at < each.start <= at + ahead]
    earlier = [each for each in sentence.mentions if each.end <= at]
    for mention in (*reversed(earlier), *beside):
        facts = tuple(fact for fact in mention.facts if any(kind in fact for kind in kinds))
        if (facts or mention.level) and (priced if mention.priced else not near):
            return mention._replace(facts=facts)
    return None


def _is_anothers(
    at: int, lead: list[str], owner: Mention, sentence: Sentence, stated: Collection[Mention]
) -> bool:
    """The name has had its value, or the number has a subject or a noun of its own."""
    if owner.start > at or say.OTHERS.intersection(lead):
        return False
    following = sentence.word(at + 1 + (sentence.word(at + 1) in say.PERCENT))
    new_subject = owner.end <= at - len(lead) and has_verb(lead) and lead[-1] in _DETERMINERS
    return (
        (owner in stated and not owner.level)
        or new_subject
        or (sentence.word(at - 1) in _DETERMINERS and following.isalpha())
        or (owner.priced and sentence.word(at - 1) == "to")
    )


def _is_present(at: int, lead: list[str], sentence: Sentence) -> bool:
    """The clause decides if it can. If not, it has the tense and mood of what came before."""
    after = sentence.clause(range(at + 1, len(sentence.words)))
    earlier = sentence.words[:at]
    ranged = sentence.word(at + 1) in ("-", "–", "to") or "between" in earlier[-4:]
    if ranged or _NOT_A_VALUE.intersection(lead[:1]) or _DERIVED.intersection(lead):
        return False
    if _NOT_NOW.intersection(lead + after[:4]):
        return False
    if say.PRESENT.intersection(lead + after):
        return True
    return not _SUPPOSED.intersection(earlier) and ("is" in lead or not _PAST.intersection(earlier))


def _is_explained(at: int, number: Decimal, sentence: Sentence, sheet: Sheet) -> bool:
    """By a level on the chart, a customary threshold, any fact or the gap between two."""
    size = abs(number)
    if sentence.like_a_price(number):
        error = abs(sheet.nearest_level(float(size)) - float(size))
        if error <= LEVEL_ATR * sheet.numbers["atr_14"]:
            return True
    elif size in _THRESHOLDS:
        return True
    facts = sheet.numbers
    nearest = sorted(sentence.mentions, key=lambda each: abs(each.start - at))[:_NEAREST_NAMES]
    named = {"close", *(fact for each in nearest for fact in each.facts)}
    gaps = (facts[a] - facts[b] for a, b in combinations(named, 2) if is_price(a) == is_price(b))
    others = (value for name, value in facts.items() if not is_price(name))
    values = (*others, *gaps, *(100 * facts[name] for name in named))
    return any(agrees(size, abs(value), price=False) for value in values)
