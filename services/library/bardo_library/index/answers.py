"""Answers questions from the record alone. Each claim carries the id of an entry or an event."""

import shlex
from datetime import datetime
from sqlite3 import Connection
from typing import TYPE_CHECKING

from bardo.words import counted, heading, shortened
from bardo_contracts.library import LibraryEntry
from bardo_contracts.library_requests import Answer, Filter, Find, Recommend
from bardo_library.index import health, holdings, search, shortlist
from bardo_library.index.questions import Question

if TYPE_CHECKING:
    from bardo_library.index.vectors import Vectors

_SHOWN = 10
_LINE_CHARS = 300


def golems(db: Connection) -> list[str]:
    rows = db.execute(
        "SELECT DISTINCT golem FROM entries WHERE golem IS NOT NULL "
        "UNION SELECT substr(key, length('testament/') + 1) FROM holdings "
        "WHERE key > 'testament/' AND key < 'testament0'"
    )
    return [golem for (golem,) in rows if golem]


def answer(db: Connection, vectors: "Vectors | None", question: Question, now: datetime) -> Answer:
    match question.kind:
        case "knowledge":
            return _knowledge(db, vectors, question)
        case "most_validated":
            return _most_validated(db, vectors, question)
        case "golem":
            return _golem(db, question)
        case "bundle":
            return _bundle(db, vectors, question)
        case "growth":
            return _growth(db, question, now)
        case "delete":
            return _delete(db, question)


def _knowledge(db: Connection, vectors: "Vectors | None", question: Question) -> Answer:
    found = search.by_relevance(db, vectors, Find(query=question.topic, where=_active(question), limit=_SHOWN))
    sources = sorted({entry.origin.golem for entry in found.entries if entry.origin.golem})
    if found.entries:
        head = f"The closest to “{question.topic}”" + (f", learned by {', '.join(sources)}:" if sources else ":")
    else:
        head = f"The Library holds nothing about “{question.topic}”."
    return _answer(question, [head, *map(_line, found.entries), *filter(None, [found.note])], found.entries)


def _most_validated(db: Connection, vectors: "Vectors | None", question: Question) -> Answer:
    if question.topic:
        found = search.by_relevance(db, vectors, Find(query=question.topic, where=_active(question), limit=50))
    else:
        found = search.in_order(db, Find(where=_active(question), order="validations", limit=_SHOWN), answering=True)
    entries = sorted((entry for entry in found.entries if entry.validations), key=lambda e: -e.validations)[:_SHOWN]
    what = f"{question.category.replace('_', ' ')} entries" if question.category else "entries"
    lines, events = [f"The most validated {what}:" if entries else f"No {what} have been validated yet."], []
    for entry in entries:
        uses = [(golem, use.event) for golem, use in entry.uses.items() if use.outcome == "validated"][-5:]
        lines.append(_line(entry))
        if uses:
            lines.append(
                "  Validated by " + ", ".join(f"{golem} [{event}]" if event else golem for golem, event in uses)
            )
        events += [event for _, event in uses if event]
    return _answer(question, lines, entries, events)


def _golem(db: Connection, question: Question) -> Answer:
    found = search.in_order(db, Find(where=Filter(golem=question.golem), limit=_SHOWN), answering=True)
    held = holdings.holding(db, f"testament/{question.golem}")
    lines, events = [f"The Library has no testament from {question.golem}."], []
    if held and (deposit := held.deposit):
        obituary, events = deposit.obituary, [deposit.event]
        lines = [f"{question.golem} left a testament [{deposit.event}], with {_count(len(deposit.admitted))} admitted."]
        if deposit.overturned:
            lines.append("Corrected outcomes have since overturned that death.")
        if obituary.last_words:
            lines.append(f"Last words: {shortened(obituary.last_words, _LINE_CHARS)}")
        for name, points in obituary.reflection:
            for point in points[:2]:
                sources = [source for source in (point.entry, *point.events[:2]) if source]
                cited = "".join(f" [{source}]" for source in sources)
                lines.append(f"{heading(name)}: {shortened(point.text, _LINE_CHARS)}{cited}")
                events += sources
    if found.entries:
        lines += [
            f"It was the first to learn {_count(found.total or 0)}. The most trusted:",
            *map(_line, found.entries),
        ]
    else:
        lines.append("No entry in use began with it.")
    return _answer(question, lines, found.entries, events)


