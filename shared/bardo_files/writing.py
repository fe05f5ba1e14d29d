"""Writes files so that a killed command leaves the old one or the new one, never a part."""

import os
import secrets
from collections.abc import Iterable
from pathlib import Path

from bardo_contracts.errors import Refused


def write_whole(path: Path, pieces: Iterable[bytes]) -> None:
    if path.exists() and not path.is_file():
        # A pipe or a device must be written to, not replaced.
        with path.open("wb") as stream:
            stream.writelines(pieces)
        return
    target = path.resolve()
    draft = target.with_name(f".{secrets.token_hex(8)}.draft")
    try:
        with draft.open("xb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise Refused(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        if draft.exists():
            draft.unlink()
