"""The commands of `bardo access`. They work on a folder of secrets, and need no server."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from bardo_cli.session import Session, command
from bardo_cli.text import say
from bardo_contracts.access import MAX_TOKEN_CHARS, Role, grant_of

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The folder of secrets.")]


def register(group: typer.Typer) -> None:
    for function in (init, token, revoke):
        command(group, function)


def init(
    session: Session,
    folder: Folder,
    hosts: Annotated[
        list[str] | None, typer.Option("--host", help="A name or address of NATS or the gateway, for TLS.")
    ] = None,
) -> None:
    """Make a clade's keys, tokens, passwords and certificates. Repeat it to add a clade or a host."""
    from bardo_operations.access.keyring import Keyring

    keyring, clade = Keyring(folder), session.place.clade
    keyring.prepare(clade, hosts or [])
    document = {"clade": clade, "secrets": str(keyring.of_clade(clade)), "nats": str(folder / "nats")}

    def show() -> None:
        say(f"The secrets of the clade {clade} are in {document['secrets']}, and those of NATS in {document['nats']}.")
        say(f"Keep {folder / 'operator.key'} and {folder / 'ca.key'} off the servers.")

    session.answer(document, show)


def token(
    session: Session,
    folder: Folder,
    role: Annotated[Role, typer.Option(help="What its holder may do.")] = "agent",
    golem: Annotated[str | None, typer.Option(help="The one golem that an agent may act as.")] = None,
    name: Annotated[str, typer.Option(help="Who holds it. [default: the golem or the role]")] = "",
    days: Annotated[float, typer.Option(min=0, max=36_500, help="0 lasts until it is revoked.")] = 0,
) -> None:
    """Print a new token. It works at once, over NATS and HTTP."""
    from bardo_operations.access.keyring import Keyring

    minted = Keyring(folder).mint(session.place.clade, role, golem, name, days)
    grant = grant_of(minted)
    session.note(f"note: to revoke it, keep its id: {grant.id}")
    session.answer(dict(grant) | {"token": minted}, lambda: print(minted))


def revoke(
    session: Session,
    folder: Folder,
    token_id: Annotated[str, typer.Argument(metavar="ID", help="A token's id, or - to read the token itself.")],
) -> None:
    """Add a token to the account's revocations. NATS and the gateway must then be given the changed files."""
    from bardo_operations.access.keyring import Keyring

    clade = session.place.clade
    if token_id == "-":
        grant = grant_of(sys.stdin.read(MAX_TOKEN_CHARS + 2).strip())
        token_id, clade = grant.id, grant.clade
    changed = Keyring(folder).revoke(clade, token_id)
    advice = f"Give NATS nats/auth.conf and reload it, and give the gateway clades/{clade}/account.jwt."
    session.answer({"changed": changed}, f"Revoked. {advice}" if changed else "It was revoked already.")
