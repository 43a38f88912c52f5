"""Frozen decoders that turn format 1's MessagePack records into format 2's rows and records.

They describe what was stored then, so they import nothing of Tribunal and never change.
"""

import math
import re
from decimal import Decimal
from typing import Any, TypeAlias

Fields: TypeAlias = dict[str, Any]
Rows: TypeAlias = dict[str, list[Fields]]
"""New rows, by table. A field that is no column of its table is dropped when it is inserted."""

_ORDER_SIDES = {"long": "buy", "short": "sell"}
_VERDICT_DEFAULTS = {"claims": [], "defended": True} | dict.fromkeys(
    ("defence", "bull", "bear", "reasoning"), ""
)
_ZERO = Decimal(0)


def decision_rows(old: Fields) -> Rows:
    verdict = _VERDICT_DEFAULTS | old["verdict"] if old.get("verdict") else {}
    if verdict:
        verdict["claims"] = [claim | {"relation": "=", "other": ""} for claim in verdict["claims"]]
    odds = old.get("odds") or {}
    row = {"rule": "", "detail": "", "checks": []} | old | verdict | (old.get("reading") or {})
    row |= _prefixed("ev_", odds) | {"expected_value": odds.get("expected_value")}
    return {"decisions": [row | _analyst(old)]}


def forecast_rows(old: Fields) -> Rows:
    row = {"would_pass": False, "situation": [], "scored": False} | old | _analyst(old)
    if score := old.get("score"):
        net_r = score["result_r"] - old["cost"] / abs(old["entry"] - old["stop"])
        row |= score | {"scored": True, "end_price": score["price"], "net_r": net_r}
    return {"forecasts": [row]}


def trade_rows(old: Fields) -> Rows:
    trade, symbol = _trade(old), old["instrument"]["symbol"]
    row = trade | _analyst(old) | _prefixed("plan_", old["plan"]) | _results(old)
    row |= {"symbol": symbol, "side": old["plan"]["side"], "funding_due": False}
    row |= dict.fromkeys(("dust_price", "carried", "carried_price", "owners_share"), "0")

    def items(field: str) -> list[Fields]:
        shared = {"trade_id": old["id"], "symbol": symbol, "replaces": ""}
        return [shared | item | {"number": n} for n, item in enumerate(trade[field])]

    return {
        "trades": [row],
        "orders": items("orders"),
        "fills": items("fills"),
        "funding_payments": items("payments"),
    }


def command_result(old: Fields) -> Fields:
    return _renamed(old, instruction="command")


def account(old: Fields) -> Fields:
    """A decided candle is now noted by the analyst's name, whichever prompt it had."""
    decided = sorted(old["last_verdict"].items(), key=lambda item: item[1])
    return old | {"last_verdict": {re.sub(r"@[^@/]*(?=/[^/]*$)", "", k): t for k, t in decided}}


def overview(old: Fields, demo: bool) -> Fields:
    """Format 1 told a demo account from a live one only by the store's stamp.

    Its proofs came from another test, and lapse until the record has been rebuilt.
    """
    standings = [one | {"proven": False, "progress": 0.0} for one in old["standings"]]
    old = old | {"standings": standings}
    positions = [*map(_trade, old["positions"])]
    return _renamed(old, ailments="issues") | {"positions": positions, "demo": demo}


def approvals(old: Fields) -> Fields:
    return {"decisions": [_renamed(d, reading="features", odds="ev") for d in old["decisions"]]}


def paper_account(old: Fields) -> Fields:
    markets = {
        symbol: market | {name: _sided(market[name]) for name in ("resting", "fills")}
        for symbol, market in old["markets"].items()
    }
    return old | {"markets": markets}


def cell(value: Any, is_money: bool) -> Any:
    """Returns a field as its column takes it."""
    if is_money and value is not None:
        return f"{Decimal(value):f}"
    return None if isinstance(value, float) and math.isnan(value) else _plain(value, nested=False)


def _plain(value: Any, nested: bool = True) -> Any:
    """PostgreSQL's text has no NUL, and JSON no NaN or infinity."""
    if isinstance(value, str):
        return value.replace("\0", "?")
    if isinstance(value, list):
        return [*map(_plain, value)]
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    return str(value) if nested and isinstance(value, float) and not math.isfinite(value) else value


def _trade(old: Fields) -> Fields:
    orders = [_renamed(order, purpose="role") for order in _sided(old["orders"])]
    fills = {name: _sided(old[name]) for name in ("fills", "foreign_fills")}
    return _renamed(old, keep="target_size") | fills | {"orders": orders}


def _results(old: Fields) -> Fields:
    """Returns a trade's totals, by the arithmetic of format 1."""
    plan, fills = old["plan"], old["fills"]
    entries = [fill for fill in fills if fill["side"] == plan["side"]]
    exits = [fill for fill in fills if fill["side"] != plan["side"]]
    quantity, fees = _sum(entries, "quantity"), _sum(fills, "fee")
    funding = _sum(old["payments"], "amount")
    proceeds = -sum((_coins(fill) * Decimal(fill["price"]) for fill in fills), _ZERO)
    held = sum(map(_coins, fills), _ZERO) * Decimal(old["mark"])
    net_pnl = proceeds + (held if fills and old["closed_at"] is None else _ZERO) - fees - funding
    risk = quantity * abs(Decimal(plan["entry"]) - Decimal(plan["stop"]))
    return {
        "filled": bool(fills),
        "quantity": quantity,
        "entry_price": _mean_price(entries),
        "exit_price": _mean_price(exits),
        "fees": fees,
        "funding": funding,
        "net_pnl": net_pnl,
        "net_r": float(net_pnl / risk) if risk else 0.0,
    }


def _coins(fill: Fields) -> Decimal:
    sign = 1 if fill["side"] == "long" else -1
    return sign * Decimal(fill["quantity"]) - Decimal(fill["fee_in_coin"])


def _sum(items: list[Fields], name: str) -> Decimal:
    return sum((Decimal(item[name]) for item in items), _ZERO)


def _mean_price(fills: list[Fields]) -> Decimal | None:
    quantity = _sum(fills, "quantity")
    value = sum((Decimal(fill["quantity"]) * Decimal(fill["price"]) for fill in fills), _ZERO)
    return value / quantity if quantity else None


def _analyst(old: Fields) -> Fields:
    name = "{model}@{prompt}/{timeframe}".format_map(old["analyst"])
    return _prefixed("analyst_", old["analyst"]) | {"analyst": name}


def _sided(items: list[Fields]) -> list[Fields]:
    return [item | {"side": _ORDER_SIDES[item["side"]]} for item in items]


def _prefixed(prefix: str, fields: Fields) -> Fields:
    return {prefix + name: value for name, value in fields.items()}


def _renamed(fields: Fields, **names: str) -> Fields:
    return {names.get(name, name): value for name, value in fields.items()}
