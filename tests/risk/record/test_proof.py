from math import log

import numpy as np
import pytest

from benchmarks import scripted, trust
from tribunal.domain.time import DAY, HOUR
from tribunal.risk.record.power import smallest_edge, time_to_prove
from tribunal.risk.record.proof import TIMING, GainScale, SkillTest, bar_for


def test_luck_reaches_a_level_no_more_often_than_stated_whatever_the_noise():
    random, reached = np.random.default_rng(0), 0
    for _ in range(200):
        scale, test = GainScale(), SkillTest()
        for _ in range(15):
            # Heavy tails, wild swings of scale, and two gains that move together.
            gains = random.standard_t(2.5, 96) * random.lognormal(0, 1)
            test.add(scale.bet(gains, gains + random.normal(0, 0.1, 96)), 1)
        reached += test.peak >= log(10)
    assert reached <= 20


def test_a_period_of_thousands_of_losing_candles_costs_each_of_them():
    steady = GainScale(timing=1e12, picking=1e12, candles=1e12)

    growth = steady.bet(np.full(3000, -100.0), np.zeros(3000))

    assert growth == pytest.approx(np.where(TIMING > 0, 3000 * log(0.5), 0))


def test_twenty_tries_leave_luck_at_most_one_chance_in_twenty():
    assert bar_for(1) == 100
    assert sum(1 / bar_for(tries) for tries in range(1, 21)) <= 0.05


def test_more_coins_shorten_the_wait_far_more_than_asking_more_often():
    def days(coins, hours, tries=1):
        return time_to_prove(coins, hours * HOUR, DAY, tries).days

    assert days(1, 1) > 10 * days(20, 12)
    assert days(20, 1) < days(20, 12) < 1.5 * days(20, 1)
    assert days(20, 12, tries=5) > days(20, 12)


def test_the_smallest_edge_in_a_time_is_the_one_that_takes_that_time():
    found = smallest_edge(20, 12 * HOUR, DAY, days=120)

    assert time_to_prove(20, 12 * HOUR, DAY, ic=found.ic).days == pytest.approx(120)
    assert smallest_edge(1, DAY, DAY, days=3) is None


@pytest.mark.slow
@pytest.mark.parametrize("script", [trust.coin_flip(0.9), scripted.gamer, scripted.always_long])
def test_on_real_candles_a_bluffer_is_shut_out_and_never_proven(script):
    scenario = trust.scenario_of("BTC")
    gated, believed = (trust.replay(scenario, script, 0, mode) for mode in ("earned", "claimed"))

    assert gated.summary.trades < 0.1 * believed.summary.trades
    assert not gated.summary.standings[0].proven
