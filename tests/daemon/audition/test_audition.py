import asyncio
import os
import re
import shutil
from itertools import cycle
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from msgspec.structs import replace

from tests.exchange.simulator import Simulator
from tests.support.history import printed, refusal, saved, tribunal
from tests.support.model_server import (
    HttpStatus,
    ModelServer,
    completion,
    images,
    texts,
    verdict_form,
)
from tests.support.paper_daemon import PaperDaemon, after_quiet
from tests.support.programs import postgresql
from tests.support.providers import OpenAI
from tests.support.walks import MONDAY, walk
from tribunal.daemon.audition.account import one_at_a_time, stored_states, updated_record
from tribunal.daemon.operations.auditions import AuditionFolder, follow_auditions
from tribunal.daemon.operations.operate import operate
from tribunal.daemon.settings.root import Settings
from tribunal.daemon.startup.restore import open_state
from tribunal.daemon.state import open_store
from tribunal.domain.analysis.forecast import Edge, RecordSummary
from tribunal.domain.analysis.verdict import AnalystId
from tribunal.domain.market.candles import Candles
from tribunal.domain.time import DAY
from tribunal.risk.gate import UNPROVEN_SIZE, Gate
from tribunal.risk.record.audition import Audition, capital_to_pay, is_settled, source_of
from tribunal.risk.record.proof import BETTORS
from tribunal.risk.record.settlement import EntrySums, PeriodResult
from tribunal.risk.record.state import TrustState
from tribunal.risk.record.track import TrackRecord, document_of

SINCE = "2024-01-09"
START = MONDAY + 9 * DAY
RULES = """
from tribunal import Verdict

def follow(market):
    return Verdict(side="long" if market.candles.close[-1] > market.candles.close[-7] else "short")

def fade(market):
    return Verdict(side="short" if market.candles.close[-1] > market.candles.close[-7] else "long")
"""


def trending(days, seed):
    """A simulated coin with a planted edge: its drift lasts two days."""
    plain = walk(24 * days, seed)
    drift = np.random.default_rng(seed).choice([-0.004, 0.004], days).repeat(48)[: len(plain)]
    after = np.exp(drift.cumsum())
    before = after / np.exp(drift)
    high, low = plain.high * np.maximum(before, after), plain.low * np.minimum(before, after)
    prices = plain.open * before, high, low, plain.close * after
    return Candles("1h", plain.time, *prices, plain.volume)


def plugin(function, name="mine"):
    Path("rules.py").write_text(RULES)
    Path("tribunal.toml").write_text(
        f'[analysts.{name}]\nplugin = "rules.py:{function}"\nsince = {SINCE}\n'
    )
    return [saved(trending(40, seed), f"C{seed}USDT.parquet") for seed in range(4)]


def model(server, since=f"since = {SINCE}", more="debate.chart = false", days=12):
    Path("tribunal.toml").write_text(
        f'[analysts.gpt]\nmodel.name = "test"\nmodel.base_url = "{server.url}"\n'
        "model.input_price = 1\nmodel.output_price = 2\nmodel.max_output_tokens = 500\n"
        f'debate.protocol = "single"\n{since}\n{more}\n'
    )
    return [
        saved(walk(24 * days, seed, price=73_000), f"{coin}USDT.parquet")
        for seed, coin in enumerate(("BTC", "DOGE"))
    ]


def record():
    settings = Settings(state_dir=Path("state"))
    return TrackRecord(settings.risk, stored_states(settings, "paper"))


def sources():
    return [source_of(file.stem) for file in Path("state").glob("auditions/*")]


def audition(*words):
    (standing,) = printed("audition", *words, "--yes")["standings"]
    return standing


@pytest.fixture
def server():
    with ModelServer() as server:
        yield server


