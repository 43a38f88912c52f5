"""Measures `export` and `mcp` as processes, on the large database."""

import asyncio
import json
import resource
import subprocess
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from mcp import Client, StdioServerParameters

from benchmarks import large_state
from benchmarks.harness import Result, peak_megabytes
from benchmarks.processes import command


def measure() -> list[Result]:
    with TemporaryDirectory() as directory:
        state_dir = large_state.build(Path(directory)).state_dir
        return [*time_exports(state_dir), *asyncio.run(time_tools(state_dir))]


def time_exports(state_dir: Path) -> list[Result]:
    results = []
    for what, suffix in product(("trades", "fills", "verdicts"), ("csv", "parquet", "jsonl")):
        name, before = f"{what}.{suffix}", _childrens_seconds()
        words = command({"state_dir": state_dir}, "export", what, state_dir / name)
        peak = peak_megabytes(subprocess.Popen(words, stdout=subprocess.DEVNULL))
        results += [
            Result.at_most(f"export {name}, s of processor", _childrens_seconds() - before, 30),
            Result.at_most(f"export {name}, MB at its peak", peak, 400),
        ]
    return results


async def time_tools(state_dir: Path) -> list[Result]:
    program, *words = command({"state_dir": state_dir}, "mcp")
    results, before = [], _childrens_seconds()
    async with Client(StdioServerParameters(command=program, args=words)) as client:
        listed = json.loads((await client.call_tool("decisions")).content[0].text)
        arguments = {"decision": {"id": listed["decisions"][0]["id"]}}
        for tool in ("status", "leaderboard", "record", "trades", "decisions", "decision"):
            start = perf_counter()
            assert not (await client.call_tool(tool, arguments.get(tool))).is_error
            results.append(Result.at_most(f"mcp {tool}, s", perf_counter() - start, 1))
    whole = _childrens_seconds() - before
    return [*results, Result.at_most("mcp start and all these, s of processor", whole, 5)]


def _childrens_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
