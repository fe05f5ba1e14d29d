"""Presents exports to the reader of logs, so that they are checked, sorted and corrected as any log is."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from bardo_contracts.tasks import EVALUATION
from bardo_files.exports import inspect_logs
from bardo_files.exports.finding import find
from bardo_files.exports.scales import Scales
from bardo_files.golems import default_name
from bardo_files.predictions import LogOptions, PredictionLog
from bardo_files.sources import Frame, Source, name_of


class ExportedLog(NamedTuple):
    frame: Frame
    options: LogOptions
    format: str
    notes: list[str]
    skipped: int

    def annotate(self, log: PredictionLog) -> None:
        """Adds what only the conversion knows to the account of how the log was read."""
        log.reading = {"format": self.format, "identity": "one tick for each evaluation", "kind": "score"}
        log.notes[:0] = self.notes
        log.skipped += self.skipped


def as_log(source: Source, options: LogOptions) -> ExportedLog | None:
    """None if the source is no export, or if the options say which of its columns are to be scored."""
    if options.outcomes or {name.strip().lower() for name in options.columns} - {"golem", "version"}:
        return None
    exports, others = find(source, options.encoding)
    if not exports:
        return None
    from bardo_files.exports.frames import Conversion

    titles, name = dict.fromkeys(export.title for export in exports), name_of(source)
    tasks = ["task"] if inspect_logs.TITLE in titles else []
    segments = list(dict.fromkeys([EVALUATION, *tasks, *options.segments]))
    asked = [*segments, *options.columns.values(), *filter(None, [options.subject])]
    unnamed = default_name(source if isinstance(source, Path) and source.exists() else exports[0].path, options.golem)
    conversion = Conversion(Scales.configured(), asked, unnamed, skip_bad=options.skip_bad_rows)
    data = conversion.frame(exports)
    if options.golem or "golem" in options.columns:
        data = data.drop("golem")
    notes = [f"{len(others):,} files that are no exports were left out, such as {others[0]}"] if others else []
    options = replace(options, segments=segments, encoding=None, decimal=None)
    return ExportedLog(Frame(name, data), options, " and ".join(titles), conversion.notes + notes, conversion.skipped)
