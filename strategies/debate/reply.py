"""This module defines the form of a model's reply, and finds one in whatever text it sent."""

import json
import re
from collections.abc import Iterator
from typing import Any

from pydantic import ValidationError

from tribunal.domain.analysis.chat import Schema
from tribunal.domain.errors import Unavailable
from tribunal.domain.text import encodable
from tribunal.strategies.debate.verdict_form import (
    Form,
    VerdictForm,
    actions,
    or_null,
    strict_object,
    verdict_schema,
)

MAX_REPLY_CHARACTERS = 32_000
MAX_OBJECTS = 100
MAX_BRACKETS = 300

# Well above the 120 words asked for. llama.cpp refuses a bound of 2,000 or more.
_ARGUMENT_CHARACTERS = 1500
_EXCERPT_CHARACTERS = 30

_OPENING = re.compile(r'\{\s*"')
_ATTEMPTED_OPENING = re.compile(r"[{\uff5b]\W{0,40}(argument|verdict)")


class InvalidReply(Unavailable):
    """A reply could not be used. The model is shown the message when asked to repair it."""


class Judgement(Form):
    """A judgement is the judge's whole reply: its argument and its verdict."""

    argument: str
    verdict: VerdictForm


def schema(
    position_open: bool, verdict_required: bool, invalidation_as_price: bool = False
) -> Schema:
    """Describe a reply. Every speaker gets one schema, as providers cache it with the prompt."""
    verdict = verdict_schema(position_open, invalidation_as_price)
    return strict_object(
        argument={"type": "string", "maxLength": _ARGUMENT_CHARACTERS},
        verdict=verdict if verdict_required else or_null(verdict),
    )


def read_argument(text: str) -> str:
    """An advocate's or a reader's words. Plain prose will do, as nothing is traded on them."""
    answer = _answer(text)
    found = [item["argument"] for item in _objects(answer) if "argument" in item]
    argument = found[-1] if found else answer
    if not isinstance(argument, str) or not argument.strip():
        raise InvalidReply("the argument is empty")
    return encodable(argument).strip()


def read_judgement(text: str, position_open: bool) -> Judgement:
    """The one verdict in a reply. Words around it are ignored, and never read as a signal."""
    answer = _answer(text)
    found = [item for item in _objects(answer) if "verdict" in item]
    if not found:
        raise InvalidReply(
            _syntax_error(answer)
            or 'there is no whole JSON object with the keys "argument" and "verdict"'
        )
    if any(item["verdict"] != found[0]["verdict"] for item in found[1:]):
        raise InvalidReply("there are verdicts that conflict")
    try:
        judgement = Judgement.model_validate_json(json.dumps(found[0]))
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:5])
        raise InvalidReply("; ".join(faults)) from None
    if judgement.verdict.action not in (allowed := actions(position_open)):
        raise InvalidReply(f"verdict.action must be one of {', '.join(allowed)}")
    return judgement


def _syntax_error(text: str) -> str:
    """Say what is wrong with the JSON of an attempted verdict, and where. Empty if nothing is."""
    if opening := _ATTEMPTED_OPENING.search(text) or _OPENING.search(text):
        try:
            json.JSONDecoder(strict=False, parse_int=float).raw_decode(text, opening.start())
        except json.JSONDecodeError as error:
            near = text[max(0, error.pos - _EXCERPT_CHARACTERS) : error.pos + _EXCERPT_CHARACTERS]
            return (
                f"its JSON has a syntax error near {near!r} ({error.msg}). "
                "Use ASCII punctuation, and no separators within numbers"
            )
    return ""


def _answer(text: str) -> str:
    """Some servers leave a model's private drafts in the text, ahead of its answer."""
    answer = text.rpartition("</think>")[2].partition("<think>")[0]
    if len(answer) > MAX_REPLY_CHARACTERS:
        raise InvalidReply(f"it is longer than {MAX_REPLY_CHARACTERS:,} characters")
    if not answer.strip():
        raise InvalidReply("it is empty")
    return answer


def _objects(text: str) -> Iterator[dict[str, Any]]:
    if text.count("{") + text.count("[") > MAX_BRACKETS:
        raise InvalidReply(f"it is nested too deeply, or holds more than {MAX_OBJECTS} objects")
    decoder = json.JSONDecoder(object_pairs_hook=without_conflicts, strict=False)
    position = 0
    for _ in range(MAX_OBJECTS):
        opening = _OPENING.search(text, position)
        if opening is None:
            return
        try:
            item, position = decoder.raw_decode(text, opening.start())
        except ValueError:
            position = opening.end()
        else:
            yield item
    raise InvalidReply(f"it holds more than {MAX_OBJECTS} objects")


def without_conflicts(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    item: dict[str, Any] = {}
    for key, value in pairs:
        if key in item and item[key] != value:
            raise InvalidReply(f"the key {key[:40]!a} has two values")
        item[key] = value
    return item
