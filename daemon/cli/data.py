"""`tribunal data`: fetch history, and put files into one form."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from daemon.cli.candle_file import CandleFile, Timezone, load_candles

if TYPE_CHECKING:
    from domain.market.candles import Candles

app = typer.Typer(name="data", help="Fetch and convert history.", no_args_is_help=True)


@app.command()
def convert(
    file: CandleFile,
    out: Annotated[Path, typer.Argument(metavar="OUT", help="Ends in .parquet or .csv.")],
    timezone: Timezone = "UTC",
) -> None:
    """Check a candle file and write it in the standard form: UTC, oldest first."""
    from adapters.history.candles import write_candles
    from adapters.history.writing import check_table_name

    check_table_name(out)
    candles = load_candles(file, timezone)
    write_candles(candles, out)
    typer.echo(f"{out}: {_extent(candles)}")


def _extent(candles: "Candles") -> str:
    from domain.time import iso

    first, last = iso(int(candles.time[0])), iso(int(candles.time[-1]))
    return f"{len(candles):,} candles of {candles.timeframe}, {first} to {last}"
