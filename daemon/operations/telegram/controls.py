"""This module carries out the owner's commands, and asks first where money would move."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from time import monotonic
from typing import NamedTuple, TypeAlias

from tribunal.adapters.telegram.messages import Button, Place
from tribunal.daemon.api import DaemonApi
from tribunal.daemon.operations.confirmation import OUTDATED, target_of
from tribunal.daemon.operations.telegram.chats import Chats
from tribunal.daemon.operations.telegram.pages import pages
from tribunal.daemon.reports.layout import Part, Row
from tribunal.daemon.reports.status import (
    describe_entries,
    describe_position,
    describe_waiting,
    troubles,
)
from tribunal.daemon.reports.wording import count, describe_decision
from tribunal.domain.analysis.decision import Decision, Outcome
from tribunal.domain.commands import with_options
from tribunal.domain.market.symbols import meant_by
from tribunal.domain.records import Command, Verb
from tribunal.domain.status import WaitingEntry
from tribunal.domain.time import MINUTE, Millis

CONFIRM_WITHIN = MINUTE
CLOSING_SECONDS = 30.0
MOST_BUTTONS = 100
SETTLE_SECONDS = 1.0
"""A press that comes sooner after its button was aimed at what had been there before."""

Action: TypeAlias = Callable[[Place], Awaitable[None]]
Choices: TypeAlias = Sequence[tuple[str, Action]]


class _Offer(NamedTuple):
    """These are one message's buttons, by their keys. `entry` is the waiting entry they are for."""

    actions: dict[str, Action]
    expires: Millis
    entry: str


