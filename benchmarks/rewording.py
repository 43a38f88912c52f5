"""How often a model with no edge is proven, if it is reworded 20 times on the same 120 days.

    python -m benchmarks.rewording [SEEDS]

Each wording has a new name and a view of its own, which is the most that rewording could gain. Its
forecasts go to the audition's record and to the account's. No prompt is written and no model asked.
"""

import sys
from itertools import groupby

import numpy as np
from msgspec.structs import replace

from benchmarks.audition import EVERY, FIRST_SEED, WARM_UP_DAYS, recorded_days
from benchmarks.simulated import calls_of, smoothed, views
from tribunal.domain.analysis.forecast import Forecast
from tribunal.domain.analysis.verdict import Action, AnalystId
from tribunal.domain.market.instrument import Side
from tribunal.domain.time import DAY
from tribunal.risk.record.audition import Audition, AuditionRecord, is_settled
from tribunal.risk.record.scoring import score_of
from tribunal.risk.record.track import TrackRecord
from tribunal.risk.settings import RiskSettings

WORDINGS, COST = 20, 0.0014


def scored_calls(market):
    """Returns a scored call to enter on each side, by the row and the coin that it is made on."""
    atr = smoothed(np.stack([coin.high - coin.low for coin in market], axis=1), 9.35)
    analyst, calls = AnalystId("", "", "1h"), {}
    for row in range(24 * WARM_UP_DAYS - 1, len(atr) - 24, EVERY):
        for place, coin in enumerate(market):
            now, entry = int(coin.time[row + 1]), float(coin.open[row + 1])
            for side in Side:
                step = side.sign * float(atr[row, place])
                prices = entry, entry - 2 * step, entry + 3 * step, entry - 2 * step, COST * entry
                terms = now, now, now + DAY, side, Action.ENTER, 0.5, *prices
                call = Forecast("", analyst, str(place), *terms)
                calls.setdefault((row, place), {})[side.sign] = replace(
                    call, score=score_of(call, coin, now + DAY)
                )
    return calls


def is_proven(account, name, market, scored, random):
    analyst = AnalystId("m", name, "1h", name)
    account.take_audition(Audition(name, analyst), 0)
    candles = {str(place): coin for place, coin in enumerate(market)}
    own = AuditionRecord(analyst, candles, account.tries)
    calls = calls_of(sum(views(random, len(market[0]), len(market), 24)) / 2**0.5)
    forecasts = (
        replace(
            sides[calls.sign[at]],
            analyst=analyst,
            claimed=float(calls.claimed[at]),
            action=Action.ENTER if calls.enters[at] else Action.HOLD,
        )
        for at, sides in scored.items()
    )
    for day, made in groupby(forecasts, lambda call: call.started_at // DAY):
        own.add(made, (day + 1) * DAY)
        if is_settled(own.summary()):
            break
    account.take_audition(Audition(name, analyst, account.tries, tuple(own.results.values())), 1)
    return account.trust(analyst).proven


def main(seeds):
    lucky = 0
    for seed in range(FIRST_SEED, FIRST_SEED + seeds):
        random = np.random.default_rng(seed)
        market, account = recorded_days(random), TrackRecord(RiskSettings())
        scored = scored_calls(market)
        lucky += any(is_proven(account, str(n), market, scored, random) for n in range(WORDINGS))
        print(f"Any wording proven in {lucky} of {seed - FIRST_SEED + 1} seeds", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
