"""Seeded misfortune. It comes in spells, so that there are calm stretches to hold the engine to."""

from collections import Counter

from domain.time import SECOND

_SPELLS = ("outage", "no_stops", "drops", "no_exits", "disk", "lag", "stale", *["noise"] * 3)
_NO_EXCUSE = ("disk", "stale", "duplicate", "owner_adds")
"""These must not delay a stop."""


class Faults:
    def __init__(self, random, now):
        self._random, self._now = random, now
        self._until = {}
        self._rate = random.choice([0.05, 0.15, 0.3])
        self._spell_rate = random.choice([0.003, 0.01, 0.03])
        self.over = False
        self.last = 0
        self.counts = Counter()

    def each_second(self):
        if not self.over and self._random.random() < self._spell_rate:
            spell = self._random.choice(_SPELLS)
            self._until[spell] = self._now() + self._random.choice([5, 20, 60, 150]) * SECOND

    def during(self, spell):
        return not self.over and self._now() < self._until.get(spell, 0) and self.note(spell)

    def strike(self, kind, scale=1):
        noisy = not self.over and self._now() < self._until.get("noise", 0)
        return noisy and self._random.random() < self._rate * scale and self.note(kind)

    def delay(self):
        """Seconds on the wire."""
        return (
            self._random.uniform(1, 8) if self.strike("late") else self._random.uniform(0.01, 0.1)
        )

    def lag(self):
        """How far behind the venue's lists are, in milliseconds."""
        return self._random.randrange(4 * SECOND) if self.during("lag") else 0

    def note(self, kind):
        if kind not in _NO_EXCUSE:
            self.last = self._now()
        self.counts[kind] += 1
        return True
