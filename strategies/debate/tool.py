"""The `fetch_indicator` tool gives a model any indicator, as of the decision."""

import asyncio
import re
from math import isfinite

import msgspec

from tribunal.domain.analysis.chat import Tool, ToolCall
from tribunal.domain.analysis.decision import Fact
from tribunal.domain.errors import BadInput, Unavailable
from tribunal.domain.market.breaks import since_break
from tribunal.domain.market.candles import WINDOW, Candles
from tribunal.domain.market.snapshot import Snapshot
from tribunal.domain.ports import MarketData
from tribunal.domain.time import duration
from tribunal.strategies.debate.briefing.masking import ASSET, Mask
from tribunal.strategies.debate.checking.fact_table import FactTable, show
from tribunal.strategies.debate.verdict_form import strict_object
from tribunal.strategies.indicators.catalogue import compute

INTERVALS = ("1m", "5m", "15m", "30m", "1h", "2h", "4h", "6h", "12h", "1d", "1w")
EARLIER_VALUES = 5

FETCH_INDICATOR = Tool(
    "fetch_indicator",
    "One indicator's latest values on closed candles. Only for what the facts lack.",
    strict_object(
        asset={"type": "string", "description": "A coin, such as ETH"},
        indicator_name={"type": "string", "description": "As in the facts; any period: ema_50"},
        interval={"type": "string", "enum": list(INTERVALS)},
    ),
)


class _Arguments(msgspec.Struct):
    """These are the arguments of one tool call."""

    asset: str
    indicator_name: str
    interval: str


class IndicatorTool:
    """This answers a model's tool calls, and adds each value to the facts that it may cite."""

    def __init__(
        self, market: MarketData, snapshot: Snapshot, mask: Mask, fact_table: FactTable, calls: int
    ) -> None:
        self._market, self._snapshot, self._mask, self._fact_table = (
            market,
            snapshot,
            mask,
            fact_table,
        )
        self.calls_left = calls
        self.declaration = FETCH_INDICATOR if calls else None

    async def answer(self, call: ToolCall) -> str:
        """A mistake is answered in words, and uses up a call like any other."""
        if self.calls_left <= 0:
            return "Error: no calls are left. Answer with what you have."
        self.calls_left -= 1
        if call.name != FETCH_INDICATOR.name:
            return f"Error: the only tool is {FETCH_INDICATOR.name}."
        try:
            asked = msgspec.json.decode(call.arguments, type=_Arguments)
        except (msgspec.DecodeError, RecursionError):
            return "Error: give a JSON object of three strings: asset, indicator_name and interval."
        try:
            return await self._fetch(asked)
        except BadInput as error:
            return f"Error: {error}"

    async def _fetch(self, asked: _Arguments) -> str:
        asset, interval = asked.asset.partition("/")[0].strip().upper(), asked.interval.strip()
        if not re.fullmatch(r"[A-Z0-9]{1,20}", asset):
            raise BadInput("asset must be a coin's ticker, such as ETH.")
        if interval not in INTERVALS:
            raise BadInput(f"interval must be one of {', '.join(INTERVALS)}.")
        candles = await self._candles(asset, interval)
        # An indicator at a new period is planned, and may be compiled, on first use.
        outputs = await asyncio.to_thread(compute, asked.indicator_name, candles)
        lines = []
        for output, values in outputs.items():
            *earlier, latest = values[-EARLIER_VALUES - 1 :].tolist()
            name = f"{asset.lower()}_{interval}_{output}"
            if not isfinite(latest):
                lines.append(f"{name} is unknown: there are only {len(candles)} candles.")
                continue
            self._fact_table[name] = Fact(name, latest, "fetched")
            before = " ".join(show(name, value) for value in earlier if isfinite(value))
            lines.append(f"{name}={show(name, latest)} (before it, oldest first: {before})")
        return "\n".join(lines)

    async def _candles(self, asset: str, interval: str) -> Candles:
        """A whole window, so that averages with long memories match an exchange's chart."""
        instrument, own = self._snapshot.instrument, self._snapshot.candles
        if self._mask.hides and asset != ASSET:
            raise BadInput(f"the only asset is {ASSET}.")
        symbol = instrument.symbol
        if not self._mask.hides and asset != instrument.base.upper():
            symbol = f"{asset}/{symbol.partition('/')[2]}"
        if (symbol, interval) == (instrument.symbol, own.timeframe):
            return self._mask.candles(own)
        since = max(0, own.closed_at - WINDOW * duration(interval))
        try:
            candles = (await self._market.candles(symbol, interval, since)).closed_by(own.closed_at)
        except (BadInput, Unavailable):
            # The cause may name the real market, and differ from one run to the next.
            candles = own[:0]
        if not len(candles):
            raise BadInput(f"there are no {interval} candles for {asset}.")
        return self._mask.candles(since_break(candles[-WINDOW:]))
