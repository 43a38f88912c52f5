"""Finds the facts that a sentence names."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from strategies.debate.checking import vocabulary as say
from strategies.debate.checking import words
from strategies.debate.checking.sheet import Sheet, is_price
from strategies.debate.checking.words import Token

_PERIOD = re.compile(r"_\d+$")
_INTERVAL = re.compile(r"\d+[mhdw]")
_LONGEST_NAME = 8
_LISTED = ({"and"}, {"/"}, {","})


class Mention(NamedTuple):
    """Tokens `start` to `end` name something, which may be any of `facts`, or no known fact."""

    start: int
    end: int
    name: str
    facts: tuple[str, ...]

    @property
    def level(self) -> bool:
        return self.name in say.LEVELS

    @property
    def priced(self) -> bool:
        return self.level or is_price(self.facts[0] if self.facts else self.name)

    @property
    def traded(self) -> bool:
        """Whether it is the market's own price."""
        return self.facts[:1] == ("close",)


class Lexicon:
    """Every way to name the facts on a sheet."""

    def __init__(self, sheet: Sheet) -> None:
        self._sheet = sheet
        self._by_stem: defaultdict[str, list[str]] = defaultdict(list)
        self._elsewhere: defaultdict[str, list[tuple[str, set[str]]]] = defaultdict(list)
        for name in sheet.numbers:
            self._note_if_elsewhere(name)
            self._by_stem[_stem(name)].append(name)
        names = [*say.LEVELS, *self._by_stem, *say.ALIASES, *sheet.facts]
        self._names = {words.split(name): name for name in names}
        for coin in (sheet.asset, *say.COINS.get(sheet.asset, ())):
            # Some tickers, such as NEAR and A, are also words of the sentence.
            if len(coin) > 2 and coin not in say.FILLERS:
                self._names.setdefault(words.split(coin), "price")

    def _facts_called(self, name: str) -> tuple[str, ...]:
        meant = say.ALIASES.get(name, name).split()
        return tuple(
            fact
            for each in meant
            for fact in self._by_stem.get(each, [each] if each in self._sheet.numbers else [])
        )

    def find(self, tokens: Sequence[Token]) -> list[Mention]:
        """The longest name wins, so `macd_hist` is never read as `macd`."""
        texts = tuple(token.text for token in tokens)
        markets = {self._sheet.timeframe, *(_interval(text) or text for text in texts)}
        found: list[Mention] = []
        start = 0
        while start < len(texts):
            ends = range(min(len(texts), start + _LONGEST_NAME), start, -1)
            end = next((end for end in ends if texts[start:end] in self._names), None)
            if end is None or _is_unit(tokens, start, end):
                start += 1
                continue
            name = self._names[texts[start:end]]
            if name not in self._sheet.facts and _is_period(tokens, end):
                name, end = f"{name}_{texts[end]}", end + 1
            facts = self._facts_meant(name, texts[start - 1] if start else "", markets)
            if found and set(texts[found[-1].end : start]) - {"the"} in _LISTED:
                # In "SMA 20 and SMA 50 at 111,000 and 109,200", either may come first.
                facts += found[-1].facts
            if name in self._sheet.numbers or name not in self._sheet.facts:
                found.append(Mention(start, end, name, facts))
            start = end
        return found

    def _facts_meant(self, name: str, before: str, markets: set[str]) -> tuple[str, ...]:
        """A timeframe just before the name picks that fact. Elsewhere, it is one more reading."""
        own = self._facts_called(name)
        outputs = [*own, name] if _PERIOD.search(name) else [*own, name, *map(_stem, own)]
        # "The 50-day average" is often said of an hourly chart's, so "day" alone picks nothing.
        picked = None if before in ("d", "day", "week") else _interval(before)
        # Pivots are worked out from a longer candle, and go by its name.
        if picked and picked != self._sheet.timeframe and not any("pivot" in each for each in own):
            own, markets = (), {picked}
        others = (
            fact
            for output in outputs
            for fact, known_by in self._elsewhere.get(output, ())
            if known_by & markets
        )
        return tuple(dict.fromkeys((*own, *others)))

    def _note_if_elsewhere(self, name: str) -> None:
        """A fact of another timeframe or asset is meant only in a sentence that names it."""
        sheet = self._sheet
        first, _, output = name.partition("_")
        if sheet.facts[name].group == "fetched":
            interval, _, output = output.partition("_")
            known_by = {interval} if first == sheet.asset else {first, *say.COINS.get(first, ())}
        elif first in ("daily", "weekly"):
            known_by = {say.TIMEFRAMES[first]}
        else:
            return
        for key in {output, _stem(output)}:
            self._elsewhere[key].append((name, known_by))


@lru_cache(maxsize=2048)
def _stem(name: str) -> str:
    return _PERIOD.sub("", name)


def _interval(text: str) -> str | None:
    return text if _INTERVAL.fullmatch(text) else say.TIMEFRAMES.get(text)


def _is_unit(tokens: Sequence[Token], start: int, end: int) -> bool:
    """In "a target 3 ATR away", ATR is what is counted."""
    counted = start > 0 and (tokens[start - 1].number or tokens[start - 1].text in say.MULTIPLES)
    return bool(counted) and end == start + 1 and tokens[start].text == "atr"


def _is_period(tokens: Sequence[Token], at: int) -> bool:
    """In "EMA 50 at 108,000", 50 is a period, though no such fact was given."""
    if at >= len(tokens) or not (tokens[at].text.isdecimal() and len(tokens[at].text) <= 3):
        return False
    if tokens[at - 1].text in ("sma", "ema", "wma"):
        return True
    following = tokens[at + 1 : at + 3]
    return (
        len(following) == 2
        and following[0].text in ("is", "at", "=", ":", "reads")
        and following[1].number is not None
    )
