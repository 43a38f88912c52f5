"""This module tells of failing parts in words, with an exchange's outage as one incident."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from tribunal.domain.status import HealthIssue
from tribunal.domain.time import MINUTE, Millis

_EXCHANGE = {
    "exchange": "read the market",
    "venue": "read the account",
    "poller": "check open positions",
    "search": "look for lost positions",
    "stream": "follow the live stream",
}
_RAW_ERROR = re.compile(r" \((?=.*(?:://|[{\[])).*\)")
"""A library's own text, which an error gives in brackets, where it holds a URL or JSON."""
_ONE_OUTAGE = 5 * MINUTE


class Incident(NamedTuple):
    """One failure in words. `details` has the parts' own errors, where the words leave any out."""

    part: str
    since: Millis
    words: str
    details: list[HealthIssue]


def service_of(part: str) -> str:
    """Return `exchange` for every part that depends on it, and otherwise the part itself."""
    return "exchange" if part in _EXCHANGE else part


def services_well(parts: Mapping[str, bool]) -> dict[str, bool]:
    """Fold the health of each part into that of its service."""
    failing = {service_of(part) for part, well in parts.items() if not well}
    return {service: service not in failing for service in map(service_of, parts)}


def incidents(issues: Iterable[HealthIssue]) -> list[Incident]:
    """Return the incidents, oldest first."""
    groups: dict[str, list[HealthIssue]] = {}
    for issue in sorted(issues, key=lambda issue: issue.since):
        groups.setdefault(service_of(issue.part), []).append(issue)
    return [_incident(service, group) for service, group in groups.items()]


def same_outage(earlier: HealthIssue, later: HealthIssue) -> bool:
    """Return whether the later failure is only another sign of the earlier one.

    A stream can be down for days while all else works, so it explains nothing long after it.
    """
    alike = earlier.part != "stream" and _gist(earlier) == _gist(later)
    soon = later.since - earlier.since < _ONE_OUTAGE
    return service_of(earlier.part) == service_of(later.part) and (alike or soon)


def _incident(service: str, issues: list[HealthIssue]) -> Incident:
    causes = {_gist(issue): _RAW_ERROR.sub("", issue.cause) for issue in issues}
    words = " ".join(f"{cause.rstrip('.')}." for cause in causes.values())
    if service == "exchange":
        *others, last = (_EXCHANGE[issue.part] for issue in issues)
        failing = f"{', '.join(others)} or {last}" if others else last
        words = f"Tribunal cannot {failing}, and keeps trying: {words}"
    details = [issue for issue in issues if issue.cause not in words]
    return Incident(service, issues[0].since, words, details)


def _gist(issue: HealthIssue) -> str:
    return issue.cause.partition(" (")[0]
