"""This module remembers which browsers have signed in."""

import secrets
from hashlib import sha256
from time import monotonic

LIFETIME_SECONDS = 30 * 24 * 3600
MAX_SESSIONS = 100


class Sessions:
    """This holds the cookies that are good, in memory: a browser signs in again after a restart.

    It keeps their hashes, so that the time that a look-up takes says nothing of a cookie.
    """

    def __init__(self) -> None:
        self._ends: dict[bytes, float] = {}

    def __contains__(self, cookie: str) -> bool:
        return monotonic() < self._ends.get(_hash(cookie), 0)

    def begin(self) -> str:
        """Return a new cookie. At the limit, the oldest one ends."""
        if len(self._ends) >= MAX_SESSIONS:
            del self._ends[next(iter(self._ends))]
        cookie = secrets.token_urlsafe()
        self._ends[_hash(cookie)] = monotonic() + LIFETIME_SECONDS
        return cookie

    def end(self, cookie: str) -> None:
        self._ends.pop(_hash(cookie), None)


def _hash(cookie: str) -> bytes:
    return sha256(cookie.encode(errors="replace")).digest()
