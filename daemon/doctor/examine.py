"""This module runs the checks in order. One that fails does not stop the others."""

from collections.abc import AsyncIterator

from tribunal.adapters.exchange.market import ExchangeMarket
from tribunal.adapters.feeds.reader import FeedReader
from tribunal.adapters.plugins.source import PluginSource
from tribunal.daemon.analysts import asked_models, open_analyst
from tribunal.daemon.doctor.finding import Finding, attempt
from tribunal.daemon.doctor.markets import try_markets
from tribunal.daemon.doctor.model import try_model
from tribunal.daemon.doctor.outlook import outlook
from tribunal.daemon.doctor.surroundings import (
    try_account,
    try_clock,
    try_database,
    try_settings,
)
from tribunal.daemon.doctor.telegram import try_telegram
from tribunal.daemon.settings.root import Settings
from tribunal.daemon.startup.symbols import todays_symbols
from tribunal.domain.errors import BadInput, TribunalError
from tribunal.domain.ports import MarketData
from tribunal.domain.time import Clock
from tribunal.domain.trading.account import Mode
from tribunal.strategies.debate.briefing.prompts import TEMPLATES
from tribunal.strategies.debate.memory import Memory


async def examine(settings: Settings, mode: Mode, clock: Clock) -> AsyncIterator[Finding]:
    settled = await attempt("settings", try_settings(settings, mode))
    yield settled
    yield await attempt("database", try_database(settings, mode))
    if settings.telegram.token:
        yield await attempt("telegram", try_telegram(settings, mode))
    models = asked_models(settings)
    demo = mode == "live" and settings.live.demo
    async with ExchangeMarket(settings.exchange, clock, demo=demo) as market:
        coins = settings.market.count
        try:
            symbols = await todays_symbols(settings, market, clock())
        except TribunalError as error:
            yield Finding("universe", "failed", str(error))
        else:
            coins = len(symbols) or coins
            async for finding in try_markets(settings, mode, symbols, market, clock):
                yield finding
        yield await attempt("clock", try_clock(settings, clock))
        if mode == "live" and settled.status == "ok":
            yield await attempt("account", try_account(settings, clock))
        if models:
            for source, detail, cure in await FeedReader(settings.feeds, clock).probe():
                said = f"{detail.rstrip('.')}. {cure}".strip()
                yield Finding(f"feed {source}", "warning" if cure else "ok", said)
        analysts = settings.each_analyst()
        for own in analysts.values():
            async for finding in _try_analyst(own, mode, market, clock, coins, len(analysts)):
                yield finding


async def _try_analyst(
    settings: Settings, mode: Mode, market: MarketData, clock: Clock, coins: int, tries: int
) -> AsyncIterator[Finding]:
    (name, own), models = settings.analyst, asked_models(settings)
    subject = f"analyst {name}".strip()
    try:
        async with open_analyst(settings, market, None, clock, Memory()) as handle:
            analyst, estimate = handle.analyst, handle.estimate
            if isinstance(analyst.source, PluginSource):
                await analyst.source.check()
    except BadInput as error:
        yield Finding(subject, "failed", str(error))
        return
    if models:
        yield Finding(subject, "ok", f"{analyst.id}. The built-in prompts are in {TEMPLATES}.")
    else:
        yield Finding(subject, "ok", f"{analyst.id}. It asks no model, and reads no feeds.")
    for endpoint in models:
        async for finding in try_model(endpoint, settings):
            yield finding
    if not (own.token or own.when):  # Nobody can tell how often the others will speak.
        for finding in outlook(settings, mode, estimate, coins, tries):
            yield finding
