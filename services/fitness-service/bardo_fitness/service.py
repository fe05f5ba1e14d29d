"""What fitness listens to."""

from collections.abc import Iterator, Sequence

from bardo_contracts.base import Event
from bardo_contracts.fitness import (
    DeclineCleared,
    DeclineWarned,
    EndReached,
    ListScores,
    Scores,
    ScoringBegan,
    ScoringRetuned,
    StudyScored,
    TicksScored,
)
from bardo_contracts.intake import EndRequested, LifeOpened, SettingsApplied, StudyAdmitted, TicksAdmitted
from bardo_fitness import scorecard
from bardo_fitness.scorecard import Scorecard
from bardo_runtime import Context, Environment, Service


def _by_tenth(cards: Sequence[Scorecard]) -> dict[str, int]:
    counts = [0] * 10
    for card in cards:
        counts[min(9, max(0, int(card.figures.fitness * 10)))] += bool(card.totals.ticks)
    return {f"{tenth / 10:.1f}": count for tenth, count in enumerate(counts)}


def build(environment: Environment) -> Service[Scorecard]:
    service = Service("fitness", Scorecard, partitioned=True)
    service.fold(ScoringBegan, ScoringRetuned, TicksScored)(scorecard.evolve)
    service.announce(DeclineWarned, DeclineCleared)
    service.gauge("golems_by_fitness", "Scored golems, living or dead, in each tenth.", _by_tenth, by="band")

    @service.on(LifeOpened)
    def begin(context: Context[Scorecard], opened: LifeOpened) -> Iterator[Event]:
        yield ScoringBegan(**dict(opened))

    @service.on(SettingsApplied)
    def retune(context: Context[Scorecard], applied: SettingsApplied) -> Iterator[Event]:
        yield ScoringRetuned(**dict(applied))

    @service.on(StudyAdmitted)
    def pass_on(context: Context[Scorecard], study: StudyAdmitted) -> Iterator[Event]:
        yield StudyScored(**dict(study))

    @service.on(TicksAdmitted)
    def score(context: Context[Scorecard], admitted: TicksAdmitted) -> list[Event]:
        return scorecard.score(context.states[admitted.golem], admitted)

    @service.on(EndRequested)
    def reach_end(context: Context[Scorecard], requested: EndRequested) -> Iterator[Event]:
        figures = context.states[requested.golem].figures.model_copy(update={"pending": requested.pending})
        yield EndReached(**dict(requested), figures=figures)

    @service.query(ListScores)
    def list_scores(context: Context[Scorecard], request: ListScores) -> Scores:
        return Scores(golems={golem: scorecard.view(card) for golem, card in context.selected(request).items()})

    return service
