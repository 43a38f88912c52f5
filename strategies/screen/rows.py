"""What a screen asks for, and how each row of the reply is read by itself."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Annotated, Any, Literal, get_args

from msgspec.structs import replace
from pydantic import Field, ValidationError

from tribunal.domain.analysis.chat import Schema
from tribunal.domain.analysis.signal import STOP_ATR, TARGET_ATR, complete_verdict
from tribunal.domain.analysis.verdict import Action, Relation, Verdict
from tribunal.domain.market.instrument import Side
from tribunal.strategies.debate.checking.claims import check_claims
from tribunal.strategies.debate.reply import InvalidReply, without_conflicts
from tribunal.strategies.debate.verdict_form import (
    ANY_CASE,
    ClaimForm,
    Form,
    Number,
    lowered,
    strict_object,
)
from tribunal.strategies.screen.table import COLUMNS, Row

INSTRUCTIONS = f"""\
You screen crypto markets. Each row of the table is one coin, at the close of the same candle. \
Code checks your claims, sizes any trade and scores every forecast, traded or not.

Columns: move_N is the change over the last N candles, in ATR. range_place runs from 0 at the low \
to 1 at the high of the last 72. volume_ratio is the last 6 candles' volume over the usual. \
atr_pct is the ATR in percent of the price. trend (price against its average), rsi, macd, flow \
(money flow), stretch (z-score) and strength (ADX) are centred on 0, and spread about 1 either \
side.

Forecast every coin. A forecast has a stop {STOP_ATR:g} ATR away and a target {TARGET_ATR:g} ATR \
away. It scores 1 at the target, 0 at the stop, and in proportion if time runs out first. No skill \
scores {STOP_ATR / (STOP_ATR + TARGET_ATR):g}, and a good forecaster a few hundredths more. Most \
rows offer no edge.

Reply with one JSON object and nothing else: {{"rows": [{{"coin": its label, "claims": 1 or 2 that \
the call rests on, each {{"fact": a column, "relation": "=", "<", "<=", ">" or ">=", "value": a \
number}}; a false one refuses the trade, "side": "long" or "short", "probability": the score that \
you expect, "action": "enter" if the trade pays after costs, else "hold"}}, ...]}}"""

_TEXT, _NUMBER = {"type": "string"}, {"type": "number"}
_CLAIM = strict_object(
    fact=_TEXT | {"enum": list(COLUMNS)},
    relation=_TEXT | {"enum": list(get_args(Relation))},
    value=_NUMBER,
)
_CLAIMS_ASKED, _MOST_CLAIMS = 2, 6
"""A small model writes as many claims as its grammar allows, and one false claim refuses it."""

_OPENING = re.compile(r'\{\s*"')
_MOST_OBJECTS = 2000
_ROW_CHARACTERS = 1500


class RowForm(Form):
    """One coin's verdict, as the model writes it."""

    claims: list[ClaimForm] = Field(min_length=1, max_length=_MOST_CLAIMS)
    side: Annotated[Literal["long", "short"], ANY_CASE]
    probability: Number = Field(ge=0, le=1)
    action: Annotated[Literal["enter", "hold"], ANY_CASE]


def schema_for(labels: list[str]) -> Schema:
    """Return the reply's form. Left free, a small model invents labels and never stops writing."""
    row = strict_object(
        coin=_TEXT | {"enum": labels},
        claims={"type": "array", "items": _CLAIM, "minItems": 1, "maxItems": _CLAIMS_ASKED},
        side=_TEXT | {"enum": ["long", "short"]},
        probability=_NUMBER,
        action=_TEXT | {"enum": ["enter", "hold"]},
    )
    count = {"minItems": len(labels), "maxItems": len(labels)}
    return strict_object(rows={"type": "array", "items": row, **count})


def written_rows(text: str) -> list[dict[str, Any]]:
    """Return every whole row in a reply, even if the JSON around it is broken or cut off."""
    answer = text.rpartition("</think>")[2].partition("<think>")[0]
    return [item for item in _objects(answer) if "coin" in item]


def read_verdict(written: list[dict[str, Any]], row: Row) -> Verdict:
    """Return one coin's checked verdict. Raises `InvalidReply`."""
    own = [item for item in written if lowered(item["coin"]) == row.label]
    if not own or any(item != own[0] for item in own):
        raise InvalidReply(f"The screen gave {'rows that conflict' if own else 'no row'} for it.")
    try:
        form = RowForm.model_validate_json(json.dumps(own[0]))
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise InvalidReply(f"Its row of the screen is invalid: {place}: {first['msg']}.") from None
    verdict = complete_verdict(Side(form.side), Action(form.action), form.probability)
    return replace(verdict, claims=tuple(check_claims(form.claims, row.facts)))


def _objects(text: str) -> Iterator[dict[str, Any]]:
    # In two rows that have run together, one coin would get what was said of the other.
    decoder = json.JSONDecoder(object_pairs_hook=without_conflicts, strict=False)
    for opening in islice(_OPENING.finditer(text), _MOST_OBJECTS):
        try:
            yield decoder.raw_decode(text[opening.start() : opening.start() + _ROW_CHARACTERS])[0]
        except (ValueError, RecursionError, InvalidReply):
            continue
