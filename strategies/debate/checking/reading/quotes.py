"""Decides whose value each number in a sentence is. A stop, a distance or a count is no one's."""

from collections.abc import Iterator
from decimal import Decimal

from strategies.debate.checking.english import vocabulary as say
from strategies.debate.checking.english.aliases import HINTS
from strategies.debate.checking.reading.descriptions import described
from strategies.debate.checking.reading.links import link
from strategies.debate.checking.reading.mentions import Mention
from strategies.debate.checking.reading.sentence import Quote, Sentence, has_verb

_LONGEST_GAP = 9
_ARRIVALS = (("at",), ("to",), (",", "at"))
_OPENERS = say.PAIRS | {"of", "at", "the", ""}
_LIST_ENDS = say.VERBS | {"and", "respectively", "have", "both"}


def quotes(sentence: Sentence) -> Iterator[tuple[int, Decimal, Quote | None]]:
    """Each number that may be a value, its place, and whose it is if the grammar tells."""
    last: Quote | None = None
    for at in range(len(sentence.words)):
        if (number := sentence.number(at)) is None:
            continue
        if quote := described(at, number, sentence):
            yield at, number, quote
        elif not _is_measure(at, number, sentence):
            leading = _leading(at, number, sentence)
            last = (
                (leading if sentence.word(at - 1) in ("the", "its", "and") else None)
                or _listed(at, number, last, sentence)
                or _resumed(at, number, sentence)
                or _paired(at, _led(at, number, sentence), sentence)
                or leading
            )
            yield at, number, last


def _is_measure(at: int, number: Decimal, sentence: Sentence) -> bool:
    """A count, a span of time, a distance or a threshold."""
    unit = sentence.word(at + 1 + (sentence.word(at + 1) == "-"))
    if sentence.word(at - 1) == "=" or (at + 1 in sentence.named and unit not in say.DISTANCES):
        return False
    if unit in say.UNITS:
        return True
    if unit in ("mark", "line", "midline", "threshold") and sentence.word(at - 1) not in say.LINKS:
        return True
    if unit in ("point", "points", "pts"):
        return sentence.word(at - 1) not in say.LINKS or sentence.word(at + 2).isalpha()
    if unit == "or" and sentence.word(at + 2) in say.DISTANCES:
        return True
    located = sentence.like_a_price(number) or sentence.word(at - 1) in ("at", "to", "of")
    return unit in say.DISTANCES and not located


def _listed(at: int, number: Decimal, last: Quote | None, sentence: Sentence) -> Quote | None:
    """The second number of "supports are 3,385 and 3,322", or of "the stochastic (18/22)"."""
    if last is None or last.at != at - 2 or at + 1 in sentence.named:
        return None
    before, after = sentence.word(at - 1), sentence.word(at + 1)
    several = last.mention.level or len(last.mention.facts) > 1
    joined = before in say.PAIRS | {"and", "/", "to"} and not last.direction
    joined |= before in ("-", "–") and not last.mention.level and last.mention.priced
    joined |= before == "," and "respectively" in sentence.words
    if last.gap[-1:] == ("between",) and not last.mention.level:
        return None
    alike = sentence.suited(last.mention, at, number) or (
        sentence.like_a_price(number) == sentence.like_a_price(last.number)
    )
    ends = not after.isalpha() or after in _LIST_ENDS
    return last._replace(at=at, number=number) if several and joined and alike and ends else None


def _resumed(at: int, number: Decimal, sentence: Sentence) -> Quote | None:
    """A clause with no name: "RSI was 48 and is now 61", "RSI, which fell, stands at 42"."""
    lead = sentence.clause(range(at - 1, -1, -1), say.CLAUSE_ENDS | {"against"})[::-1]
    start, after = at - len(lead), sentence.word(at + 1)
    verb = len(lead) == 2 and lead[0].endswith("s") and lead[1] == "at"
    opens = verb or (lead[0] in say.RESUMPTIONS if lead else after in say.PRESENT)
    own_subject = after in say.VERBS - say.PRESENT | {"in", "that"}
    if not opens or own_subject or any(place in sentence.named for place in range(start, at)):
        return None
    subjects = [
        each
        for each in sentence.mentions
        if each.end < start
        and each.name not in say.FILLERS
        and not has_verb(sentence.clause(range(each.start - 1, -1, -1)))
    ]
    if not subjects:
        return None
    gap = ("is", *(word for word in lead if word != "it"))
    quote = link(subjects[-1].or_else(subjects), at, number, gap, sentence)
    alike = quote and quote.mention.priced == sentence.like_a_price(number)
    return quote if quote and quote.tight and alike else None


