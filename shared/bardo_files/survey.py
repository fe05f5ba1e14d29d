"""What each golem's cells hold, column by column."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

import polars as pl

from bardo_contracts.ticks import EXTRAS, Column
from bardo_contracts.values import MISSING
from bardo_files.cells import Converter
from bardo_files.layout import LINE, NUMBER, WHO, faults_of, is_by_dimension, is_scored, named
from bardo_files.numbers import DECIMAL, PLAIN, as_number
from bardo_files.parts import only


class Seen:
    """What a golem's cells in one column hold, as bits."""

    NUMBER = 1
    FRACTION = 2
    WORD = 4
    UNFIT = 8
    """Too large a number: among numbers it is a bad value, and does not make them labels."""
    FAULT = 16
    MISSING = 32
    """Such as `n/a`: a label among labels, and a blank among numbers."""


@dataclass
class Held:
    """What one golem's rows hold."""

    first_line: int
    numbered: bool = True
    """Whether its ticks are numbers, which then give the order."""
    seen: dict[Column, int] = field(default_factory=dict)


def survey(frames: Iterable[pl.DataFrame], columns: Sequence[Column], no_outcome: Collection[str]) -> dict[int, Held]:
    watched = [column for column in columns if is_scored(column) or column[0] in EXTRAS]
    classify = Converter(0, lambda cell: 0 if cell in no_outcome else seen_in(cell), _decimals, pl.UInt8)
    golems: dict[int, Held] = {}
    for frame in frames:
        bits = []
        for column in watched:
            cells = frame[named(column)]
            seen = classify.convert(cells).values if is_by_dimension(column) else cells.is_not_null().cast(pl.UInt8)
            if faults_of(column) in frame.columns:
                seen = seen | frame[faults_of(column)].is_not_null().cast(pl.UInt8) * Seen.FAULT
            bits.append(seen.alias(named(column)))
        summed = (
            frame.select(WHO, LINE, pl.col(NUMBER).is_not_null(), *bits)
            .group_by(WHO)
            .agg(pl.col(LINE).min(), pl.col(NUMBER).all(), pl.exclude(LINE, NUMBER).bitwise_or())
        )
        for golem, line, numbered, *found in summed.iter_rows():
            held = golems.setdefault(golem, Held(line, seen=dict.fromkeys(columns, 0)))
            held.first_line, held.numbered = min(line, held.first_line), numbered and held.numbered
            for column, more in zip(watched, found, strict=True):
                held.seen[column] |= more
    return dict(sorted(golems.items()))


def seen_in(cell: str) -> int:
    if not PLAIN.fullmatch(cell):
        return Seen.MISSING if cell in MISSING else Seen.WORD if cell else 0
    if cell.isdigit() and cell.startswith("0") and cell != "0":
        return Seen.WORD
    number = as_number(cell)
    if number is None:
        return Seen.UNFIT
    return Seen.NUMBER | (not number.is_integer()) * Seen.FRACTION


def _decimals(cells: pl.Series) -> pl.Series:
    bits = cells.str.contains(".", literal=True).cast(pl.UInt8) * Seen.FRACTION + Seen.NUMBER
    return only(bits, cells.str.contains(DECIMAL))
