"""Now `bardo_files.traces`."""

from bardo_files.traces import Arrival, TraceColumns, TraceFile, TraceOptions, read_traces

__all__ = ["Arrival", "TraceColumns", "TraceFile", "TraceOptions", "read_traces"]