def test_a_planted_edge_is_proven_early_and_earns_a_quarter_size():
    standing = audition(*plugin("follow"), "--report", "out.html")

    assert standing["proven"]
    assert standing["proven_at"].startswith("2024-")
    assert standing["sentence"].startswith("mine is proven")
    assert "may trade on paper" in standing["sentence"]
    assert sources() == ["files"]
    assert standing["evidence"]["days"] < 25
    page = Path("out.html").read_text()
    assert standing["sentence"] in page
    assert "By picking" in page
    assert f"reached on {standing['proven_at'][:10]}" in page
    assert not re.search(r'<script|(src|href)="(?!data:|#)', page)
    settings, (summary,) = Settings(state_dir=Path("state")), record().standings()
    gate = Gate(settings.risk, settings.exits, settings.costs, "quarter")
    assert (summary.proven, summary.confirmed) == (True, False)
    assert gate.size_share(record().trust(summary.analyst)) == UNPROVEN_SIZE


async def test_the_leaderboard_shows_each_audition_with_no_daemon_running():
    settings, names = Settings(state_dir=Path("state")), []
    for id, name in (("1", "first"), ("2", "second")):
        AuditionFolder(settings).write(
            replace(one_day(id), analyst=AnalystId("m", "1", "1h", name))
        )
        await updated_record(settings)
        names.append({(one["name"], one["days"]) for one in printed("analysts")["standings"]})

    assert names == [{("first", 1)}, {("first", 1), ("second", 1)}]
    assert "7 calls to enter have been scored" in printed("report")["edge"]


@pytest.mark.parametrize(("source", "days"), [("files", 0), ("bybit", 0), ("binanceusdm", 1)])
async def test_live_inherits_from_paper_no_evidence_from_other_candles(tmp_path, source, days):
    settings = Settings(state_dir=tmp_path)
    AuditionFolder(settings).write(one_day(f"1@{source}"))
    await updated_record(settings)

    with open_state(settings, "live") as live:
        (state,) = live.engine_state.trust

    assert (state.tries, state.evidence.test.days) == (1, days)


@pytest.mark.slow
def test_a_changed_analyst_cannot_answer_the_same_days_again():
    first = audition(*plugin("fade"))
    assert "give it a new name" in refusal("audition", *plugin("follow"))
    second = audition(*plugin("follow"))

    assert not first["proven"]
    assert second["evidence"]["proven"]
    assert (second["proven"], second["verdict"]) == (False, "undecided")
    assert second["record"]["e_value"] == first["record"]["e_value"] < 1
    assert (first["evidence"]["bar"], second["evidence"]["bar"]) == (100, 200)


@pytest.mark.slow
def test_a_later_since_warns_that_the_earlier_days_stay_on_the_record():
    files = plugin("follow")
    audition(*files)

    said = refusal("audition", *files, "--set", "analysts.mine.since=2024-02-01")

    assert "mine's record holds days before its `since`" in said


@pytest.mark.slow
def test_a_model_whose_claims_are_all_false_is_not_told_to_wait_for_more_days(server):
    server.verdict = {"claims": [{"fact": "rsi_14", "value": -1}]}

    assert "no call to enter that passed the checks" in audition(*model(server))["sentence"]


def test_a_second_audition_is_refused_while_one_is_under_way(server):
    files = model(server)
    with one_at_a_time(Settings(state_dir=Path("state"))):
        result = tribunal("audition", *files, "--yes")

    assert (result.exit_code, server.requests, sources()) == (1, [], [])
    assert "Another audition is under way" in result.stderr


def test_a_try_counts_before_anything_is_asked_and_nothing_is_paid_twice(server):
    files, tries_seen = model(server), []
    server.script = [lambda request: tries_seen.append(record().tries) or server.answer(request)]

    first, asked = audition(*files), len(server.requests)
    second = audition(*files)

    assert tries_seen == [1]
    assert asked == first["asked"] == second["asked"] == len(server.requests) == 10
    assert (first["model_paid"], second["model_paid"]) == (0.066, 0)
    assert second["record"]["days"] == first["record"]["days"] > 0
    assert second["record"]["tries"] == 1
    assert "$0.07" in max(Path("state/reports").iterdir()).read_text()


def test_the_report_calls_an_unknown_bill_unknown(server):
    files, settings = model(server), Path("tribunal.toml")
    settings.write_text(re.sub(r"model\.\w+_price = \d\n", "", settings.read_text()))

    audition(*files, "--report", "out.html")

    page = Path("out.html").read_text()
    assert "Set model.input_price" in page
    assert "$0.00" not in page


