"""Starts the program, and loads the rest only once it can handle Ctrl-C."""

import atexit
import gc
import sys

_INTERRUPTED = 130


def main() -> None:
    atexit.register(gc.freeze)  # Or the last collection would scan every library, for 150 ms.
    try:
        from tribunal.daemon.cli.app import app

        app(prog_name="tribunal")
    except (KeyboardInterrupt, Exception) as error:  # noqa: BLE001 - The outermost supervisor.
        sys.exit(_INTERRUPTED if _is_ctrl_c(error) else _redacted_traceback())


def _is_ctrl_c(error: BaseException | None) -> bool:
    """Returns whether Ctrl-C caused the error. A library that is loading may wrap it."""
    return error is not None and (
        isinstance(error, KeyboardInterrupt) or _is_ctrl_c(error.__context__)
    )


def _redacted_traceback() -> str:
    import traceback

    from tribunal.daemon.logs.redaction import redact

    return redact(traceback.format_exc())


if __name__ == "__main__":
    main()
