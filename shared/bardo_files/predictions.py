"""Reads a log of predictions. All of it is checked before any of it is handed on."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from bardo_contracts.errors import Refused
from bardo_contracts.limits import MAX_TICKS_PER_REPORT
from bardo_contracts.ticks import TICK, Kind, Ticks
from bardo_contracts.values import quoted
from bardo_files import summary
from bardo_files.buckets import Bucket, Buckets, Seen
from bardo_files.chunks import Rejects
from bardo_files.decoding import Progress
from bardo_files.golems import LoggedGolem, Roster, default_name
from bardo_files.header import key
from bardo_files.kinds import Kinds, Shape, fractions_as_labels
from bardo_files.layout import (
    GOLEM,
    LINE,
    OUTCOME_LINES,
    SCORE,
    Layout,
    checked_mapping,
    is_by_dimension,
    is_scored,
    lay_out,
    location,
    role,
)
from bardo_files.log_rows import Columns, LogRows
from bardo_files.numbers import Mark, as_share
from bardo_files.ordering import Sorter
from bardo_files.outcomes import OutcomeIndex, can_be_appended
from bardo_files.sources import Frame, Source
from bardo_files.spool import Spool, scratch
from bardo_files.table import open_table
from bardo_files.times import DateOrder

__all__ = ["BATCH_TICKS", "LogOptions", "LoggedGolem", "PredictionLog", "read_log"]

BATCH_TICKS = MAX_TICKS_PER_REPORT


@dataclass(frozen=True)
class LogOptions:
    golem: str | None = None
    """For a file without a golem column. The default is the file's name."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """From Bardo's names to the file's."""
    outcomes: Path | None = None
    skip_bad_rows: bool = False
    date_order: DateOrder | None = None
    decimal: Mark | None = None
    kind: Kind | None = None
    """For golems that do not exist yet. The default is what their values show."""
    segments: Sequence[str] = ()
    """The file's columns that are segments, besides one that is called `segment`."""
    classic: bool = False
    """Whether new golems get the classic judge, for which a file is read as it was before there was another."""
    subject: str | None = None
    """The file's column that names the person that each row is about."""
    encoding: str | None = None
    """Of a text file. The default is UTF-8, UTF-16 or Windows-1252, whichever it is."""
    sheet: str | None = None
    """Of a workbook. The default is the first that is not empty."""
    labels: Mapping[str, str] = field(default_factory=dict)
    """From a label as the file has it to the label that it stands for."""


class Sample(NamedTuple):
    """What a golem's predictions and outcomes are like."""

    pairs: list[list[tuple[str, str]]]
    """For each dimension, the first predictions that have an outcome."""
    guesses: list[str]
    """The first predictions, with an outcome or without."""
    fractions: bool
    numeric: bool
    """Whether all its values are numbers, in the whole file."""


