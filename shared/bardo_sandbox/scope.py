"""The settings that each kind of what-if cannot apply, each with the reason, so that none is passed over silently."""

from collections.abc import Iterable, Mapping
from typing import Any

from bardo_contracts.settings import CLASSIC_ONLY, Settings
from bardo_contracts.tasks import Judge

Scope = Mapping[str, str]
"""By a section or a setting's full name, why it has no effect. The full name wins, and an empty reason means it has."""

_RULES = "no decision traces are read here; `bardo rules sandbox consolidate` tries it on them"
_KNOWLEDGE = "lessons are not followed here; `bardo rules evolve --dry-run --try` tests those that may evolve"
LIVES: Scope = {
    "rules": _RULES,
    "knowledge": _KNOWLEDGE,
    "library": _KNOWLEDGE,
    "affect": "moods are not followed here",
}
REPLAY: Scope = {**LIVES, "intake.silence_hours": "a replay keeps the silences that were recorded"}
EVALUATION: Scope = {"rules": _RULES}
CONSOLIDATION: Scope = {
    **dict.fromkeys(Settings.__pydantic_fields__, "only rules.* settings bear on a consolidation"),
    "rules": "",
    "rules.sample_rate": "the traces show which cases were put to the agent, and that cannot be redone",
    **{
        f"rules.{name}_{end}": "it bounds evolved settings, and a consolidation evolves none"
        for name in ("demurrage", "threshold")
        for end in ("min", "max")
    },
}


def of_judges(judges: Iterable[Judge]) -> Scope:
    """The settings that none of these judges reads."""
    present, unread = set(judges), {"classic": CLASSIC_ONLY, "standard": ["decline.accept_after_ticks"]}
    absent = [judge for judge in unread if present and judge not in present]
    return {
        name: f"only the {judge} judge reads it, and no golem here has that"
        for judge in absent
        for name in unread[judge]
    }


def not_applied(changes: Mapping[str, Any], scope: Scope, before: Iterable[Settings]) -> dict[str, str]:
    """Each change that is out of scope, with the reason. One that equals all the settings `before` it is no change."""
    distinct = {settings.to_json(): settings for settings in before}.values() if changes else ()
    pairs = [(settings.flat(), settings.changed(changes).flat()) for settings in distinct]
    differing = {name: None for old, new in pairs for name in new if old[name] != new[name]}
    return {name: why for name in differing if (why := scope.get(name, scope.get(name.partition(".")[0])))}
