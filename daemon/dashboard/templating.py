"""This module renders templates, escaping outside text and masking secrets."""

from decimal import Decimal

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from tribunal.daemon.logs.redaction import redact
from tribunal.daemon.operations.confirmation import target_of
from tribunal.daemon.operations.parts import describe_part
from tribunal.daemon.reports import glance, incidents, standings, status, why, wording
from tribunal.daemon.reports.rules import rule_words
from tribunal.domain.commands import with_options
from tribunal.domain.text import printable, shortened
from tribunal.domain.time import DAY
from tribunal.risk.standing import leaderboard
from tribunal.risk.summary import edge_sentence


def render_page(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(template).render(values)


def _sanitise(value: object) -> object:
    """Applied to everything that a template prints, before it is escaped."""
    if isinstance(value, Markup | int | float):
        return value
    return printable(redact(str(value)), lines=True)


def _tone(amount: float | Decimal) -> str:
    return "good" if amount > 0 else "bad" if amount < 0 else "quiet"


def _percent_between(price: Decimal, start: Decimal, end: Decimal) -> float:
    """How far a price is from one level to another, as a percentage that stays on the bar."""
    return round(min(max(float(100 * (price - start) / (end - start)), 0), 100), 1)


_TEMPLATES = Environment(
    loader=ChoiceLoader(
        [
            PackageLoader("tribunal.daemon.dashboard"),
            PackageLoader("tribunal.daemon.dashboard", "static"),
        ]
    ),
    autoescape=True,
    finalize=_sanitise,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {
    "money": wording.money,
    "signed": wording.signed,
    "percent": wording.percent,
    "number": wording.number,
    "quantity": wording.quantity,
    "shortened": shortened,
    "counted": wording.count,
    "moment": wording.moment,
    "span": wording.span,
    "ending": wording.ending,
    "part": describe_part,
    "tone": _tone,
    "with_options": with_options,
}
_TEMPLATES.globals |= {
    "along": _percent_between,
    "glance": glance,
    "incidents": incidents,
    "standings": standings,
    "status": status,
    "leaderboard": leaderboard,
    "why": why,
    "wording": wording,
    "edge_sentence": edge_sentence,
    "rule_words": rule_words,
    "target_of": target_of,
    "DAY": DAY,
}
