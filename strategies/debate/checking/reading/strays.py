"""Numbers that no rule of grammar ties to a name.

One that is said of the present, and that nothing on the sheet explains, is taken to misstate the
nearest fact that could have such a value.
"""

from collections.abc import Collection
from decimal import Decimal
from itertools import combinations

from strategies.debate.checking.english import vocabulary as say
from strategies.debate.checking.reading.mentions import Mention
from strategies.debate.checking.reading.sentence import Quote, Sentence, has_verb
from strategies.debate.checking.sheet import agrees, is_price, is_round

_NEAREST_NAMES = 4
_PAST = say.PAST - {"then"}
_SUPPOSED = say.UNREAL | say.PLANS | say.TRADES
_DISOWNED = _PAST | say.HEARSAY | say.SPEAKERS | say.NEGATIONS | say.DENIALS
_NOT_A_VALUE = say.SIDES | {"-", "–", "in"}
_NOT_A_LINE = say.PLANS | say.ORDERS | _PAST | say.HEARSAY | say.DENIALS | {"atr"}
_DERIVED = say.OTHER_THINGS | say.MULTIPLES | say.UNCOMPUTED - {"average"} | {"double"}


def misstatement(
    at: int, number: Decimal, sentence: Sentence, stated: Collection[Mention]
) -> Quote | None:
    """`stated` holds the names that the sentence has already given a value."""
    owner = _owner(at, number, sentence)
    lead = sentence.clause(range(at - 1, -1, -1))
    if owner and owner.level:
        # In "backed by a second at 68,600", only "a second" bears on the number.
        lead = next((lead[: n + 1] for n, word in enumerate(lead[:3]) if word in say.OTHERS), lead)
    priced = sentence.like_a_price(number) and sentence.word(at + 1) != "%"
    if sentence.word(at - 1) in say.CURRENT:
        if (say.OTHER_THINGS - {"from", "short", "long"}) & {*lead, sentence.word(at + 1)}:
            return None  # "Raise the stop from its current 140".
        if priced and not owner:
            owner = Mention(at, at, "price", ("close",))
        if owner:
            owner = owner.or_else(sentence.mentions)
        return Quote(owner, at, number, (), True) if owner else None
    if priced and lead and not (owner or is_round(number) or say.WAGERS & set(sentence.words)):
        owner = Mention(at, at, "level", ())
    if not owner or _is_anothers(at, lead, owner, sentence, stated):
        return None
    if _is_present(at, number, lead, sentence) and not _is_explained(at, number, sentence):
        return Quote(owner, at, number, tuple(say.HEDGES.intersection(lead)), False)
    return None


def misplaced_line(
    at: int, number: Decimal, sentence: Sentence, stated: Collection[Mention]
) -> Quote | None:
    """A price that is not round, in a supposition about a line that is given no other value.

    "It must rally to 2,637 to regain the SMA" supposes the rally, but states the average.
    """
    left = sentence.word(at - 1) == "from" and sentence.word(at - 2) in say.MOVES
    if left or is_round(number) or not _NOT_A_LINE.isdisjoint(sentence.words):
        return None
    for line in sentence.mentions:
        subject = line.start < min(at, 5) and "," not in sentence.words[:at]
        purpose = at < line.start < at + 7 and "to" in sentence.words[at + 1 : at + 3]
        computed = line.priced and not (line.traded or line.level or line in stated)
        if computed and (subject or purpose) and sentence.suited(line, at, number):
            explained = _is_explained(at, number, sentence)
            return None if explained else Quote(line, at, number, (), False)
    return None


def _owner(at: int, number: Decimal, sentence: Sentence) -> Mention | None:
    """The last name before the number that could have such a value, or else the first after it."""
    unit = sentence.word(at + 1)
    if unit.endswith("s") and unit not in say.VERBS | say.RATES | {"as", "versus", "vs"}:
        return None
    earlier = [each for each in sentence.mentions if each.end <= at]
    later = [each for each in sentence.mentions if at < each.start]
    suited = (sentence.suited(each, at, number) for each in (*reversed(earlier), *later))
    return next(filter(None, suited), None)


def _is_anothers(
    at: int, lead: list[str], owner: Mention, sentence: Sentence, stated: Collection[Mention]
) -> bool:
    """The name has had its value, or the number has a subject or a noun of its own."""
    if at < owner.start <= at + 2 or say.OTHERS.intersection(lead):
        return False
    before = sentence.word(at - 1)
    following = sentence.word(at + 1 + (sentence.word(at + 1) == "%"))
    new_subject = owner.end <= at - len(lead) and has_verb(lead) and lead[-1] in say.DETERMINERS
    own_noun = at - 2 not in sentence.named and sentence.word(at - 2) not in say.READINGS
    return (
        (owner in stated and len(owner.facts) < 2 and not owner.level)
        or new_subject
        or (not lead and following.isalpha() and following not in say.PRESENT | say.PAIRS)
        or (before == "of" and own_noun)
        or (before in say.DETERMINERS and following.isalpha())
        or (owner.priced and before == "to")
    )


def _is_present(at: int, number: Decimal, lead: list[str], sentence: Sentence) -> bool:
    """The clause decides if it can. If not, it has the tense and mood of what came before."""
    after = sentence.clause(range(at + 1, len(sentence.words)))
    # The words of a name, such as "typical candle", say nothing of mood.
    earlier = ["" if place in sentence.named else sentence.words[place] for place in range(at)]
    lead = earlier[::-1][: len(lead)]
    ranged = sentence.word(at + 1) in ("-", "–", "to") or "between" in earlier[-4:]
    if ranged or _NOT_A_VALUE.intersection(lead[:1]) or _DERIVED.intersection(lead):
        return False
    measured = not is_round(number) and not sentence.like_a_price(number)
    supposed = frozenset() if measured else _SUPPOSED
    near = lead + [word for word in after[:4] if word not in say.HEARSAY]
    if any(word in _DISOWNED or word in supposed for word in near):
        return False
    if say.PRESENT.intersection(lead + after):
        return True
    return supposed.isdisjoint(earlier) and ("is" in lead or _PAST.isdisjoint(earlier))


def _is_explained(at: int, number: Decimal, sentence: Sentence) -> bool:
    """By a level on the chart, a customary threshold, a fact or the gap between two."""
    sheet, size = sentence.sheet, abs(number)
    if sentence.like_a_price(number):
        if sheet.reads_as(size, sheet.nearest_level(float(size))):
            return True
    elif sentence.is_customary(at):
        return True
    facts = sheet.numbers
    nearest = sorted(sentence.mentions, key=lambda each: abs(each.start - at))[:_NEAREST_NAMES]
    named = {"close", *(fact for each in nearest for fact in each.facts)}
    values = [scale * facts[name] for name in named for scale in (1, 100)]
    if not is_round(number):
        values += (value for name, value in facts.items() if not is_price(name))
    if sentence.word(at)[0] not in "+-":
        values = [abs(value) for value in values]
    pairs = ((a, b) for a, b in combinations(named, 2) if is_price(a) == is_price(b))
    return any(agrees(number, value, price=False) for value in values) or any(
        agrees(size, abs(facts[a] - facts[b]), price=False) for a, b in pairs
    )
