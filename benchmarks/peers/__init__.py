"""The peers' own environment, on this interpreter, and the programs that run in it."""

import json
import site
import subprocess
import sys
from functools import cache
from pathlib import Path
from time import perf_counter

_HERE = Path(__file__).parent
_VERSION = f"python{sys.version_info.major}.{sys.version_info.minor}"
_ENVIRONMENT = _HERE.parent / ".venv" / _VERSION


@cache
def python() -> str:
    """Installs the peers the first time."""
    interpreter = str(_ENVIRONMENT / "bin" / "python")
    group = f"{_HERE.parent / 'pyproject.toml'}:peers"
    for command in (
        ["venv", "--allow-existing", "--python", sys.executable, str(_ENVIRONMENT)],
        ["pip", "install", "--compile-bytecode", "--python", interpreter, "--group", group],
    ):
        subprocess.run(["uv", "--no-config", *command], check=True, stdout=sys.stderr)
    return interpreter


def make_importable() -> None:
    """For a peer that is timed in this process. Our own packages still come first."""
    python()
    site.addsitedir(str(_ENVIRONMENT / "lib" / _VERSION / "site-packages"))


def run(program: str, *arguments: object) -> dict[str, float]:
    """Each program here prints one JSON object."""
    command = [python(), "-P", str(_HERE / f"{program}.py"), *map(str, arguments)]
    printed = subprocess.run(command, check=True, capture_output=True).stdout
    return json.loads(printed.splitlines()[-1])


def freqtrade_import_seconds() -> float:
    """A whole process that only imports the bot."""
    command = [python(), "-P", "-c", "import freqtrade.freqtradebot"]
    start = perf_counter()
    subprocess.run(command, check=True)
    return perf_counter() - start
