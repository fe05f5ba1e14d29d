"""Limits on what a file may hold. A file that exceeds one is refused."""

MAX_LINE_BYTES = 1_000_000
MAX_FIELD_CHARS = 131_072  # The csv module's own limit, which is global and so is left alone.
MAX_COLUMNS = 2_000
MAX_JSON_DEPTH = 16
MAX_GOLEMS = 100_000
MAX_TITLE_ROWS = 50
MAX_TEXT_BYTES = 50_000_000_000  # After unpacking. Ends an endless stream before it fills most disks.
