"""Decisions on events that only fitness's logic 1 wrote, when it copied turning points and did not mark them.

They serve audits, and any such event that was still unread at an upgrade.
"""

from bardo_contracts.fitness import ScoringBegan, ScoringRetuned, StudyScored
from bardo_daimon import feelings, psyche
from bardo_daimon.psyche import Psyche
from bardo_runtime import Context, Service


def _unmarked(context: Context[Psyche]) -> bool:
    return context.followed is not None and context.followed.header.logic == 1


def register(service: Service[Psyche]) -> None:
    service.on(ScoringBegan)(lambda it, began: psyche.attune(it.states, began.birth) if _unmarked(it) else [])
    service.on(ScoringRetuned)(lambda it, retuned: psyche.retune(it.state, retuned.settings) if _unmarked(it) else [])
    service.on(StudyScored)(lambda it, study: feelings.of_study(it.state, study, it.history))
