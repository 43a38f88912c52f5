"""Decides whose value each number in a sentence is. A stop, a distance or a count is no one's."""

from collections.abc import Iterator, Sequence, Set
from decimal import Decimal
from itertools import takewhile
from typing import NamedTuple

from strategies.debate.checking import vocabulary as say
from strategies.debate.checking.mentions import Mention
from strategies.debate.checking.words import Token

_LONGEST_GAP = 9
_LONGEST_CLAUSE = 20
_LIST_ENDS = say.COPULAS | {"and", "respectively"}
_RELATIONS = say.LINKS | say.ABOVE | say.BELOW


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
        last = next((word for word in reversed(self.gap) if word in _RELATIONS), "")
        return (last in say.ABOVE) - (last in say.BELOW)


class Sentence:
    def __init__(self, tokens: Sequence[Token], mentions: Sequence[Mention], close: float) -> None:
        self.tokens, self.mentions, self._close = tokens, mentions, close
        self.words = [token.text for token in tokens]
        self._named = {at: each for each in mentions for at in range(each.start, each.end)}

    def word(self, at: int) -> str:
        return self.words[at] if 0 <= at < len(self.words) else ""

    def like_a_price(self, number: Decimal) -> bool:
        return self._close / 2 < number < self._close * 2

    def quotes(self) -> Iterator[tuple[int, Decimal, Quote | None]]:
        """Each number that may be a value, its place, and whose it is if the grammar tells."""
        last: Quote | None = None
        for at, (_, number) in enumerate(self.tokens):
            if number is None or at in self._named or self._is_measure(at, number):
                continue
            last = (
                self._listed(at, number, last)
                or self._resumed(at, number)
                or self._paired(at, self._led(at, number))
                or self._leading(at, number)
            )
            yield at, number, last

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
        joined = self.word(at - 1) in say.PAIRS | {"and", "/", "to"} and not last.direction
        joined |= self.word(at - 1) == "," and "respectively" in self.words
        if last.gap[-1:] == ("between",) and not last.mention.level:
            return None
        alike = self.like_a_price(number) == self.like_a_price(last.number)
        ends = not self.word(at + 1).isalpha() or self.word(at + 1) in _LIST_ENDS
        return (
            last._replace(at=at, number=number) if several and joined and alike and ends else None
        )

    def _resumed(self, at: int, number: Decimal) -> Quote | None:
        """A clause with no name: "RSI was 48 and is now 61", "RSI, which fell, stands at 42"."""
        lead = self.clause(range(at - 1, -1, -1), say.CLAUSE_ENDS | {"against"})[::-1]
        start = at - len(lead)
        opens = lead[0] in say.RESUMPTIONS if lead else self.word(at + 1) in say.PRESENT
        own_subject = self.word(at + 1) in say.VERBS - say.PRESENT | {"in", "that"}
        if not opens or own_subject or any(place in self._named for place in range(start, at)):
            return None
        subjects = [
            each
            for each in self.mentions
            if each.end < start
            and each.name not in say.FILLERS
            and not has_verb(self.clause(range(each.start - 1, -1, -1)))
        ]
        if not subjects:
            return None
        gap = ("is", *(word for word in lead if word != "it"))
        quote = self._link(_or_else(subjects[-1], subjects), at, number, gap)
        alike = quote and quote.mention.priced == self.like_a_price(number)
        return quote if quote and quote.tight and alike else None

    def _paired(self, at: int, quote: Quote | None) -> Quote | None:
        """In "MACD is under its signal (212 vs 260)", the first number is the first name's."""
        following = self.tokens[at + 2 : at + 3]
        if quote and self.word(at + 1) in say.PAIRS and following and following[0].number:
            earlier = [each for each in self.mentions if each.end <= quote.mention.start]
            return quote._replace(mention=_or_else(quote.mention, earlier[-1:]))
        return quote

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
            word = self.words[at]
            if mention := self._named.get(at):
                yield mention, gap
                at, word = mention.start, mention.name
            elif self.word(at - 1) == "from" and gap[:1] == ("to",):
                at, word = at - 1, "moved"
            elif self.word(at - 1) in say.ABOVE | say.BELOW and gap == ("at",) and word.isdecimal():
                at, word = at - 1, "is"  # "RSI is below 50 at 46".
            elif word in say.OTHER_THINGS or word[-1].isdigit() or self._breaks(at, gap):
                return
            gap, at = (word, *gap), at - 1

    def _breaks(self, at: int, gap: tuple[str, ...]) -> bool:
        """Nothing does in "RSI, at 61", "funding is low, 0.01%" or "MACD rose and stands at 4"."""
        match self.words[at]:
            case "and":
                return not gap or gap[0] not in say.COPULAS
            case "into":
                return "at" not in gap
            case ",":
                return bool(gap) and at - 1 not in self._named and gap[0] not in say.ASIDES
            case word:
                return word in say.CLAUSE_ENDS

    def _link(
        self, mention: Mention, at: int, number: Decimal, gap: tuple[str, ...]
    ) -> Quote | None:
        arrived = gap[-1:] == ("to",)
        tight = _is_tight(gap, any_adjective=not mention.traded)
        quote = Quote(mention, at, number, gap, tight)
        last, following = gap[-1] if gap else "=", self.word(at + 1)
        priced = self.like_a_price(number)
        if last == "," and (following.isalpha() or priced != mention.priced):
            return None
        absolute = last != "=" and following not in say.PERCENT
        spanned = absolute and number < self._close and say.SPANS.intersection(self.words)
        if mention.priced and not priced and (quote.direction or last == "the" or spanned):
            return None
        if arrived and not any(word in say.ARRIVALS or _is_move(word) for word in gap):
            return None
        if last not in say.LINKS and not quote.direction:
            # "RSI is a lofty 79" gives a value, but "RSI crossed 50" and "holds the 50" do not.
            described = last in say.FILLERS or last.endswith("ly") or {"a", "an"} & set(gap[-3:])
            if not described or last == "the" or "to" in gap:
                return None
            counted = following.endswith("s") or following in say.OTHER_THINGS | {"of"}
            if (counted and following not in say.RATES | say.VERBS) or (
                mention.priced and not tight
            ):
                return None
        if mention.name == "volume" and priced and "traded" in gap:
            return None
        if tight:
            return quote
        if mention.traded or mention.name in say.EVERYDAY:
            return quote if "times" in (following, last) or following == "x" else None
        # In "RSI diverged at 111,960", the number is the price at which it did.
        unmistakable = not 10 < self._close < 200 or abs(float(number) / self._close - 1) < 0.1
        return None if priced != mention.priced and (mention.priced or unmistakable) else quote

    def _leading(self, at: int, number: Decimal) -> Quote | None:
        """The number comes first: "the 106,950 support", "at 24, the RSI", "68 on the RSI"."""
        mention = next((each for each in self.mentions if each.start > at), None)
        if mention is None:
            return None
        gap = tuple(word for word in self.words[at + 1 : mention.start] if word not in say.PADDING)
        before = self.word(at - 1)
        match gap:
            case () | ("%",):
                named = mention.level or before in ("the", "a", "an") or "funding" in mention.name
                linked = named and not mention.traded
            case (",",):
                linked = before == "at" and at == 1
            case ("on" | "for" | "in",):
                linked = not mention.priced and before in say.PAIRS | {"of", "at", "the", ""}
            case ("is" | "as" | "remains",):
                linked = mention.level
            case _:
                linked = False
        fits = self.like_a_price(number) or not mention.priced
        return Quote(mention, at, number, (), True) if linked and fits else None

    def clause(self, places: range, ends: Set[str] = say.CLAUSE_ENDS | {":"}) -> list[str]:
        """The words at these places, nearest first, as far as the end of the clause."""
        nearby = places[:_LONGEST_CLAUSE]
        return list(takewhile(lambda word: word and word not in ends, map(self.word, nearby)))


def _or_else(mention: Mention, others: Sequence[Mention]) -> Mention:
    return mention._replace(facts=mention.facts + tuple(f for each in others for f in each.facts))


def _is_tight(gap: tuple[str, ...], any_adjective: bool) -> bool:
    """Volume "is brisk at 9,800" or "is a brisk 9,800", but price "is capped at" another's."""
    described = (
        len(gap) == 3 and gap[0] in say.COPULAS and (gap[1] in ("a", "an") or gap[2] == "at")
    )
    return (described and any_adjective) or all(
        word in say.FILLERS or word.endswith("ly") or (gap[-1] == "to" and _is_move(word))
        for word in gap
    )


def _is_move(word: str) -> bool:
    return word.endswith(("ed", "en", "wn"))


def has_verb(gap: Sequence[str]) -> bool:
    return any(word in say.COPULAS or word in say.MOVES for word in gap)
