"""Overturned deaths, and the owner's decision to take one back."""

from collections.abc import Iterator
from typing import Any

from bardo_contracts.base import Event
from bardo_contracts.corrections import DeathOverturned, DeathUpheld, GolemReinstated, OverturnRegistered, Reinstate
from bardo_contracts.errors import Refused
from bardo_contracts.runtime import Header
from bardo_contracts.succession import Registration
from bardo_contracts.values import quoted
from bardo_succession.register import Register, find


def evolve(golem: Registration, event: OverturnRegistered | GolemReinstated, header: Header) -> Registration:
    changes: dict[str, Any]
    if isinstance(event, OverturnRegistered):
        death = golem.death and golem.death.model_copy(update={"overturned": None if event.died_seq is None else True})
        changes = {"death": death, "died_seq": event.died_seq}
    else:
        changes = dict.fromkeys(
            ("death", "died_seq", "assessment", *(() if event.successor else ("choice", "successor")))
        )
        changes["reinstated_from"] = [*(golem.reinstated_from or ()), event.death]
    return golem.model_copy(update=changes)


def note(register: Register, event: DeathOverturned | DeathUpheld) -> Iterator[Event]:
    """The owner may have reinstated the golem before this was heard."""
    if register[event.golem].death:
        died_seq = event.died_seq if isinstance(event, DeathOverturned) else None
        yield OverturnRegistered(golem=event.golem, died_seq=died_seq)


def reinstate(register: Register, golem: str, wish: Reinstate) -> list[Event]:
    dead = find(register, golem)
    if dead.death is None:
        return []
    if dead.died_seq is None:
        asked = dead.death.cause in ("owner", "apoptosis", "crash")
        remedy = "it was asked for, so no correction overturns it" if asked else "correct any wrong outcomes first"
        raise Refused(f"the death of {quoted(golem)} is not overturned; {remedy}", "not_overturned")
    heir = _living_heir(register, dead)
    if heir and not wish.keep_successor:
        raise Refused(
            f"{quoted(heir)} has succeeded {quoted(golem)} and is alive. Kill it and reinstate again, "
            "or keep the successor (--keep-successor) and let both live",
            "succeeded",
        )
    return [
        GolemReinstated(
            golem=golem,
            death=dead.death.model_copy(update={"overturned": None}),
            died_seq=dead.died_seq,
            successor=dead.successor if heir else None,
            by=wish.by,
            why=wish.why,
        )
    ]


def _living_heir(register: Register, golem: Registration) -> str | None:
    while golem.successor:
        if (golem := register[golem.successor]).death is None:
            return golem.birth.golem
    return None
