"""Excel's and LibreOffice's own files."""

from contextlib import suppress
from pathlib import Path

from csbench.errors import InputError
from csbench.formats.files import reading
from csbench.formats.limits import LARGEST_ROWS, check_size
from csbench.formats.options import current_reading

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")


def read_sheets(path: Path) -> dict[str, list[list[str]]]:
    """Return the rows of each visible sheet that has any, by its name, with the cells as text."""
    from zipfile import BadZipFile, ZipFile

    from python_calamine import CalamineError, SheetVisibleEnum, load_workbook

    current_reading().formats[path.suffix.lower()] += 1
    with reading(path), path.open("rb") as file:
        with suppress(BadZipFile), ZipFile(file) as zipped:
            check_size(sum(part.file_size for part in zipped.infolist()), LARGEST_ROWS, path)
        file.seek(0)
        try:
            book = load_workbook(file)
            sheets = (
                book.get_sheet_by_name(about.name, load_merged_cells=False)
                for about in book.sheets_metadata
                if about.visible == SheetVisibleEnum.Visible
            )
            return {
                sheet.name: [list(map(_text, row)) for row in sheet.to_python(False)]
                for sheet in sheets
                if sheet.height
            }
        except CalamineError as error:
            raise InputError(f"{path}: it can't be read as a workbook ({error})") from None


def _text(cell: object) -> str:
    """Write a number with the digits that Excel keeps, and 7.0 as 7."""
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell).strip()
