"""This module makes single calls to a model: from the cache or within the budget, with retries."""

from asyncio import CancelledError, sleep
from dataclasses import dataclass
from decimal import Decimal
from itertools import count

import msgspec

from tribunal.domain.analysis.chat import (
    ChatModel,
    ChatReply,
    ChatRequest,
    ModelFailed,
    Question,
)
from tribunal.domain.analysis.decision import ModelCall, Usage
from tribunal.domain.money import ZERO
from tribunal.domain.text import shortened
from tribunal.strategies.debate.budget import Budget, Charge
from tribunal.strategies.debate.reply import MAX_REPLY_CHARACTERS

ATTEMPTS = 3
LONGEST_WAIT_SECONDS = 60
PATIENT_ATTEMPTS = 8
PATIENT_WAIT_SECONDS = 900
IMAGE_TOKENS = 2450
"""A 1920×1080 picture on a model that keeps every 32-pixel patch of it."""

_CHARACTERS_A_TOKEN = 2  # Cautious: prose has four, and figures two or three.


@dataclass
class ModelCaller:
    """A caller charges each call to `symbol`, and adds it to `calls`, answered or not."""

    model: ChatModel
    budget: Budget
    symbol: str
    calls: list[ModelCall]

    def most_for(self, request: ChatRequest) -> Charge:
        return self.charge(input_tokens(request), self.model.max_output_tokens)

    async def call(self, role: str, request: ChatRequest) -> ChatReply:
        if reply := self.model.recall(request):
            self._record_call(
                role, request, reply, reply.usage or self._estimate_usage(request, reply)
            )
            return reply
        patient = self.model.patient
        longest = PATIENT_WAIT_SECONDS if patient else LONGEST_WAIT_SECONDS
        attempts = count(1)
        while True:
            try:
                return await self._attempt(role, request)
            except ModelFailed as failure:
                attempt, wait = next(attempts), failure.retry_after
                most = PATIENT_ATTEMPTS if patient and failure.busy else ATTEMPTS
                if not failure.transient or attempt >= most or (wait or 0) > longest:
                    raise
                await sleep(2 ** (attempt - 1) if wait is None else wait)

    async def _attempt(self, role: str, request: ChatRequest) -> ChatReply:
        """Make one call. If no answer comes, its highest cost stays booked, as it may be billed."""
        worst = self.most_for(request)
        day, usage = await self.budget.prepay(worst), worst.usage
        try:
            reply = await self.model.ask(request)
            usage = reply.usage or self._estimate_usage(request, reply)
        except CancelledError:
            self._record_call(role, request, None, usage, "No answer came in time.")
            raise
        except ModelFailed as failure:
            usage = usage if failure.billable else Usage()
            self._record_call(role, request, None, usage, str(failure))
            raise
        finally:
            self.budget.settle(day, worst, usage)
        self._record_call(role, request, reply, usage)
        if usage.cost > (self.model.price(usage.input_tokens, usage.output_tokens) or ZERO):
            self.budget.learn_price(self.model.name, usage)
        return reply

    def _price(self, read: int, written: int) -> Decimal:
        learnt = self.budget.learnt_price(self.model.name, read, written)
        return max(self.model.price(read, written) or ZERO, learnt)

    def charge(self, read: int, written: int, calls: int = 1) -> Charge:
        cost = self._price(read, written)
        usage = Usage(calls * read, 0, calls * written, calls * cost)
        # A dollar budget sets no bound on a free model.
        return Charge(self.symbol, usage, priced=bool(cost))

    def _estimate_usage(self, request: ChatRequest, reply: ChatReply) -> Usage:
        read, written = input_tokens(request), len(_reply_text(reply)) // _CHARACTERS_A_TOKEN
        return Usage(read, 0, written, self._price(read, written))

    def _record_call(
        self,
        role: str,
        request: ChatRequest,
        reply: ChatReply | None,
        usage: Usage,
        error: str = "",
    ) -> None:
        added: list[str] = []
        for turn in request.turns[1:]:
            added = [] if isinstance(turn, ChatReply) else [*added, turn.text]
        said = shortened(_reply_text(reply), MAX_REPLY_CHARACTERS) if reply else ""
        call = ModelCall(role, self.model.name, "\n".join(added), said, usage, error)
        if reply:
            call = msgspec.structs.replace(call, answered_by=reply.answered_by, note=reply.note)
        self.calls.append(call)


def _reply_text(reply: ChatReply) -> str:
    return "\n".join([reply.text, *(f"{c.name}({c.arguments})" for c in reply.tool_calls)]).strip()


def input_tokens(request: ChatRequest) -> int:
    texts = (
        _reply_text(turn) if isinstance(turn, ChatReply) else turn.text for turn in request.turns
    )
    forms = msgspec.json.encode((request.schema, request.tool))
    characters = len(request.system) + sum(map(len, texts)) + len(forms)
    images = sum(isinstance(turn, Question) and turn.image is not None for turn in request.turns)
    return characters // _CHARACTERS_A_TOKEN + images * IMAGE_TOKENS
