"""Measures the peak resident memory of a daemon with one model, for each way to reach a model."""

from tempfile import TemporaryDirectory

from benchmarks.harness import Result, megabytes
from benchmarks.processes import SYMBOLS, TOKEN, await_event, daemon, on_loopback
from tests.exchange.simulator import Simulator
from tests.support import providers
from tribunal.daemon.startup.wiring import warm_up

SERVERS = {
    "vllm": ("stand-in", providers.Local),
    "openai": ("gpt-6.1-terra", providers.OpenAI),
    "openrouter": ("anthropic/claude-sonnet-4.6", providers.OpenRouter),
    "anthropic": ("claude-sonnet-5-5", providers.Anthropic),
}


def measure() -> list[Result]:
    warm_up(lambda _: None)  # The kernels are compiled once for an installation.
    return [
        Result.at_most(f"peak memory in debating ten symbols, {name}, MB", _peak(name), 400)
        for name in SERVERS
    ]


def _peak(provider: str) -> float:
    name, server = SERVERS[provider]
    with Simulator().threaded() as sim, server() as model, TemporaryDirectory() as state:
        chosen = {"model.name": name, "model.provider": provider, "model.api_key": TOKEN}
        with daemon(on_loopback(state, sim.url, model.url) | chosen) as process:
            for _ in SYMBOLS:
                if not (decision := await_event(process, "decision.made"))["side"]:
                    raise RuntimeError(f"the debate gave no verdict: {decision}")
            return megabytes(process.pid, "VmHWM")
