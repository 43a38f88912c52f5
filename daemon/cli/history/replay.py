"""`tribunal replay`."""

import shlex
from contextlib import ExitStack
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tribunal.daemon.cli.history import past
from tribunal.daemon.cli.history.candle_file import Timezone, load_candles
from tribunal.daemon.cli.history.collecting import collecting_rarely
from tribunal.daemon.cli.history.compiling import announcing_compiles
from tribunal.daemon.cli.options import Config, Json, Live, Overrides, mode_of, print_json
from tribunal.domain.errors import BadInput

if TYPE_CHECKING:
    from tribunal.daemon.replay.run import ReplayResult
    from tribunal.daemon.settings.root import Settings

app = typer.Typer()


@app.command()
@announcing_compiles()
@collecting_rarely()
def replay(  # noqa: C901 - one branch for each option
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="FILE", help="Candles, a file a market. SYMBOL=FILE names one."),
    ] = None,
    verdicts: past.Verdicts = None,
    analysts: past.Analysts = None,
    funding: past.Funding = None,
    finer: past.Finer = None,
    fear_greed: past.FearGreed = None,
    start: past.Start = None,
    end: past.End = None,
    report: Annotated[Path | None, typer.Option(metavar="HTML", help="Write a report.")] = None,
    trades: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the trades, as .csv or .parquet.")
    ] = None,
    save_verdicts: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the verdicts: .csv, .parquet or JSON Lines."),
    ] = None,
    keep: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep every decision, for `tribunal why`.")
    ] = None,
    no_model: past.NoModel = False,
    mask: past.Mask = False,
    yes: past.Yes = False,
    timezone: Timezone = "UTC",
    recorded: Annotated[
        bool, typer.Option("--recorded", help="Replay the account's own journal, and compare.")
    ] = False,
    live: Live = False,
    config: Config = None,
    overrides: Overrides = None,
    as_json: Json = False,
) -> None:
    """Run the engine over past candles, or over its own journal."""
    from tribunal.daemon.settings.load import load_settings

    if recorded:
        from tribunal.daemon.cli.history.recorded import refuse_options, replay_recorded

        refuse_options(files, verdicts, funding, finer, fear_greed, start, end, no_model, mask)
        refuse_options(analysts, report, trades, save_verdicts, keep)
        replay_recorded(load_settings(config, overrides), mode_of(live), as_json)
        return
    if live or not files:
        raise BadInput("Give a FILE of candles, or --recorded. --live goes only with --recorded.")

    import asyncio

    from tribunal.adapters.history.series import read_fear_greed
    from tribunal.adapters.history.verdicts import write_verdicts
    from tribunal.adapters.history.writing import check_outputs, check_table_name, replacing
    from tribunal.daemon.replay.backtest import at_timeframe
    from tribunal.daemon.replay.caveats import with_caveats
    from tribunal.daemon.replay.inputs import load_histories, period_of, with_verdicts
    from tribunal.daemon.replay.line_up import line_up
    from tribunal.daemon.replay.outputs import VerdictLog, kept_in, write_trades
    from tribunal.daemon.replay.run import Replay
    from tribunal.daemon.replay.with_model import model_decisions, replay_with_analysts

    settings = load_settings(config, overrides)
    past.log_trouble_only(settings)
    if trades:
        check_table_name(trades)
    inputs = [*files, *(finer or ()), *(funding or ()), verdicts, fear_greed]
    check_outputs([report, trades, save_verdicts], inputs)
    histories = load_histories(files, load_candles, timezone, finer or (), funding or ())
    if verdicts:
        histories = with_verdicts(histories, verdicts, timezone)
    figures = read_fear_greed(fear_greed) if fear_greed else []
    settings = at_timeframe(settings, histories[0].candles.timeframe)
    asked, histories = line_up(settings, histories, analysts or (), no_model)
    period = period_of(histories, start, end)
    log, paid = VerdictLog(), Decimal(0)
    listeners = [log] if save_verdicts else []
    with ExitStack() as stack:
        store = stack.enter_context(kept_in(keep, settings)) if keep else None
        progress = stack.enter_context(past.progress_bar("Replaying"))
        run = Replay(settings, histories, *period, store)
        if asked:
            decisions = model_decisions(histories, *period, run.pace)
            approve = partial(past.approve, yes=yes)
            result, paid = asyncio.run(
                replay_with_analysts(
                    run, asked, decisions, figures, listeners, mask, approve, progress
                )
            )
        else:
            result = asyncio.run(run.run((), figures, listeners, progress))
    result = with_caveats(result)
    _show(result, settings, paid, as_json)
    if trades:
        write_trades(result.trades, trades)
    if save_verdicts:
        write_verdicts(log.timed_verdicts, save_verdicts)
    if report:
        from tribunal.daemon.replay.page import replay_page

        with replacing(report) as draft:
            draft.write_text(replay_page(result, settings), encoding="utf-8")
    for path in filter(None, (trades, save_verdicts, report)):
        typer.echo(f"Wrote {path}.", err=True)
    if keep:
        where = shlex.quote(f"state_dir={keep}")
        typer.echo(f"Kept every decision. Try `tribunal why --set {where}`.", err=True)


def _show(result: "ReplayResult", settings: "Settings", paid: Decimal, as_json: bool) -> None:
    from tribunal.daemon.reports.layout import Part, print_parts
    from tribunal.daemon.reports.summary import settings_part, summary_parts
    from tribunal.daemon.reports.views import summary_view
    from tribunal.daemon.reports.wording import moment, money
    from tribunal.domain.time import iso

    symbols = [history.instrument.symbol for history in result.histories]
    timeframe = result.histories[0].candles.timeframe
    if as_json:
        period = {"start": iso(result.start), "end": iso(result.end)}
        extras = {"symbols": symbols, "timeframe": timeframe, "warnings": result.warnings}
        print_json(summary_view(result.summary) | period | extras | {"model_paid": paid})
        return
    period_text = f"{moment(result.start)} to {moment(result.end)} UTC"
    title = f"Replay of {', '.join(symbols)}, {timeframe}, {period_text}"
    forced = settings.risk.trust == "claimed"
    parts = [*summary_parts(result.summary, title, forced), settings_part(settings)]
    notes = list(result.warnings)
    if result.summary.model_cost:
        notes.append(f"This run paid ${money(paid)} of the model's bill; the rest was cached.")
    print_parts([*parts, Part("Bear in mind", text="\n".join(notes))] if notes else parts)
