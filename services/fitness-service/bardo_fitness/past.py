"""Decisions of earlier releases. They run only when an audit recomputes a history that was made with them."""

from collections.abc import Iterator

from bardo_contracts.base import Event
from bardo_contracts.fitness import EndReached, ScoringBegan, ScoringRetuned, StudyScored
from bardo_contracts.intake import EndRequested, LifeOpened, SettingsApplied, StudyAdmitted, TicksAdmitted
from bardo_fitness import scorecard
from bardo_fitness.scorecard import Scorecard
from bardo_runtime import Context, Service


def register(service: Service[Scorecard]) -> None:
    # Logic 1 stored large batches of scores unpacked.
    service.on(TicksAdmitted)(lambda context, admitted: scorecard.score(context.states[admitted.golem], admitted))
    # It copied each turning point into this log, where later logic marks it.
    service.on(LifeOpened)(lambda context, opened: [ScoringBegan(**dict(opened))])
    service.on(SettingsApplied)(lambda context, applied: [ScoringRetuned(**dict(applied))])
    service.on(StudyAdmitted)(lambda context, study: [StudyScored(**dict(study))])

    @service.on(EndRequested)
    def reach_end(context: Context[Scorecard], requested: EndRequested) -> Iterator[Event]:
        figures = context.states[requested.golem].figures.model_copy(update={"pending": requested.pending})
        yield EndReached(**dict(requested), figures=figures)
