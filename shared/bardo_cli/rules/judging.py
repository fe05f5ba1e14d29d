"""Commands by which the owner proposes, approves and rolls back rules."""

import csv
from typing import Annotated

import typer

from bardo import Clade, Refused
from bardo_cli.rules import views
from bardo_cli.rules.reading import Id
from bardo_cli.session import Session
from bardo_contracts.values import quoted
from bardo_operations.rules.reading import known_golem

Note = Annotated[str, typer.Option("--note", "--reason", help="Why. It goes into the record.")]


def propose(
    session: Session,
    golem: Annotated[str, typer.Argument(help="The golem whose traces will judge it.")],
    task: Annotated[str, typer.Option(metavar="NAME", help="The type of decision.")],
    then: Annotated[str, typer.Option(metavar="DECISION", help="What the rule answers.")],
    when: Annotated[
        list[str] | None,
        typer.Option(metavar="ATTRIBUTE=A,B", help='A condition; all must hold. Write a value with a comma as "A,B".'),
    ] = None,
) -> None:
    """Put a rule of your own through the same gate as a mined one."""
    conditions = _conditions(when or [])
    with session.link() as link:
        rule = Clade(link).rules.propose(known_golem(link, golem), task, conditions, then)
    session.answer(views.document(rule), lambda: views.details(rule, None))


def _conditions(texts: list[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for text in texts:
        name, _, listed = (part.strip() for part in text.partition("="))
        try:
            values = [value.strip() for value in next(csv.reader([listed], skipinitialspace=True, strict=True))]
        except csv.Error:
            values = []
        if not (name and any(values)):
            raise Refused(f"--when takes an attribute and its values, such as queue=web,phone, not {quoted(text)}")
        if name in found:
            raise Refused(f"--when names {quoted(name)} twice; give all its values at once, with commas between")
        found[name] = list(filter(None, values))
    return found


def approve(session: Session, id: Id, note: Note = "") -> None:
    """Grant the compilation, renewal, promotion or setting that is waiting for you."""
    with session.link() as link:
        one = Clade(link).rules.approve(id, note)
    session.answer(views.document(one), lambda: views.summary(one))


def rollback(
    session: Session,
    id: Id,
    level: Annotated[int, typer.Option(min=0, max=2, help="2 only takes a rule out of the prompt.")] = 0,
    note: Note = "",
) -> None:
    """End a rule, decline one that is waiting, or restore a setting."""
    with session.link() as link:
        one = Clade(link).rules.rollback(id, note, level=level)
    session.answer(views.document(one), lambda: views.summary(one))
