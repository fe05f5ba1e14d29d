"""Reads a testament, or how far it has got."""

from bardo.link import Link
from bardo_contracts.daimon import ReadArc
from bardo_contracts.succession import Birth
from bardo_contracts.thanatopsis import Progress, ReadTestament


def read_progress(link: Link, birth: Birth, *, with_arc: bool = True) -> Progress:
    """It neither waits for last words nor ends the wait for them. The daimon's arc is added as annotations."""
    link.settle(birth.golem, through="thanatopsis")
    progress = link.send(ReadTestament(), birth.golem)
    if not ((testament := progress.testament) and with_arc and birth.settings.affect.enabled):
        return progress
    link.settle(birth.golem, through="daimon")
    arc = link.send(ReadArc(age=testament.death.age), birth.golem)
    thirds = {f"{name}_pleasure": level for name, level in arc if isinstance(level, float)}
    annotated = testament.model_copy(update={"annotations": testament.annotations | {"arc": arc.narrative} | thirds})
    return progress.model_copy(update={"testament": annotated})
