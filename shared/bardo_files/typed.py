"""Formats whose columns have types: Parquet, Arrow, and frames in memory."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import polars as pl

from bardo_contracts.errors import Refused
from bardo_files.decoding import Progress, StoredFile
from bardo_files.limits import MAX_COLUMNS, MAX_JSON_DEPTH, check_unpacked
from bardo_files.parts import Part, Rows, as_text, counting
from bardo_files.sources import Frame
from bardo_files.spool import Spool

CELLS_PER_PART = 1_000_000
# A column that repeats one value takes almost no room, so a small file can claim billions of rows.
_LEAST_BYTES_PER_ROW = 10


class Typed(Rows):
    """A struct's fields are columns, as in JSON."""

    unit = "row"
    packed: int | None = None
    """The size of the file, if its texts may be far longer than it declares."""

    def __init__(self, file: str, form: str, pieces: Callable[[], Iterable[pl.LazyFrame]], rows: int | None) -> None:
        self.form, self._file, self._pieces, self._rows = form, file, pieces, rows
        with _named_faults(file, form):
            schema = pl.concat([pl.LazyFrame(), *pieces()], how="diagonal_relaxed").collect_schema()
        self._schema = schema
        leaves = [leaf for name, dtype in schema.items() for leaf in self._leaves((name,), dtype)]
        if len(leaves) > MAX_COLUMNS:
            raise Refused(f"{file}: {len(leaves):,} columns are over the limit of {MAX_COLUMNS:,}")
        self._paths = [path for path, _ in leaves]
        self.names = ["_".join(path).strip() for path in self._paths]
        self.nested = {index for index, path in enumerate(self._paths) if len(path) > 1}
        self.numeric = frozenset(index for index, (_, dtype) in enumerate(leaves) if dtype.is_numeric())

    def parts(self, indexes: Sequence[int], progress: Progress | None) -> Iterator[Part]:
        done, wanted = 0, sorted({self._schema.names().index(self._paths[index][0]) for index in indexes})
        size = max(1, CELLS_PER_PART // max(4, len(indexes)))
        with _named_faults(self._file, self.form):
            for piece in self._pieces() if indexes else ():
                # Polars's own batches are read far ahead of their use, which takes memory.
                for start in range(0, piece.select(pl.len()).collect().item(), size):
                    both = [pl.LazyFrame(schema=self._schema), piece.slice(start, size)]
                    frame = pl.concat(both, how="diagonal_relaxed").select(pl.nth(wanted)).collect()
                    yield Part(counting(done + 1, frame.height), {it: self._cells(frame, it) for it in indexes})
                    done += frame.height
                    if progress:
                        progress(done, self._rows)

    def _cells(self, frame: pl.DataFrame, index: int) -> pl.Series:
        name, *fields = self._paths[index]
        # Polars would take a name such as `*` for a pattern.
        cells = frame.get_column(name).alias("")
        for field in fields:
            cells = cells.struct.unnest().get_column(field).alias("")
        if cells.dtype.is_float():
            return cells.fill_nan(None)
        if cells.dtype.is_integer() or cells.dtype == pl.Datetime:
            return cells
        if cells.dtype == pl.Binary and (cells.bin.size() == 16).all():
            # Parquet and Arrow store a UUID so.
            return as_text(cells.bin.encode("hex").str.replace("(.{8})(.{4})(.{4})(.{4})", "$1-$2-$3-$4-"))
        cells = as_text(cells)
        # A long text that many rows share is stored once, and is copied for each only from here on.
        if self.packed:
            check_unpacked(self._file, self.packed, int(cells.str.len_bytes().cast(pl.Int64).sum()))
        return cells.str.strip_chars()

    def _leaves(self, path: tuple[str, ...], dtype: pl.DataType) -> Iterator[tuple[tuple[str, ...], pl.DataType]]:
        if isinstance(dtype, pl.Struct) and len(path) < MAX_JSON_DEPTH:
            for name, inner in pl.Schema(dtype.to_schema()).items():
                yield from self._leaves((*path, name), inner)
        else:
            yield path, dtype


def of_frame(frame: Frame, spool: Spool) -> Typed:
    """What can be read only once, or may differ the next time, is first put in the spool."""
    data = frame.data
    if isinstance(data, pl.DataFrame):
        return Typed(frame.name, "frame", lambda: [data.lazy()], data.height)
    kept: list[tuple[int, pl.DataFrame]] = []
    with _named_faults(frame.name, "frame"):
        for part in data.collect_batches() if isinstance(data, pl.LazyFrame) else data:
            part = part.with_columns(as_text(it).alias(it.name) for it in part if it.dtype == pl.Object)
            kept.append((spool.put(part), part.clear()))
    typed = Typed(frame.name, "frame", lambda: (empty.lazy() for _, empty in kept), None)
    typed._pieces = lambda: (spool.get(place).lazy() for place, _ in kept)
    return typed


def of_parquet(file: StoredFile) -> Typed:
    import pyarrow.parquet  # Polars does not give the sizes that a file declares.

    with _named_faults(file.name, file.format):
        declared = pyarrow.parquet.read_metadata(file.path)
    unpacked = sum(declared.row_group(group).total_byte_size for group in range(declared.num_row_groups))
    check_unpacked(file.name, file.size, max(unpacked, declared.num_rows * _LEAST_BYTES_PER_ROW))
    typed = Typed(file.name, file.format, lambda: [pl.scan_parquet(file.path, glob=False)], declared.num_rows)
    typed.packed = file.size
    return typed


def of_arrow(file: StoredFile, spool: Spool) -> Typed:
    import pyarrow.ipc

    def batches() -> Iterator[pl.DataFrame]:
        unpacked = 0
        with _named_faults(file.name, file.format), pyarrow.OSFile(str(file.path)) as stream:
            if file.format == "Arrow":
                reader = pyarrow.ipc.open_file(stream)
                found = map(reader.get_batch, range(reader.num_record_batches))
            else:
                found = pyarrow.ipc.open_stream(stream)
            for batch in found:
                unpacked += max(batch.nbytes, batch.num_rows * _LEAST_BYTES_PER_ROW)
                check_unpacked(file.name, file.size, unpacked)
                yield pl.DataFrame(batch)

    typed = of_frame(Frame(file.name, batches()), spool)
    typed.form, typed.packed = file.format, file.size
    return typed


@contextmanager
def _named_faults(file: str, form: str) -> Iterator[None]:
    try:
        yield
    except Refused:
        raise
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, ValueError) as error:
        raise Refused(f"cannot read {file} as {form}: {ascii(str(error).partition(chr(10))[0])[1:-1][:200]}") from None
