"""Asks the optional models about a life. It runs outside decisions, and a command records its result."""

from typing import Any

from bardo_contracts.curator import GrimoireSealed
from bardo_contracts.knowledge import Memory
from bardo_contracts.thanatopsis import Commentary
from bardo_models import embeddings
from bardo_models.prose import retell
from bardo_thanatopsis import legacy, review

_INSTRUCTIONS = (
    "These are the recorded facts of a software agent's life. In the first person and under 200 words, tell its "
    "successor what matters."
)
_MOST_EMBEDDED = 200


def consult(sealed: GrimoireSealed) -> Commentary:
    said = retell(_INSTRUCTIONS, review.reflect(sealed).model_dump_json()) or Commentary()
    return said.model_copy(update=_divergence(sealed.memories))


def _divergence(memories: list[Memory]) -> dict[str, Any]:
    """How far the playbook moved. It is too long to embed whole, so the mean of its heuristics stands for it."""
    playbooks = legacy.heuristics([memory for memory in memories if memory.unrestricted])
    if not all(playbooks) or (embedder := embeddings.embedder()) is None:
        return {}
    first, last = (embedder.embed([m.content for m in book[:_MOST_EMBEDDED]]).mean(axis=0) for book in playbooks)
    cosine = float(first @ last / ((first @ first) * (last @ last)) ** 0.5)
    return {"divergence": round(max(0.0, 1 - cosine), 4), "embedding_model": embedder.name}
