"""Decides whose value each number in a sentence is, and whether the sentence vouches for it.

What is supposed, remembered, denied or put in another's mouth is no claim. Nor is a stop, a
target, a distance or a count.
"""

from collections.abc import Iterator, Sequence, Set
from decimal import Decimal
from itertools import takewhile
from typing import NamedTuple

from strategies.debate.checking import vocabulary as say
from strategies.debate.checking.mentions import Mention
from strategies.debate.checking.words import Token

_LONGEST_GAP = 9
_LONGEST_CLAUSE = 20


class Quote(NamedTuple):
    """The number at token `at`, and the words between it and the name.

    Unless it is `tight`, those words leave room for the number to be some other fact's.
    """

    mention: Mention
    at: int
    number: Decimal
    gap: tuple[str, ...]
    tight: bool

    @property
    def direction(self) -> int:
        """1 where the value is said to be above the number, and -1 below."""
        last = self.gap[-1] if self.gap else ""
        return (last in say.ABOVE) - (last in say.BELOW)


class Sentence:
    def __init__(self, tokens: Sequence[Token], mentions: Sequence[Mention], close: float) -> None:
        self.tokens, self.mentions, self._close = tokens, mentions, close
        self._words = [token.text for token in tokens]
        self._named = {at: each for each in mentions for at in range(each.start, each.end)}

    def word(self, at: int) -> str:
        return self._words[at] if 0 <= at < len(self._words) else ""

    def like_a_price(self, number: Decimal) -> bool:
        return self._close / 2 < number < self._close * 2

    def quotes(self) -> Iterator[Quote]:
        last: Quote | None = None
        for at, (_, number) in enumerate(self.tokens):
            if number is None or at in self._named or self._is_measure(at, number):
                continue
            quote = self._listed(at, number, last) or self._led(at, number)
            if last := quote or self._leading(at, number):
                if self._vouched(last):
                    yield last
                else:
                    last = None

    def _is_measure(self, at: int, number: Decimal) -> bool:
        """A count, a span of time, a distance or a threshold."""
        unit = self.word(at + 1 + (self.word(at + 1) == "-"))
        if self.word(at - 1) == "=":
            return False
        if at + 1 not in self._named and unit in say.UNITS:
            return True
        if unit == "or" and self.word(at + 2) in say.DISTANCES:
            return True
        located = self.like_a_price(number) or self.word(at - 1) in ("at", "to", "of")
        return unit in say.DISTANCES and not located

    def _listed(self, at: int, number: Decimal, last: Quote | None) -> Quote | None:
        """The second number of "supports are 3,385 and 3,322", or of "the stochastic (18/22)"."""
        if last is None or last.at != at - 2 or at + 1 in self._named:
            return None
        several = last.mention.level or len(last.mention.facts) > 1
        joined = self.word(at - 1) in ("and", "/", "to") and not last.direction
        if last.gap[-1:] == ("between",) and not last.mention.level:
            return None
        alike = self.like_a_price(number) == self.like_a_price(last.number)
        ends = not self.word(at + 1).isalpha() or self.word(at + 1) in say.COPULAS
        return (
            last._replace(at=at, number=number) if several and joined and alike and ends else None
        )

    def _led(self, at: int, number: Decimal) -> Quote | None:
        """The name comes first. In "RSI is low at 28", "low" is passed over for what precedes."""
        nearest = None
        for mention, gap in self._names_before(at):
            quote = self._link(mention, at, number, gap)
            if mention.name not in say.FILLERS:
                fits = quote and (quote.tight or not mention.priced) and not mention.traded
                return quote if fits or not nearest else nearest
            nearest = nearest or quote
        return nearest

    def _names_before(self, number_at: int) -> Iterator[tuple[Mention, tuple[str, ...]]]:
        gap: tuple[str, ...] = ()
        at = number_at - 1
        while at >= 0 and len(gap) <= _LONGEST_GAP:
            word = self._words[at]
            if mention := self._named.get(at):
                yield mention, gap
                at, word = mention.start, mention.name
            elif self.word(at - 1) == "from" and gap[:1] == ("to",):
                at, word = at - 1, "moved"
            elif word in say.OTHER_THINGS or word[-1].isdigit() or self._breaks(at, gap):
                return
            gap, at = (word, *gap), at - 1

    def _breaks(self, at: int, gap: tuple[str, ...]) -> bool:
        """Nothing does in "RSI, at 61", "funding is low, 0.01%" or "MACD rose and stands at 4"."""
        match self._words[at]:
            case "and":
                return not gap or gap[0] not in say.COPULAS
            case ",":
                return bool(gap) and at - 1 not in self._named and gap[0] not in say.ASIDES
            case word:
                return word in say.CLAUSE_ENDS

    def _link(
        self, mention: Mention, at: int, number: Decimal, gap: tuple[str, ...]
    ) -> Quote | None:
        arrived = gap[-1:] == ("to",)
        tight = all(word in say.FILLERS or (arrived and word.endswith("ed")) for word in gap)
        quote = Quote(mention, at, number, gap, tight)
        last, following = gap[-1] if gap else "=", self.word(at + 1)
        priced = self.like_a_price(number)
        if last == "," and (following.isalpha() or priced != mention.priced):
            return None
        if mention.priced and not priced and (quote.direction or last == "the"):
            return None
        if arrived and not any(word in say.ARRIVALS or word.endswith("ed") for word in gap):
            return None
        if last not in say.LINKS and not quote.direction:
            if last in ("on", "for") or "to" in gap:
                return None
            counted = following.endswith("s") or following in say.OTHER_THINGS | {"of"}
            if (counted and following not in say.RATES | say.VERBS) or (
                mention.priced and not tight
            ):
                return None
        if tight:
            return quote
        if mention.traded or mention.name in say.EVERYDAY:
            return quote if "times" in (following, last) or following == "x" else None
        # In "RSI diverged at 111,960", the number is the price at which it did.
        unmistakable = not 10 < self._close < 200
        return None if priced != mention.priced and (mention.priced or unmistakable) else quote

    def _leading(self, at: int, number: Decimal) -> Quote | None:
        """The number comes first: "the 106,950 support", "at 24, the RSI", "68 on the RSI"."""
        mention = next((each for each in self.mentions if each.start > at), None)
        if mention is None:
            return None
        gap = tuple(word for word in self._words[at + 1 : mention.start] if word not in say.PADDING)
        before = self.word(at - 1)
        match gap:
            case () | ("%",):
                linked = (mention.level or before in ("the", "a", "an")) and not mention.traded
            case (",",):
                linked = before == "at" and at == 1
            case ("on" | "for" | "in",):
                linked = not mention.priced and before in ("of", "at")
            case ("is" | "as" | "remains",):
                linked = mention.level
            case _:
                linked = False
        fits = self.like_a_price(number) or not mention.priced
        return Quote(mention, at, number, (), True) if linked and fits else None

    def _vouched(self, quote: Quote) -> bool:
        mention = quote.mention
        first, last = min(mention.start, quote.at), max(mention.end - 1, quote.at)
        before, after = (
            self._clause(range(first - 1, -1, -1)),
            self._clause(range(last + 1, len(self._words))),
        )
        said = [*before, *quote.gap]
        if say.HEARSAY.intersection(said) or say.DENIALS.intersection(after[:4]):
            return False
        if say.NEGATIONS.intersection(quote.gap):
            return False
        if quote.direction and (mention.level or not _has_verb(quote.gap)):
            return False
        if mention.priced and not mention.traded:
            # "If it loses the SMA at 109,200" supposes the fall, but states the average.
            supposed = say.UNREAL.intersection(quote.gap if quote.tight else said)
            return not supposed and (mention.level or not say.PAST.intersection(quote.gap))
        if mention.traded and quote.gap[:1] in (("falling",), ("rising",)):
            return False
        if mention.traded and (say.OTHER_PRICES.intersection(before[:2]) or "by" in after[:1]):
            return False
        return not (
            say.UNREAL.intersection(said)
            or say.CONDITIONS.intersection(self._clause(range(first - 1, -1, -1), {",", ";"}))
            or say.PAST.intersection(said + after[:3])
            or "would" in after[:2]
            or ("last" in after[:3] and not quote.tight and not _has_verb(quote.gap))
        )

    def _clause(self, places: range, ends: Set[str] = say.CLAUSE_ENDS | {":"}) -> list[str]:
        """The words at these places, nearest first, as far as the end of the clause."""
        nearby = places[:_LONGEST_CLAUSE]
        return list(takewhile(lambda word: word and word not in ends, map(self.word, nearby)))


def _has_verb(gap: tuple[str, ...]) -> bool:
    """With none, as in "RSI above 70 is overbought", a comparison is a rule and no claim."""
    return any(word in say.COPULAS or word in say.MOVES for word in gap)
