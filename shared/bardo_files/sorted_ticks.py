"""The finished rows of a log, which are handed out golem by golem."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from bardo_files.frames import Frames
from bardo_files.layout import BALANCE, NUMBER, TEXT, TIME, WHO, named


@dataclass
class Span:
    """One golem's rows."""

    start: int
    rows: int = 0
    lowest_tick: int | None = None
    times: list[float] = field(default_factory=list)
    """Among them are its earliest and its latest."""
    first_balance: float | None = None


class SortedTicks:
    def __init__(self, frames: Iterable[pl.DataFrame], room: Frames) -> None:
        self.spans: dict[int, Span] = {}
        self._frames = room
        self._open: tuple[int, pl.DataFrame] = (0, pl.DataFrame())
        for frame in (frame for frame in frames if frame.height):
            self._measure(frame, room.rows)
            room.add(frame)

    def pages(self, golem: int, size: int) -> Iterator[pl.DataFrame]:
        """The golem's rows, `size` at a time."""
        span = self.spans[golem]
        for start in range(span.start, span.start + span.rows, size):
            count = min(size, span.start + span.rows - start)
            page = self._from(start, count)
            while page.height < count:
                page = page.vstack(self._from(start + page.height, count - page.height))
            yield page

    def _from(self, start: int, most: int) -> pl.DataFrame:
        first, frame = self._open
        if not first <= start < first + frame.height:
            first, frame = self._open = self._frames.holding(start)
        return frame.slice(start - first, most)

    def _measure(self, frame: pl.DataFrame, start: int) -> None:
        time, balance = (
            pl.col(name) if name in frame.columns else pl.lit(None, pl.Float64)
            for name in (named(TIME), named(BALANCE))
        )
        facts = (
            frame.select(pl.col(WHO).set_sorted(), NUMBER, time=time, balance=balance)
            .group_by(WHO)
            .agg(
                pl.len(),
                pl.col(NUMBER).first(),
                pl.col("balance").first(ignore_nulls=True),
                low=pl.min("time"),
                high=pl.max("time"),
            )
        )
        for golem, rows, tick, first_balance, *times in facts.sort(WHO).iter_rows():
            span = self.spans.setdefault(golem, Span(start, lowest_tick=tick))
            span.rows, start = span.rows + rows, start + rows
            span.times += [it for it in times if it is not None]
            span.first_balance = first_balance if span.first_balance is None else span.first_balance


def tick_ids(page: pl.DataFrame) -> list[Any]:
    numbers, texts = page.get_column(NUMBER), page.get_column(TEXT)
    if not texts.has_nulls():
        return texts.to_list()
    if texts.null_count() == len(texts):
        return numbers.to_list()
    return [text or number for text, number in zip(texts.to_list(), numbers.to_list(), strict=True)]
