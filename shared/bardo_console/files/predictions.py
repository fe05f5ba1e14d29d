"""Now `bardo_files.predictions`."""

from bardo_files.predictions import BATCH_TICKS, LoggedGolem, LogOptions, PredictionLog, read_log

__all__ = ["BATCH_TICKS", "LogOptions", "LoggedGolem", "PredictionLog", "read_log"]
