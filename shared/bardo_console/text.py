"""Now `bardo_cli.text`."""

from bardo_cli.text import Styled, counted, inert, progress_bar, say, share, table

__all__ = ["Styled", "counted", "inert", "progress_bar", "say", "share", "table"]
