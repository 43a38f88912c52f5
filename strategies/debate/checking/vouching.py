"""Decides whether a sentence gives a value as the present one.

What is supposed, remembered, denied or put in another's mouth is no claim.
"""

from strategies.debate.checking import vocabulary as say
from strategies.debate.checking.quotes import Quote, Sentence, has_verb


def vouched(quote: Quote, sentence: Sentence) -> bool:
    mention, gap = quote.mention, quote.gap
    first, last = min(mention.start, quote.at), max(mention.end - 1, quote.at)
    before = sentence.clause(range(first - 1, -1, -1))
    after = sentence.clause(range(last + 1, len(sentence.words)))
    said, verb = [*before, *gap], gap[0] if gap else ""
    qualifier = sentence.word(first - 1 - (sentence.word(first - 1) == "the"))
    reported = say.HEARSAY.intersection(said) or qualifier in say.SPEAKERS
    if (reported and not _endorses(sentence)) or say.DENIALS.intersection(after[:4]):
        return False
    if say.NEGATIONS.intersection(gap) or qualifier in say.UNCOMPUTED:
        return False
    if quote.direction and not _asserts_comparison(quote, sentence):
        return False
    if mention.priced and not mention.traded:
        # "If it loses the SMA at 109,200" supposes the fall, but states the average.
        supposed = say.UNREAL.intersection(gap if quote.tight else said)
        return not supposed and (mention.level or not say.PAST.intersection(gap))
    if mention.traded and (
        verb in ("falling", "rising")
        or say.OTHER_PRICES.intersection(before[:2])
        or "by" in after[:1]
    ):
        return False
    if verb in ("is", "(") and say.PRESENT & {*gap, *after[:1]} and not quote.direction:
        return not say.UNREAL.intersection(gap)
    earlier = sentence.clause(range(first - 1, -1, -1), {",", ";"})
    return not (
        # In "the risk is that RSI is 82", the value has a verb of its own.
        say.UNREAL.intersection(gap if verb == "is" else said)
        or say.CONDITIONS.intersection(earlier)
        or "would" in after[:2]
        or say.PAST.intersection(said + after[:3])
        or (qualifier == "with" and not has_verb(gap) and say.PAST.intersection(earlier))
        or (_is_past_tense(verb) and (say.PAST | {"before"}).intersection(sentence.words))
        or ("last" in after[:3] and not quote.tight and not has_verb(gap))
    )


def _endorses(sentence: Sentence) -> bool:
    words = set(sentence.words)
    return bool(words & say.ENDORSEMENTS) and not words & (say.NEGATIONS | say.DENIALS | {"but"})


def _asserts_comparison(quote: Quote, sentence: Sentence) -> bool:
    """With no verb, as in "RSI above 70 is overbought", it is a rule and no claim."""
    if quote.mention.level or has_verb(quote.gap):
        return not quote.mention.level
    terse = quote.gap in (("<",), (">",)) or sentence.word(quote.mention.start - 1) == "with"
    planned = (say.PLANS | say.UNREAL).intersection(sentence.words)
    return terse and not planned and sentence.word(quote.at + 1) not in say.VERBS


def _is_past_tense(verb: str) -> bool:
    """But "closed" is how the latest candle is spoken of."""
    return verb in say.IRREGULAR or (verb.endswith("ed") and verb != "closed")
