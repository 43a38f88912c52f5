import json
import subprocess
from importlib.metadata import distributions
from pathlib import Path

import pytest

from benchmarks.processes import await_event
from tests.exchange.simulator import Simulator
from tests.install.conftest import ROOT
from tests.support.model_server import ModelServer
from tests.support.programs import program

pytestmark = pytest.mark.slow

OURS = {"adapters", "daemon", "domain", "migrations", "risk", "strategies", "systemd"}
PLUGIN = "from tribunal import Verdict\ndef long(market): return Verdict('long')"
PANEL = """
exchange.base_url = "{}"
feeds.enabled = false
dashboard.port = 0
analysts.model.model = {{ name = "stand-in", base_url = "{}" }}
analysts.mine.plugin = "rules.py:long"
"""


@pytest.fixture
def tribunal(install, tmp_path):
    def run(*arguments):
        command = [install / "bin/tribunal", *arguments]
        done = subprocess.run(
            command, cwd=tmp_path, env={"HOME": str(tmp_path)}, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def test_the_wheel_holds_every_source_file_under_one_package_of_its_own(install):
    site = next(install.glob("lib/python*/site-packages"))
    owned = {d.name: {Path(file) for file in d.files} for d in distributions(path=[str(site)])}
    ours = owned.pop("tribunal-trader")
    sources = [path for name in OURS for path in (ROOT / name).rglob("*") if path.is_file()]
    wanted = {"tribunal" / p.relative_to(ROOT) for p in sources if "__pycache__" not in p.parts}

    assert wanted - ours == set()
    assert {path.parts[0] for path in ours if path.suffix == ".py"} == {"tribunal"}
    assert len(owned) > 20
    assert [
        name for name, paths in owned.items() if "tribunal" in {p.parts[0] for p in paths}
    ] == []


def test_every_module_imports_with_only_the_declared_dependencies(install, tmp_path):
    sources = [path for name in OURS - {"migrations"} for path in (ROOT / name).rglob("*.py")]
    paths = [path.relative_to(ROOT).with_suffix("") for path in sources if path.stem[0] != "_"]
    script = "\n".join(f"import tribunal.{'.'.join(path.parts)}" for path in paths)

    subprocess.run([install / "bin/python", "-c", script], cwd=tmp_path, check=True)


def test_the_demo_runs(tribunal):
    assert json.loads(tribunal("demo", "--headless", "--json"))["trades"] > 0


def test_a_cycle_runs_and_can_be_inspected(tribunal, install):
    with Simulator().threaded() as exchange:
        tribunal(
            "init", "--set", f"exchange.base_url={exchange.url}", "--set", "feeds.enabled=false"
        )
        decided = tribunal("run", "--once")

    assert tribunal("why").splitlines()[0] in decided
    assert json.loads(tribunal("report", "--json"))["verdicts"] == 10
    assert "decision.made" in tribunal("logs")
    assert f"ExecStart={install}/bin/tribunal run" in tribunal("unit")


def test_a_model_a_plugin_and_a_curl_signal_stand_on_one_leaderboard(tribunal, install, tmp_path):
    token, curl = "a-token-of-some-length", program("curl")
    (tmp_path / "rules.py").write_text(PLUGIN)
    with Simulator().threaded() as exchange, ModelServer() as model:
        (tmp_path / "tribunal.toml").write_text(PANEL.format(exchange.url, model.url))
        command = ["timeout", "180", install / "bin/tribunal", "run"]
        variables = {"HOME": str(tmp_path), "TRIBUNAL_ANALYSTS__OUTSIDE__TOKEN": token}
        with subprocess.Popen(
            command, cwd=tmp_path, env=variables, stderr=subprocess.PIPE, text=True
        ) as daemon:
            try:
                url = await_event(daemon, "dashboard.started")["url"].rstrip("/")
                await_event(daemon, "daemon.ready")
                body = f"token={token}&symbol=BTCUSDT&side=buy"
                sending = [curl, "-fsS", "--noproxy", "*", "-d", body, f"{url}/signals/outside"]
                subprocess.run(sending, check=True, timeout=30)
                decided = [await_event(daemon, "decision.made") for _ in range(3)]
                standings = json.loads(tribunal("analysts", "--json"))["standings"]
            finally:
                daemon.terminate()

    assert all(each["side"] for each in decided)
    assert {each["analyst"] for each in decided} == {"model", "mine", "outside"}
    assert {each["name"] for each in standings} == {"model", "mine", "outside"}
