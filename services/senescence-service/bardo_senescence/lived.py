"""Tells the curator of the ticks that matter to a Grimoire. A golem that has none costs it nothing."""

from collections.abc import Iterator, Sequence

from bardo_contracts.base import Event
from bardo_contracts.fitness import TicksScored
from bardo_contracts.senescence import Aged, Citing, Died, Lived, StageChanged
from bardo_senescence.mortal import Mortal

_NEWS_EVERY_TICKS = 50


def lived(mortal: Mortal, scored: TicksScored, turns: Sequence[Event], last: Event) -> Iterator[Lived]:
    """`last` ends the batch, at its final tick or at a death."""
    assert isinstance(last, Aged | Died)
    start, stages = scored.before.ticks, [turn for turn in turns if isinstance(turn, StageChanged)]
    warned = {
        *(age for age in scored.warned or () if age <= last.age),
        *(t.age for t in stages if t.stage == "warning"),
    }
    citings = list(_citings(scored, last.age - start)) if mortal.studies else []
    aged = last.age // _NEWS_EVERY_TICKS > start // _NEWS_EVERY_TICKS
    if warned or citings or (mortal.studies and (turns or aged)):
        yield Lived(
            **scored.place(),
            age=last.age,
            stage=stages[-1].stage if stages else mortal.clock.stage,
            phase=last.clock.phase,
            citings=citings,
            warnings=[(age, scored.tick[age - start - 1]) for age in sorted(warned)],
        )


def _citings(scored: TicksScored, count: int) -> Iterator[Citing]:
    for i, edge in enumerate(scored.edges(count) if scored.cited else ()):
        if scored.cited and (entries := scored.cited[i]):
            pnl = scored.pnl[i] if scored.pnl else None
            yield Citing(age=scored.before.ticks + i + 1, tick=scored.tick[i], entries=entries, edge=edge, pnl=pnl)
