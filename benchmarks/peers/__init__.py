"""Installs the libraries that we compare with in environments of their own, and runs them."""

import json
import site
import subprocess
import sys
from functools import cache
from pathlib import Path

_HERE = Path(__file__).parent
_VERSION = f"python{sys.version_info.major}.{sys.version_info.minor}"
_ENVIRONMENTS = _HERE.parent / ".venv" / _VERSION


@cache
def python(group: str) -> str:
    """Returns the interpreter of a dependency group, which is installed the first time."""
    environment = _ENVIRONMENTS / group
    interpreter = str(environment / "bin" / "python")
    wanted = f"{_HERE.parent / 'pyproject.toml'}:{group}"
    for command in (
        ["venv", "--allow-existing", "--python", sys.executable, str(environment)],
        ["pip", "install", "--python", interpreter, "--group", wanted],
    ):
        subprocess.run(["uv", "--no-config", *command], check=True, stdout=sys.stderr)
    return interpreter


def make_importable() -> None:
    """For a peer that is timed in this process. Our own packages still come first."""
    python("peers")
    site.addsitedir(str(_ENVIRONMENTS / "peers" / "lib" / _VERSION / "site-packages"))


def run(peer: str, file: Path) -> tuple[float, int]:
    """Returns the processor seconds that a peer takes to trade a file, and its count of trades."""
    command = [python(peer), "-P", str(_HERE / f"with_{peer}.py"), str(file)]
    printed = subprocess.run(command, check=True, capture_output=True, cwd=file.parent).stdout
    result = json.loads(printed.splitlines()[-1])
    return result["seconds"], result["trades"]
