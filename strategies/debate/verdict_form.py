"""This module defines one verdict as a model writes it, and the schema that asks for it."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from tribunal.domain.analysis.chat import Schema
from tribunal.domain.analysis.verdict import Relation

MAX_CLAIMS = 30

_NAME_CHARACTERS = 80
_DEFENCE_CHARACTERS = 600  # Well above the 50 words asked for.


def lowered(value: object) -> object:
    """Not every provider keeps to the capitals of an enum."""
    return value.strip().lower() if isinstance(value, str) else value


def _not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("a number is needed")
    return value


ANY_CASE = BeforeValidator(lowered)
Number = Annotated[float, BeforeValidator(_not_boolean)]
Name = Annotated[str, Field(max_length=_NAME_CHARACTERS)]


class Form(BaseModel):
    """This is the base of a reply's parts, which are frozen and hold only finite numbers."""

    model_config = ConfigDict(allow_inf_nan=False, frozen=True)


class ClaimForm(Form):
    """A claim relates a fact to a number, to a word or to another fact, which `value` names."""

    fact: Name
    relation: Relation = "="
    value: Number | Name = Field(union_mode="left_to_right")


class VerdictForm(Form):
    """This is the verdict as the model writes it, with fields in the order best thought about.

    The invalidation is a distance in ATR or, where a template asks for one, a price.
    """

    claims: list[ClaimForm] = Field(min_length=1, max_length=MAX_CLAIMS)
    side: Annotated[Literal["long", "short"], ANY_CASE]
    stop_atr: Number = Field(gt=0, le=100)
    target_atr: Number = Field(gt=0, le=100)
    invalidation_atr: Number | None = Field(None, gt=0, le=100)
    invalidation: Number | None = Field(None, gt=0, le=1e12)
    defence: str
    defended: bool
    probability: Number = Field(ge=0, le=1)
    action: Annotated[Literal["enter", "hold", "keep", "tighten", "close"], ANY_CASE]
    new_stop: Number | None = Field(None, gt=0, le=1e12)

    @model_validator(mode="before")
    @classmethod
    def _ignore_what_does_not_apply(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        unused = ["invalidation" if fields.get("invalidation_atr") else "invalidation_atr"]
        if lowered(fields.get("action")) != "tighten":
            unused.append("new_stop")
        return fields | dict.fromkeys(unused)

    @model_validator(mode="after")
    def _require_what_applies(self) -> Self:
        if self.invalidation_atr is None and self.invalidation is None:
            raise ValueError("the invalidation is missing")
        if self.action == "tighten" and self.new_stop is None:
            raise ValueError("new_stop must be a price when the action is tighten")
        return self


def actions(position_open: bool) -> tuple[str, ...]:
    return ("keep", "tighten", "close") if position_open else ("enter", "hold")


def verdict_schema(position_open: bool, invalidation_as_price: bool = False) -> Schema:
    """Describe a `VerdictForm`, in the subset that strict mode and grammars share.

    Only its lengths go beyond that: they move a looping model on to the next field.
    """
    number, text = {"type": "number"}, {"type": "string"}
    name = text | {"maxLength": _NAME_CHARACTERS}
    claim = strict_object(
        fact=name,
        relation=text | {"enum": list(get_args(Relation))},
        value={"anyOf": [number, name]},
    )
    return strict_object(
        claims={"type": "array", "items": claim, "minItems": 1, "maxItems": MAX_CLAIMS},
        side=text | {"enum": ["long", "short"]},
        stop_atr=number,
        target_atr=number,
        **{"invalidation" if invalidation_as_price else "invalidation_atr": number},
        defence=text | {"maxLength": _DEFENCE_CHARACTERS},
        defended={"type": "boolean"},
        probability=number,
        action=text | {"enum": list(actions(position_open))},
        new_stop=or_null(number),
    )


def strict_object(**properties: Schema) -> Schema:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def or_null(kind: Schema) -> Schema:
    return {"anyOf": [kind, {"type": "null"}]}
