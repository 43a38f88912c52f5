"""Times backtesting.py on a file of candles and signals, which it trades as Tribunal would."""

import json
import sys
import warnings
from time import process_time

import backtesting
import numpy
import pandas

HORIZON = 24


class Brackets(backtesting.Strategy):
    """Enters each signal with its stop and target, and leaves at the horizon."""

    def init(self) -> None:
        self.signal, self.atr = self.data.Signal.tolist(), self.data.Atr.tolist()
        self.leaves_at = -1

    def next(self) -> None:
        row = len(self.data) - 1
        if sign := self.signal[row]:
            close, atr = self.data.Close[-1], self.atr[row]
            enter = self.buy if sign > 0 else self.sell
            enter(size=1, sl=close - sign * 2 * atr, tp=close + sign * 3 * atr)
            self.leaves_at = row + HORIZON
        elif row == self.leaves_at:
            self.position.close()


warnings.simplefilter("ignore")
start = process_time()
frame = pandas.DataFrame(dict(numpy.load(sys.argv[1]))).rename(columns=str.title)
frame.index = pandas.to_datetime(frame.pop("Time"), unit="ms")
stats = backtesting.Backtest(frame, Brackets, cash=1e9, commission=0.0005).run()
print(json.dumps({"seconds": process_time() - start, "trades": int(stats["# Trades"])}))
