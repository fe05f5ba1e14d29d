"""Keeps a golem's Grimoire in line with what its dreams have confirmed."""

from collections.abc import Iterator, Sequence

from bardo_contracts.dreams import Taught
from bardo_contracts.knowledge import Evidence, Offer
from bardo_dreams.dreamer import Dreamer


def teach(dreamer: Dreamer, golem: str, offers: Sequence[Offer] = ()) -> Iterator[Taught]:
    """Whatever differs from what was last sent, be it after a dream, a correction or a bequest."""
    lessons = [(it, it.lesson, it.judged_age or 0) for it in dreamer.mind.hypotheses if it.lesson]
    confirmed = {lesson.id: (lesson, age) for it, lesson, age in lessons if it.status == "confirmed"}
    settled = {*confirmed, *dreamer.withdrawn}
    refuted = {lesson.id: age for it, lesson, age in lessons if it.status == "refuted" and lesson.id not in settled}
    disowned = [name for name in (dreamer.legacy.withdrawn if dreamer.legacy else ()) if name in dreamer.held]
    retracted = [name for name in dict.fromkeys([*dreamer.standing, *refuted, *disowned]) if name not in settled]
    news = {name: it for name, it in confirmed.items() if dreamer.standing.get(name) != it[1] and not it[0].erased}
    if news or retracted or offers:
        yield Taught(
            golem=golem,
            lessons=[lesson.lesson() for name, (lesson, _) in news.items() if name not in dreamer.standing],
            evidence=[
                *(Evidence(entry=name, verdict="validated", source=_source(it[1])) for name, it in news.items()),
                *(Evidence(entry=name, verdict="contradicted", source=_source(age)) for name, age in refuted.items()),
            ],
            retracted=retracted,
            offers=list(offers),
            standing={name: age for name, (_, age) in confirmed.items()},
        )


def _source(age: int) -> str:
    return f"the dream at age {age}"
