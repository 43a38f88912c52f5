"""Writes output files so that they appear whole or not at all."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import polars as pl

from tribunal.domain.errors import BadInput
from tribunal.domain.market.candles import Times
from tribunal.domain.time import Millis

TABLE_SUFFIXES = (".parquet", ".csv")
CHECKSUMS = {"write_page_checksum": True}
"""With these, a changed byte in our Parquet files cannot pass as another price."""

_FORMULA = r"(\s*[-=+@]|[\t\r])"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a draft to write, which replaces the path once it is complete and on disk."""
    draft = path.parent / f".{path.name}.{os.getpid()}.part"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            with draft.open("rb") as file:
                os.fsync(file.fileno())
            with suppress(FileNotFoundError):
                shutil.copymode(path, draft)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise BadInput(f"{path} cannot be written ({error.strerror or error}).") from None


def check_outputs(outputs: Sequence[Path | None], inputs: Sequence[Path | None]) -> None:
    """Checks that each output can be written, and would replace no input or other output."""
    taken = {path.resolve() for path in inputs if path}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise BadInput(f"{path} is named twice, and would be overwritten. Choose another name.")
        taken.add(path.resolve())
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        if path.is_dir() or not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise BadInput(f"{path} cannot be written. Name a file in a folder of your own.")


def check_table_name(path: Path) -> None:
    if path.suffix.lower() not in TABLE_SUFFIXES:
        raise BadInput(f"{path}: end the name in .parquet or .csv, to say which format to write.")


def write_table(frame: pl.DataFrame, path: Path) -> None:
    """Writes Parquet or CSV, by the name. In CSV, text that a spreadsheet would run gets a '."""
    check_table_name(path)
    with replacing(path) as draft, draft.open("wb") as file:
        if path.suffix.lower() == ".parquet":
            frame.write_parquet(file, use_pyarrow=True, pyarrow_options={**CHECKSUMS})
        else:
            guarded = frame.with_columns(inert(pl.col(pl.String)))
            guarded.write_csv(file, datetime_format="%Y-%m-%dT%H:%M:%SZ", float_scientific=False)


def inert(text: pl.Expr) -> pl.Expr:
    """Puts a ' before text that a spreadsheet would run as a formula."""
    return text.str.replace(f"^{_FORMULA}", "'$1")


def unguarded(text: pl.Expr) -> pl.Expr:
    """Takes off the ' that `inert` puts on, and that an export also puts after a semicolon."""
    return text.str.replace_all(f"(^|;)'{_FORMULA}", "$1$2")


def timestamps(times: Times | Sequence[Millis | None]) -> pl.Series:
    return pl.Series(times, dtype=pl.Int64).cast(pl.Datetime("ms", "UTC"))
