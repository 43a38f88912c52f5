"""Finds the values that an argument states, and whether each is true."""

from collections.abc import Iterator
from typing import NamedTuple

from strategies.debate.checking.comparison import Finding, compare
from strategies.debate.checking.distances import distances
from strategies.debate.checking.english import words
from strategies.debate.checking.reading.mentions import Lexicon, Mention
from strategies.debate.checking.reading.quotes import quotes
from strategies.debate.checking.reading.sentence import Quote, Sentence
from strategies.debate.checking.reading.strays import misplaced_line, misstatement
from strategies.debate.checking.reading.vouching import vouched
from strategies.debate.checking.sheet import Sheet

_LONGEST_SENTENCE = 200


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
            sentence = Sentence(tokens[first : first + _LONGEST_SENTENCE], lexicon, sheet)
            for quote, (name, actual, true) in _findings(sentence):
                quoted = float(quote.number) * (quote.sign or 1)
                yield Statement(name, quoted, actual, true, written)


def _findings(sentence: Sentence) -> Iterator[tuple[Quote, Finding]]:
    """A fact has one value. Where the sentence gets it right, any other is of something else."""
    found = [(each, one) for each in _claimed(sentence) if (one := compare(each, sentence))]
    right = {one.fact for each, one in found if one.true and _is_exact(each, sentence)}
    for quote, finding in found:
        settled = bool(quote.mention.facts) and right.issuperset(quote.mention.facts)
        if finding.true or not (settled and _is_exact(quote, sentence)):
            yield quote, finding
    yield from distances(sentence)


def _is_exact(quote: Quote, sentence: Sentence) -> bool:
    """Whether it gives one fact one value, and is no bound, level or later part of a list."""
    listed = sentence.word(quote.at - 1) in ("/", "and")
    return not (quote.direction or quote.mention.level or listed)


def _claimed(sentence: Sentence) -> Iterator[Quote]:
    stated: set[Mention] = set()
    left = []
    for at, number, quote in quotes(sentence):
        if quote and vouched(quote, sentence):
            stated.add(quote.mention)
            yield quote
        elif not quote and (stray := misstatement(at, number, sentence, stated)):
            yield stray
        else:
            left.append((at, number))
    yield from filter(None, (misplaced_line(at, number, sentence, stated) for at, number in left))
