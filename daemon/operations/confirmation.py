"""This module ties the owner's yes to what was on the screen, which may have changed since."""

from tribunal.domain.market.symbols import meant_by
from tribunal.domain.records import Verb
from tribunal.domain.status import Overview

OUTDATED = {
    "close": "That position has closed already.",
    "resume": "The halts have changed since you were asked.",
}


def target_of(verb: Verb, subject: str, overview: Overview) -> str:
    """Name what a command would act on now: the position to close, or the halts to lift.

    A symbol is not enough, since another position may have opened on it.
    """
    if verb == "close":
        held = {trade.symbol: trade.id for trade in overview.positions}
        return " ".join(held[symbol] for symbol in meant_by(subject, held))
    if verb == "resume":
        return " ".join(f"{halt.rule}@{halt.since}" for halt in overview.account.halts.values())
    return ""
