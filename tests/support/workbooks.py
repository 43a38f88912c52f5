"""Workbooks, as a spreadsheet saves them."""

from io import BytesIO

from xlsxwriter import Workbook


def workbook(*sheets, stray=None):
    """Each sheet is a list of rows. `stray` names a far cell that someone typed in."""
    file = BytesIO()
    options = {"remove_timezone": True, "default_date_format": "yyyy-mm-dd hh:mm"}
    with Workbook(file, options | {"nan_inf_to_errors": True, "in_memory": True}) as book:
        for rows in sheets:
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
            if stray:
                sheet.write(stray, "x")
    return file.getvalue()
