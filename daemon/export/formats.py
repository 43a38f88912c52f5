"""Writes rows as CSV, Parquet or JSON Lines, a batch at a time."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from decimal import Decimal
from enum import Enum, auto
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeAlias

import msgspec
import polars as pl

from tribunal.adapters.history.writing import CHECKSUMS, inert, replacing
from tribunal.domain.errors import BadInput

BATCH_ROWS = 10_000

_DIGITS, _USUAL_PLACES = 38, 18
_ISO = "%Y-%m-%dT%H:%M:%S%.3fZ"


class Kind(Enum):
    """What a column holds. A time is given in milliseconds, and money as `Decimal` or its text."""

    TEXT = auto()
    TIME = auto()
    MONEY = auto()
    FLOAT = auto()
    FLAG = auto()


Columns: TypeAlias = Mapping[str, Kind]
Row: TypeAlias = Mapping[str, Any]
_Writer: TypeAlias = Callable[[Iterable[pl.DataFrame], Columns, Path], None]

_TYPES: dict[Kind, Any] = {
    Kind.TEXT: pl.String,
    Kind.TIME: pl.Datetime("ms", "UTC"),
    Kind.MONEY: pl.String,
    Kind.FLOAT: pl.Float64,
    Kind.FLAG: pl.Boolean,
}


def check_name(path: Path) -> None:
    if path.suffix.lower() not in _WRITERS:
        raise BadInput(f"{path}: end the name in .csv, .parquet or .jsonl, to choose the format.")


def write_rows(rows: Iterable[Row], columns: Columns, path: Path) -> int:
    """Returns how many rows it wrote. The file appears whole, or what was there stays."""
    rest, written = iter(rows), 0

    def frames() -> Iterator[pl.DataFrame]:
        nonlocal written
        yield _frame([], columns)  # With no rows, a file still has its columns.
        while batch := list(islice(rest, BATCH_ROWS)):
            written += len(batch)
            yield _frame(batch, columns)

    with replacing(path) as draft:
        _WRITERS[path.suffix.lower()](frames(), columns, draft)
    return written


def _frame(rows: list[Row], columns: Columns) -> pl.DataFrame:
    series = []
    for name, kind in columns.items():
        values = [row.get(name) for row in rows]
        if kind is Kind.MONEY:
            values = [None if value is None else _digits(value) for value in values]
        series.append(pl.Series(name, values, _TYPES[kind]))
    return pl.DataFrame(series)


def _digits(amount: Decimal | str) -> str:
    """Writes every digit, with no exponent and no padding."""
    text = f"{Decimal(amount) or Decimal(0):f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def _named(columns: Columns, kind: Kind) -> list[str]:
    return [name for name in columns if columns[name] is kind]


def _write_csv(frames: Iterable[pl.DataFrame], columns: Columns, path: Path) -> None:
    # A spreadsheet that splits on semicolons ignores the quotes, and would begin a cell after a
    # line break or a semicolon.
    text = pl.col(_named(columns, Kind.TEXT)).str.replace_all(r"[\x00-\x1f]", " ")
    text = inert(text.str.replace_all(r';([\s"]*[-=+@])', ";'$1"))
    with path.open("wb") as file:
        for number, frame in enumerate(frames):
            frame.with_columns(text).write_csv(
                file, include_header=not number, datetime_format=_ISO, float_scientific=False
            )


def _write_lines(frames: Iterable[pl.DataFrame], columns: Columns, path: Path) -> None:
    encoder, money = msgspec.json.Encoder(), _named(columns, Kind.MONEY)
    times = pl.col(_named(columns, Kind.TIME)).dt.to_string(_ISO)
    with path.open("wb") as file:
        for frame in frames:
            rows = frame.with_columns(times).to_dicts()
            for row in rows:
                row |= {name: row[name] and msgspec.Raw(row[name]) for name in money}
            file.write(encoder.encode_lines(rows))


def _write_parquet(frames: Iterable[pl.DataFrame], columns: Columns, path: Path) -> None:
    """Sets the batches aside first, since a decimal column's places depend on all its values."""
    from pyarrow.parquet import ParquetWriter

    with TemporaryDirectory(dir=path.parent, prefix=path.name) as folder:
        parts = []
        for number, frame in enumerate(frames):
            parts.append(Path(folder, f"{number}.parquet"))
            with parts[-1].open("wb") as file:
                frame.write_parquet(file, compression="lz4")
        whole = pl.scan_parquet(parts, glob=False)
        money = _named(columns, Kind.MONEY)
        exact = [pl.col(name).cast(_decimal_for(whole, name)) for name in money]
        tables = (
            pl.read_parquet(part, glob=False).with_columns(exact).to_arrow() for part in parts
        )
        schema = next(tables).schema  # The first batch has the columns, and no rows.
        with (
            path.open("wb") as file,
            ParquetWriter(file, schema, compression="zstd", **CHECKSUMS) as writer,
        ):
            for table in tables:
                writer.write_table(table)


def _decimal_for(rows: pl.LazyFrame, name: str) -> pl.Decimal:
    """Returns the usual decimal type, or one with more places if the column needs them."""
    whole, places = (
        pl.col(name).str.extract(part).str.len_bytes().max().fill_null(0).alias(part)
        for part in (r"(\d+)", r"\.(\d+)")
    )
    before, after = rows.select(whole, places).collect(engine="streaming").row(0)
    return pl.Decimal(_DIGITS, min(max(after, _USUAL_PLACES), _DIGITS - before))


_WRITERS: dict[str, _Writer] = {
    ".csv": _write_csv,
    ".parquet": _write_parquet,
    ".jsonl": _write_lines,
    ".ndjson": _write_lines,
}
