"""What golems know, what they leave, and where a lesson has been."""

from typing import Annotated

import typer

from bardo import Clade, Memory, Testament
from bardo.reasons import when, why
from bardo.words import heading
from bardo_cli.options import Golem
from bardo_cli.session import Session
from bardo_cli.text import counted, say, table

_ENTRIES_SHOWN = 15


def grimoire(
    session: Session,
    golem: Golem,
    recall: Annotated[str | None, typer.Option(metavar="QUERY", help="Only what it would recall for this.")] = None,
    budget: Annotated[int, typer.Option(min=1, metavar="TOKENS", help="For --recall.")] = 1_000,
    playbook: Annotated[bool, typer.Option("--playbook", help="The rules that it acts on, as Markdown.")] = False,
) -> None:
    """Show the lessons that a golem holds, or held when it died."""
    with session.link() as link:
        handle = Clade(link).attach(golem)
        book = handle.grimoire()
        memories = book.memories if recall is None else handle.recall(recall, budget).memories

    def show() -> None:
        if playbook:
            return print(book.playbook)
        _memories(memories if recall else sorted(memories, key=lambda memory: -memory.confidence))
        if book.reflection:
            say(f"It was asked to reflect at tick {book.reflection.tick}, and has not.", "yellow")
        return None

    session.answer({"entries": memories, "playbook": book.playbook, "reflection": book.reflection}, show)


def mood(session: Session, golem: Golem) -> None:
    """Show how a golem's outcomes have left it feeling. It must have been born with affect.enabled=true."""
    with session.link() as link:
        felt = Clade(link).attach(golem).mood()

    def show() -> None:
        for line in felt.context.splitlines():
            say(line)
        say(f"Exploration: {felt.exploration:.2f}")
        if felt.flat:
            say(f"Its emotions have gone flat, at {felt.entropy_bits:.2f} bits.", "yellow")
        if felt.override_rate is not None:
            say(f"Its model's appraisals are {felt.trust}: {felt.override_rate:.0%} strayed too far from the rules'.")

    session.answer(felt, show)


def _memories(memories: list[Memory]) -> None:
    if not memories:
        return say("No entries.")
    rows = (
        [
            m.id[:8],
            m.category,
            f"{m.confidence:.2f}",
            f"+{m.validations} -{m.contradictions}",
            f"{m.provenance}, {m.status}",
            m.content[:200],
        ]
        for m in memories
    )
    return table([">id", "category", ">trust", ">evidence", "standing", "lesson"], rows)


def read_testament(
    session: Session,
    golem: Golem,
    now: Annotated[bool, typer.Option("--now", help="Do not wait for the agent's last words.")] = False,
) -> None:
    """Show what a dead golem left: its reflection, its advice and its entries."""
    with session.link() as link:
        left = Clade(link).testament(golem, wait=not now)
    session.answer(left, lambda: _show_testament(left))


def _show_testament(left: Testament) -> None:
    cause = why(left.death, left.figures.decline)
    say(f"{left.golem}, generation {left.of.generation}, died {when(left.death)}: {cause}.", "bold")
    if arc := left.annotations.get("arc"):
        say(f"The arc of its life was {arc}.")
    if left.last_words:
        say(f"Last words: {left.last_words}")
    if left.commentary.prose:
        say(f"In the words of the model {left.commentary.model}: {' '.join(left.commentary.prose.split())}")
    if left.commentary.failure:
        say(f"The model {left.commentary.model} added nothing: {left.commentary.failure}", "yellow")
    for part, points in left.reflection:
        if points:
            say()
            say(heading(part), "bold")
        for point in points:
            say(f"  {point.text} [{', '.join(point.events)}]")
    advice = left.recommendation
    say()
    say(f"It advises: {advice.choice}. {advice.why} Its grade is {advice.grade}.", "bold")
    for name, value in advice.settings.items():
        say(f"  Consider --set {name}={value}")
    say()
    say(f"It kept {len(left.entries):,} of its {left.census.entries:,} entries. Checksum {left.checksum[:16]}.")
    if left.entries:
        _memories(left.entries[:_ENTRIES_SHOWN])
    if more := max(0, len(left.entries) - _ENTRIES_SHOWN):
        say(f"--json has {counted(more, 'more row')}.")


def trace(
    session: Session, entry: Annotated[str, typer.Argument(metavar="ID", help="An entry's id, or its start.")]
) -> None:
    """Follow a lesson from the evidence that made it, through deaths and the Library, to the heirs that tried it."""
    from bardo_audit import trace as tracing

    with session.link() as link:
        found = tracing.trace(link, entry)

    def show() -> None:
        say(f"{found.entry}: {found.content}", "bold")
        rows = (
            (
                step.golem or "",
                step.what,
                "" if step.confidence is None else f"{step.confidence:.2f}",
                step.detail,
                (step.event, "dim"),
            )
            for step in found.steps
        )
        table(["golem", "what", ">trust", "detail", ">event"], rows)

    session.answer(found, show)