def _bundle(db: Connection, vectors: "Vectors | None", question: Question) -> Answer:
    loadout = shortlist.recommend(db, vectors, Recommend(archetype=question.archetype, strategy=question.topic))
    lines = [f"A new {question.archetype} would get {_count(len(loadout.chosen))}, in {loadout.tokens:,} tokens."]
    shown: list[LibraryEntry] = []
    for tier in ("essential", "recommended", "optional"):
        if ids := [pick.entry.id for pick in (*loadout.chosen, *loadout.optional) if pick.tier == tier]:
            entries = holdings.entries(db, ids[:_SHOWN])
            lines += [f"{tier.capitalize()} ({len(ids):,}):", *map(_line, entries)]
            shown += entries
    name = question.bundle or f"{question.archetype[:190]}-starter"
    options = ["--archetype", question.archetype]
    # A name that starts with a hyphen would be read as an option.
    arguments = [*options, "--", name] if name.startswith("-") else [name, *options]
    return _answer(question, lines, shown, command=["bundle", "create", *arguments] if loadout.chosen else None)


def _growth(db: Connection, question: Question, now: datetime) -> Answer:
    since, state = question.since or now, health.health(db, now, None)
    recent = (f"{health.HELD} AND added >= ?", since.timestamp())
    channels, domains = health.tally(db, "channel", *recent), health.tally(db, "domain", *recent)
    lines = [
        f"Since {since.date()} the Library has gained {_count(sum(channels.values()))}, and holds {state.entries:,}."
    ]
    if channels:
        lines += [f"By source: {_tallied(channels)}.", f"By domain, of {len(domains):,}: {_tallied(domains)}."]
    if state.mean_confidence is not None:
        lines.append(f"The mean confidence is {state.mean_confidence:.2f}.")
    newest = search.in_order(db, Find(where=Filter(since=since), order="added", limit=5), answering=True).entries
    lines += [state.verdict, *(["The newest:", *map(_line, newest)] if newest else [])]
    return _answer(question, lines, newest)


def _delete(db: Connection, question: Question) -> Answer:
    # The command deletes all of a golem's entries, which would be more than was asked for.
    if not question.golem or question.topic or question.category:
        advice = "Nothing was deleted. Name one golem to delete all it learned, or search and delete entries by id."
        return _answer(question, [advice], [])
    where = Filter(golem=question.golem, statuses=["active", "quarantined", "superseded", "merged", "archived"])
    found = search.in_order(db, Find(where=where, limit=_SHOWN))
    if not found.entries:
        return _answer(question, [f"The Library holds nothing from {question.golem}."], [])
    head = f"Nothing was deleted. Confirming would delete {_count(found.total or 0)} from {question.golem}, such as:"
    command = ["delete", "--golem", question.golem, "--yes"]
    return _answer(question, [head, *map(_line, found.entries)], found.entries, command=command)


def _answer(
    question: Question,
    lines: list[str],
    entries: list[LibraryEntry],
    events: list[str] | None = None,
    command: list[str] | None = None,
) -> Answer:
    return Answer(
        kind=question.kind,
        text="\n".join(lines),
        citations=list(dict.fromkeys([*(entry.id for entry in entries), *(events or [])])),
        entries=entries,
        next_step=shlex.join(["bardo", "library", *command]) if command else None,
    )


def _active(question: Question) -> Filter:
    return Filter(golem=question.golem, category=question.category, statuses=["active"])


def _line(entry: LibraryEntry) -> str:
    facts = [entry.category.replace("_", " "), f"confidence {entry.confidence:.2f}"]
    facts += [f"validated by {entry.validations:,}"] if entry.validations else []
    facts += [f"contradicted by {entry.contradictions:,}"] if entry.contradictions else []
    facts += [f"disputed by {', '.join(entry.disputed_by)}"] if entry.disputed_by else []
    facts += [] if entry.unrestricted else [f"only for its {entry.scope}"]
    facts += [f"from {entry.origin.golem}"] if entry.origin.golem else []
    return f"- {shortened(entry.content, _LINE_CHARS)} ({', '.join(facts)}) [{entry.id}]"


def _count(entries: int) -> str:
    return counted(entries, "entry")


def _tallied(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in list(counts.items())[:_SHOWN])
