"""Puts each golem's rows in order, with one good row for each tick."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from math import inf

import polars as pl

from bardo_contracts.errors import Refused
from bardo_contracts.limits import MAX_ID_CHARS, MAX_NUMBER, MAX_WHOLE_TICK
from bardo_contracts.ticks import EXTRAS, TICK, Column, Kind, Row, merged
from bardo_contracts.values import MISSING, quoted
from bardo_files.cells import Converter, fault_of
from bardo_files.chunks import Problem, Rejects
from bardo_files.frames import Frames, ordered, together
from bardo_files.kinds import Shape
from bardo_files.layout import (
    BALANCE,
    FILE_LINES,
    LINE,
    NUMBER,
    TEXT,
    TIME,
    WHO,
    Files,
    faults_of,
    is_by_dimension,
    named,
)
from bardo_files.numbers import as_number
from bardo_files.parts import only
from bardo_files.survey import Held, Seen

_KEY, _WHEN, _ORDER, _TIE, _GROUP = "key", "when", "order", "tie", "group"
_ODD_MULTIPLIER = 0x9E3779B97F4A7C15


class Sorter:
    def __init__(
        self,
        files: Files,
        ids: Sequence[str],
        held: Mapping[int, Held],
        shapes: Mapping[int, Shape],
        rejects: Rejects,
        no_outcome: list[str],
    ) -> None:
        self.folded = [0, 0]
        """Rows of the log and of the outcomes that went into another row."""
        self.dropped = 0
        self._files, self._ids, self._held, self._shapes = files, ids, held, shapes
        self._rejects, self._no_outcome = rejects, no_outcome
        self._users = {it: [golem for golem, shape in shapes.items() if it in shape.columns] for it in files.columns}
        self._rejected: set[int] = set()
        self._numbered = [golem for golem, it in held.items() if it.numbered]
        self._all_numbered = len(self._numbered) == len(held)

    def in_order(self, rows: Frames) -> Iterator[pl.DataFrame]:
        """Drains the rows, golem by golem. Ticks that are numbers give the order, or else times and then lines."""
        if rows.large and self._all_numbered:
            # Ranges of ticks are in their final order already, which saves writing the rows twice more.
            ranges = (self._good(_keyed(frame)) for frame in rows.apart([WHO, NUMBER]))
            return (self._ordered(self._with_order(self._one_row_each(frame))) for frame in ranges)
        keyed, single = rows.another(), rows.another()
        for frame in rows.drained():
            keyed.add(self._good(_keyed(frame)))
        for frame in keyed.apart([_KEY]):
            single.add(self._with_order(self._one_row_each(frame)))
        return map(self._ordered, single.apart([WHO, NUMBER] if self._all_numbered else [WHO, _ORDER, _TIE, LINE]))

    def _with_order(self, frame: pl.DataFrame) -> pl.DataFrame:
        counted = pl.col(WHO).is_in(self._numbered) if self._numbered else pl.lit(False)
        if not self._all_numbered:
            time = pl.coalesce(*(it for it in (_WHEN, named(TIME)) if it in frame.columns), pl.lit(None, pl.Float64))
            when = (time * 10**6).round().cast(pl.Int64, strict=False).fill_null(MAX_WHOLE_TICK)
            needed = pl.DataFrame([it for it in frame if it.name in (WHO, NUMBER, _WHEN, named(TIME))])
            order = needed.with_columns(pl.when(counted).then(NUMBER).otherwise(when).alias(_ORDER))[[_ORDER]]
            frame = frame.hstack(order)
        if not self._numbered or frame[TEXT].null_count() == frame.height:
            return frame.hstack([frame[TEXT].clear(frame.height).alias(_TIE)])
        # 7 and "007" sort together, but are two ticks. So do all numbers too large to be whole ticks.
        wide = pl.when(pl.col(NUMBER) == MAX_WHOLE_TICK).then(pl.col(TEXT).str.zfill(MAX_ID_CHARS))
        return frame.with_columns(pl.when(counted).then(wide.otherwise(TEXT)).alias(_TIE))

    def _ordered(self, frame: pl.DataFrame) -> pl.DataFrame:
        keys = [WHO, NUMBER, _TIE] if self._all_numbered else [WHO, _ORDER, _TIE, LINE]
        return ordered(frame, keys, dropping=(_WHEN, _ORDER, _TIE))

    def _good(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Which cells must be good, and whether they must be numbers, depends on the golem's kind."""
        problems: dict[int, tuple[Column, str]] = {}
        for column in self._files.columns:
            for faults, golems in self._faults(frame, column):
                bad = faults.is_not_null() & frame[WHO].is_in(golems)
                for line, fault in zip(frame[LINE].filter(bad), faults.filter(bad), strict=True):
                    problems.setdefault(line, (column, fault))
                frame = frame.with_columns(only(frame[WHO], ~bad).alias(WHO))
        for line, (column, fault) in sorted(problems.items()):
            # One outcome may serve many golems, but it is one bad row.
            if line not in self._rejected:
                layout = self._files.layout_at(line)
                problem = Problem(line % FILE_LINES, layout.name(column), *fault_of(fault))
                self._rejects.add(layout.table.file, problem, layout.table.unit)
                self.dropped += 1
            if line >= self._files.outcome_lines:
                self._rejected.add(line)
        frame = frame.drop(map(faults_of, self._files.columns), strict=False)
        return frame.drop_nulls(WHO) if problems else frame

    def _faults(self, frame: pl.DataFrame, column: Column) -> Iterator[tuple[pl.Series, list[int]]]:
        """Faults in a column, each time with the golems that they count for."""
        if faults_of(column) in frame.columns:
            yield frame[faults_of(column)], self._users[column]
        doubtful: dict[Kind, list[int]] = {}
        for golem in self._users[column] if is_by_dimension(column) else ():
            kind = self._shapes[golem].kind
            # Beside a score or a profit, a column with a dimension is an understudy's, and was read as labels.
            if kind != "labels" and (kind != "numbers" or self._held[golem].seen[column] & (Seen.WORD | Seen.UNFIT)):
                doubtful.setdefault(kind, []).append(golem)
        for kind, golems in doubtful.items():
            faults = Converter(0, partial(_check_number, kind)).convert(frame[named(column)]).faults
            if faults is not None:
                yield faults, golems

    def _one_row_each(self, frame: pl.DataFrame) -> pl.DataFrame:
        """A tick that had several rows gets the time at which it was predicted, in `_WHEN`."""
        keys = frame.drop_in_place(_KEY)
        if keys.n_unique() == len(keys):
            return frame
        repeated = keys.is_duplicated()
        return together([frame.filter(~repeated), self._folded(frame.filter(repeated))])

    def _folded(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Does to all rows at once what `merged` does to two reports of a tick."""
        columns = [column for column in self._files.columns if self._users[column]]
        rows = rows.with_columns(
            *(pl.when(pl.col(WHO).is_in(self._users[it])).then(named(it)) for it in columns),
            (pl.col(named(TIME)).fill_null(inf) if TIME in columns else pl.lit(inf)).alias(_WHEN),
        )
        # Time order makes the result the same whichever way round the file is sorted.
        tick = [WHO, NUMBER, TEXT]
        rows = ordered(rows, [*tick, _WHEN, LINE]).with_columns(pl.struct(tick).rle_id().cast(pl.Int64).alias(_GROUP))
        said = {it: self._said(it) for it in columns if it not in (TIME, BALANCE) and it[0] not in EXTRAS}
        adds, starts = pl.col(_GROUP).is_first_distinct(), pl.col(_GROUP).is_first_distinct()
        for column, value in said.items():
            # A value says more than a blank, and a blank more than nothing. Each tick starts above the one before.
            rank = 3 * pl.col(_GROUP) + value.is_not_null() + pl.col(named(column)).is_not_null()
            adds |= rank > rank.cum_max().shift(fill_value=-1)
            before = pl.when(starts | value.is_not_null()).then(pl.int_range(pl.len())).forward_fill().shift()
            for group in rows.filter(~starts & (value != value.gather(before)))[_GROUP].head(1):
                raise self._conflict(rows.filter(pl.col(_GROUP) == group), said)

        def pick(*choices: pl.Expr, last: bool = False) -> pl.Series:
            """For each tick, its first value by the first choice that has any."""
            frame = rows.select(_GROUP, *(choice.alias(str(at)) for at, choice in enumerate(choices)))
            each = [pl.col(str(at)).first(ignore_nulls=True) for at in range(len(choices))]
            each[0] = pl.col("0").last(ignore_nulls=True) if last else each[0]
            return (
                frame.group_by(_GROUP, maintain_order=True)
                .agg(each)
                .select(pl.coalesce(pl.exclude(_GROUP)))
                .to_series()
            )

        predicts = pl.any_horizontal(False, *(said[it].is_not_null() for it in said if it[0] == "predicted"))
        place = pl.int_range(pl.len())
        result = rows.select(*tick, LINE, _WHEN)[pick(pl.when(predicts).then(place), place)]
        for column in columns:
            cells = pl.col(named(column))
            best = pl.when(adds).then(cells) if column in (TIME, BALANCE) else said.get(column, cells)
            result = result.with_columns(pick(best, cells, last=column in (TIME, BALANCE)).alias(named(column)))
        before_folding, after = (int((it[LINE] >= self._files.outcome_lines).sum()) for it in (rows, result))
        outcomes = before_folding - after
        self.folded = [self.folded[0] + rows.height - result.height - outcomes, self.folded[1] + outcomes]
        return result

    def _said(self, column: Column) -> pl.Expr:
        """A column's values, without its blanks and its words for no outcome."""
        cells = pl.col(named(column))
        return pl.when(~cells.is_in(["", *self._no_outcome])).then(cells) if is_by_dimension(column) else cells

    def _conflict(self, rows: pl.DataFrame, said: Mapping[Column, pl.Expr]) -> Refused:
        golem, number, text = rows.select(WHO, NUMBER, TEXT).row(0)
        reports = rows.select(LINE, *said.values()).unique([*map(named, said)], keep="first", maintain_order=True)
        earlier: list[tuple[int, Row]] = []
        for line, *cells in reports.iter_rows():
            row = {column: cell for column, cell in zip(said, cells, strict=True) if cell is not None}
            row[TICK] = text or number
            for other, before in earlier:
                try:
                    merged(before, row)
                except Refused as error:
                    advice = "Remove one of the rows, or give each prediction its own tick"
                    if self._files.layouts[0].identity == TIME:
                        advice = "Without a tick column the timestamp joins an outcome to its prediction, so add one"
                    where = f"{self._files.location(other)} and {self._files.location(line)}"
                    return Refused(f"{where}: for golem {quoted(self._ids[golem])}, {error}. {advice}", error.code)
            earlier.append((line, row))
        raise AssertionError("two of the rows differ in a column")


def _keyed(frame: pl.DataFrame) -> pl.DataFrame:
    """Rows of one tick get equal keys, and those of different ticks hardly ever do."""
    key = frame[NUMBER].reinterpret(signed=False)
    if frame[TEXT].null_count() < frame.height:
        key = frame[TEXT].hash().zip_with(frame[TEXT].is_not_null(), key)
    key += frame[WHO].cast(pl.UInt64) * pl.Series([_ODD_MULTIPLIER], dtype=pl.UInt64)
    return frame.hstack([key.alias(_KEY)])


def _check_number(kind: Kind, cell: str) -> None:
    if not cell or cell in MISSING:
        return
    number = as_number(cell)
    if number is None or (kind == "score" and not 0 <= number <= 1):
        bounds = "from 0 to 1" if kind == "score" else f"up to {MAX_NUMBER:g}"
        fault = f"{quoted(cell)} is not a number {bounds}, as this golem's values must be"
        raise Refused(f"{fault}; leave the cell empty if there is none")