@pytest.mark.slow
def test_deleting_the_replies_or_the_auditions_brings_no_second_chance(server):
    files = model(server)
    first = audition(*files)
    sides = cycle(["long", "long", "short"])
    server.answer = lambda request: verdict_form(request, side=next(sides))

    shutil.rmtree("state/replies")
    second = audition(*files)
    shutil.rmtree("state/auditions")
    third = audition(*files)

    assert second["evidence"]["e_value"] == first["evidence"]["e_value"]
    assert third["evidence"]["e_value"] != first["evidence"]["e_value"]
    assert third["record"]["tries"] == 2
    assert third["record"]["e_value"] == first["record"]["e_value"]


@pytest.mark.slow
def test_an_audition_that_breaks_off_keeps_its_try_and_its_evidence(server):
    files = model(server, days=16)
    server.script = [server.answer] * 12 + [HttpStatus(400)] * 99

    result = tribunal("audition", *files, "--yes")

    assert result.exit_code == 1
    assert "resumes at no cost" in result.stderr
    assert record().tries == 1
    assert record().standings()[0].days >= 2

    server.script, server.requests = [], []
    resumed = audition(*files)

    assert len(server.requests) == resumed["asked"] - 12
    assert (resumed["record"]["tries"], resumed["evidence"]["bar"]) == (1, 100)
    assert resumed["record"]["days"] == resumed["evidence"]["days"] == 6


def test_a_tight_budget_keeps_every_coin_asks_less_often_and_is_never_passed(server):
    standing = audition(*model(server, days=30), "--budget", "0.08")

    assert len(standing["coins"]) == 2
    assert 0.05 < standing["model_paid"] <= 0.08
    assert standing["asked"] == 2 * (standing["evidence"]["days"] + 1)
    assert "the budget ran out" in standing["sentence"]


@pytest.mark.slow
def test_more_money_goes_to_later_days_at_the_same_pace(server):
    files = model(server, days=30)
    audition(*files, "--budget", "0.08")

    standing = audition(*files, "--budget", "50")

    assert len(server.requests) == standing["asked"] == 2 * 21
    assert standing["record"]["tries"] == 1


@pytest.mark.slow
@pytest.mark.parametrize(("setting", "tier"), [("", "flex"), ("model.patient = false", None)])
def test_it_asks_for_the_cheaper_tier_by_itself(setting, tier):
    with OpenAI() as server:
        audition(
            *model(server, more=f'debate.tool_calls = 0\nmodel.provider = "openai"\n{setting}')
        )

    assert {request.get("service_tier") for request in server.requests} == {tier}


@pytest.mark.slow
def test_a_database_that_is_meant_for_live_is_left_to_it():
    files = plugin("follow")
    with postgresql() as address:
        url = f"{address}/postgres"
        live = Settings(state_dir=Path("state"), store={"url": url})
        assert audition(*files, "--set", f"store.url={url}")["proven"]

        with open_store(live, "live") as store:
            store.commit([document_of(TrustState(AnalystId("", "", "1h", "other"), tries=6))])
            second = audition(*plugin("fade", "second"), "--set", f"store.url={url}")

    assert second["evidence"]["bar"] == 800


@pytest.mark.parametrize(("provider", "at_once"), [("ollama", 4), ("vllm", 6)])
def test_a_server_that_only_queues_is_not_flooded(server, provider, at_once):
    files = [*model(server, more=f'model.provider = "{provider}"'), saved(walk(24 * 12), "X.csv")]

    assert f"allows {at_once} at once" in refusal("audition", *files)


def unpriced():
    settings = Path("tribunal.toml")
    settings.write_text(re.sub(r"model.\w+put_price.*\n", "", settings.read_text()))


def test_a_hosted_model_of_unknown_price_is_not_asked(server):
    files = model(server)
    unpriced()
    hosted = "analysts.gpt.model.provider=qwen"

    assert "model.input_price" in refusal("audition", *files, "--set", hosted)


@pytest.mark.slow
def test_a_model_of_unknown_price_on_this_machine_is_limited_in_tokens(server):
    files = model(server, days=16)
    unpriced()
    usage = {"prompt_tokens": 4000, "completion_tokens": 200_000}
    server.script = [lambda request: completion(server.answer(request), usage=usage)] * 99

    standing = audition(*files)

    assert len(server.requests) == 8  # Two days, the second of which passes a million tokens.
    assert "the budget ran out" in standing["sentence"]


