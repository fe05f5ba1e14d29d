"""Says in plain words how a log was read, and what was left out."""

from collections.abc import Collection, Mapping

from bardo_contracts.ticks import TICK, Column
from bardo_contracts.values import quoted
from bardo_files.chunks import listed
from bardo_files.kinds import Shape
from bardo_files.layout import GOLEM, PARTNER, TIME, Files, display_name
from bardo_files.log_rows import LogRows
from bardo_files.outcomes import join_column
from bardo_files.survey import Held

_IDENTITY = {TICK: "the tick column", TIME: "its timestamp", None: "the file's content and the row's number"}

STAY_PENDING = "so ticks stay pending until that is reported"


def reading(
    files: Files, names: Collection[str], golems: Collection[Held], shapes: Collection[Shape]
) -> dict[str, str]:
    """How each part of the log was understood: its format, its columns, and the identity and order of ticks."""
    log, layouts = files.logs[0], files.layouts
    said = dict(log.table.reading())
    if len(files.logs) > 1:
        said = {"files": listed([it.table.file for it in files.logs], 3)} | said
    if names:
        said["golem"] = f"{listed(sorted(names), 3)} for every row" + " of its file" * (len(names) > 1)
    unread = {c for layout in layouts for c in layout.optional}.difference(*(shape.columns for shape in shapes))
    said |= {display_name(c): f"column {quoted(log.name(c))}" for c in log.indexes if c not in unread}
    for outcomes in layouts[len(files.logs) :]:
        joined = display_name(join_column(log, outcomes))
        how = ", ".join(outcomes.table.reading().values())
        said["outcomes"] = f"{outcomes.table.file} ({how}), joined by {joined}"
        for column in (c for c in outcomes.indexes if c not in unread):
            said.setdefault(display_name(column), f"column {quoted(outcomes.name(column))} of the outcomes")
    otherwise = "time, then row" if any(TIME in layout.indexes for layout in layouts) else "row"
    otherwise = "time" if log.identity == TIME else otherwise if log.identity else "row"
    said["identity"] = _IDENTITY[log.identity]
    said["order"] = " or ".join(sorted({"tick" if held.numbered else otherwise for held in golems}))
    said["kind"] = ", ".join(sorted({shape.kind for shape in shapes}))
    return said


def notes(
    files: list[LogRows],
    golems: Mapping[int, Held],
    shapes: Mapping[int, Shape],
    unusable: set[Column],
    golem: str | None,
    joined: int | None,
) -> list[str]:
    """What was ignored or left out. `joined` counts the outcomes that matched a prediction, if they were looked up."""
    log = files[0].layout
    said = []
    for file in files:
        said += file.layout.table.notes() + file.notes()
    ignored = {tuple(it.layout.table.names[at] for at in it.layout.ignored): it.layout for it in reversed(files)}
    said += [
        f"{it.table.file}: ignored the columns {listed(names)}" for names, it in reversed(ignored.items()) if names
    ]
    if golem is None and GOLEM not in log.indexes and log.ignored:
        said.append("all rows go to one golem; if a column names the agent, add --column golem=ITS_NAME")
    if golem is not None and GOLEM in log.indexes:
        said.append(f"ignored --golem, because {log.table.file} has a golem column")
    if log.identity is None:
        said.append(
            f"{log.table.file} has no tick or timestamp column, so once a row is added or changed, "
            "all its rows count as new"
        )
    for column in next(iter(golems.values())).seen:
        kinds = [shape.kind for it, shape in shapes.items() if golems[it].seen[column] and column not in shape.columns]
        if kinds and column not in unusable:
            said.append(f"ignored {quoted(display_name(column))} for golems scored on {kinds[0]}")
    used = {column for shape in shapes.values() for column in shape.columns}
    for field, partner in PARTNER.items():
        if lone := [display_name((partner, d)) for f, d in sorted(used) if f == field and (partner, d) not in used]:
            said.append(f"there is no column {listed(lone)}, {STAY_PENDING}")
    if joined is not None and joined < files[-1].count:
        said.append(
            f"{files[-1].layout.table.file}: left out {files[-1].count - joined:,} of {files[-1].count:,} "
            "outcomes, which match no prediction in the log"
        )
    return said
