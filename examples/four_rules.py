"""One simulated agent earns a rule of each kind, over three simulated weeks."""

import random
import time
from collections.abc import Callable, Mapping
from typing import Any

import bardo
from bardo_contracts.traces import RuleKind, Value

chance = random.Random(0)
Case = Mapping[str, Any]


def note() -> Case:
    return {"source": chance.choice(["meeting", "chat"])}


def question() -> Case:
    return {"opens_with": chance.choice(["who decided", "how do I"])}


def pair_of_entries() -> Case:
    return {"topic": chance.choice(["timeline", "style"]), "same_project": True}


def observation() -> Case:
    return {"about": "ownership", "who": f"agent-{chance.randrange(500)}", "what": f"area-{chance.randrange(500)}"}


# Each function stands for a costly call to a model.
def classify(case: Case) -> str:
    return "operational" if case["source"] == "meeting" else chance.choice(["social", "structural"])


def route(case: Case) -> str:
    return "decisions.md" if case["opens_with"] == "who decided" else chance.choice(["howto.md", "faq.md"])


def contradict(case: Case) -> bool:
    return bool(case["topic"] == "timeline" or chance.random() < 0.2)


def condense(case: Case) -> str:
    return f"{case['who']} is responsible for {case['what']}"


WORK: dict[RuleKind, tuple[Callable[[], Case], Callable[[Case], Value], Case]] = {
    "classification_shortcut": (note, classify, {"source": "meeting"}),
    "query_routing": (question, route, {"opens_with": "who decided"}),
    "contradiction_heuristic": (pair_of_entries, contradict, {"topic": "timeline", "same_project": True}),
    "condensation_template": (observation, condense, {"about": "ownership", "who": "agent-900", "what": "area-901"}),
}

with bardo.connect() as clade:
    golem, now, traces = clade.summon("note-taker"), time.time(), []
    for hours_ago in range(21 * 24, 0, -1):
        for kind, (make, think, _) in WORK.items():
            case, when = dict(make()), now - 3_600 * hours_ago
            name = f"{kind} {when}"
            traces.append(bardo.Trace(id=name, task=kind, kind=kind, time=when, attributes=case, decision=think(case)))
    golem.traces(traces)
    for kind, (_make, think, new) in WORK.items():
        decision = golem.decide(kind, new, think, kind=kind)
        while decision.sampled:
            decision = golem.decide(kind, new, think, kind=kind)
        print(f"{kind}: {decision.value!r} by {decision.rule}")
