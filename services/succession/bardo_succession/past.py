"""Decisions of earlier releases. They run only when an audit recomputes a history that was made with them."""

from collections.abc import Callable
from typing import Any

from bardo_contracts.succession import GolemBorn, Registration
from bardo_runtime import Context, Outcome

Decide = Callable[[Context[Registration], Any], Outcome]


def always_classic(decide: Decide) -> Decide:
    """Under logic 1 there was one judge."""

    def decide_as_then(context: Context[Registration], wish: Any) -> Outcome:
        events = list(decide(context, wish).events)
        for i, event in enumerate(events):
            if isinstance(event, GolemBorn):
                birth = event.birth.model_copy(update={"judge": "classic", "task": None})
                events[i] = event.model_copy(update={"birth": birth})
        return Outcome(events)

    return decide_as_then
