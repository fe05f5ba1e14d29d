"""Now `bardo_files.cells`."""

from bardo_files.cells import (
    Converter,
    amounts,
    are_decimals,
    convert,
    drop_bad_rows,
    ids,
    instants,
    labels,
    refuse_broken,
    settled_label,
    tick_ids,
)

__all__ = [
    "Converter",
    "amounts",
    "are_decimals",
    "convert",
    "drop_bad_rows",
    "ids",
    "instants",
    "labels",
    "refuse_broken",
    "settled_label",
    "tick_ids",
]