@pytest.mark.parametrize(
    ("since", "words", "said"),
    [
        ("", ["--yes"], "Set analysts.gpt.since"),
        ("since = 2999-01-01", ["--yes"], "no history yet"),
        ("since = 2025-01-01", ["--yes"], "end before `since`"),
        (f"since = {SINCE}", [], "10 decisions.\n  About 43,000 tokens, $0.05"),
        (f"since = {SINCE}", ["--budget", "nan"], "--budget must be above 0"),
        (f"since = {SINCE}", ["--analyst", "other"], "These can: gpt"),
    ],
)
def test_a_refused_audition_asks_nothing_and_counts_nothing(server, since, words, said):
    assert said in refusal("audition", *model(server, since), *words)
    assert not server.requests
    assert not list(Path("state").glob("auditions/*"))


def prompts(server, *words):
    server.requests.clear()
    shutil.rmtree("state", ignore_errors=True)
    audition(*words)
    return {("\n".join(texts(request)), *images(request)) for request in server.requests}


@pytest.mark.parametrize(
    ("setting", "calls_a_moment"),
    [
        ("chart=false", 2),
        pytest.param("protocol=screen", 1, marks=pytest.mark.slow),
        pytest.param("chart=true", 2, marks=pytest.mark.slow),
    ],
)
def test_a_prompt_shows_no_later_candle_date_coin_or_price_level(server, setting, calls_a_moment):
    files, options = model(server, more=""), ("--set", f"analysts.gpt.debate.{setting}")
    server.script = ["I decline."] * 10 if "screen" in setting else []
    before = prompts(server, *files, *options)
    for seed, file in enumerate(files):
        old, new = walk(24 * 12, seed, price=73_000), walk(24 * 12, seed + 9, price=60_000)
        columns = ("time", "open", "high", "low", "close", "volume")
        kept = old.time < START + DAY
        mixed = (np.where(kept, getattr(old, name), getattr(new, name)) for name in columns)
        saved(Candles("1h", *mixed), file)

    unchanged = before & prompts(server, *files, *options)
    assert len(unchanged) == 3 * calls_a_moment  # Three moments lie up to the cut.
    for text, *_ in before:
        assert not re.search(r"BTC|DOGE|(?i:bitcoin)|\b2024\b(?!\.)|\bJan|\b01-\d\d", text)
        assert not re.search(r"(?<![\d.])[678]\d,?\d{3}\b", text)


@pytest.mark.slow
def test_it_downloads_the_coins_that_traded_most_at_the_start(monkeypatch):
    def coin(seed, early, late):
        candles = walk(24 * 50, seed)
        candles.volume[:] = np.where(np.arange(len(candles)) < 24 * 45, early, late)
        return candles

    now = MONDAY + 50 * DAY
    monkeypatch.setattr("tribunal.adapters.clock.wall_clock", lambda: now)
    Path("rules.py").write_text(RULES)
    history = {"BTCUSDT": coin(0, 1, 1e15), "ETHUSDT": coin(1, 1e12, 1)}
    history["SOLUSDT"] = coin(2, 1e15, 1e15)[-48:]  # Listed after the start.
    with Simulator(clock=lambda: now, history=history).threaded() as exchange:
        Path("tribunal.toml").write_text(
            f'exchange.base_url = "{exchange.url}"\nmarket.universe = 1\n'
            '[analysts.mine]\nplugin = "rules.py:follow"\nsince = 2024-02-14\n'
        )
        found = printed("audition", "--yes")

    assert found["standings"][0]["coins"] == ["ETH/USDT:USDT"]
    assert found["standings"][0]["asked"] == 9
    assert "delisted" in found["warnings"][0]
    assert sources()[0].startswith("binanceusdm-")


@pytest.mark.parametrize(("high", "settled"), [(None, False), (0.07, False), (0.04, True)])
def test_it_gives_up_only_on_an_edge_that_is_far_below_its_costs(high, settled):
    edge = Edge(0.0, high and -high, high, 0.08, 0.0, 0.0)

    assert is_settled(RecordSummary(AnalystId("", "", ""), 1, 0, edge=edge)) is settled


