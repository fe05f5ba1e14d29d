"""Decisions of earlier releases. They run only when an audit recomputes a history that was made with them."""

from bardo_contracts.intake import Report
from bardo_intake import admission
from bardo_intake.life import Life
from bardo_intake.vocabulary import Vocabulary
from bardo_runtime import Context, Outcome, Service


def register(service: Service[Life]) -> None:
    @service.command(Report)
    def report(context: Context[Life], request: Report) -> Outcome:
        """Logic 1 set no waypoints, and knew no words for "missing", yes or no."""
        life = context.states[context.key].model_copy(update={"vocabulary": Vocabulary(format_1=True)})
        return Outcome(*admission.admit(life, request.ticks, context.history, context.time.timestamp()))
