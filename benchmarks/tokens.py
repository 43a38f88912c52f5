"""Counts the input tokens of one decision at its fullest, from the requests that were sent.

Text is counted with OpenAI's o200k vocabulary, and each picture at 2,450 tokens, the most of the
published formulas. The market is simulated, and the news and speeches are invented.
"""

import asyncio
import json
from decimal import Decimal
from functools import cache

from msgspec.structs import replace

from benchmarks import peers
from benchmarks.harness import Result
from tests.exchange.simulator import Simulator
from tests.support import records
from tests.support.debates import FakeMarketData, a_request, appointed, simulated, speech
from tests.support.model_server import ModelServer, images, texts
from tribunal.adapters.clock import wall_clock
from tribunal.adapters.exchange.market import ExchangeMarket
from tribunal.adapters.exchange.settings import ExchangeSettings
from tribunal.domain.analysis.decision import Outcome
from tribunal.domain.analysis.forecast import CalibrationBin, RecordSummary
from tribunal.domain.analysis.request import Article, Context, Figure
from tribunal.domain.analysis.style import STYLES
from tribunal.domain.market.snapshot import Change
from tribunal.domain.time import DAY
from tribunal.strategies.debate.memory import Memory
from tribunal.strategies.debate.model_caller import IMAGE_TOKENS
from tribunal.strategies.evidence.gather import gather

SEMANTIC_SIGNAL = 100_000
"""The input tokens that it budgets for a decision."""

_MESSAGE_TOKENS = 4
_ARGUMENT = (
    "The close of 104,318.7 holds above sma_50 at 103,788 while rsi_14 is 58.3, so buyers have "
    "room before the market is stretched, and volume has begun to confirm it. "
) * 4
_STORY = (
    "Spot bitcoin funds took in $412 million on Tuesday, their fifth straight day of inflows, as "
    "traders weighed the central bank's minutes and a quiet week for options expiries. "
) * 9


async def _analysis_request():
    async with (
        Simulator().serving() as simulator,
        ExchangeMarket(ExchangeSettings(base_url=simulator.url), wall_clock) as market,
    ):
        snapshot = await market.snapshot(records.SYMBOL, "1h")
    snapshot = replace(snapshot, open_interest_change=Change(0.0123, DAY))
    now = snapshot.taken_at
    news = (Article("cointelegraph.com", now, _STORY[:110], _STORY),) * 5
    figures = tuple(Figure(f"total_market_cap_{n}", 3.412e12, "", now) for n in range(12))
    bins = (CalibrationBin(120, 0.62, 0.44, 0.4),) * 10
    return a_request(
        snapshot=snapshot,
        evidence=gather(snapshot, STYLES["day"]),
        context=Context(news, figures=figures),
        record_summary=lambda analyst: RecordSummary(analyst, 0.35, 1.25, 1200, calibration=bins),
        position=records.an_open_trade(thesis=_ARGUMENT, mark=Decimal(104_318)),
    )


def _fill(memory, analyst, situation):
    score = replace(records.a_score(), regret_r=1.4)
    for n in range(5):
        past = {"analyst": analyst, "situation": situation, "candle_close": n * DAY}
        memory(records.a_forecast(f"d{n}", score=score, **past))
        memory(replace(records.a_closed_trade(f"d{n}"), analyst=analyst, thesis=_ARGUMENT))
        memory(records.a_decision(analyst=analyst, outcome=Outcome.REFUSED, rule="invalidation"))


@cache
def _encoding():
    peers.make_importable()
    import bpe_openai

    return bpe_openai.get_encoding("o200k_base")


def input_tokens(sent):
    forms, encoding = json.dumps([sent.get("tools"), sent["response_format"]]), _encoding()
    words = sum(len(encoding.encode(text)) + _MESSAGE_TOKENS for text in [forms, *texts(sent)])
    return words + IMAGE_TOKENS * len(images(sent))


async def _count():
    request, counts = await _analysis_request(), {}
    market = FakeMarketData(ETH=simulated(ending=request.snapshot.candles.closed_at))
    for protocol, speakers in ("adversarial", 2), ("specialists", 3), ("single", 0):
        memory = Memory()
        with ModelServer() as server:
            async with appointed(
                server, protocol=protocol, chart=True, memory=memory, market=market
            ) as hired:
                _fill(memory, hired.analyst.id, request.evidence.features.situation)
                server.script = [speech(_ARGUMENT)] * speakers
                assert (await hired.analyst.source.analyse(request)).verdict
        counts[protocol] = [input_tokens(sent) for sent in server.requests]
    return counts


def measure() -> list[Result]:
    counts = asyncio.run(_count())
    default = counts.pop("adversarial")
    # Each request begins with the whole of the one before.
    repeated = sum(default[:-1]) / sum(default)
    return [
        Result.at_most("input tokens of a default decision", sum(default), 20_000),
        Result.at_least("share of them that a provider's cache can serve", repeated, 0.5),
        *(
            Result.at_most(f"input tokens, {protocol}", sum(calls), SEMANTIC_SIGNAL / 2)
            for protocol, calls in counts.items()
        ),
    ]
