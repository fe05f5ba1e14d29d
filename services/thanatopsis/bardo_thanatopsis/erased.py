"""A testament as it is read once text has been erased from it."""

from bardo_contracts.erasure import is_erased
from bardo_contracts.thanatopsis import Reflection, Testament


def without_erased(testament: Testament) -> Testament:
    """Erased lessons are left out. The stored checksum was a hash of their text, so it is worked out anew."""
    if not is_erased(testament.checksum):
        return testament
    kept = {memory.id for memory in testament.entries if not memory.erased}

    def stands(entry: str | None) -> bool:
        return entry is None or entry in kept or not is_erased(entry)

    lines = testament.playbook.split("\n")
    parts = {name: [point for point in points if stands(point.entry)] for name, points in testament.reflection}
    advice = testament.recommendation
    changes = {
        "entries": [memory for memory in testament.entries if not memory.erased],
        "causal_graph": [edge for edge in testament.causal_graph if stands(edge.entry)],
        "hypotheses": list(filter(stands, testament.hypotheses)),
        "playbook": "\n".join(line for line in lines if not line.startswith("- `") or stands(line[3:19])),
        "reflection": Reflection(**parts),
        "recommendation": advice.model_copy(update={"investigate": list(filter(stands, advice.investigate))}),
    }
    shown = testament.model_copy(update=changes)
    return shown.model_copy(update={"checksum": shown.computed_checksum()})
