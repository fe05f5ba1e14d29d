"""The decisions of earlier releases, which audits still need."""

from bardo_contracts.playbook import LEFT_OUT
from bardo_contracts.thanatopsis import Proceed, TestamentWritten
from bardo_runtime import Context, Outcome
from bardo_thanatopsis import phases
from bardo_thanatopsis.phases import Dying


def proceed(context: Context[Dying], step: Proceed) -> Outcome:
    """A playbook that was cut did not say so."""
    events = phases.proceed(context.state, step, context.time)
    return Outcome([_silently_cut(event) if isinstance(event, TestamentWritten) else event for event in events])


def _silently_cut(written: TestamentWritten) -> TestamentWritten:
    playbook = written.testament.playbook.partition(f"\n{LEFT_OUT}")[0]
    testament = written.testament.model_copy(update={"playbook": playbook})
    testament = testament.model_copy(update={"checksum": testament.computed_checksum()})
    return written.model_copy(update={"testament": testament})
