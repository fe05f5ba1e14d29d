"""What the words in a log's cells stand for, once the cells have been read."""

from collections.abc import Mapping

import polars as pl

from bardo_contracts.errors import Refused
from bardo_contracts.ticks import Column
from bardo_contracts.values import MISSING, checked_id, is_missing, label, pass_or_fail, quoted, subject_key, tag
from bardo_files.cells import Converted, Converter
from bardo_files.layout import GOLEM, REGIME, SCORE, VERSION, is_by_dimension
from bardo_files.numbers import DECIMAL
from bardo_files.parts import as_text, only


class Meaning:
    def __init__(self, labels: Mapping[str, str]) -> None:
        self._mapping = {label(given): label(wanted) for given, wanted in labels.items()}
        self._unused = {label(given): given for given in labels}
        self._classes: set[str] = set()
        self._missing: set[str] = set()
        self._converters: dict[Column, Converter] = {}

    @property
    def no_outcome(self) -> list[str]:
        """The words for "missing" that the outcomes use and the predictions do not."""
        return sorted(self._missing - self._classes)

    def notes(self) -> list[str]:
        return [f"--label changed nothing for {quoted(given)}: no cell holds it" for given in self._unused.values()]

    def of(self, column: Column, cells: pl.Series, read: Converted, *, required: bool) -> Converted:
        """The values of a column, from its `cells` and from what they were `read` as."""
        values, faults, distinct = read
        if is_by_dimension(column) or column in (REGIME, VERSION) or column[0] in ("segments", "subject"):
            if column not in self._converters:
                self._converters[column] = self._converter(column)
            values, more, _ = self._converters[column].convert(values, distinct)
            if read.values.has_nulls():
                values = only(values, read.values.is_not_null())
            faults = faults if more is None else more if faults is None else faults.zip_with(faults.is_not_null(), more)
        if faults is None or required or column == GOLEM or column[0] == "predicted":
            return Converted(values, faults)
        # A cell that is no number or time may still be a word for "missing", or for a score.
        cells = as_text(cells)
        words = cells.filter(faults.is_not_null()).unique().to_list()
        excused: dict[str, float | None] = {word: None for word in words if is_missing(word)}
        if column == SCORE or column[0] == "scores":
            scores = {word: score for word in words if (score := self._score(word)) is not None}
            values = values.fill_null(cells.replace_strict(scores, default=None, return_dtype=pl.Float64))
            excused |= scores
        faults = only(faults, ~cells.is_in(list(excused)))
        return Converted(values, None if faults.null_count() == len(faults) else faults)

    def _score(self, word: str) -> float | None:
        try:
            mapped = self._mapped(word)
            score = pass_or_fail(mapped)
            return score if score is not None or mapped == label(word) else _share(mapped)
        except (Refused, ValueError):
            return None

    def _mapped(self, cell: str) -> str:
        text = label(cell)
        self._unused.pop(text, None)
        return self._mapping.get(text, text)

    def _converter(self, column: Column) -> Converter:
        field = column[0]
        if not is_by_dimension(column):
            return Converter(0, {"segments": _segment, "regime": _regime, "subject": _subject}.get(field, _id))

        def spelled(cell: str) -> str | None:
            text = cell and self._mapped(cell)
            if text in MISSING:
                (self._classes if field == "predicted" else self._missing).add(text)
            return text or ("" if field == "predicted" else None)

        def numbers(cells: pl.Series) -> pl.Series:
            return only(cells, cells.str.contains(DECIMAL) & ~cells.is_in(list(self._mapping)))

        return Converter(0, spelled, numbers)


def _share(text: str) -> float | None:
    return float(text) if 0 <= float(text) <= 1 else None


def _segment(cell: str) -> str | None:
    # As a segment, NA is more often North America or Namibia than nothing.
    return None if is_missing(cell) and tag(cell) != "na" else checked_id(tag(cell), "segment")


def _regime(cell: str) -> str | None:
    return None if is_missing(cell) else tag(cell)


def _subject(cell: str) -> str | None:
    try:
        return None if is_missing(cell) else subject_key(cell)
    except ValueError as error:
        raise Refused(str(error)) from None


def _id(cell: str) -> str | None:
    return None if is_missing(cell) else cell
