"""Plain copies of the holdings, for people. Nothing reads them back."""

import hashlib
from pathlib import Path

from bardo_contracts.base import Model
from bardo_contracts.library import Holding
from bardo_contracts.subjects import token
from bardo_library.index import markdown

_DOCUMENTS = {"skill": "skills", "playbook": "playbooks", "strategy": "strategies"}
_MAX_NAME = 120


def write(folder: Path, holding: Holding) -> None:
    if holding.entry and holding.entry.status == "deleted":
        remove(folder, holding)
        return
    for name, content in _files(holding).items():
        path = folder / name
        # A reader never sees half a file. Writers take turns, under the index's write lock.
        draft = path.with_name(".draft")
        try:
            draft.write_bytes(content)
        except FileNotFoundError:
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(content)
        draft.replace(path)


def remove(folder: Path, holding: Holding) -> None:
    for name in _files(holding):
        (folder / name).unlink(missing_ok=True)


def remove_drafts(folder: Path) -> None:
    """A writer that was killed leaves one."""
    for draft in folder.rglob(".draft"):
        draft.unlink()


def _files(holding: Holding) -> dict[str, bytes]:
    if entry := holding.entry:
        files = {f"entries/{entry.id[:2]}/{entry.id}.json": _json(entry)}
        if entry.category in _DOCUMENTS:
            files[f"{_DOCUMENTS[entry.category]}/{entry.id}.md"] = markdown.of_entry(entry).encode()
        return files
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
