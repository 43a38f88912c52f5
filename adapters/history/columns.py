"""Works out which column is which, from the header or by position."""

import re
from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

import polars as pl

from tribunal.adapters.history.source import Unreadable, quoted

_TIMES = (
    r"(open|start|funding|calc)(time|timestamp|date)|time(open|start)",
    r"(unix|epoch)(time|timestamp)?|timestamp|ts",
    r"(datetime|gmttime|localtime)",
    r"date|day",
    r"time|t",
    r"indexlevel0",
)
_ALIKE = 0.75


class Layout(NamedTuple):
    """Holds the positions of columns. `times` lists those that may hold the time, best first."""

    times: list[tuple[int, ...]]
    values: dict[str, int]

    @property
    def positions(self) -> list[int]:
        return sorted({*self.values.values(), *(column for way in self.times for column in way)})


class Cells(NamedTuple):
    """Holds a table's raw values: each row's number as `row`, and columns named by position."""

    frame: pl.DataFrame
    layout: Layout
    semicolons: bool = False
    """Whether semicolons part the cells, as they do where 1.500 is fifteen hundred."""


class TableKind(NamedTuple):
    """Describes a kind of table by patterns for the name of each column, best first.

    A file with no header has the time and then these, in order. All but the `texts` are numbers.
    In a kind with texts, an absent column has a default, so a near miss of its name is refused.
    """

    names: Mapping[str, Sequence[str]]
    optional: frozenset[str] = frozenset()
    needs_header: bool = True
    texts: frozenset[str] = frozenset()

    @property
    def required(self) -> list[str]:
        return [name for name in self.names if name not in self.optional]

    def missing(self, header: Sequence[str]) -> list[str]:
        return [value for value in self.required if not _matching(header, self.names[value])]

    def by_name(self, header: Sequence[str]) -> Layout:
        if missing := self.missing(header):
            found = ", ".join(map(quoted, header[:12]))
            raise Unreadable(f"no column is named {' or '.join(missing)}; the header has {found}.")
        values = {}
        for value, patterns in self.names.items():
            if groups := _matching(header, patterns):
                values[value] = self._column(value, groups[0], header)
        times: list[tuple[int, ...]] = [(group[0],) for group in _matching(header, _TIMES)]
        date, clock = _matching(header, ["date|day"]), _matching(header, ["time"])
        if date and clock:
            times[times.index((date[0][0],))] = date[0][0], clock[0][0]
        if not times and 0 in values.values():
            raise Unreadable("no column holds the time. Name it timestamp or date.")
        # pandas saves its index first, under no name or a misleading one.
        layout = Layout(times or [(0,)], values)
        if self.texts:
            self._refuse_near_misses(header, layout)
        return layout

    def _column(self, value: str, columns: list[int], header: Sequence[str]) -> int:
        if len(columns) > 1 and (self.texts or value not in self.optional):
            raise Unreadable(f"several columns are named {value}. Keep one.")
        if "%" in (name := header[columns[0]]) and value not in self.optional:
            raise Unreadable(f"the column {quoted(name)} is in percent. Give 0.01% as 0.0001.")
        return columns[0]

    def _refuse_near_misses(self, header: Sequence[str], layout: Layout) -> None:
        for column in sorted(set(range(len(header))).difference(layout.positions)):
            written = _bare(header[column])
            for name in self.names:
                alike = SequenceMatcher(None, written, _bare(name)).ratio() >= _ALIKE
                if name not in layout.values and (alike or written[:4] == name[:4]):
                    raise Unreadable(
                        f"the column {quoted(header[column])} is unknown. If it holds {name}, "
                        "name it so; if not, delete it."
                    )

    def by_position(self, row: Sequence[str]) -> Layout:
        time = (0, 1) if ":" in "".join(row[1:2]) else (0,)
        values = dict(zip(self.names, range(len(time), len(row)), strict=False))
        if self.needs_header or self.names.keys() - values.keys() - self.optional:
            raise Unreadable(f"there is no header. Add one: time, {', '.join(self.required)}.")
        return Layout([time], values)


def _bare(name: str) -> str:
    return re.sub(r"\(.*\)|\[.*\]|utc\s*$|[\W_]", "", name[:80].lower())


def _matching(header: Sequence[str], patterns: Sequence[str]) -> list[list[int]]:
    """Finds the columns that fit each pattern, ignoring case, punctuation and units."""
    names = list(map(_bare, header))
    groups = (
        [column for column, name in enumerate(names) if re.fullmatch(pattern, name)]
        for pattern in patterns
    )
    return [group for group in groups if group]
