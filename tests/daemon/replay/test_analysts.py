import json
from pathlib import Path

import polars as pl
import pytest

from tests.support.history import BELIEVE, printed, refusal, saved
from tests.support.walks import walk
from tribunal.domain.market.pace import due_symbols
from tribunal.domain.time import HOUR, iso

CANDLES = walk(230)
WHEN = iso(int(CANDLES.time[201]))
RULE = """\
from tribunal import Verdict

def short(market):
    return Verdict("short", probability=0.9) if len(market.candles) == 201 else None
"""


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = [
        {"time": WHEN, "side": "long", "analyst": "a"},
        {"time": WHEN, "side": "long", "analyst": "b", "probability": 0.7},
    ]
    Path("calls.jsonl").write_text("\n".join(map(json.dumps, lines)))
    Path("rules.py").write_text(RULE)
    Path("tribunal.toml").write_text("[analysts.mine]\nplugin = 'rules.py:short'\n")


def replay(*options):
    return ("replay", saved(CANDLES), *BELIEVE, "--verdicts", "calls.jsonl", *options)


def test_a_files_analysts_compete_and_keep_their_names_when_saved():
    summary = printed(*replay("--save-verdicts", "saved.jsonl", "--trades", "trades.csv"))

    assert pl.read_csv("trades.csv")["analyst"].to_list() == ["b"]
    assert (summary["trades"], summary["refusals"]) == (1, {"outranked": 1})
    lines = map(json.loads, Path("saved.jsonl").read_text().splitlines())
    assert {line["analyst"]: line.get("probability") for line in lines} == {"a": None, "b": 0.7}


def test_a_plugin_can_follow_an_analyst_in_a_file():
    chosen = ("--analyst", "a", "--analyst", "mine", "--set", "analysts.mine.when=a")

    summary = printed(*replay(*chosen, "--set", "analysts.a.token=0123456789abcdef"))

    assert (summary["verdicts"], summary["trades"], summary["errors"]) == (2, 1, 0)


def test_an_unknown_name_is_refused_with_those_that_there_are():
    assert "These can: mine, a, b" in refusal(*replay("--analyst", "c"))


def test_evaluate_compares_a_plugin_with_each_analyst_in_a_file():
    found = printed("evaluate", saved(CANDLES), "--verdicts", "calls.jsonl")

    names = {analyst["name"] for analyst in found["analysts"]}
    assert names >= {"mine", "a in calls.jsonl", "b in calls.jsonl"}


@pytest.mark.parametrize("analyst", ["plugin='rules.py:long'", "model.name='baseline'", None])
def test_a_replay_asks_only_at_the_turns_that_the_daemon_would(analyst):
    Path("rules.py").write_text(RULE + "def long(market):\n    return Verdict('long')\n")
    Path("tribunal.toml").write_text(f"[analysts.mine]\n{analyst}\n" if analyst else "")
    closes = [int(time) + HOUR for time in CANDLES.time[210:]]
    options = ("--set", "market.every=6h", "--from", iso(closes[0]))

    summary = printed("replay", saved(CANDLES), *options)

    assert summary["verdicts"] == sum(len(due_symbols("A", c, "1h", 6 * HOUR)) for c in closes) > 0