class Controls:
    """This shows questions with buttons, and submits the commands that the owner confirms.

    A button's key is random and lives only in memory, and a press spends every button of its
    message. So an old press, a second one, or one from before a restart finds nothing.
    """

    def __init__(self, api: DaemonApi, chats: Chats) -> None:
        self._api, self._chats = api, chats
        self._offers: dict[Place, _Offer] = {}

    def is_hasty(self, key: str) -> bool:
        """Whether the button has only just appeared, as under the second tap of a double tap."""
        places = (place for place, offer in self._offers.items() if key in offer.actions)
        return any(monotonic() - place.sent_at < SETTLE_SECONDS for place in places)

    def take(self, key: str) -> Callable[[], Awaitable[None]] | None:
        """Spend a button, and return what it does."""
        for place, offer in self._offers.items():
            if key in offer.actions:
                del self._offers[place]
                late = self._api.overview().time >= offer.expires
                expired = partial(self._leave, "That came too late.", offer.entry)
                return partial(expired if late else offer.actions[key], place)
        return None

    async def pause(self, _subject: str, place: Place) -> None:
        await self._submit("pause", "", place)

    async def resume(self, _subject: str, place: Place) -> None:
        halts = self._api.overview().account.halts
        shown = target_of("resume", "", self._api.overview())

        async def resume(place: Place) -> None:
            if target_of("resume", "", self._api.overview()) == shown:
                await self._submit("resume", "", place)
            else:  # It would lift a halt that the owner has not seen.
                await self.resume("", place)

        rows = [Row(halt.rule, halt.why) for halt in halts.values()]
        entries = Row("Entries", describe_entries(self._api.overview()))
        title = "Lift the halts and allow entries?" if halts else "Allow entries?"
        self._confirm(place, Part(title, [entries, *rows]), "Yes, resume", resume)

    async def close(self, subject: str, place: Place) -> None:
        if subject.lower() == "all":
            return await self.flatten("", place)
        overview = self._api.overview()
        held = {trade.symbol: trade for trade in overview.positions}
        named = meant_by(subject, held) or [s for s, t in held.items() if t.id == subject]
        if not held:
            return self._show(place, Part("No position is open."))
        if len(named) != 1:
            choices = [(symbol, partial(self.close, symbol)) for symbol in named or held]
            return self._show(place, Part("Close which position?"), choices[:MOST_BUTTONS])
        trade = held[named[0]]

        async def close(place: Place) -> None:
            if target_of("close", trade.symbol, self._api.overview()) == trade.id:
                await self._submit("close", trade.symbol, place)
            else:
                await self._leave(OUTDATED["close"], "", place)

        question = Part(f"Close {trade.symbol} at market?", text=describe_position(trade, overview))
        return self._confirm(place, question, "Yes, close", close)

    async def flatten(self, _subject: str, place: Place) -> None:
        held = [trade.symbol for trade in self._api.overview().positions]
        listed = [Row(count(len(held), "open position"), ", ".join(held))] if held else []
        question = Part("Close every position at market, and pause?", listed)
        self._confirm(place, question, "Yes, flatten", partial(self._submit, "flatten", ""))

    async def list_waiting(self, subject: str, place: Place) -> None:
        waiting = self._api.overview().waiting
        symbols = meant_by(subject, [entry.symbol for entry in waiting])
        named = [e for e in waiting if e.symbol in symbols] or [
            e for e in waiting if e.id.startswith(subject)
        ]
        for entry in named:
            self.show_entry(entry, Place(place.chat, place.topic))
        if not named:
            self._show(place, Part(f"No {'such ' if subject else ''}entry awaits approval."))

    def show_entry(
        self, entry: WaitingEntry, place: Place, note: str = "", *, alert: bool = False
    ) -> None:
        question = f"Approve {entry.symbol} {entry.plan.side}?"
        terms = describe_waiting(entry)

        async def ask(place: Place) -> None:
            approve = partial(self._submit, "approve", entry.id)
            sure = Part(f"Enter {entry.symbol} {entry.plan.side} now?", text=terms)
            self._confirm(place, sure, "Yes, enter", approve, entry.id)

        decline = partial(self._submit, "decline", entry.id)
        choices: Choices = [("Approve", ask), ("Decline", decline)]
        card = Part(question, text=f"{terms}\n{note}")
        self._show(place, card, choices, entry.id, entry.deadline, alert)

    def on_decision(self, decision: Decision) -> None:
        """Take the buttons from an entry that waits no longer, and say what became of it."""
        if decision.outcome is not Outcome.AWAITING:
            for place in [p for p, offer in self._offers.items() if offer.entry == decision.id]:
                del self._offers[place]
                self._show(place, Part(describe_decision(decision)), alert=True)

    async def _submit(self, verb: Verb, subject: str, place: Place) -> None:
        result = await self._api.submit_command(Command(verb, "telegram", subject))
        self._conclude(with_options(result.message, self._api.overview().options), subject, place)
        if result.accepted and verb in ("close", "flatten"):
            # Each close is an alert, so only a close that fails to come needs telling.
            await asyncio.sleep(CLOSING_SECONDS)
            overview = self._api.overview()
            if any(trade.closing for trade in overview.positions):
                late = Part("The venue has not confirmed the close.", list(troubles(overview)))
                self._show(Place(place.chat, place.topic), late)

    async def _leave(self, why: str, entry_id: str, place: Place) -> None:
        self._conclude(f"{why} Nothing was done.", entry_id, place)

    def _conclude(self, words: str, entry_id: str, place: Place) -> None:
        """An entry that still waits, as one approved during a pause does, gets new buttons."""
        waiting = {entry.id: entry for entry in self._api.overview().waiting}
        if entry_id in waiting:
            self.show_entry(waiting[entry_id], place, words)
        else:
            self._show(place, Part(words))

    def _confirm(
        self, place: Place, question: Part, yes: str, action: Action, entry_id: str = ""
    ) -> None:
        # Cancel takes the place of Approve, so that even a slow double tap enters nothing.
        cancel = partial(self._leave, "Cancelled.", entry_id)
        self._show(place, question, [("Cancel", cancel), (yes, action)], entry_id)

    def _show(
        self,
        place: Place,
        part: Part,
        choices: Choices = (),
        entry_id: str = "",
        expires: Millis | None = None,
        alert: bool = False,
    ) -> None:
        """Put one message at `place`, naming the account, since an owner may run several."""
        overview = self._api.overview()
        buttons = [Button(label, secrets.token_urlsafe(16)) for label, _ in choices]
        if choices:
            # A waiting entry's buttons go when it does.
            now, offers = overview.time, self._offers.items()
            self._offers = {p: offer for p, offer in offers if offer.entry or offer.expires > now}
            actions = {b.key: action for b, (_, action) in zip(buttons, choices, strict=True)}
            self._offers[place] = _Offer(actions, expires or now + CONFIRM_WITHIN, entry_id)
        titled = part._replace(title=f"{overview.account_name.capitalize()}: {part.title}")
        first, *rest = pages([titled], f"/why_{entry_id}" if entry_id else "")
        rows = [buttons[n : n + 2] for n in range(0, len(buttons), 2)]
        self._chats.put(place, first._replace(buttons=rows), alert=alert)
        self._chats.post(place, rest, alert=alert)
