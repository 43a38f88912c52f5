"""This module answers an owner's first four questions, each in a few words."""

from decimal import Decimal
from typing import Literal, NamedTuple, TypeAlias

from tribunal.daemon.reports.incidents import incidents
from tribunal.daemon.reports.standings import unpriced_calls
from tribunal.daemon.reports.wording import count, describe_cost, money, signed
from tribunal.domain.money import ZERO
from tribunal.domain.status import Overview
from tribunal.domain.trading.trade import Trade
from tribunal.risk.standing import leaderboard

Tone: TypeAlias = Literal["good", "bad", "warn", "quiet"]


class Answer(NamedTuple):
    """An answer is a short headline, a sentence that supports it, and how welcome it is."""

    headline: str
    note: str
    tone: Tone


def safety(overview: Overview, progressing: bool) -> Answer:
    held = overview.positions
    if exposed := [trade.symbol for trade in held if trade.unprotected_since is not None]:
        return Answer(f"{len(exposed)} of {len(held)} unguarded", ", ".join(exposed), "bad")
    if not progressing:
        return Answer("Stalled", "Only stops that rest at a venue guard positions.", "bad")
    if overview.unsearched:
        return Answer("Not yet checked", "The venue may hold a position that is not known.", "warn")
    if not held:
        return Answer("Nothing at risk", "No position is open.", "good")
    stops = sum(trade.stop_at_venue is not None for trade in held)
    headline = f"{stops} of {len(held)} with a stop"
    where = "on paper" if overview.mode == "paper" else "at the venue"
    if any(incident.part == "exchange" for incident in incidents(overview.issues)):
        return Answer(headline, f"That is as last seen {where}: the exchange is failing.", "warn")
    loss = money(sum(map(_loss_at_stop, held), ZERO))
    note = f"Stops {where} would lose about {loss} from the last prices."
    return Answer(headline, note, "good" if stops == len(held) else "warn")


def profit(overview: Overview) -> Answer:
    account = overview.account
    made = overview.equity - account.capital
    note = f"{signed(account.net_pnl)} closed, {signed(made - account.net_pnl)} open."
    if (unpriced := unpriced_calls(overview)) or account.model_cost:
        note += f" That is before the model's bill: {describe_cost(account.model_cost, unpriced)}."
    tone: Tone = "bad" if made < 0 else "quiet"
    if made > 0:
        tone = "good" if made > account.model_cost else "warn"
    return Answer(signed(made), note, tone)


def merit(overview: Overview) -> Answer:
    board = leaderboard(overview.standings, overview.account)
    board = [each for each in board if each.name in overview.sizes or not overview.sizes]
    forced = " Trust is forced." if overview.forced else ""
    if proven := [each.name for each in board if each.proven]:
        note = f"{len(proven)} of {count(len(board), 'analyst')} proven.{forced}"
        return Answer(", ".join(proven), note, "good")
    note = "No record is proven."
    if board and board[0].verdict == "undecided" and board[0].progress >= 0.01:
        note = f"Nearest to proof: {board[0].name}, at {board[0].progress:.0%}."
    return Answer("Nobody yet", note + forced, "quiet")


def attention(overview: Overview, progressing: bool) -> Answer:
    exposed = sum(trade.unprotected_since is not None for trade in overview.positions)
    urgent = {"stall": not progressing, "unguarded position": exposed}
    urgent["halt"] = len(overview.account.halts)
    counts = urgent | {
        "failure": len(incidents(overview.issues)),
        "approval": len(overview.awaiting),
    }
    needs = [count(number, noun) for noun, number in counts.items() if number]
    if overview.account.paused:
        needs.append("entries paused")
    if not needs:
        return Answer("Nothing", "No fault, halt or approval waits.", "good")
    first, *rest = needs
    note = f"Also: {', '.join(rest)}." if rest else "Nothing else."
    return Answer(first.capitalize(), note, "bad" if any(urgent.values()) else "warn")


def _loss_at_stop(trade: Trade) -> Decimal:
    """From the last price, before costs."""
    stop = trade.stop_at_venue
    return ZERO if stop is None else max(trade.side.sign * (trade.mark - stop), ZERO) * trade.size
