"""Records what a golem found when it tried entries that the Library has."""

from bardo_contracts.curator import InheritanceTried, Trial
from bardo_contracts.knowledge import Origin
from bardo_contracts.library import EquipOutcome
from bardo_library import evidence, withdrawal
from bardo_library.state import Draft


def record_all(draft: Draft, tried: InheritanceTried, event: str) -> None:
    for trial in tried.trials:
        record(draft, tried.by, trial, event)


def record(draft: Draft, golem: Origin, trial: Trial, event: str) -> None:
    """Its author may withdraw an entry that nobody else has confirmed. Anyone else's retraction contradicts it."""
    entry = draft.get(trial.entry).entry
    if entry is None or entry.status == "deleted":
        return
    confirmed = any(use.outcome == "validated" for name, use in entry.uses.items() if name != golem.golem)
    if trial.retracted and entry.origin.golem == golem.golem and not confirmed:
        withdrawal.tombstone(draft, entry, golem.golem)
        return
    net = -1 if trial.retracted else trial.validations - trial.contradictions
    outcome: EquipOutcome = "validated" if net > 0 else "contradicted" if net < 0 else "pending"
    evidence.judge(draft, entry, golem, outcome, trial.confidence, event)
