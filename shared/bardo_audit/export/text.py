"""The lines of a file, however it was packed or saved. What is inside a line is left alone, since it is hashed."""

import codecs
import gzip
import io
import zlib
from collections.abc import Generator
from pathlib import Path

from bardo_audit.export.format import MAX_LINE_CHARS
from bardo_contracts.errors import Refused

_MAX_BLANK_LINES = 1_000_000


def lines_of(path: Path, name: str) -> Generator[tuple[int, bytes], None, None]:
    """Each line that is not blank, in UTF-8, with its number."""
    try:
        with path.open("rb") as raw:
            stream = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(b"\x1f\x8b") else raw
            wide = stream.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
            with io.TextIOWrapper(stream, "utf-16" if wide else "utf-8-sig") as text:
                blank = 0
                for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_CHARS + 2), ""), 1):
                    if len(line) > MAX_LINE_CHARS + 1:
                        raise Refused(f"{name}, line {number}: it is over the limit of {MAX_LINE_CHARS:,} characters")
                    blank = 0 if (content := line.strip()) else blank + 1
                    if blank > _MAX_BLANK_LINES:
                        raise Refused(f"{name}, line {number}: over {_MAX_BLANK_LINES:,} blank lines in a row")
                    if content:
                        yield number, content.encode()
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise Refused(f"{name} is a damaged or cut-off gzip file; copy it again") from None
    except UnicodeError:
        raise Refused(f"{name} is not UTF-8 or UTF-16 text, or it is damaged") from None
    except OSError as error:
        raise Refused(f"cannot read {name}: {error.strerror or error}") from None
