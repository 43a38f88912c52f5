"""This module lays reports out as messages that fit Telegram's limits and hold no link."""

import re
from collections.abc import Iterable, Iterator
from textwrap import wrap

from tribunal.adapters.telegram.messages import Outgoing, Run, Style
from tribunal.daemon.logs.redaction import redact
from tribunal.daemon.reports.layout import Part
from tribunal.domain.text import printable

MOST_PAGES = 5
PAGE_LENGTH = 3900
PAGE_STYLES = 100
"""Telegram takes 4,096 characters, and styles 100 runs. The room left is for a hint."""

_LINE_LENGTH = 900
_LINE_STYLES = 20
_MARKS = {True: "✓ ", False: "✗ ", None: ""}
_CUT = "… The rest is cut here. The command line and the dashboard show it all."
# Telegram makes a link of any address, @name or /command that it finds, except in code.
_CODE = re.compile(r"`(?P<quoted>[^`]+)`|\S+")
_LINKABLE = re.compile(r"(?<![A-Za-z0-9])/\w|@\w|://|\w\.[^\d\s.,;:)]|\d\.\d+\.\d")


def pages(parts: Iterable[Part], hint: str = "") -> list[Outgoing]:
    """Only `hint` keeps its commands tappable, so it must hold no outside text."""
    found: list[list[Run]] = [[]]
    for line in _lines(parts):
        if not _fits([*found[-1], *line]):
            if len(found) == MOST_PAGES:
                hint = _CUT
                break
            found.append([])
        if found[-1] or line:
            found[-1] += [Run("\n"), *line] if found[-1] else line
    if hint:
        found[-1].append(Run(f"\n\n{hint}" if found[-1] else hint))
    return [Outgoing(runs) for runs in found if runs]


def _fits(runs: list[Run]) -> bool:
    styled = sum(run.style is not None for run in runs)
    return styled <= PAGE_STYLES and sum(run.length for run in runs) < PAGE_LENGTH


def _lines(parts: Iterable[Part]) -> Iterator[list[Run]]:
    for part in parts:
        yield []
        yield from _folded(part.title, "bold")
        for paragraph in part.text.splitlines():
            yield from _folded(paragraph)
        for row in part.rows:
            yield from _folded(f"{_MARKS[row.good]}{row.label}: {row.text}")


def _folded(text: str, style: Style = None) -> Iterator[list[Run]]:
    """Split a text into lines that are each sure to fit on an empty page."""
    for line in wrap(printable(redact(text)), _LINE_LENGTH, break_on_hyphens=False):
        runs = list(_runs(line, style))
        yield runs if len(runs) <= _LINE_STYLES else [Run(line, "code")]


def _runs(line: str, style: Style) -> Iterator[Run]:
    done = 0
    for word in _CODE.finditer(line):
        if word["quoted"] or _LINKABLE.search(word[0]):
            yield Run(line[done : word.start()], style)
            yield Run(word["quoted"] or word[0], "code")
            done = word.end()
    yield Run(line[done:], style)
