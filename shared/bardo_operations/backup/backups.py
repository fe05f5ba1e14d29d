"""Saves the Library's changes into a chain of segments, and brings a Library back from one."""

import os
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from bardo.erasures import Forgotten, library_erased_after
from bardo.library import Library
from bardo.link import Link
from bardo_contracts.errors import Refused
from bardo_contracts.library import Holding
from bardo_contracts.library_requests import Changes
from bardo_contracts.variables import BackupVariables
from bardo_files.spool import Spool
from bardo_operations.backup.chain import Chain
from bardo_operations.backup.stores import Store

LEAST_PASSPHRASE_BYTES = 12
_MOST_PASSPHRASE_BYTES = 4_096


@dataclass(frozen=True)
class Saved:
    saved: int
    """Entries, bundles and other holdings that were new or had changed."""
    segments: int


class Page(Changes):
    """What a segment holds."""

    afresh: bool | None = None
    """Text was erased, so the whole Library follows, and earlier segments no longer count."""


def passphrase(key_file: Path | None) -> bytes:
    if key_file:
        with key_file.open("rb") as file:
            secret = file.read(_MOST_PASSPHRASE_BYTES + 1)
    else:
        secret = os.fsencode(BackupVariables.read().backup_key)
    if len(secret) > _MOST_PASSPHRASE_BYTES:
        raise Refused(f"the passphrase is over the limit of {_MOST_PASSPHRASE_BYTES:,} bytes")
    # An editor may add a byte-order mark or a line's end, and the key must not depend on that.
    secret = secret.removeprefix(b"\xef\xbb\xbf").strip()
    if len(secret) < LEAST_PASSPHRASE_BYTES:
        raise Refused(
            f"a backup needs a passphrase of at least {LEAST_PASSPHRASE_BYTES} characters, "
            "in BARDO_BACKUP_KEY or in a file named by --key-file"
        )
    return secret


def back_up(link: Link, store: Store, secret: bytes) -> Saved:
    library, chain, last = Library(link), Chain(store, secret, create=True), None
    # The whole chain is read first, because a segment added to a broken one could never be recovered.
    for segment in chain.segments():
        last = segment
    after, saved, afresh = 0, 0, False
    if last is not None:
        reached = _page(last, store)
        now = library.changes(reached.through)
        if now.library == reached.library and now.through >= reached.through:
            afresh = library_erased_after(link, reached.through)
            after = 0 if afresh else reached.through
        else:
            forgotten = Forgotten(link)
            _check_continues(library, chain, store, forgotten)
            afresh = forgotten.any
    for page in _pages(library, after):
        if page.holdings or (last is not None and reached.more and not saved):
            chain.append(zlib.compress(Page(**dict(page), afresh=(afresh and not saved) or None).to_json()))
            saved += len(page.holdings)
    chain.finish()
    return Saved(saved, chain.length)


def _pages(library: Library, after: int) -> Iterator[Changes]:
    while True:
        page = library.changes(after)
        yield page
        if not page.more:
            return
        after = page.through


def _check_continues(library: Library, chain: Chain, store: Store, forgotten: Forgotten) -> None:
    """A Library with another log, such as a recovered one, may continue the chain if it has all of its entries."""
    missing: set[str] = set()
    for page in (_page(segment, store) for segment in chain.segments()):
        if page.afresh:
            missing.clear()
        missing |= {held.key for held in page.holdings if held.entry and not forgotten.withholds(held)}
    for changes in _pages(library, 0):
        missing -= {held.key for held in changes.holdings}
    if missing:
        raise Refused(
            f"{store.name} is the backup of another Library, and this one lacks {len(missing):,} of its entries; "
            "recover from it first, or back up to another place"
        )


def _page(segment: bytes, store: Store) -> Page:
    try:
        return Page.model_validate_json(zlib.decompress(segment))
    except (ValidationError, zlib.error):
        raise Refused(f"the backup in {store.name} was written by a version of Bardo that this cannot read") from None


class Unpacked:
    """All of a backup, decrypted and checked, with the latest state of each holding waiting on disk."""

    def __init__(self, store: Store, secret: bytes, spool: Spool) -> None:
        self._spool = spool
        self.complete = True
        entries: dict[str, int] = {}
        others: dict[str, int] = {}
        chain = Chain(store, secret, create=False)
        for segment in chain.segments():
            page = _page(segment, store)
            self.complete = not page.more
            if page.afresh:
                entries, others = {}, {}
            for held in page.holdings:
                (entries if held.entry and not held.entry.erased else others)[held.key] = spool.put(held.to_json())
        self.entries, self.segments = len(entries), chain.length
        # Bundles and conflicts name entries, so those go first.
        self._places = [*entries.values(), *others.values()]

    def send(self, library: Library) -> bool:
        return library.recover(Holding.model_validate_json(self._spool.get(place)) for place in self._places)
