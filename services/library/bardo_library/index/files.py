"""Plain copies of the holdings, for people. Nothing reads them back.

A file takes a whole block of the disk, eight times the size of a usual entry. So only the first entries have a file
each, and later ones share pages of JSON Lines.
"""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from sqlite3 import Connection

from bardo_contracts.base import Model
from bardo_contracts.library import Holding
from bardo_contracts.subjects import token
from bardo_library.index import markdown

OWN_FILES = 5_000
_PAGE = 50
_DOCUMENTS = {"skill": "skills", "playbook": "playbooks", "strategy": "strategies"}
_MAX_NAME = 120


def write(db: Connection, folder: Path, changed: Iterable[Holding]) -> None:
    pages = set()
    for holding in changed:
        files = _files(holding)
        if entry := holding.entry:
            (serial,) = db.execute("SELECT serial FROM entries WHERE id = ?", (entry.id,)).fetchone() or (0,)
            if serial >= OWN_FILES:
                pages.add(serial - (serial - OWN_FILES) % _PAGE)
            # An earlier release gave every entry a file, which is removed here.
            files[_entry_file(entry.id)] = _json(entry) if serial < OWN_FILES else b""
        for name, content in files.items():
            _replace(folder / name, b"" if entry and entry.status == "deleted" else content)
    for first in pages:
        bodies = db.execute(
            "SELECT body FROM entries JOIN holdings USING (position) "
            "WHERE serial BETWEEN ? AND ? AND status != 'deleted' ORDER BY serial",
            (first, first + _PAGE - 1),
        )
        lines = (body.removeprefix(b'{"entry":').removesuffix(b"}") + b"\n" for (body,) in bodies)
        _replace(folder / _page_file(first), b"".join(lines))


def remove_all(db: Connection, folder: Path) -> None:
    """File by file, as the owner may keep files of their own in these folders."""
    (entries,) = db.execute("SELECT entries FROM progress").fetchone()
    names = [_page_file(first) for first in range(OWN_FILES, entries, _PAGE)]
    for (body,) in db.execute("SELECT body FROM holdings"):
        with suppress(ValueError):
            holding = Holding.model_validate_json(body)
            names += [*_files(holding), *([_entry_file(holding.key)] if holding.entry else ())]
    for name in names:
        (folder / name).unlink(missing_ok=True)


def remove_drafts(folder: Path) -> None:
    """A writer that was killed leaves one."""
    for draft in folder.rglob(".draft"):
        draft.unlink()


def _replace(path: Path, content: bytes) -> None:
    """With no content, the file is removed."""
    if not content:
        path.unlink(missing_ok=True)
        return
    # A reader never sees half a file. Writers take turns, under the index's write lock.
    draft = path.with_name(".draft")
    try:
        draft.write_bytes(content)
    except FileNotFoundError:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(content)
    draft.replace(path)


def _entry_file(entry: str) -> str:
    return f"entries/{entry[:2]}/{entry}.json"


def _page_file(first: int) -> str:
    return f"entries/more/{first + 1:07}.jsonl"


def _files(holding: Holding) -> dict[str, bytes]:
    """All but an entry's JSON, whose place depends on how many came before it."""
    if (entry := holding.entry) and entry.category in _DOCUMENTS:
        return {f"{_DOCUMENTS[entry.category]}/{entry.id}.md": markdown.of_entry(entry).encode()}
    if deposit := holding.deposit:
        stem = f"testaments/{_name(deposit.obituary.golem)}"
        return {f"{stem}.json": _json(deposit), f"{stem}.md": markdown.of_deposit(deposit).encode()}
    if bundle := holding.bundle:
        return {f"bundles/{_name(bundle.name)}.json": _json(bundle)}
    return {}


def _json(model: Model) -> bytes:
    return model.model_dump_json(indent=2, exclude_none=True).encode() + b"\n"


def _name(name: str) -> str:
    safe = token(name)
    return safe if len(safe) <= _MAX_NAME else f"{safe[:100]}~{hashlib.sha256(name.encode()).hexdigest()[:16]}"
