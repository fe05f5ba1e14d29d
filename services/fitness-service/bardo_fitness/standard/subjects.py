"""What is watched in a batch: the whole golem, and each rare class, named score, segment and objective."""

from collections.abc import Iterator
from math import log, sqrt

from bardo_contracts.limits import MAX_NAMED_SCORES
from bardo_contracts.objectives import Objective
from bardo_contracts.tasks import EVALUATION
from bardo_fitness.arrays import floats, np
from bardo_fitness.measuring import Batch, Measured
from bardo_fitness.series import averages
from bardo_fitness.standard import objectives
from bardo_fitness.standard.edge import RARE, TOLERANCE
from bardo_fitness.standard.falls import Moment
from bardo_fitness.standard.losses import Scales
from bardo_fitness.standard.memory import NAIVE, WHOLE, Parts, Subject
from bardo_fitness.standard.reference import CLASS, are_too_many
from bardo_fitness.standard.series import SEGMENT, Series, rounded
from bardo_fitness.standard.traffic import Segments, strata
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
        self._classes = measured.labels[0] if self._task == "labels" and len(batch.dimensions) == 1 else None
        own, factors = self.losses.own, segments.factors(batch, regimes, self._classes)
        self.every_tick = self.whole = Series(np.arange(len(own)), own, factors)
        if self._task in ("numbers", "probabilities"):
            self.whole = self.every_tick.where(~np.isnan(own))
        self.strata = strata(factors, len(own))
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

    def others(self, series: Series, start: int, end: int) -> Iterator[tuple[Subject, Series, Terms]]:
        """All but the whole, which is `series`, between two indexes of the batch."""
        overview, classes = self._overview, self._classes
        terms = Terms(self.moment, runs_a_tick=overview.runs_a_tick)
        for name, share in overview.classes.items():
            if classes and (code := classes.book.get(name)):
                sparse = terms._replace(stricter=_easing(share))
                for kind, labels in (("recall", classes.actual), ("precision", classes.predicted))[
                    : 1 + (share < RARE)
                ]:
                    yield Subject(kind, name), series.where(labels[start:end] == code, CLASS), sparse
        named = dict(self._named_scores(start, end))
        for name, scores in named.items():
            yield Subject("score", name), scores, terms
        for factor in (factor for factor in series.factors if factor.startswith(SEGMENT)):
            for name, part in series.split(factor).items():
                # An evaluation is a named score too, whose watch would announce the same fall.
                twin = named.get(name.partition("=")[2]) if factor == SEGMENT + EVALUATION else None
                own = part if twin is None else part.where(~np.isin(part.at, twin.at))
                yield Subject("segment", name), own, terms._replace(stricter=_SEGMENTS_STRICTER)
        for objective, part in self.objectives.items():
            yield (
                Subject("objective", str(objective)),
                part.between(start, end),
                self._limited(objectives.limit_of(objective)),
            )
        if self._task in TOLERANCE and (overview.edge.fitness < 1 or str(NAIVE) in overview.warned):
            yield NAIVE, self._against_naive(series), self._limited((1 + TOLERANCE[self._task]) / 2, wary=True)

    def _limited(self, limit: float, *, wary: bool = False) -> Terms:
        return Terms(self.moment, limit, objectives.REACH, objectives.STRICTER, wary, self._overview.runs_a_tick)

    def _named_scores(self, start: int, end: int) -> Iterator[tuple[str, Series]]:
        known, found = self._overview.scores, []
        for name, cells in (self._batch.ticks.scores or {}).items():
            losses = rounded(1 - floats(cells[start:end]))
            series = self.every_tick.part(start, end)._replace(losses=losses).where(~np.isnan(losses))
            found += [(series.at.item(0), name, series)] if len(series.at) else []
        for _, name, series in sorted(found):
            if name not in known and len(known) < MAX_NAMED_SCORES:
                known.append(name)
            if name in known:
                yield name, series

    def _against_naive(self, series: Series) -> Series:
        """A model that tells classes apart may lose to repeating the last outcome. It need only beat chance."""
        edge, baselines = self._overview.edge, (self._batch.ticks.baseline or {}).values()
        least, gains = self.losses.least, self.losses.naive_gains
        strict = (
            self._task == "numbers" or len(self._batch.dimensions) > 1 or (edge.guessing and edge.naive < edge.chance)
        )
        rivals = np.full(len(series.at), edge.chance)
        if gains is not None and (strict or baselines):
            held = strict or [any(cells[i] is not None for cells in baselines) for i in series.at.tolist()]
            rivals = np.where(held, 1 - gains[series.at] if least is None else least[series.at], rivals)
        self._overview.rival_lately = averages(self._overview.rival_lately, 0.02, rivals).item(-1)
        return Series(series.at, rounded((1 + series.losses - rivals) / 2), {})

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