@dataclass
class PredictionLog:
    rows: int
    """Good rows, those of the outcomes file included."""
    skipped: int
    merged: int
    """Rows that went into another row of the same tick."""
    reading: dict[str, str]
    notes: list[str]
    latest_time: float | None
    golems: list[LoggedGolem]
    _buckets: Buckets = field(repr=False)
    _shapes: dict[str, Shape] = field(repr=False)
    _tick_names: Callable[[list[Any]], list[Any]] = field(repr=False)
    _layouts: list[Layout] = field(repr=False)
    _respelled: set[str] = field(repr=False, default_factory=set)

    @property
    def names_ticks(self) -> bool:
        """False if a row is known only by its number and the file's content, so that no other file can name it."""
        return self._layouts[0].identity is not None

    @property
    def has_outcomes(self) -> bool:
        return any(layout.has("actual", "score", "scores", "pnl") for layout in self._layouts)

    def batches(self, golem: LoggedGolem) -> Iterator[Ticks]:
        """The golem's ticks in order, each once."""
        buckets = self._buckets
        held: Columns = {column: [] for column in self._shapes[golem.id].columns}
        for page in map(buckets.spool.get, buckets.by_golem[golem.id].offsets):
            for column, cells in held.items():
                cells += page[buckets.position[column]]
            while len(held[TICK]) >= BATCH_TICKS:
                yield self._ticks(golem, {column: cells[:BATCH_TICKS] for column, cells in held.items()})
                for cells in held.values():
                    del cells[:BATCH_TICKS]
        if held[TICK]:
            yield self._ticks(golem, held)

    def sample(self, golem: LoggedGolem, most: int) -> Sample:
        buckets, bucket = self._buckets, self._buckets.by_golem[golem.id]
        columns = [column for column in self._shapes[golem.id].columns if is_by_dimension(column)]
        pairs: dict[str, list[tuple[str, str]]] = {name: [] for name in golem.dimensions}
        guesses: list[str] = []
        for page in map(buckets.spool.get, bucket.offsets):
            cells = {column: page[buckets.position[column]] for column in columns}
            for name, found in pairs.items():
                predicted, actual = cells.get(("predicted", name), ()), cells.get(("actual", name), ())
                found += islice(filter(all, zip(predicted, actual, strict=False)), most - len(found))
                guesses += islice(filter(None, predicted), most - len(guesses))
            if all(len(found) == most for found in pairs.values()):
                break
        seen = [buckets.seen(bucket, column) for column in columns]
        fractions = any(it & Seen.FRACTION for it in seen)
        numeric = not any(it & (Seen.WORD | Seen.UNFIT) for it in seen)
        return Sample([found for found in pairs.values() if found], guesses, fractions, numeric)

    def take_as_probabilities(self, golem: LoggedGolem) -> None:
        """Refuses a prediction that is not one. Beside outcomes that are words, 80% was read as a label until now."""
        buckets, bucket = self._buckets, self._buckets.by_golem[golem.id]
        columns = [column for column in self._shapes[golem.id].columns if column[0] == "predicted"]
        for page, column in ((page, c) for page in map(buckets.spool.get, bucket.offsets) for c in columns):
            cells = page[buckets.position[column]]
            if not buckets.seen(bucket, column) & (Seen.WORD | Seen.UNFIT):
                values = list(map(float, filter(None, cells)))
                if 0 <= min(values, default=0) <= max(values, default=0) <= 1:
                    continue
            for line, cell in zip(page[1], cells, strict=True):
                if cell and as_share(cell) is None:
                    fault = f"the prediction {quoted(cell)} is not a probability from 0 to 1, such as 0.8 or 80%"
                    raise Refused(f"{location(self._layouts, line)}: {fault}; leave the cell empty if there is none")
            self._respelled.add(golem.id)
        self.notes = [note for note in self.notes if not note.startswith(fractions_as_labels(golem.id))]

    def _ticks(self, golem: LoggedGolem, columns: Columns) -> Ticks:
        columns[TICK] = self._tick_names(columns[TICK])
        for column, cells in columns.items():
            if golem.kind != "labels" and is_by_dimension(column):
                columns[column] = [cell and float(cell) for cell in cells]
            elif golem.id in self._respelled and is_by_dimension(column) and column[0] != "actual":
                columns[column] = [cell and (as_share(cell) or cell) for cell in cells]
            elif column[0] == "scores" and SCORE in columns:
                # A blank score is pending, and the mean of the named ones must not take its place.
                columns[column] = [None if own is None else it for own, it in zip(columns[SCORE], cells, strict=True)]
        return Ticks.of_columns(columns)


@contextmanager
def read_log(
    source: Source,
    options: LogOptions,
    progress: Progress | None = None,
    *,
    known: Callable[[str], Kind | None] | None = None,
) -> Iterator[PredictionLog]:
    """`Path("-")` is standard input. `known` gives the kind of a golem that exists, by its id."""
    mapping = checked_mapping(options.columns)
    theirs = {key(name) for name in (*mapping.values(), *options.segments, options.subject) if name}
    with ExitStack() as stack:
        folder, spool = stack.enter_context(scratch())
        source = _one_file(source, folder)
        paths = [source] if options.outcomes is None else [source, options.outcomes]
        if paths == [Path("-")] * 2:
            raise Refused("the log and its outcomes cannot both be standard input")
        tables = [
            stack.enter_context(open_table(path, lambda name: name in theirs or bool(role(name)), report))
            for path, report in zip(paths, (progress, None), strict=False)
        ]
        layouts = lay_out(tables, mapping, options.segments, options.subject, extras=not options.classic)
        name = None if GOLEM in layouts[0].indexes else default_name(source, options.golem)
        reader = _Reader(layouts, spool, options, name)
        reader.read_rows(folder)
        yield reader.finish(known or (lambda _: None))


