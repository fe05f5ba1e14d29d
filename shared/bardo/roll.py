"""A fleet's roll of the services beyond the core. Their stores may be anywhere, so each says that it exists."""

import asyncio
from collections.abc import Mapping
from contextlib import closing, suppress

from bardo.clade import open_link
from bardo.place import Place
from bardo_contracts.errors import BardoError, Refused
from bardo_contracts.runtime import Enrol, Head
from bardo_runtime.transport import Transport

_KEEPER = "succession.0"
_TIMEOUT_S = 1
_AGAIN_S = 30


def roll_of(transport: Transport) -> dict[str, bool] | None:
    """Whether each enrolled service is partitioned. None on a fleet whose release keeps no roll."""
    with suppress(Refused):
        return transport.request(_KEEPER, Head(roll=True)).roll
    return None


def enrol(place: Place, services: Mapping[str, bool]) -> None:
    """A failure is passed over, because a service must start whether or not the roll's keeper is up."""
    with suppress(BardoError), closing(open_link(place, _TIMEOUT_S).transport) as transport:
        if (roll := roll_of(transport)) is not None and services.items() - roll.items():
            transport.request(_KEEPER, Enrol(services=dict(services)))


async def stay_enrolled(place: Place, services: Mapping[str, bool]) -> None:
    """The keeper may have been down, or may have lost the roll with its snapshots."""
    while True:
        await asyncio.sleep(_AGAIN_S)
        await asyncio.to_thread(enrol, place, services)
