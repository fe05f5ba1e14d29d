"""Compares a golem's last lessons, and any that its death overtook, with the rest. It runs outside decisions."""

from collections import Counter, defaultdict
from itertools import islice

from bardo_contracts.curator import GrimoireSealed
from bardo_contracts.disputes import MOST_COMPARED, Check, asserts, comparable
from bardo_contracts.thanatopsis import Settled
from bardo_models.contradictions import contradicted
from bardo_models.ranking import rarity
from bardo_models.terms import terms

_LATEST_USES = 512


def check(sealed: GrimoireSealed, settled: Settled) -> list[Check]:
    held = {memory.id: memory for memory in sealed.memories}
    last = dict.fromkeys((lesson.identity() for lesson in settled.lessons), sealed.died_at)
    waiting = {name: at for name, at in (sealed.unchecked or {}).items() if name not in last} | last
    uses, checks = defaultdict[str, list[str]](list), []

    def index(name: str) -> None:
        for term in dict.fromkeys(terms(held[name].content)):
            uses[term].append(name)

    for name in (name for name in held if name not in waiting):
        index(name)
    for name, stated in waiting.items():
        if not ((lesson := held.get(name)) and lesson.status in ("active", "archived") and asserts(lesson)):
            continue
        closeness = Counter[str]()
        for term in dict.fromkeys(terms(lesson.content)):
            closeness.update(dict.fromkeys(uses[term][-_LATEST_USES:], rarity(len(uses[term]), len(held))))
        closest = (held[other] for other, _ in closeness.most_common())
        if olds := list(islice((it for it in closest if comparable(lesson, stated, it)), MOST_COMPARED)):
            finding = contradicted(lesson.content, [old.content for old in olds])
            against = [olds[place].id for place in finding.indexes]
            checks.append(Check(entry=name, stated=stated, contradicts=against, by=finding.by))
        index(name)
    return checks
