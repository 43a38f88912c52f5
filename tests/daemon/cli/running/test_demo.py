import json

from tests.support.history import tribunal


def test_the_demo_trades_until_its_market_turns_and_the_gate_closes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    result = tribunal("demo", "--json", "--keep", "kept")

    summary, story = json.loads(result.stdout), result.stderr
    assert story.startswith("SIMULATED")
    assert summary["trades"] == story.count(" close ") > 20
    assert summary["trust"] == 0
    assert " enter " not in story.partition("the gate is closed")[2]
    assert " refuse " in story.partition("the gate is closed")[2]
    assert tribunal("why", "--set", "state_dir=kept").exit_code == 0
