"""The clade-wide part of scoring: golems that decline together point to a shared cause."""

from bardo_contracts.base import Event, GolemEvent, Model, Request
from bardo_contracts.fitness import Span
from bardo_contracts.values import TickId


class BirthSighted(GolemEvent):
    """The lookout counts one more golem."""

    TYPE = "lookout.birth-sighted"


class DeclineSighted(GolemEvent):
    """The lookout remembers a decline warning."""

    TYPE = "lookout.decline-sighted"

    span: Span


class DeathSighted(GolemEvent):
    """The lookout stops counting a golem from this point."""

    TYPE = "lookout.death-sighted"

    last: dict[str, float]
    """Its last tick, on each axis of a span."""


class ReturnSighted(GolemEvent):
    """The lookout counts a reinstated golem again."""

    TYPE = "lookout.return-sighted"


class CladeDropped(Event):
    """Most of the clade declined at once. Suspect the outcome feed or the world before the golems."""

    TYPE = "lookout.clade-dropped"

    golems: list[str]
    of: int
    tick: TickId
    span: Span


class Drops(Model):
    drops: list[CladeDropped]


class ListDrops(Request[Drops]):
    """The latest clade-wide drops."""

    TYPE = "lookout.list"
    REPLY = Drops
