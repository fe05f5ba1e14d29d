"""Holdings as Markdown, in which nothing that a user wrote can become markup."""

import json
import re

from bardo.words import code_span, fence, heading
from bardo_contracts.library import Deposit, LibraryEntry
from bardo_contracts.thanatopsis import Point

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_UNSAFE_IN_YAML = re.compile(r"[<>&`\[\]\x7f-\x9f\u2028\u2029\ufffe\uffff]")


def of_entry(entry: LibraryEntry) -> str:
    front = _front_matter(
        id=entry.id,
        category=entry.category,
        domain=entry.domain,
        status=entry.status,
        scope=entry.scope,
        subject_keys=list(entry.only_for()) or None,
        disputed_by=entry.disputed_by,
        confidence=round(entry.confidence, 4),
        channel=entry.channel,
        golem=entry.origin.golem,
        lineage=None if entry.unrestricted else entry.origin.lineage,
        overturned=entry.overturned and True,
        generation=entry.origin.generation,
        archetype=entry.origin.archetype,
        validations=entry.validations,
        contradictions=entry.contradictions,
        added_at=entry.added_at.isoformat(),
        tags=entry.tags,
    )
    return f"{front}\n\n{_block(entry.content)}\n"


def of_deposit(deposit: Deposit) -> str:
    obituary, advice = deposit.obituary, deposit.obituary.recommendation
    parts = [
        _front_matter(
            golem=obituary.golem,
            lineage=obituary.of.lineage,
            generation=obituary.of.generation,
            archetype=obituary.of.archetype,
            event=deposit.event,
            overturned=deposit.overturned,
            deposited_at=deposit.at.isoformat(),
            entries_admitted=len(deposit.admitted),
        ),
        f"# Testament of {_span(obituary.golem)}",
    ]
    if obituary.last_words:
        parts += ["## Last words", _block(obituary.last_words)]
    for name, points in obituary.reflection:
        parts += [f"## {heading(name)}", "\n".join(map(_point, points)) or "Nothing on record."]
    if obituary.commentary.prose:
        parts += [f"## Commentary by the model {_span(obituary.commentary.model or 'unnamed')}"]
        parts += [_block(obituary.commentary.prose)]
    if obituary.commentary.failure:
        parts += ["## No commentary", _block(obituary.commentary.failure)]
    parts += [f"## Recommendation: {advice.choice} (graded {advice.grade})", _block(advice.why)]
    return "\n\n".join(parts) + "\n"


def _point(point: Point) -> str:
    sources = ", ".join(_span(source) for source in (point.entry, *point.events) if source)
    return f"- {_span(point.text)}" + (f" ({sources})" if sources else "")


def _front_matter(**fields: object) -> str:
    return "\n".join(
        ["---", *(f"{name}: {_yaml(value)}" for name, value in fields.items() if value is not None), "---"]
    )


def _yaml(value: object) -> str:
    """Markup is escaped too, for viewers that take front matter for Markdown."""
    if isinstance(value, list):
        return f"[{', '.join(map(_yaml, value))}]"
    return _UNSAFE_IN_YAML.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(value, ensure_ascii=False))


def _block(text: str) -> str:
    ticks = fence(text, 3)
    return f"{ticks}text\n{_visible(text)}\n{ticks}"


def _span(text: str) -> str:
    return code_span(_visible(" ".join(text.split())))


def _visible(text: str) -> str:
    """Escapes control characters, so that printing the file cannot send commands to a terminal."""
    return _CONTROL.sub(lambda found: f"\\x{ord(found[0]):02x}", text.replace("\r\n", "\n"))
