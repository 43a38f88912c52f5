"""This table holds the words for each rule, which commands, pages and messages all share."""

from typing import Literal, NamedTuple, TypeAlias

Unit: TypeAlias = Literal[
    "number", "money", "percent", "seconds", "candles", "coins", "atr", "ratio", "multiple"
]

_AT_MOST = "{observed}; the limit is {limit}"
_AT_LEAST = "{observed}; it needs {limit}"


class RuleWords(NamedTuple):
    """These are the words for one rule: why it refuses, and how to show its two numbers."""

    reason: str
    numbers: str = ""
    unit: Unit = "number"


def _cap(reason: str) -> RuleWords:
    return RuleWords(reason, _AT_MOST, "money")


_RULES = {
    "verdict": RuleWords("the verdict's numbers are out of range"),
    "atr": RuleWords("the market's ATR cannot be measured"),
    "bracket": RuleWords("the stop or the target is not a usable price"),
    "stale": RuleWords(
        "the market data is out of date", "{observed} old; the limit is {limit}", "seconds"
    ),
    "claims": RuleWords("a claim was false"),
    "undefended": RuleWords("the verdict did not answer the case against it"),
    "spot_short": RuleWords("a spot market cannot be sold short"),
    "drift": RuleWords("the price has moved too far since the candle closed", _AT_MOST, "atr"),
    "retreat": RuleWords(
        "the price moved too far toward the stop while the entry waited",
        "{observed} of the way; the limit is {limit}",
        "percent",
    ),
    "invalidation": RuleWords("the invalidation price is out of range", _AT_MOST),
    "unproven": RuleWords(
        "the analyst has not yet proven an edge", "{observed} of the way to proof", "percent"
    ),
    "history": RuleWords(
        "the market has too little history", "{observed} candles; it needs {limit}"
    ),
    "spread": RuleWords("the spread is out of range", _AT_MOST, "percent"),
    "ev": RuleWords("no profit is expected after costs", "{observed} a coin; it must be above 0"),
    "min_rr": RuleWords("the reward is too small for the risk", _AT_LEAST, "ratio"),
    "positions": RuleWords(
        "too many positions are open", "{observed} with this one; the limit is {limit}"
    ),
    "cooldown": RuleWords(
        "this symbol's last trade closed too recently",
        "{observed} ago; the wait is {limit}",
        "candles",
    ),
    "trades_per_day": RuleWords(
        "today's entries are used up", "{observed} with this one; the limit is {limit}"
    ),
    "liquidation": RuleWords(
        "liquidation would be too near the stop",
        "{observed} the stop's distance; it needs {limit}",
        "multiple",
    ),
    "price_band": RuleWords("the stop is outside the prices that the venue accepts", _AT_MOST),
    "min_size": RuleWords("the order is too small for the venue", _AT_LEAST, "money"),
    "kelly": _cap("the Kelly formula allows no position"),
    "loss_at_stop": _cap("there is no equity to risk"),
    "notional": _cap("there is no equity for a position"),
    "leverage": _cap("open positions use all the leverage allowed"),
    "buying_power": _cap("the account has no free funds"),
    "open_risk": _cap("open positions already risk all that is allowed"),
    "side_risk": _cap("positions on this side already risk all that is allowed"),
    "gap": _cap("a jump past the stops could lose more than the allocation"),
    "depth": RuleWords("the order book is too thin", _AT_MOST, "coins"),
    "paused": RuleWords("entries are paused"),
    "halted": RuleWords("entries are halted"),
    "store": RuleWords("the database is failing"),
    "stopping": RuleWords("the daemon is stopping"),
    "unreconciled": RuleWords("the account is not yet reconciled"),
    "owner_position": RuleWords("you are trading this market by hand"),
    "warming_up": RuleWords("the market's history is still loading"),
    "budget": RuleWords("the model's budget does not cover this candle"),
    "opposed": RuleWords("trusted analysts disagree, and no profit is left once they are netted"),
    "outranked": RuleWords("another analyst's entry on this symbol was as good or better"),
    "repeated": RuleWords("the verdict is a duplicate"),
    "approval": RuleWords("the entry was not approved"),
}


def rule_words(rule: str) -> RuleWords:
    """Return a rule's words. A stored decision may name a rule that is not in the table."""
    return _RULES.get(rule) or RuleWords(f"the {rule} rule was not met", _AT_MOST)
