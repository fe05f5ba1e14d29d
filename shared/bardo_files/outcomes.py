"""Joins outcomes that do not name their golem and tick in the way that the log does."""

from collections.abc import Iterable

import polars as pl

from bardo_contracts.errors import Refused
from bardo_contracts.ticks import TICK, Column
from bardo_files.frames import Frames
from bardo_files.golems import Roster
from bardo_files.layout import GOLEM, LINE, NUMBER, TEXT, TIME, VERSION, WHO, Layout, named

_WHEN = "when"


def join_column(log: Layout, outcomes: Layout) -> Column:
    for column in (TICK, TIME):
        if column in log.indexes and column in outcomes.indexes:
            return column
    raise Refused(
        f"{log.table.file} and {outcomes.table.file} cannot be joined: both need a tick column, or both a "
        "timestamp column. Map your own names with --column, as in --column tick=request_id"
    )


def can_be_appended(log: Layout, outcomes: Layout) -> bool:
    """Whether the outcomes can be taken as further rows of the log."""
    return (
        GOLEM in log.indexes
        and GOLEM in outcomes.indexes
        and (VERSION in log.indexes) == (VERSION in outcomes.indexes)
        and log.identity == outcomes.identity
    )


def join(rows: Frames, outcomes: Iterable[pl.DataFrame], log: Layout, apart: Layout, roster: Roster) -> int:
    """Adds each outcome to the `rows` of every tick that it serves. Gives how many outcomes served one."""
    by_tick = join_column(log, apart) == TICK
    keys = [NUMBER, TEXT] if by_tick else [named(TIME)]
    narrowing = [named(GOLEM)] * (GOLEM in apart.indexes)
    narrowing += [named(VERSION)] * (VERSION in apart.indexes and VERSION in log.indexes)
    names = pl.DataFrame(roster.names, {named(GOLEM): pl.String, named(VERSION): pl.String}, orient="row")
    both, used = rows.another(), 0
    for frame in rows:
        both.add(frame.select({WHO, NUMBER, TEXT, *keys}).with_columns(pl.struct(keys).hash().alias(_WHEN)))
    for frame in outcomes:
        # An outcome without a time matches no prediction, not even one that has none either.
        both.add((frame if by_tick else frame.drop_nulls(keys)).with_columns(pl.struct(keys).hash().alias(_WHEN)))
    for frame in both.apart([_WHEN]):
        if LINE not in frame.columns:
            continue
        owners = frame.filter(pl.col(WHO).is_not_null()).select({WHO, NUMBER, TEXT, *keys}).unique()
        found = frame.filter(pl.col(WHO).is_null()).drop({WHO, NUMBER, TEXT, _WHEN}.difference(keys))
        served = found.join(
            owners.hstack(names[owners[WHO]]), [*keys, *narrowing], nulls_equal=True, maintain_order="left"
        )
        used += served[LINE].n_unique()
        rows.add(served.select(pl.exclude("^(golem|version):.*$")))
    return used