def test_the_capital_that_pays_the_bill_is_the_bill_over_the_daily_return():
    edge = Edge(0.15, None, None, 0.05, 0.0, 0.15)
    found = RecordSummary(AnalystId("", "", ""), 1, 0, days=10, edge=edge, believed_trades=50)

    assert capital_to_pay(found, daily_cost=2, risked=0.01) == pytest.approx(400)
    assert capital_to_pay(replace(found, edge=replace(edge, cost=0.2)), 2, 0.01) is None


async def test_a_running_daemon_takes_each_audition_once(tmp_path):
    settings, analyst = Settings(state_dir=tmp_path), AnalystId("m", "1", "1h", "gpt")
    AuditionFolder(settings).write(Audition("1", analyst))
    async with PaperDaemon(tmp_path, after_quiet()) as daemon:
        for run in (1, 2):
            await daemon.start()
            AuditionFolder(settings).write(Audition(str(run + 1), analyst))
            async with operate(daemon.trader, settings, "paper", daemon.store):
                saved_tries = (await updated_record(settings)).tries
            assert saved_tries == daemon.trader.engine.record.tries == run + 1


def one_day(id="1"):
    period = PeriodResult(0, DAY, "", [0.25] * BETTORS, EntrySums(count=7.0))
    return Audition(id, AnalystId("m", "1", "1h"), 3, (period,))


@pytest.mark.parametrize(
    ("mode", "source", "periods"),
    [("paper", "files", 1), ("live", "files", 0), ("live", "bybit", 0), ("live", "binanceusdm", 1)],
)
async def test_a_live_account_believes_only_its_own_exchange(tmp_path, mode, source, periods):
    settings, given = Settings(state_dir=tmp_path), asyncio.Queue()
    AuditionFolder(settings).write(one_day(f"1@{source}"))
    api = SimpleNamespace(submit_audition=given.put_nowait)

    following = asyncio.create_task(follow_auditions(api, settings, mode, lambda *_: None))
    taken = await asyncio.wait_for(given.get(), 10)
    following.cancel()

    assert (taken.id, len(taken.results)) == (f"1@{source}", periods)


@pytest.mark.parametrize(
    ("good", "bad"),
    [(":3,", f":{2**70},"), (str(DAY), str(2**70)), ("0.25", "1e9"), ("7.0", "1e99")],
)
def test_numbers_that_would_overflow_never_reach_the_engine(tmp_path, good, bad):
    folder = AuditionFolder(Settings(state_dir=tmp_path))
    folder.write(one_day())
    file = folder.path / "1.json"
    file.write_text(file.read_text().replace(good, bad))

    assert folder.read_changed() == []
    assert "malformed" in folder.damaged[file]


@pytest.mark.parametrize(
    "damage",
    [
        Path.mkdir,
        os.mkfifo,
        Path.touch,
        lambda file: file.symlink_to("gone"),
        lambda file: file.write_bytes(b'{"id": "\xff"}'),
        lambda file: file.write_text('{"x":' + "[" * 100_000),
        lambda file: shutil.copy(file.with_name("1.json"), file),
    ],
)
def test_a_damaged_file_holds_up_no_other(tmp_path, damage):
    folder = AuditionFolder(Settings(state_dir=tmp_path))
    folder.write(one_day())
    damage(folder.path / "0.json")

    assert folder.read_changed() == [one_day()]
    assert folder.read_changed() == []
    assert list(folder.damaged) == [folder.path / "0.json"]


async def test_a_damaged_file_is_an_incident_until_it_is_moved(tmp_path, monkeypatch):
    monkeypatch.setattr("tribunal.daemon.operations.auditions.POLL_SECONDS", 0.01)
    settings, reports = Settings(state_dir=tmp_path), asyncio.Queue()
    AuditionFolder(settings).path.mkdir()
    (damaged := tmp_path / "auditions" / "1.json").touch()
    following = asyncio.create_task(
        follow_auditions(None, settings, "live", lambda _, cause: reports.put_nowait(cause))
    )

    async with asyncio.timeout(10):
        assert "1.json cannot be read" in await reports.get()
        damaged.unlink()
        while await reports.get():
            pass
    following.cancel()
