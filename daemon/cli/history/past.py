"""What `replay`, `evaluate`, `sweep` and `data download` share."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Annotated

import typer

from tribunal.domain.errors import BadInput
from tribunal.domain.text import printable

if TYPE_CHECKING:
    from tribunal.daemon.replay.backtest import CostEstimate
    from tribunal.daemon.settings.root import Settings

CandleFiles = Annotated[
    list[Path],
    typer.Argument(metavar="FILE", help="Candles, a file a market. SYMBOL=FILE names one."),
]
Start = Annotated[
    str | None, typer.Option("--from", metavar="DATE", help="Start here, in UTC: 2024-01-31.")
]
End = Annotated[str | None, typer.Option("--to", metavar="DATE", help="Stop before this, in UTC.")]
Verdicts = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Verdicts to use in place of an analyst.")
]
Funding = Annotated[
    list[Path] | None, typer.Option(metavar="FILE", help="Funding history. One a market.")
]
Finer = Annotated[
    list[Path] | None,
    typer.Option(metavar="FILE", help="Shorter candles, to drive the exits. One a market."),
]
FearGreed = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Fear & Greed history, shown to a model.")
]
Analysts = Annotated[
    list[str] | None,
    typer.Option("--analyst", metavar="NAME", help="Only this analyst takes part. Repeatable."),
]
NoModel = Annotated[bool, typer.Option("--no-model", help="Ignore the model in the settings.")]
Mask = Annotated[
    bool, typer.Option("--mask", help="Hide the symbol, dates and price level from the model.")
]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Accept the cost estimate.")]

_LOG_EVERY_SECONDS = 15


def log_trouble_only(settings: "Settings") -> None:
    """A line a candle would bury the result. `logs.level = "debug"` still shows them all."""
    from tribunal.daemon.logs.setup import configure_logging

    if settings.logs.level == "info":
        logs = settings.logs.model_copy(update={"level": "warning"})
        settings = settings.model_copy(update={"logs": logs})
    configure_logging(settings)


def approve(estimates: list["CostEstimate"], yes: bool) -> None:
    from tribunal.daemon.reports.wording import count, money

    for estimate in estimates:
        cost = "at an unknown price" if estimate.cost is None else f"${money(estimate.cost)}"
        asked = f"{count(estimate.decisions, 'decision')}, about {estimate.tokens:,} tokens, {cost}"
        typer.echo(
            printable(f"Estimate for {estimate.name}: {asked}. Cached replies are free."), err=True
        )
    if not yes and any(estimate.steep for estimate in estimates):
        confirm("That is more than a day's budget.", "Ask about less, or accept it with --yes.")


def confirm(concern: str, cure: str) -> None:
    """Ask whether to go on. With no terminal to ask on, refuse and name the cure."""
    if not sys.stdin.isatty():
        raise BadInput(f"{concern} {cure}")
    # The event loop's own handler would put Ctrl-C off until the question is answered.
    loops = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        typer.confirm(f"{concern} Go on?", abort=True, err=True)
    finally:
        signal.signal(signal.SIGINT, loops)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[..., None]]:
    """On standard error: a bar on a terminal, and elsewhere a line now and then."""
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    task, logged_at = bar.add_task(label), monotonic()

    def update(done: int, total: int, label: str = label) -> None:
        nonlocal logged_at
        if sys.stderr.isatty():
            bar.start()  # Not before, or it would draw over a question.
            bar.update(task, completed=done, total=total, description=escape(label))
        elif monotonic() - logged_at > _LOG_EVERY_SECONDS:
            logged_at = monotonic()
            typer.echo(f"{label}: {done:,} of {total:,}", err=True)

    try:
        yield update
    finally:
        if bar.live.is_started:
            bar.stop()
