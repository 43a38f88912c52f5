"""Times jesse on a file of candles and signals, which it trades as Tribunal would.

It takes only candles of a minute, so the same prices are dated a minute apart.
"""

import json
import sys
from time import process_time

import numpy
from jesse.research import backtest
from jesse.strategies import Strategy

HORIZON = 24
MARKET = {"exchange": "Binance Perpetual Futures", "symbol": "SIM-USDT"}
ACCOUNT = {
    "exchange": MARKET["exchange"],
    "type": "futures",
    "starting_balance": 1e9,
    "fee": 0.0005,
    "futures_leverage": 1,
    "futures_leverage_mode": "cross",
    "warm_up_candles": 0,
}


def trades_on(rows: slice) -> int:
    file = {name: column[rows] for name, column in numpy.load(sys.argv[1]).items()}
    signal, atr = file["signal"].tolist(), file["atr"].tolist()

    class Brackets(Strategy):
        """Enters each signal with its stop and target, and leaves at the horizon."""

        def should_long(self) -> bool:
            return signal[self.index] > 0

        def should_short(self) -> bool:
            return signal[self.index] < 0

        def go_long(self) -> None:
            self.buy = self.enter(1)

        def go_short(self) -> None:
            self.sell = self.enter(-1)

        def enter(self, sign: int) -> tuple[int, float]:
            self.stop_loss = 1, self.price - sign * 2 * atr[self.index]
            self.take_profit = 1, self.price + sign * 3 * atr[self.index]
            self.leaves_at = self.index + HORIZON
            return 1, self.price

        def update_position(self) -> None:
            if self.index == self.leaves_at:
                self.liquidate()

    times = file["time"][0] + 60_000 * numpy.arange(len(signal))
    table = numpy.column_stack([times, *map(file.get, ("open", "close", "high", "low", "volume"))])
    candles = {"-".join(MARKET.values()): MARKET | {"candles": table}}
    route = MARKET | {"strategy": Brackets, "timeframe": "1m"}
    return backtest(ACCOUNT, [route], [], candles, fast_mode=True)["metrics"]["total"]


trades_on(slice(2000))  # It loads much of itself on first use.
start = process_time()
trades = trades_on(slice(None))
print(json.dumps({"seconds": process_time() - start, "trades": trades}))
