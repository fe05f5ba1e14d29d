"""A sheet of an xlsx workbook, as the CSV file that it would be saved as."""

import csv
import re
import tempfile
import warnings
import zipfile
import zlib
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import Any

import openpyxl

from bardo_contracts.conversion import dated
from bardo_contracts.errors import Refused
from bardo_contracts.values import quoted
from bardo_files.chunks import listed
from bardo_files.decoding import StoredFile
from bardo_files.limits import MAX_TITLE_ROWS, MAX_WORKBOOK_BYTES, check_unpacked

_WITH_COMMA = re.compile(r"[^A-Za-z]*[0-9],[0-9][^A-Za-z]*")
_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, SyntaxError, ValueError, TypeError, RuntimeError)


def sheet_as_text(file: StoredFile, wanted: str | None, scratch: Path) -> tuple[StoredFile, str, list[str]]:
    """The text, the sheet's name, and the names of the other sheets."""
    try:
        with zipfile.ZipFile(file.path) as archive:
            check_unpacked(file.name, file.size, sum(it.file_size for it in archive.infolist()), MAX_WORKBOOK_BYTES)
        with (
            file.path.open("rb") as stream,
            warnings.catch_warnings(action="ignore"),
            closing(openpyxl.load_workbook(stream, read_only=True, data_only=True)) as book,
        ):
            sheets = {sheet.title: sheet for sheet in book.worksheets}
            if wanted is None:
                names = [name for name, sheet in sheets.items() if sheet.sheet_state == "visible"]
            elif not (names := [name for name in sheets if name.strip().casefold() == wanted.strip().casefold()]):
                raise Refused(f"{file.name} has no sheet {quoted(wanted)}. It has {listed([*sheets])}")
            for name in names:
                if path := _saved(file, sheets[name], scratch):
                    others = [other for other in sheets if other != name and wanted is None]
                    return StoredFile(path, scratch, "utf-8", file.name), name, others
    except Refused:
        raise
    except (*_FAULTS, OSError):
        raise Refused(
            f"{file.name} is a zip archive or a damaged Excel workbook; unpack it, or save it again"
        ) from None
    raise Refused(f"{file.name} is empty")


def _saved(file: StoredFile, sheet: Any, scratch: Path) -> Path | None:
    sheet.reset_dimensions()  # Some programs state a wrong size, which would cut rows off.
    rows = sheet.iter_rows(values_only=True)
    top = list(islice(rows, 2 * MAX_TITLE_ROWS))
    width = max((at for row in top for at, cell in enumerate(row, 1) if cell is not None), default=0)
    if not width:
        return None
    commas = any(isinstance(cell, str) and _WITH_COMMA.fullmatch(cell) for row in top for cell in row)
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", newline="", dir=scratch, delete=False) as text:
        writer, written = csv.writer(text, lineterminator="\n"), 0
        for row in chain(top, rows):
            # Without line breaks in cells, a line's number is its row's.
            cells = [" ".join(_text(cell, commas=commas).splitlines()) for cell in row]
            written += writer.writerow(cells + [""] * (width - len(cells)))
            check_unpacked(file.name, file.size, written, MAX_WORKBOOK_BYTES)
    return Path(text.name)


def _text(cell: object, *, commas: bool) -> str:
    """Beside numbers that are text with `commas`, the number 1.234 would pass for a thousand. 1.2340 cannot."""
    text = "" if cell is None else str(dated(cell))
    return f"{text}0" if commas and isinstance(cell, float) and text[-4:-3] == "." else text
