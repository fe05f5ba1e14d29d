"""Whether a new lesson contradicts old ones. Callers record the answer, so this may change between releases."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

from bardo_contracts.variables import ModelVariables
from bardo_models.chat import ModelFailed
from bardo_models.contradictions.comparison import Relation, relation

__all__ = ["Finding", "contradicted"]

logger = logging.getLogger("bardo")
WORDS = "words"


class Finding(NamedTuple):
    indexes: list[int]
    """Of the old lessons that the new one contradicts."""
    by: str
    """`words`, or the name of the model that was asked."""


def contradicted(new: str, olds: Sequence[str]) -> Finding:
    """With the model that BARDO_DISPUTES names, if any. If that fails, the words alone decide."""
    relations = [relation(old, new) for old in olds]
    clear = [index for index, it in enumerate(relations) if it is Relation.CONTRADICTS]
    unclear = [index for index, it in enumerate(relations) if it is Relation.UNCLEAR]
    # Most lessons end here, and reading the variables costs more than comparing them did.
    if not (clear or unclear):
        return Finding([], WORDS)
    model = ModelVariables.read().disputes.strip()
    try:
        if model.casefold() == "llm" and (asked := sorted(clear + unclear)):
            from bardo_models.contradictions import llm

            found, name = llm.contradicted(new, [olds[index] for index in asked])
            return Finding([asked[index] for index in found], name)
        if model.casefold() not in ("", "llm", "off") and unclear:
            from bardo_models.contradictions import nli

            found = nli.contradicted(model, new, [olds[index] for index in unclear])
            return Finding(sorted(clear + [unclear[index] for index in found]), model)
    except ModelFailed as error:
        logger.warning("disputes were looked for without a model: %s", error)
    return Finding(clear, WORDS)
