"""`tribunal evaluate` and `tribunal sweep`."""

import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tribunal.daemon.cli.history import past
from tribunal.daemon.cli.history.candle_file import Timezone, load_candles
from tribunal.daemon.cli.history.compiling import announcing_compiles
from tribunal.daemon.cli.options import Config, Json, Overrides, print_json
from tribunal.domain.errors import BadInput

if TYPE_CHECKING:
    from tribunal.daemon.settings.root import Settings

app = typer.Typer()

Vary = Annotated[
    list[str] | None,
    typer.Option(metavar="KEY=A,B", help="Try each value of a setting. Repeat it for a grid."),
]

_MOMENTS_WITH_A_MODEL, _MOMENTS_WITHOUT = 200, 10_000


@app.command()
@announcing_compiles()
def evaluate(
    files: past.CandleFiles,
    vary: Vary = None,
    verdicts: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Add a verdict file. Repeatable.")
    ] = None,
    analysts: past.Analysts = None,
    quantagent: Annotated[
        bool,
        typer.Option(
            "--quantagent", help="QuantAgent's protocol, on a folder of 100-candle files."
        ),
    ] = False,
    moments: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=1,
            max=1_000_000,
            help="How many. Default: 200 with a model, else 10,000.",
        ),
    ] = None,
    concurrency: Annotated[
        int, typer.Option(metavar="N", min=1, max=64, help="Debates at once.")
    ] = 4,
    funding: past.Funding = None,
    fear_greed: past.FearGreed = None,
    start: past.Start = None,
    end: past.End = None,
    no_model: past.NoModel = False,
    mask: past.Mask = False,
    yes: past.Yes = False,
    timezone: Timezone = "UTC",
    config: Config = None,
    overrides: Overrides = None,
    as_json: Json = False,
) -> None:
    """Compare analysts on the same past moments.

    Always-long, random sides and the baseline always take part.
    For instance `--vary model.name=A,B --vary debate.chart=true,false`.
    """
    import asyncio

    from tribunal.adapters.history.series import read_fear_greed
    from tribunal.daemon.analysts import screens
    from tribunal.daemon.evaluation import evaluate as evaluation
    from tribunal.daemon.evaluation.tables import print_evaluation
    from tribunal.daemon.evaluation.trials import Brackets, Directions, Trial
    from tribunal.daemon.replay.inputs import load_histories, period_of, with_verdicts
    from tribunal.daemon.replay.line_up import askable, check_names
    from tribunal.daemon.settings.load import load_settings

    settings = load_settings(config, overrides)
    past.log_trouble_only(settings)
    chosen, known = analysts or [], set(askable(settings, no_model))
    models = _models(config, overrides or [], [] if no_model else vary or [], chosen, no_model)
    trial: Trial
    filed = {}
    if quantagent:
        if verdicts or funding or start or end or moments:
            raise BadInput(
                "--quantagent takes no --verdicts, --funding, --from, --to or --moments."
            )
        windows = [w for f in files for w in (sorted(f.glob("*.csv")) if f.is_dir() else [f])]
        trial = Directions(settings, windows, timezone)
    else:
        histories = load_histories(files, load_candles, timezone, funding=funding or ())
        for path in verdicts or ():
            written = with_verdicts(histories, path, timezone)
            known.update(names := written[0].all_verdicts)
            for name in (name for name in names if name in chosen or not chosen):
                own = [one.with_verdicts({"": one.all_verdicts[name]}) for one in written]
                filed[f"{name} in {path}" if name else f"file {path}"] = own
        most = moments or (_MOMENTS_WITH_A_MODEL if models else _MOMENTS_WITHOUT)
        period = period_of(histories, start, end)
        together = any(map(screens, models.values()))
        trial = Brackets(settings, histories, period, list(filed.values()), most, together)
    check_names(chosen, sorted(known))
    figures = read_fear_greed(fear_greed) if fear_greed else []
    with past.progress_bar("Asking") as progress:
        approve = partial(past.approve, yes=yes)
        options = evaluation.EvaluationOptions(concurrency, mask, figures, approve, progress)
        found = asyncio.run(evaluation.evaluate(trial, models, filed, options))
    if as_json:
        print_json(found)
    else:
        print_evaluation(found, quantagent)


def _models(
    config: Path | None, overrides: list[str], vary: list[str], chosen: list[str], no_model: bool
) -> dict[str, "Settings"]:
    """The settings of each analyst to ask, in each variation, by a name that shows both."""
    from tribunal.daemon.analysts import names_an_analyst
    from tribunal.daemon.evaluation.grid import grid_of
    from tribunal.daemon.replay.line_up import askable

    grid = grid_of(config, overrides, vary, ("model.", "debate.", "chart.", "analysts."))
    if vary and not all(map(names_an_analyst, grid.values())):
        raise BadInput("--vary compares ways to ask a model, and none is named. Set model.name.")
    return {
        f"{name} {varied}".strip() or f"model.name={own.model.name}": own
        for varied, one in grid.items()
        for name, own in askable(one, no_model).items()
        if name in chosen or not chosen
    }


@app.command()
def sweep(
    files: past.CandleFiles,
    vary: Vary = None,
    splits: Annotated[
        int, typer.Option(metavar="N", min=1, max=100, help="Walk-forward splits.")
    ] = 4,
    verdicts: past.Verdicts = None,
    funding: past.Funding = None,
    finer: past.Finer = None,
    start: past.Start = None,
    end: past.End = None,
    workers: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, max=512, help="Local processes. Default: one a core."),
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Use a Dask cluster: tcp://HOST:8786.")
    ] = None,
    no_model: past.NoModel = False,
    timezone: Timezone = "UTC",
    config: Config = None,
    overrides: Overrides = None,
    as_json: Json = False,
) -> None:
    """Compare settings by walk-forward replays.

    They are ranked on out-of-sample results.
    For instance `--vary exits.mode=hard,soft --vary exits.trailing_atr=1,2,3`.
    """
    from msgspec.structs import asdict

    from tribunal.daemon.analysts import names_an_analyst
    from tribunal.daemon.evaluation import sweep as sweeping
    from tribunal.daemon.evaluation.grid import grid_of
    from tribunal.daemon.evaluation.tables import print_ranking
    from tribunal.daemon.replay.inputs import load_histories, period_of, with_verdicts
    from tribunal.domain.time import iso

    keys = ("risk.", "exits.", "costs.", "paper.", "market.style")
    grid = grid_of(config, overrides or [], vary or [], keys)
    if names_an_analyst(next(iter(grid.values()))) and not (verdicts or no_model):
        raise BadInput(
            "A sweep asks no model. Record its verdicts once with `tribunal replay "
            "--save-verdicts FILE` and give them as --verdicts, "
            "or sweep the baseline with --no-model."
        )
    histories = load_histories(files, load_candles, timezone, finer or (), funding or ())
    if verdicts:
        histories = with_verdicts(histories, verdicts, timezone)
    planned = sweeping.plan_splits(grid, histories, period_of(histories, start, end), splits)
    pool = (
        sweeping.dask_workers(scheduler)
        if scheduler
        else sweeping.local_workers(workers or os.cpu_count() or 1)
    )
    with pool as hands, past.progress_bar("Replaying") as progress:
        ranking = sweeping.sweep(grid, histories, planned, hands, progress)
    if as_json:
        dated = [{name: iso(time) for name, time in asdict(split).items()} for split in planned]
        print_json(asdict(ranking) | {"splits": dated})
    else:
        print_ranking(ranking)