def _paired(at: int, quote: Quote | None, sentence: Sentence) -> Quote | None:
    """In "MACD is under its signal (212 vs 260)", the first number is the first name's.

    So is the number in "SAR is above price at 0.56".
    """
    if quote is None:
        return None
    compared = quote.mention.traded and sentence.word(quote.mention.start - 1) in say.SIDES
    if compared or (sentence.word(at + 1) in say.PAIRS | {"to"} and sentence.number(at + 2)):
        earlier = [each for each in sentence.mentions if each.end <= quote.mention.start]
        return quote._replace(mention=quote.mention.or_else(earlier[-1:]))
    return quote


def _led(at: int, number: Decimal, sentence: Sentence) -> Quote | None:
    """The name comes first. In "RSI is low at 28", "low" is passed over for what precedes."""
    nearest = None
    for mention, gap in _names_before(at, sentence):
        quote = link(mention, at, number, gap, sentence)
        if mention.name not in say.FILLERS and (quote or mention.name not in HINTS):
            # "The Supertrend provides support at 143" places the Supertrend.
            plays_it = not {"provides", "offers", "as"}.isdisjoint(gap)
            fits = quote and (quote.tight or plays_it or not mention.priced) and not mention.traded
            return quote if fits or not nearest else nearest
        nearest = nearest or quote
    return nearest


def _names_before(number_at: int, sentence: Sentence) -> Iterator[tuple[Mention, tuple[str, ...]]]:
    gap: tuple[str, ...] = ()
    at = number_at - 1
    while at >= 0 and len(gap) <= _LONGEST_GAP:
        word, before = sentence.word(at), sentence.word(at - 1)
        if (mention := sentence.named.get(at)) and _is_an_object(mention, gap, sentence):
            at, word = mention.start, "the"
        elif mention:
            yield mention, gap
            at, word = mention.start, mention.name
        elif before == "from" and gap[:1] == ("to",):
            at, word = at - 1, "moved"
        elif before in say.SIDES and gap in _ARRIVALS and word.isdecimal():
            at, word = at - 1, "moved"  # "RSI is below 50 at 46".
        elif word in say.OTHER_THINGS or word[-1].isdigit() or _breaks(at, gap, sentence):
            return
        gap, at = (word, *gap), at - 1


def _is_an_object(mention: Mention, gap: tuple[str, ...], sentence: Sentence) -> bool:
    """In "the floor under the market is 83", it is not the market that is 83."""
    verb = gap[0] if gap else sentence.word(mention.end - 1)
    before = sentence.clause(range(mention.start - 1, mention.start - 6, -1), {",", ";"})
    paired = "and" in before[:2] and "between" in before
    return verb == "is" and (paired or not say.PREPOSITIONS.isdisjoint(before[:2]))


def _breaks(at: int, gap: tuple[str, ...], sentence: Sentence) -> bool:
    """Nothing does in "RSI, at 61", "funding is low, 0.01%" or "MACD rose and stands at 4"."""
    match sentence.word(at):
        case "and":
            return not gap or gap[0] not in say.COPULAS | say.PRESENT
        case "into":
            return "at" not in gap
        case ",":
            return bool(gap) and at - 1 not in sentence.named and gap[0] not in say.ASIDES
        case word:
            return word in say.CLAUSE_ENDS


def _leading(at: int, number: Decimal, sentence: Sentence) -> Quote | None:
    """The number comes first: "the 106,950 support", "at 24, the RSI", "68 on the RSI"."""
    # A coin's name just after the number is its unit, as in "413M ADA of open interest".
    later = (each for each in sentence.mentions if each.start > at + (each.name == "price"))
    mention = next(later, None)
    if mention is None:
        return None
    between = sentence.words[at + 1 : mention.start]
    before, suited = sentence.word(at - 1), sentence.suited(mention, at, number)
    match [word for word in between if word not in say.PADDING and word not in ("%", "bps")]:
        case []:
            named = mention.level or before in say.DETERMINERS or "funding" in mention.name
            linked = named and (not mention.traded or (before, mention.name) == ("the", "close"))
        case [","]:
            linked = before == "at" and at == 1
        case ["("]:
            linked = bool(suited) and sentence.word(mention.end) == ")"
        case ["on" | "for" | "in"]:
            linked = not mention.priced and (
                before in _OPENERS or bool(suited and between[0] == "on")
            )
        case ["of" | "in"] | [_, "of" | "in"]:
            linked = bool(suited) and not mention.priced and number > sentence.close
        case ["is", "where"]:
            linked = bool(suited)
        case ["is" | "as" | "remains"]:
            linked = mention.level
        case _:
            linked = False
    fits = sentence.like_a_price(number) or not mention.priced
    return Quote(mention, at, number, (), True) if linked and fits else None
