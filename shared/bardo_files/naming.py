"""Ids for the ticks of a log that has no tick column."""

from collections.abc import Sequence

import polars as pl

from bardo_contracts.ticks import Column
from bardo_files.frames import Frames
from bardo_files.layout import FILE_LINES, LINE, NUMBER, TEXT, TIME, WHO, is_scored, named
from bardo_files.times import isos

_ROWS_NAMED_AT_ONCE = 100_000  # Naming makes several copies of each name.


def by_content(rows: Frames, digests: Sequence[str]) -> Frames:
    """From the digest of each file and the number of each row in it."""
    result = rows.another()
    for frame in rows.drained():
        text = pl.Series(digests).gather(frame[LINE] // FILE_LINES) + "-" + frame[NUMBER].cast(pl.String)
        result.add(frame.with_columns(text.alias(TEXT), pl.lit(None, pl.Int64).alias(NUMBER)))
    return result


def by_time(rows: Frames, columns: Sequence[Column], no_outcome: list[str]) -> tuple[Frames, int]:
    """Also counts the rows that share their time with an earlier one, and so are `TIME#2` and on.

    Rows of one time that fill different columns, as a prediction and then its outcome do, are one tick.
    """
    result, shared, moment = rows.another(), 0, [WHO, named(TIME)]
    filled = [
        ~pl.col(named(it)).cast(pl.String).fill_null("").is_in(["", *no_outcome]) for it in columns if is_scored(it)
    ]
    for frame in rows.apart(moment):
        place = pl.repeat(1, frame.height, eager=True)
        if frame[named(TIME)].n_unique() < frame.height:
            separate = pl.any_horizontal(False, *(cells.sum().over(moment) > 1 for cells in filled))
            place = frame.select(pl.when(separate).then(pl.col(LINE).cum_count().over(moment)).otherwise(1)).to_series()
            shared += int((place > 1).sum())
        for start in range(0, frame.height, _ROWS_NAMED_AT_ONCE):
            some, places = frame.slice(start, _ROWS_NAMED_AT_ONCE), place.slice(start, _ROWS_NAMED_AT_ONCE)
            text = isos(some[named(TIME)])
            if (places > 1).any():
                text = (text + "#" + places.cast(pl.String)).zip_with(places > 1, text)
            result.add(some.with_columns(text.alias(TEXT)))
    return result, shared
