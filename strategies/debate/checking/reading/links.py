"""Decides whether the words between a name and a number make the number its value."""

from decimal import Decimal

from strategies.debate.checking.english import vocabulary as say
from strategies.debate.checking.english.aliases import HINTS
from strategies.debate.checking.reading.mentions import Mention
from strategies.debate.checking.reading.sentence import Quote, Sentence

_MODIFIERS = {"on", "for", "over", "across"}
_LABELS = {"=", ":", "is", "at", "of"}


def link(
    mention: Mention, at: int, number: Decimal, gap: tuple[str, ...], sentence: Sentence
) -> Quote | None:
    """The plainer a word the name is, the closer the number must follow and the better suit it."""
    suited = sentence.suited(mention, at, number)
    everyday = mention.name in say.EVERYDAY
    technical = bool(suited) and not (everyday or mention.level or mention.traded)
    tight = _is_tight(gap, mention) or (technical and _is_verb_phrase(gap, mention))
    quote = Quote(mention, at, number, gap, tight)
    if _is_anothers(quote, sentence) or not _gives_a_value(quote, sentence):
        return None
    if tight and mention.name not in HINTS:
        return quote if suited or not everyday or _LABELS.issuperset(gap) else None
    plain = everyday or mention.traded or mention.name in HINTS
    if plain and not tight and sentence.word(at + 1) not in say.MULTIPLES:
        return None
    # In "RSI diverged at 111,960", the number is the price at which it did.
    return quote._replace(mention=suited) if suited else None


def _is_anothers(quote: Quote, sentence: Sentence) -> bool:
    mention, gap, following = quote.mention, quote.gap, sentence.word(quote.at + 1)
    last, priced = "".join(gap[-1:]), sentence.like_a_price(quote.number)
    if last == ",":
        return following.isalpha() or priced != mention.priced
    if last == "of" and len(gap) > 1 and not mention.level:
        # "The RSI reading of 28" is RSI's, but not "ATR suggests a range of 8".
        noun = gap[-2] not in say.READINGS | say.FALLS | say.FILLERS
        if noun and (len(gap) > 2 or gap[0].endswith("s")):
            return True
    if not mention.priced:
        # "RSI support is 38", "most of the volume traded at 3,300".
        return gap[:1] in (("support",), ("resistance",)) or (priced and "traded" in gap)
    absolute = last != "=" and following != "%" and quote.number < sentence.close
    distance = absolute and not say.SPANS.isdisjoint(sentence.words)
    return not priced and bool(quote.direction or last == "the" or distance)


def _gives_a_value(quote: Quote, sentence: Sentence) -> bool:
    """As "is at" does. "RSI is a lofty 79" does too, but not "crossed 50" or "holds the 50"."""
    gap, following = quote.gap, sentence.word(quote.at + 1)
    last = gap[-1] if gap else "="
    if last == "to":
        return following != "to" and any(word in say.ARRIVALS or _is_move(word) for word in gap)
    if last in say.CURRENT:
        return False  # In "a close above its current 2,540", "its" is some earlier name's.
    if last in say.LINKS or quote.direction:
        return True
    adjective = last in say.FILLERS or last.endswith("ly") or {"a", "an"} & set(gap[-3:])
    if not adjective or last in ("the", "in") or "to" in gap:
        return False
    counted = following.endswith("s") or following in say.OTHER_THINGS | {"of"}
    if counted and following not in say.RATES | say.VERBS:
        return False
    return quote.tight or not quote.mention.priced


def _is_tight(gap: tuple[str, ...], mention: Mention) -> bool:
    """Volume "is brisk at 9,800" or "is a brisk 9,800", but price "is capped at" another's."""
    if gap and gap[0] in _MODIFIERS:
        # "Volume on the breakout bar is 900".
        gap = next((gap[at:] for at, word in enumerate(gap[:6]) if word in ("is", "was")), gap)
    match gap:
        case (verb, "a" | "an", _) | (verb, _, "at") if not mention.traded:
            if verb in say.COPULAS or verb == "was":
                return True
    return all(_is_filler(word) or (gap[-1] == "to" and _is_move(word)) for word in gap)


def _is_verb_phrase(gap: tuple[str, ...], mention: Mention) -> bool:
    """In "RSI lags badly at 44" there is no other noun that the number could belong to.

    But a line that "was reclaimed at" some price may have moved on.
    """
    unknown = [at for at, word in enumerate(gap) if not _is_filler(word)]
    if len(unknown) != 1 or not say.DETERMINERS.isdisjoint(gap[: unknown[0]]):
        return False
    return not mention.priced or gap[unknown[0]].endswith(("s", "ing"))


def _is_filler(word: str) -> bool:
    return word in say.FILLERS or word.endswith("ly")


def _is_move(word: str) -> bool:
    return word.endswith(("ed", "en", "wn"))
