"""How much better than its golem each understudy did on each tick."""

from collections.abc import Iterator
from typing import Any

from bardo_contracts.ticks import DEFAULT_DIMENSION
from bardo_fitness.measuring import Batch
from bardo_fitness.yardstick import Yardstick


def by_tick(yardsticks: dict[str, Yardstick], batch: Batch) -> Iterator[tuple[int, dict[str, float]]]:
    """The ticks on which some understudy differs. One that reported nothing for a tick has no part in it."""
    ticks, understudies = batch.ticks, batch.ticks.understudies or {}
    names = [dimension.name for dimension in batch.dimensions] or [DEFAULT_DIMENSION]
    columns = {name: [(who, cells[name]) for who, cells in understudies.items() if name in cells] for name in names}
    for name in names:
        yardsticks.setdefault(name, Yardstick())
    own = {d.name: (d.weight, batch.cells("predicted", d), batch.cells("actual", d)) for d in batch.dimensions}
    for i in range(len(ticks.tick)):
        given = {name: {who: cells[i] for who, cells in columns[name] if cells[i] is not None} for name in names}
        found: dict[str, float] = {}
        if not batch.dimensions:
            found = _of_results(yardsticks[DEFAULT_DIMENSION], batch, i, given[DEFAULT_DIMENSION])
        total = sum(weight for weight, _, actual in own.values() if actual[i] is not None)
        for name, (weight, predicted, actual) in own.items():
            if actual[i] is not None and given[name]:
                for who, gap in yardsticks[name].gaps(batch.scale, predicted[i], actual[i], given[name]).items():
                    found[who] = found.get(who, 0.0) + gap * weight / total
        if any(found.values()):
            yield i, found


def _of_results(yardstick: Yardstick, batch: Batch, i: int, theirs: dict[str, Any]) -> dict[str, float]:
    own: Any = (batch.ticks.score or batch.ticks.pnl or ())[i]
    if batch.ticks.score:
        return {name: score - own for name, score in theirs.items()}
    if batch.scale == "win_rate":
        return {name: float((pnl > 0) - (own > 0)) for name, pnl in theirs.items()}
    return yardstick.scaled({name: pnl - own for name, pnl in theirs.items()})
