"""What is watched in a batch: the whole golem, and each rare class, named score, segment and objective."""

from collections.abc import Iterator
from math import log, sqrt
from typing import Any

from bardo_contracts.limits import MAX_NAMED_SCORES
from bardo_contracts.objectives import Objective
from bardo_fitness.measuring import Batch, Measured
from bardo_fitness.standard import objectives
from bardo_fitness.standard.edge import RARE, TOLERANCE
from bardo_fitness.standard.falls import Moment
from bardo_fitness.standard.losses import Scales
from bardo_fitness.standard.memory import NAIVE, WHOLE, Parts, Subject
from bardo_fitness.standard.reference import CLASS, are_too_many
from bardo_fitness.standard.series import SEGMENT, Series, rounded
from bardo_fitness.standard.traffic import Segments
from bardo_fitness.standard.watch import Terms

_MAX_WATCHED_CLASSES = 8
_SEGMENTS_STRICTER = 1.0
"""Segments are many, and each has its chance to warn falsely."""


class Subjects:
    def __init__(self, parts: Parts, batch: Batch, regimes: list[str] | None, measured: Measured) -> None:
        self._parts, self._batch, self._task, self._overview = parts, batch, parts.task, parts.overview
        # Opening a part is most of the cost of a single tick, so those that would stay empty are left closed.
        scales = Scales() if self._task in ("labels", "score") else parts.part("scales", Scales)
        segments = parts.part("segments", Segments) if batch.ticks.segments else Segments()
        self.losses = scales.losses(self._task, batch, measured)
        classes = self._task == "labels" and len(batch.dimensions) == 1
        factors = segments.factors(batch, regimes, classes=classes)
        own: Any = self.losses.own
        self.every_tick = Series(range(len(own)), own, factors, binary=classes)
        self.whole = self.every_tick.where(loss is not None for loss in own) if None in own else self.every_tick
        self.objectives = {
            it: objectives.series_of(it, parts.weights(it), self._task, batch, self.losses, measured.accuracy)
            for it in map(Objective.parse, batch.settings.objectives or ())
        }

    def moment(self, at: int) -> Moment:
        ticks = self._batch.ticks
        return Moment(ticks.tick[at], self._batch.age + at + 1, ticks.time[at] if ticks.time else None)

    def terms_of_whole(self) -> Terms:
        # Ranks come from ticks that lie apart, so runs of errors hardly show in them.
        return Terms(self.moment, stricter=_easing(self._overview.judged_share), wary=self._task != "probabilities")

    def others(self, start: int, end: int) -> Iterator[tuple[Subject, Series, Terms]]:
        """All but the whole, between two indexes of the batch."""
        batch, overview, series = self._batch, self._overview, self.whole.between(start, end)
        terms = Terms(self.moment, runs_a_tick=overview.runs_a_tick)
        for name, share in overview.classes.items():
            sparse = terms._replace(stricter=_easing(share))
            for kind, side in (("recall", "actual"), ("precision", "predicted"))[: 1 + (share < RARE)]:
                labels = batch.cells(side, batch.dimensions[0])[start:end]
                yield Subject(kind, name), series.where([it == name for it in labels], CLASS), sparse
        for name, scores in self._named_scores(start, end):
            yield Subject("score", name), scores, terms
        for factor in (factor for factor in series.factors if factor.startswith(SEGMENT)):
            for name, part in series.split(factor).items():
                yield Subject("segment", name), part, terms._replace(stricter=_SEGMENTS_STRICTER)
        terms = terms._replace(reach=objectives.REACH, stricter=objectives.STRICTER)
        for objective, part in self.objectives.items():
            limited = terms._replace(limit=objectives.limit_of(objective))
            yield Subject("objective", str(objective)), part.between(start, end), limited
        if self._task in TOLERANCE and (overview.edge.fitness < 1 or str(NAIVE) in overview.warned):
            yield NAIVE, self._against_naive(series), terms._replace(limit=(1 + TOLERANCE[self._task]) / 2, wary=True)

    def _named_scores(self, start: int, end: int) -> Iterator[tuple[str, Series]]:
        known, columns = self._overview.scores, self._batch.ticks.scores or {}
        found = {name: [it is not None for it in scores[start:end]] for name, scores in columns.items()}
        for _, name in sorted((given.index(True), name) for name, given in found.items() if any(given)):
            if name not in known and len(known) < MAX_NAMED_SCORES:
                known.append(name)
            if name in known:
                losses = rounded(1 - score for score in columns[name][start:end] if score is not None)
                yield name, self.every_tick.part(start, end).where(found[name])._replace(losses=losses, binary=False)

    def _against_naive(self, series: Series) -> Series:
        """A model that tells classes apart may lose to repeating the last outcome. It need only beat chance."""
        edge, baselines = self._overview.edge, (self._batch.ticks.baseline or {}).values()
        least, gains = self.losses.least, self.losses.naive_gains
        strict = (
            self._task == "numbers" or len(self._batch.dimensions) > 1 or (edge.guessing and edge.naive < edge.chance)
        )
        rivals: list[Any] = [edge.chance] * len(series.at)
        for n, i in enumerate(series.at) if gains else ():
            if gains and (strict or any(cells[i] is not None for cells in baselines)):
                rivals[n] = least[i] if least else 1 - (gains[i] or 0.0)
        for rival in rivals:
            self._overview.rival_lately += 0.02 * (rival - self._overview.rival_lately)
        gaps = rounded((1 + own - rival) / 2 for own, rival in zip(series.losses, rivals, strict=True))
        return Series(series.at, gaps, {})

    def choose_classes(self) -> None:
        """A class is watched if it is clearly rarer than the commonest, which would hide its collapse."""
        known, watched = self._parts.watch(WHOLE).reference.known.get(CLASS, {}), self._overview.classes
        ticks = sum(count for count, _ in known.values())
        shares = {name: count / ticks for name, (count, _) in known.items()} if not are_too_many(known) else {}
        top = max(shares.values(), default=0.0)
        minor = [name for name, it in shares.items() if top - it > max(0.3 * top, 3 * sqrt((top + it) / ticks))]
        minor.sort(key=lambda name: (name not in watched, -shares[name], name))
        chosen = {name: shares[name] for name in minor[:_MAX_WATCHED_CLASSES]}
        # One with an open warning is watched as before, until it recovers.
        warned = (name for kind, name in map(Subject.parse, self._overview.warned) if kind in ("recall", "precision"))
        self._overview.classes = chosen = dict(sorted((chosen | {name: watched[name] for name in warned}).items()))
        self._parts.drop(*(Subject(kind, name) for name in watched.keys() - chosen for kind in ("recall", "precision")))


def _easing(share: float) -> float:
    """A watch that sees few of the ticks has few chances to warn falsely, and so needs less evidence."""
    return 0.4 * log(max(0.01, share)) if share < 0.5 else 0.0
