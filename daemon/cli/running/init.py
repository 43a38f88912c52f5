"""`tribunal init` writes a settings file."""

import typer

from tribunal.daemon.cli.options import Config, Overrides
from tribunal.domain.errors import BadInput

app = typer.Typer()

_ENOUGH_TO_ANSWER = {"market.universe": 20, "market.every": "12h"}
"""Evidence grows with the number of coins, and a model's bill with the number of questions."""

_NEXT_STEPS = """\
Wrote {path}. To find out whether a model is worth money, set there:

  [model]   name, and training_cutoff, which is the day of its release
  [debate]  protocol = "screen", which asks about every coin in one cheap call

Then `tribunal audition{flag}` tries it on the months since. It shows the cost first, and asks.
`tribunal doctor{flag}` checks the setup, and `tribunal run{flag}` trades on paper."""


@app.command()
def init(config: Config = None, overrides: Overrides = None) -> None:
    """Write a commented settings file for 20 coins. Any --set is written too. Never overwrites."""
    from tribunal.daemon.settings.files import DEFAULT
    from tribunal.daemon.settings.load import checked_overrides
    from tribunal.daemon.settings.manual import commented_file

    path = config or DEFAULT
    chosen = checked_overrides(overrides or [])
    if "market.symbols" not in chosen:
        chosen = _ENOUGH_TO_ANSWER | chosen
    text = commented_file(f"{path.stem}.keys.toml", chosen)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError as error:
        raise BadInput(
            f"{error.filename} exists, and was left as it is. Name another with --config."
        ) from error
    except OSError as error:
        raise BadInput(f"Cannot write {path}: {error.strerror}.") from error
    flag = f" --config {path}" if config else ""
    typer.echo(_NEXT_STEPS.format(path=path, flag=flag))
