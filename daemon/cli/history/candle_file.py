"""What every command that takes a candle file shares."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from tribunal.daemon.replay.market import SymbolHistory
    from tribunal.domain.market.candles import Candles

CandleFile = Annotated[
    Path,
    typer.Argument(
        metavar="FILE", help="Candles as CSV, Parquet, Feather, .xlsx or JSON; zipped too."
    ),
]
Timezone = Annotated[
    str,
    typer.Option(
        metavar="ZONE", help="Where times with no offset are: America/New_York, or +02:00."
    ),
]


def load_candles(path: Path, timezone: str) -> "Candles":
    """Gaps and the like are reported on standard error."""
    from tribunal.adapters.history.candles import irregularities, read_candles

    candles = read_candles(path, timezone)
    for note in irregularities(candles):
        typer.echo(f"{path.name}: {note}.", err=True)
    return candles


def load_verdicts(
    histories: Sequence["SymbolHistory"], path: Path, timezone: str
) -> list["SymbolHistory"]:
    """Verdicts that match no market or no candle are counted on standard error."""
    from tribunal.daemon.replay.caveats import verdicts_left_out
    from tribunal.daemon.replay.inputs import with_verdicts

    written = with_verdicts(histories, path, timezone)
    for note in verdicts_left_out(written):
        typer.echo(f"{path.name}: {note}", err=True)
    return written
