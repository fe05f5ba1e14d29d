"""What an agent reads of its dreams."""

from bardo.link import Link
from bardo_contracts.dreams import Dreams, ReadDreams


def read_dreams(link: Link, golem: str) -> Dreams:
    link.settle(golem, through="dreamt")
    return link.send(ReadDreams(), golem)


class Dreamer:
    _link: Link
    id: str

    def dreams(self) -> Dreams:
        """Where its record shows it to be reliably wrong or right, its journal, and any directives of its stage."""
        return read_dreams(self._link, self.id)