def _one_file(source: Source, folder: Path) -> Path:
    if isinstance(source, Frame):
        import polars as pl

        parts = [source.data] if isinstance(source.data, pl.DataFrame | pl.LazyFrame) else source.data
        path = folder / f"{source.name.replace('/', '_')}.jsonl"
        pl.concat([part.lazy() for part in parts], how="diagonal_relaxed").sink_ndjson(path)
        return path
    if isinstance(source, Path):
        return source
    if len(source) > 1:
        raise Refused("name one file")
    return source[0]


class _Reader:
    def __init__(self, layouts: list[Layout], spool: Spool, options: LogOptions, name: str | None) -> None:
        self._layouts = layouts
        self._options = options
        self._name = name
        self._files = [LogRows(layout, options.date_order, options.decimal) for layout in layouts]
        self._rejects = Rejects(options.skip_bad_rows)
        self._roster = Roster(layouts)
        self._buckets = Buckets(spool, sorted({column for layout in layouts for column in layout.indexes}))
        self._joined: int | None = None

    def read_rows(self, folder: Path) -> None:
        """Reads every row into its golem's bucket."""
        scored = [column for column in self._buckets.columns if is_scored(column)]
        # With several kinds of column, a bad cell matters only if its golem turns out to be of that kind.
        postponed = scored if len({field * (not dimension) for field, dimension in scored}) > 1 else []
        log, *apart = (
            file.read(self._rejects, {*postponed, *file.layout.optional}, number * OUTCOME_LINES)
            for number, file in enumerate(self._files)
        )
        if apart and not can_be_appended(*self._layouts):
            with closing(OutcomeIndex(folder / "outcomes", *self._layouts)) as index:
                index.load(apart[0])
                for columns in log:
                    self._add(columns)
                    for outcomes in index.matching(columns):
                        self._add(outcomes)
                self._joined = index.used
        else:
            for columns in chain(log, *apart):
                self._add(columns)
        self._buckets.flush()

    def finish(self, known: Callable[[str], Kind | None]) -> PredictionLog:
        buckets, layouts, log = self._buckets, self._layouts, self._files[0]
        file = layouts[0].table.file
        kinds = Kinds(layouts, buckets)
        sorter = Sorter(buckets, layouts, self._rejects, log.tick_names)
        shapes = {}
        for golem, bucket in buckets.by_golem.items():
            shapes[golem] = kinds.shape(golem, bucket, known(golem) or self._options.kind)
            buckets.by_golem[golem] = sorter.finished(golem, bucket, shapes[golem])
        living = {golem: bucket for golem, bucket in buckets.by_golem.items() if bucket.rows}
        if not living or not log.count:
            raise self._rejects.nothing_left(file)
        times = [bucket.last_time for bucket in living.values() if bucket.last_time is not None]
        notes = summary.notes(self._files, buckets, shapes, kinds.unusable, self._options.golem, self._joined)
        return PredictionLog(
            rows=sum(file.count for file in self._files) - sorter.dropped,
            skipped=self._rejects.count,
            merged=sorter.folded[0] + (sorter.folded[1] if self._joined is None else self._joined),
            reading=summary.reading(layouts, self._name, living.values(), shapes.values()),
            notes=notes + kinds.notes + self._rejects.notes(),
            latest_time=max(times, default=None),
            golems=[self._logged(g, living[g], shapes[g]) for g in self._roster.in_order(living)],
            _buckets=buckets,
            _shapes=shapes,
            _tick_names=log.tick_names,
            _layouts=layouts,
        )

    def _add(self, columns: Columns) -> None:
        if GOLEM not in columns:
            columns[GOLEM] = [self._name] * len(columns[LINE])
        self._buckets.add(self._roster.ids(columns), columns)

    def _logged(self, golem: str, bucket: Bucket, shape: Shape) -> LoggedGolem:
        lineage, version = self._roster.names[golem]
        dimensions = list(shape.dimensions)
        return LoggedGolem(golem, lineage, version, shape.kind, dimensions, bucket.rows, bucket.first_balance)
