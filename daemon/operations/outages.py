"""This module decides which failures and recoveries the owner is told of."""

from tribunal.daemon.operations.parts import describe_part
from tribunal.daemon.reports.incidents import incidents, same_outage, service_of
from tribunal.domain.status import HealthIssue


class Outages:
    """This gathers failing parts into outages, so that each has one first and one last alert.

    Its methods return an alert's title and body, or None where there is nothing new to say.
    """

    def __init__(self) -> None:
        self._outages: list[list[HealthIssue]] = []

    def begin(self, issue: HealthIssue) -> tuple[str, str] | None:
        for outage in self._outages:
            if any(same_outage(earlier, issue) for earlier in outage):
                outage.append(issue)
                return None
        self._outages.append([issue])
        [(service, _, words, _)] = incidents([issue])
        if service == "exchange":
            words += "\nMore may fail with it: `tribunal status` shows what."
        return f"The {describe_part(service)} is failing", words

    def end(self, part: str) -> tuple[str, str] | None:
        own = next((each for each in self._outages if any(i.part == part for i in each)), [])
        own[:] = [issue for issue in own if issue.part != part]
        if own:
            return None
        self._outages = [outage for outage in self._outages if outage]
        service = service_of(part)
        left = incidents(issue for outage in self._outages for issue in outage)
        still = [f"Another fault remains. {i.words}" for i in left if i.part == service]
        return f"The {describe_part(service)} works again", "".join(still) or "It has recovered."
