"""Limits on what a file may hold. A file that exceeds one is refused."""

from bardo_contracts.errors import Refused

MAX_LINE_CHARS = 16_000_000
MAX_COLUMNS = 2_000
MAX_JSON_DEPTH = 16
MAX_GOLEMS = 100_000
MAX_FILES = 10_000
MAX_TITLE_ROWS = 50
MAX_TEXT_BYTES = 50_000_000_000  # After unpacking. Ends an endless stream before it fills most disks.
MAX_WORKBOOK_BYTES = 1_000_000_000  # After unpacking. Its texts are held in memory.
MAX_PACKING = 200
ANY_PACKING_BYTES = 200_000_000


def check_unpacked(file: str, packed: int, unpacked: int, most: int = MAX_TEXT_BYTES) -> None:
    """Real logs pack to about a tenth. A small one may pack as well as it likes, since it does no harm."""
    if unpacked > most:
        raise Refused(f"{file} holds more than the limit of {most:,} bytes; split it")
    if unpacked > max(ANY_PACKING_BYTES, MAX_PACKING * packed):
        raise Refused(
            f"{file} unpacks to more than the limit of {MAX_PACKING} times its size; "
            "if it is really a log, save it as plain CSV"
        )
