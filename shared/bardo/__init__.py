"""The library that agents and owners import. The names in `__all__` are public; the modules are not."""

from bardo.aio import AsyncClade, AsyncGolem, connect_async
from bardo.clade import Clade, connect
from bardo.golem import Golem
from bardo.serving import serve
from bardo.status import CladeStatus, GolemStatus, Lineage
from bardo_contracts.errors import BardoError, Damaged, Refused, Unavailable
from bardo_contracts.intake import Receipt
from bardo_contracts.succession import Birth, Death
from bardo_contracts.ticks import Ticks

__all__ = [
    "AsyncClade",
    "AsyncGolem",
    "BardoError",
    "Birth",
    "Clade",
    "CladeStatus",
    "Damaged",
    "Death",
    "Golem",
    "GolemStatus",
    "Lineage",
    "Receipt",
    "Refused",
    "Ticks",
    "Unavailable",
    "connect",
    "connect_async",
    "serve",
]
