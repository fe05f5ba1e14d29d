"""Commands that move knowledge between the Library and files."""

import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated, Literal

import typer

from bardo.library import Filters, Library
from bardo_cli.library.views import admission, entries_counted
from bardo_cli.options import DateOrder, Encoding
from bardo_cli.session import Session
from bardo_cli.text import counted, say
from bardo_contracts.errors import Refused

Where = Annotated[str, typer.Argument(metavar="PLACE", help="A folder, or nats://HOST:PORT/BUCKET.")]
KeyFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A file that holds the passphrase. [default: BARDO_BACKUP_KEY]")
]


def import_file(
    session: Session,
    file: Annotated[
        Path, typer.Argument(help="JSON Lines, CSV, Markdown, a folder of Markdown, a signed bundle, or - for a pipe.")
    ],
    trust: Annotated[
        str | None, typer.Option(metavar="FINGERPRINT", help="Accept only a bundle from this signer.")
    ] = None,
    date_order: DateOrder = None,
    encoding: Encoding = None,
) -> None:
    """Add lessons from a file. All of it is checked before any is stored, and repeating it changes nothing."""
    from bardo_files.lessons.importing import read
    from bardo_operations.library.transfers import import_lessons

    lessons = read(file, trust, date_order, encoding)
    for note in lessons.notes:
        session.note(note)
    with session.link(create=True) as link:
        admitted, bundle = import_lessons(link, lessons)

    def draw() -> None:
        admission(admitted)
        if lessons.signer:
            say(f"Signed by {lessons.signer}." + (f" Kept as the bundle {bundle.name}." if bundle else ""))

    about = {"bundle": bundle and bundle.name, "signer": lessons.signer, "notes": lessons.notes}
    session.answer(dict(admitted) | about, draw)


def export(
    session: Session,
    where: Filters,
    out: Annotated[
        Path | None, typer.Option(metavar="PATH", help="A file, or a folder for Markdown. [default: standard output]")
    ] = None,
    form: Annotated[
        Literal["jsonl", "markdown", "csv"] | None,
        typer.Option("--format", help="[default: csv for a .csv file, or else jsonl]"),
    ] = None,
) -> None:
    """Write entries as files that people can read and `import` takes. Deleted entries are never written."""
    from bardo_operations.library import transfers

    out = None if str(out) == "-" else out
    suffix = out.suffix.lower() if out else ""
    if (form == "markdown" and not out) or (suffix == ".md" and not form):
        raise Refused("Markdown is one page for each entry: pass --format markdown --out FOLDER")
    form = form or ("csv" if suffix == ".csv" else "jsonl")
    if session.json and not out and form == "csv":
        raise Refused("standard output cannot hold both CSV and --json; pass --out")
    with session.link() as link:
        entries = transfers.entries_to_export(link, where)
    if not out:
        lines = transfers.export_lines(entries, form)
        session.answer({"exported": len(entries), "entries": entries}, lambda: sys.stdout.buffer.writelines(lines))
        return
    transfers.write_entries(entries, form, out)
    document = {"exported": len(entries), "format": form, "out": out}
    session.answer(document, lambda: say(f"Wrote {entries_counted(len(entries))} to {out}."))


def backup(session: Session, place: Where, key_file: KeyFile = None) -> None:
    """Add what has changed to an encrypted backup, after checking what is already there."""
    from bardo_operations.backup import backups, stores

    secret = backups.passphrase(key_file)
    with session.link() as link, closing(stores.open_store(place, writing=True)) as store:
        saved = backups.back_up(link, store, secret)
    text = f"Saved {counted(saved.saved, 'change')}." if saved.saved else "Nothing has changed."
    session.answer(saved, lambda: say(f"{text} {store.name} holds {counted(saved.segments, 'segment')}."))


def recover(session: Session, place: Where, key_file: KeyFile = None) -> None:
    """Fill the Library from a backup, after checking all of it. What the Library already has stays as it is."""
    from bardo_files.spool import scratch
    from bardo_operations.backup import backups, stores

    secret = backups.passphrase(key_file)
    with scratch() as (_, spool):
        with closing(stores.open_store(place, writing=False)) as store:
            contents = backups.Unpacked(store, secret, spool)
        if not contents.complete:
            session.note("the last backup was cut short, so the changes that it had not reached are missing")
        with session.link(create=True) as link:
            changed = contents.send(Library(link))
    text = f"Recovered from {store.name}, which holds {entries_counted(contents.entries)}."
    session.answer(
        {"entries": contents.entries, "segments": contents.segments, "complete": contents.complete, "changed": changed},
        lambda: say(text if changed else f"The Library already has all that {store.name} holds."),
    )
