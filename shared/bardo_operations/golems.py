"""Births, successions and what the dead leave, where that takes more than one call of the client."""

from collections.abc import Sequence
from typing import NamedTuple

from bardo import Birth, Clade, Equip, GolemStatus, Refused, Testament
from bardo.link import Link, in_parts
from bardo.testaments import read_progress
from bardo_contracts.library_requests import Filter, Find, Found
from bardo_contracts.succession import ListRegistrations
from bardo_contracts.thanatopsis import Progress
from bardo_contracts.values import checked_id, quoted

_IDS_AT_ONCE = 2_000


class Remains(NamedTuple):
    birth: Birth
    status: GolemStatus
    progress: Progress
    admitted: int
    """How many of the testament's entries are in the Library."""


def unused_id(link: Link, name: str) -> str:
    """Returns `name`, and refuses it if a golem has it already."""
    if link.send(ListRegistrations(), checked_id(name)).golems:
        raise Refused(f"a golem {quoted(name)} exists already")
    return name


def equipment(
    link: Link, budget_tokens: int, bundle: str | None, include: Sequence[str] | None, exclude: Sequence[str] | None
) -> Equip:
    """What a newborn is to get from the Library. An entry may be named by the start of its id."""
    library = Clade(link).library
    included, excluded = ([library.show(name).entry.id for name in names or ()] for names in (include, exclude))
    return Equip.checked(budget_tokens=budget_tokens, bundle=bundle, include=included, exclude=excluded)


def remains(link: Link, golem: str) -> Remains:
    """A dead golem, with its testament or the deadline for its last words."""
    dead = Clade(link).attach(golem)
    progress = read_progress(link, dead.birth)
    kept = [entry.id for entry in progress.testament.entries] if progress.testament else []
    return Remains(dead.birth, dead.status(), progress, len(in_library(link, kept)))


def in_library(link: Link, ids: Sequence[str]) -> set[str]:
    """Those of these entries that the Library holds."""

    def find(part: Sequence[str]) -> Found:
        return link.transport.request("library.0", Find(where=Filter(ids=list(part)), limit=len(part)))

    link.settle(through="library")
    return {entry.id for found in in_parts(ids, find, _IDS_AT_ONCE) for entry in found.entries}


def written_testament(link: Link, birth: Birth) -> Testament:
    """Unlike `Clade.testament`, this neither waits for last words nor cuts them short, so a reader may ask."""
    progress = read_progress(link, birth)
    if progress.testament:
        return progress.testament
    if progress.deadline is None:
        raise Refused(f"{quoted(birth.golem)} is alive, and has no testament yet", "alive")
    until = progress.deadline.isoformat(timespec="seconds")
    raise Refused(f"{quoted(birth.golem)} may give last words until {until}; empty ones end the wait", "dying")
