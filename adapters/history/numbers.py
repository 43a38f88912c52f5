"""Parses numbers as spreadsheets and websites write them: 1,234.5, 1.234,5 €, 88.4K or 60%."""

import polars as pl

from tribunal.adapters.history.source import Unreadable, quoted

BLANK = r"(?i)^(|null|nan|none)$"

_CURRENCY = r"^[$€£¥]\s*|\s*[$€£¥]$"
_GROUPED = r"^(\d{1,3}|[1-9]\d{0,2}\.\d{3})$"
_SPELLINGS = {"K": "e3", "M": "e6", "B": "e9", "%": "e-2", ",": "."}


def parse_numbers(frame: pl.DataFrame, names: list[str], semicolons: bool) -> pl.DataFrame:
    """Converts the columns to floats. A file has one decimal mark, which any cell may reveal."""
    for name in names:
        if not frame[name].dtype.is_numeric() and frame[name].dtype not in (pl.String, pl.Null):
            raise Unreadable(f"the {name} column holds {frame[name].dtype}, not numbers.")
    texts = [name for name in names if frame[name].dtype == pl.String]
    if texts:
        frame = frame.with_columns(_from_text(frame.select(texts), frame["row"], semicolons))
    return frame.with_columns(pl.col(names).cast(pl.Float64).fill_nan(None))


def not_a_number(name: str, cell: object, row: int) -> Unreadable:
    found = "empty or NaN" if cell is None else quoted(cell)
    return Unreadable(f"the {name} is {found}, not a number. Correct or delete the row.", row)


def as_float(text: pl.Expr, decimal: str) -> pl.Expr:
    """Parses text with that decimal mark, giving null where it is not a number."""
    group = rf"[\s'’{',' if decimal == '.' else '.'}]"
    digits = rf"([0-9]+|[1-9][0-9]{{0,2}}({group}[0-9]{{3}})+)?([{decimal}][0-9]*)?"
    text = text.str.replace_all(_CURRENCY, "").str.replace("−", "-", literal=True)
    bare = text.str.replace_all(group, "").str.replace_many(_SPELLINGS)
    fits = text.str.contains(rf"^[-+]?{digits}([eE][-+]?[0-9]+|\s?[KMB%])?$")
    return pl.when(fits).then(bare.cast(pl.Float64, strict=False))


def _from_text(cells: pl.DataFrame, rows: pl.Series, semicolons: bool) -> pl.DataFrame:
    plain = cells.cast(pl.Float64, strict=False)
    grouped = semicolons and all(column.str.contains(_GROUPED).all() for column in cells)
    if _nulls(plain) == _nulls(cells) and not grouped:
        return plain  # No cell has a comma, so the mark is the point.
    trimmed = pl.all().str.strip_chars()
    cells = cells.select(pl.when(~trimmed.str.contains(BLANK)).then(trimmed))
    by_point, by_comma = (
        cells.select(as_float(pl.col(name), mark).alias(name) for name in cells.columns)
        for mark in ".,"
    )
    best = min(by_point, by_comma, key=_nulls)
    for name in cells.columns:
        if (failed := best[name].is_null() & cells[name].is_not_null()).any():
            at = failed.arg_true()[0]
            raise not_a_number(name, cells[name][at], rows[at])
        if _nulls(by_point) == _nulls(by_comma) and (odd := by_point[name] != by_comma[name]).any():
            at = odd.arg_true()[0]
            raise Unreadable(
                f"the {name} {quoted(cells[name][at])} is ambiguous: it could be "
                f"{by_point[name][at]:g} or {by_comma[name][at]:g}. "
                "Save it with commas between cells, decimal points and no thousands separator.",
                rows[at],
            )
    return best


def _nulls(frame: pl.DataFrame) -> int:
    return sum(column.null_count() for column in frame)
