"""The process in which a plug-in runs. It loads the function, and then answers each `Market`."""

import os
import pickle
import signal
import sys
import traceback
from collections.abc import Callable
from functools import cache
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import CoroutineType, MappingProxyType
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
from msgspec.structs import astuple, replace

from tribunal.adapters.plugins.messages import HEADER_BYTES, Reply, framed
from tribunal.domain.analysis.plugin import Market, Verdict

if TYPE_CHECKING:
    import asyncio

_ERROR_CHARACTERS = 500


def main(root: str, file: str, module: str, name: str, longest: str) -> None:
    """Serve until the daemon hangs up. No step may take `longest` seconds, even if it has died."""
    questions, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb", buffering=0)
    # What the plug-in prints or reads must not touch the messages.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.path.append(root)
    function: Callable[[Market], Any] | None = None

    def load() -> None:
        nonlocal function
        function = getattr(_load(Path(file), module), name)

    def answer() -> object:
        assert function
        said = function(_read_only(market))
        return _runner().run(said) if isinstance(said, CoroutineType) else said

    signal.alarm(int(longest))
    replies.write(_reply(load, root))
    signal.alarm(0)
    while function and (size := int.from_bytes(questions.read(HEADER_BYTES))):
        market = pickle.loads(questions.read(size))
        signal.alarm(int(longest))
        replies.write(_reply(answer, root))
        signal.alarm(0)


@cache
def _runner() -> "asyncio.Runner":
    import asyncio  # 7 MB in each process, which a plain function is spared.

    return asyncio.Runner()


def _load(file: Path, module: str) -> object:
    """Import a package's module by name. A lone file may bear any name, even a library's."""
    if file.stem != module or (spec := spec_from_file_location("plugin", file)) is None:
        return import_module(module)
    loaded = sys.modules["plugin"] = module_from_spec(spec)
    exec(compile(file.read_bytes(), file, "exec"), vars(loaded))
    return loaded


def _read_only(market: Market) -> Market:
    for column in astuple(market.candles):
        if isinstance(column, np.ndarray):
            column.flags.writeable = False
    book = market.book
    book = book and replace(book, bids=tuple(book.bids), asks=tuple(book.asks))
    return replace(market, facts=MappingProxyType(dict(market.facts)), book=book)


def _reply(work: Callable[[], object], root: str) -> bytes:
    """Run the owner's code, and turn whatever it returns or raises into a message."""
    try:
        said = work()
        if not isinstance(said, Verdict | None):
            raise TypeError(f"it returned {type(said).__name__}, not a Verdict or None")
        return framed(msgspec.msgpack.encode(Reply(said), enc_hook=_plain))
    except Exception as fault:  # noqa: BLE001 - this supervises the owner's code
        frames = traceback.extract_tb(fault.__traceback__)
        own = [f for f in frames if f.filename.startswith(root) and f.filename != __file__]
        where = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
        error = f"{type(fault).__name__}: {str(fault)[:_ERROR_CHARACTERS]}{where}"
        return framed(msgspec.msgpack.encode(Reply(error=error.encode(errors="replace").decode())))


def _plain(value: object) -> object:
    if isinstance(value, np.generic):
        return value.item()
    raise TypeError(f"a Verdict cannot hold a {type(value).__name__}")


if __name__ == "__main__":
    main(*sys.argv[1:])
