"""Finds the separator and the row of column names."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from bardo_contracts.errors import Refused
from bardo_files.limits import MAX_COLUMNS, MAX_TITLE_ROWS

SEPARATORS = {",": "commas", "\t": "tabs", ";": "semicolons", "|": "pipes"}
_DECLARATION = re.compile(r'"?sep=(.)"?[,;\t ]*', re.IGNORECASE)


class Header(NamedTuple):
    separator: str
    names: list[str]
    line: int
    last_line: int


def key(name: str) -> str:
    """A column's name in the form that is compared, which ignores case and spacing."""
    return "_".join(unicodedata.normalize("NFKC", name).casefold().split())


def find_header(file: str, lines: list[str], expected: Callable[[str], bool]) -> Header:
    """Prefers the first row that holds names the caller expects, and then the first as wide as the data."""
    declared = _DECLARATION.fullmatch(lines[0].rstrip("\n"))
    if declared:
        lines = ["\n", *lines[1:]]
    ranked: list[tuple[tuple[int, ...], Header]] = []
    for separator in [declared[1]] if declared else SEPARATORS:
        rows = list(_rows(lines, separator))
        widths = Counter(len(row.names) for row in rows)
        usual = max(widths, key=lambda width: (widths[width] * (width > 1), width), default=0)
        for row in rows[: MAX_TITLE_ROWS + 1]:
            named = [name for name in row.names[:MAX_COLUMNS] if name]
            hits = min(2, len({name for name in map(key, named) if expected(name)}))
            # A title may contain one expected name by chance, but hardly two.
            full = hits == 2 or (len(named) > 1 and len(named) >= min(usual, MAX_COLUMNS) - 1)
            ranked.append(((hits, full, -row.line, len(named)), row))
    if not ranked:
        raise Refused(f"{file} has no row of column names at its top")
    header = max(ranked, key=lambda entry: entry[0])[1]
    if len(header.names) > MAX_COLUMNS:
        raise Refused(
            f"{file}, line {header.line}: {len(header.names):,} columns are over the limit of "
            f"{MAX_COLUMNS:,}; export only those that are needed"
        )
    return header


def _rows(lines: list[str], separator: str) -> Iterator[Header]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    start = 1
    try:
        for cells in reader:
            names = [cell.strip() for cell in cells]
            while names and not names[-1]:
                names.pop()
            if names and not names[0].startswith("```"):
                yield Header(separator, names, start, reader.line_num)
            start = reader.line_num + 1
    except csv.Error:
        return  # Either the separator is wrong, or the file has a fault that is reported when its rows are read.
