"""`tribunal audition`."""

from decimal import Decimal
from itertools import chain
from math import isfinite
from pathlib import Path
from typing import Annotated

import typer

from tribunal.daemon.cli.history import past
from tribunal.daemon.cli.history.candle_file import Timezone, load_candles
from tribunal.daemon.cli.history.compiling import announcing_compiles
from tribunal.daemon.cli.options import Config, Json, Overrides, print_json
from tribunal.domain.errors import BadInput
from tribunal.domain.text import printable

app = typer.Typer()

_DELISTED = "Coins that have since been delisted are missing, which can flatter an analyst."
_CHOSEN = "You chose these coins. If you chose them by how they did, that can flatter an analyst."
_FILES = "Evidence from files counts on paper only. For a live account, give none: it downloads."


@app.command()
@announcing_compiles()
def audition(
    context: typer.Context,
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="FILE", help="Candles, a file a market. Default: download them."),
    ] = None,
    analysts: past.Analysts = None,
    budget: Annotated[
        float | None, typer.Option(metavar="DOLLARS", help="The most that this run may spend.")
    ] = None,
    report: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The HTML report. Default: reports/ in state_dir."),
    ] = None,
    yes: past.Yes = False,
    timezone: Timezone = "UTC",
    config: Config = None,
    overrides: Overrides = None,
    as_json: Json = False,
) -> None:
    """Let analysts earn a record on history.

    Each is asked about the days after its `since`. Every audition counts as a try, and the same
    command resumes it.
    """
    import asyncio

    from tribunal.adapters.clock import wall_clock
    from tribunal.adapters.history.writing import check_outputs, replacing
    from tribunal.daemon.audition.account import count_tries, one_at_a_time
    from tribunal.daemon.audition.coins import download_histories
    from tribunal.daemon.audition.findings import answered_before, describe_plan, standing_of
    from tribunal.daemon.audition.page import audition_page
    from tribunal.daemon.audition.plan import candidates_of, make_plans
    from tribunal.daemon.audition.run import run_auditions
    from tribunal.daemon.operations.auditions import AuditionFolder, candle_source
    from tribunal.daemon.replay.inputs import load_histories
    from tribunal.daemon.settings.load import load_settings
    from tribunal.domain.analysis.forecast import RecordSummary
    from tribunal.domain.market.breaks import describe_breaks

    if budget is not None and not (isfinite(budget) and 0 < budget <= 1_000_000):
        raise BadInput("--budget must be above 0, and at most 1,000,000 dollars.")
    settings, now = load_settings(config, overrides), wall_clock()
    past.log_trouble_only(settings)
    if report and report.suffix.lower() != ".html":
        raise BadInput("--report must end in .html.")
    report = report or settings.state_dir / "reports" / f"audition-{now}.html"
    check_outputs([report], ())
    candidates, warnings = candidates_of(settings, analysts or (), now)
    context.with_resource(one_at_a_time(settings))
    if files:
        histories = load_histories(files, load_candles, timezone)
        warnings.append(_FILES)
    else:
        start = min(candidate.start for candidate in candidates)
        with past.progress_bar("Downloading") as progress:
            histories = asyncio.run(download_histories(settings, start, now, progress))
    warnings.append(_DELISTED if settings.market.universe and not files else _CHOSEN)
    warnings += [
        f"{history.instrument.symbol}: {breaks}."
        for history in histories
        if (breaks := describe_breaks(history.candles))
    ]
    dollars = None if budget is None else Decimal(str(budget))
    folder, source = AuditionFolder(settings), "files" if files else candle_source(settings)
    earlier = folder.read_changed()
    warnings += folder.damaged.values()
    plans = asyncio.run(make_plans(candidates, histories, earlier, source, dollars, now))
    warnings += answered_before(plans, earlier)
    tries = count_tries(settings) + sum(not plan.resumes for plan in plans)
    for line in chain(warnings, *(describe_plan(plan, tries) for plan in plans)):
        typer.echo(printable(line), err=True)
    if not yes:
        question = f"Each try raises the bar for proof: this account's tries will be {tries:,}."
        past.confirm(question, "Accept it with --yes.")

    with past.progress_bar("Asking") as update:

        def show(done: int, total: int, so_far: RecordSummary) -> None:
            evidence = f"evidence {so_far.e_value:,.1f} of {so_far.bar:,.0f}"
            update(done, total, printable(f"{so_far.analyst.label}, {evidence}"))

        results = asyncio.run(run_auditions(settings, plans, source, show))
    standings = [standing_of(outcome, record, bool(files)) for outcome, record in results]
    paid = sum(standing.model_paid for standing in standings)
    shown = [(standing, result[0]) for standing, result in zip(standings, results, strict=True)]
    with replacing(report) as draft:
        draft.write_text(audition_page(shown, warnings), encoding="utf-8")
    if as_json:
        print_json(
            {
                "standings": standings,
                "model_paid": paid,
                "warnings": warnings,
                "report": str(report),
            }
        )
    else:
        for standing in standings:
            typer.echo(printable(standing.sentence))
        typer.echo(printable(f"Report: {report}"), err=True)
