"""What a golem's dreams have found."""

from bardo import Clade, Dreams, dream_words
from bardo_cli.options import Golem
from bardo_cli.session import Session
from bardo_cli.text import say, table
from bardo_contracts.dreams import Dream


def dreams(session: Session, golem: Golem) -> None:
    """Show where a golem is reliably wrong or right, what it still suspects, and its dream journal."""
    with session.link() as link:
        found = Clade(link).attach(golem).dreams()
    session.answer(found, lambda: _show(found))


def _show(found: Dreams) -> None:
    say(dream_words.summary(found), "bold")
    for directive in found.directives:
        say(f"Asked to {directive.action} since age {directive.since_age:,}: {directive.text}", "yellow")
    rows = [
        (str(it.number or ""), it.text or "", dream_words.standing(it), dream_words.feeling(it))
        for it in found.hypotheses
    ]
    if rows:
        table([">#", "finding", "standing", "charge"], rows)
    elif found.enabled:
        say(dream_words.NOTHING_FOUND)
    _journal("Its journal", found.journal)
    if found.inherited:
        _journal(dream_words.legacy_heading(found.inherited), found.inherited.journal)


def _journal(heading: str, journal: list[Dream]) -> None:
    if journal:
        say()
        say(heading, "bold")
        table([">age", "what", "finding"], dream_words.entries(journal))
