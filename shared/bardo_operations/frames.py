"""Ingests what a program holds: a pandas, Polars or Arrow frame, or paths."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, get_args

import numpy as np
import polars as pl

from bardo.ingesting import Ingested, Ingesting
from bardo.link import Link
from bardo.place import Place
from bardo_contracts.conversion import dated, plain
from bardo_contracts.errors import Refused
from bardo_contracts.limits import MAX_DIMENSIONS
from bardo_contracts.tasks import Task
from bardo_contracts.values import quoted
from bardo_files.chunks import listed
from bardo_files.header import key
from bardo_files.numbers import Mark
from bardo_files.predictions import LogOptions
from bardo_files.sources import Frame, Source, name_of
from bardo_files.times import DateOrder
from bardo_operations import ingestion
from bardo_operations.correcting import Correcting
from bardo_operations.log_file import LogFile

_TEXTS = ("golem", "subject", "date_order", "decimal", "encoding", "sheet")
_CHOICES = {"kind": get_args(Task), "date_order": get_args(DateOrder), "decimal": get_args(Mark)}
_SIMPLE = {str: pl.String, int: pl.Int64, float: pl.Float64, bool: pl.Boolean}


def ingest(place: Place, link: Link, log: object, how: Ingesting) -> Ingested:
    for name, choices in _CHOICES.items():
        if how.get(name) not in (None, *choices):
            raise Refused(f"{name} is one of {listed(choices)}, and not {quoted(how.get(name))}")
    options = _options(how)
    source = _source(log, options)
    why, withdraw_blank = how.get("why", ""), how.get("withdraw_blank", False)
    if (why or withdraw_blank) and not how.get("correct"):
        raise Refused("withdraw_blank and why go with correct=True")
    correcting = Correcting(why or f"corrected from {name_of(source)}", withdraw_blank) if how.get("correct") else None
    file = LogFile(source, options, how.get("funding"), how.get("kind"), correcting)
    settings, dry_run = how.get("settings") or {}, how.get("dry_run", False)
    return ingestion.ingest(place, file, settings, unseen, dry_run=dry_run, link=link)


def _options(how: Ingesting) -> LogOptions:
    """A frame's columns and labels may be numbers, where the reader knows them by their text."""
    given: dict[str, Any] = {name: value for name, value in how.items() if value is not None}
    outcomes, segments = given.get("outcomes", ""), given.get("segments", ())
    if isinstance(outcomes, str | os.PathLike):
        outcomes = Path(outcomes).expanduser() if outcomes else None
    else:
        outcomes = Frame("the frame of outcomes", _polars(outcomes))
    reading: dict[str, Any] = {name: str(given[name]) for name in _TEXTS if name in given}
    for name in ("columns", "labels"):
        reading[name] = {str(one): "" if it is None else str(it) for one, it in given.get(name, {}).items()}
    return LogOptions(
        **reading,
        outcomes=outcomes,
        segments=[segments] if isinstance(segments, str) else list(map(str, segments)),
        skip_bad_rows=given.get("skip_bad_rows", False),
    )


@contextmanager
def unseen(stage: str) -> Iterator[Callable[..., None]]:
    """A stage whose progress nobody watches."""
    yield lambda done, total=None: None


def texts(name: str, cells: Sequence[Any]) -> pl.Series:
    """Python's values of any type, or of several, as the text that a file would hold."""
    types = set(map(type, cells)) - {type(None)}
    if len(types) == 1 and (simple := _SIMPLE.get(types.pop())):
        # Whole numbers of more than 64 bits take the slow way.
        with suppress(OverflowError, TypeError):
            series = pl.Series(name, cells, simple)
            return (series.fill_nan(None) if simple == pl.Float64 else series).cast(pl.String)
    return pl.Series(name, list(map(_text, cells)), pl.String)


def _text(cell: object) -> str | None:
    value = dated(plain(cell))
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=_text)
    if isinstance(value, bytes):
        text = value.decode(errors="surrogateescape")
        return text if text.isprintable() else value.hex()
    return None if value is None else str(value)


def _source(log: Any, options: LogOptions) -> Source:
    if isinstance(log, str | os.PathLike):
        return Path(log).expanduser()
    if isinstance(log, list | tuple) and log and all(isinstance(one, str | os.PathLike) for one in log):
        return [Path(one).expanduser() for one in log]
    data = _polars(log)
    named = {key(name) for name in (*data.collect_schema().names(), *options.columns)}
    if "golem" not in named and not options.golem:
        raise Refused("say whose predictions these are: pass golem='NAME', or give the frame a column golem")
    return Frame("the frame", data)


def _polars(frame: Any) -> pl.DataFrame | pl.LazyFrame:
    if isinstance(frame, pl.LazyFrame):
        return frame
    if isinstance(frame, pl.DataFrame):
        objects = [column for column in frame if column.dtype == pl.Object]
        return frame.with_columns(texts(column.name, column.to_list()) for column in objects)
    if hasattr(frame, "iloc") and hasattr(frame, "columns"):
        return _of_pandas(frame)
    if hasattr(frame, "__arrow_c_stream__") and not hasattr(frame, "iloc"):
        _check_names([*getattr(getattr(frame, "schema", None), "names", ())])
        # A stream may also be of one bare column.
        with suppress(pl.exceptions.InvalidOperationError):
            return pl.DataFrame(frame)
    raise Refused(f"a log is a pandas, Polars or Arrow frame, or a path, and not a {type(frame).__name__}")


def _of_pandas(frame: Any) -> pl.DataFrame:
    """An index with a name is a column. So is one of times, if no column is called timestamp."""
    columns = [("_".join(filter(None, map(str, n))) if isinstance(n, tuple) else str(n), it) for n, it in frame.items()]
    taken = {key(name) for name, _ in columns}
    for level, name in enumerate(frame.index.names):
        values = frame.index.get_level_values(level)
        name = "timestamp" if name is None and values.dtype.kind == "M" else name
        if name is not None and key(str(name)) not in taken:
            columns.append((str(name), values.to_series()))
    _check_names([name for name, _ in columns])
    return pl.DataFrame([_of_series(name, series) for name, series in columns])


def _of_series(name: str, series: Any) -> pl.Series:
    """Polars' own conversion needs pyarrow for most of pandas' types, and refuses objects of mixed types."""
    if getattr(series.dtype, "tz", None):
        series = series.dt.tz_convert(None)
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "biufM":
        values = series.to_numpy("datetime64[us]" if series.dtype.kind == "M" else None)
        return pl.Series(name, values, nan_to_null=True)
    cells = series.astype(object).where(series.notna(), None).tolist()
    if dict in map(type, cells[:100]) and all(cell is None or type(cell) is dict for cell in cells):
        records = [cell or {} for cell in cells]
        if 0 < len(fields := {str(it): it for record in records for it in record}) <= MAX_DIMENSIONS:
            by_field = [texts(text, [record.get(it) for record in records]) for text, it in fields.items()]
            return pl.DataFrame(by_field).to_struct(name)
    return texts(name, cells)


def _check_names(names: list[str]) -> None:
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise Refused(f"the frame has two columns called {quoted(twice)}; drop or rename one")
