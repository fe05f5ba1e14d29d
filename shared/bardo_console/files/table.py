"""Now `bardo_files.table`."""

from bardo_files.table import Table, open_table

__all__ = ["Table", "open_table"]
