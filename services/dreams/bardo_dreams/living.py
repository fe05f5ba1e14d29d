"""Follows a life tick by tick, and dreams at ages that do not depend on how the ticks were batched."""

from collections.abc import Generator, Iterator, Sequence

from bardo_contracts.base import Event
from bardo_contracts.dreams import Dreamt, Mind, Slept, TicksNoted
from bardo_contracts.senescence import Stage
from bardo_dreams import teaching
from bardo_dreams.dreamer import Dreamer, evolve, noted, ticks_to_dream
from bardo_dreams.stretches import Batch


def live(
    dreamer: Dreamer, golem: str, batch: Batch | None, age: int, more_turns: Sequence[tuple[int, Stage]], *, dies: bool
) -> Iterator[Event]:
    """`batch` ends at `age`."""
    mind, count = dreamer.mind, len(batch.losses) if batch else 0
    turns, start, done = [*mind.turns, *more_turns], age - count, 0
    while batch and done < count:
        turn = next((it for it in reversed(turns) if it[0] <= start + done + 1), turns[0])
        same_stage = min((at - start - 1 for at, _ in turns if at > start + done + 1), default=count)
        due = done + ticks_to_dream(mind, turn[1])
        stop = min(due, same_stage, count)
        stretch = batch.stretch(done, stop)
        if stop - done == count < due and not dies:
            yield TicksNoted(golem=golem, stretch=stretch, age=age, turn=turn)
            return
        whole_day = stretch.measure == mind.recent.measure or not mind.awake
        mind, done = noted(mind, stretch, start + stop, turn), stop
        if stop == due and whole_day and not (dies and stop == count):
            mind, dreamer = yield from _sleep(dreamer, golem, mind)
    if dies:
        mind = mind.model_copy(update={"turns": [(age, "dead")]})
        if mind.awake:
            mind, dreamer = yield from _sleep(dreamer, golem, mind)
    yield Slept(golem=golem, mind=mind)


def _sleep(dreamer: Dreamer, golem: str, mind: Mind) -> Generator[Event, None, tuple[Mind, Dreamer]]:
    # NumPy takes a while to import, and every command builds this service.
    from bardo_dreams.dreaming import dream

    assert dreamer.born
    mind, had = dream(mind, dreamer.questions, dreamer.born.origin)
    dreamer = dreamer.model_copy(update={"mind": mind})
    if not dreamer.rewound:
        if had.insights:
            yield Dreamt(golem=golem, dream=had)
        for taught in teaching.teach(dreamer, golem):
            yield taught
            dreamer = evolve(dreamer, taught)
    return mind, dreamer
