"""A rule's term: the period for which it serves after each proof, and the fields that are set when one starts."""

from datetime import datetime, timedelta
from typing import Any

from bardo_contracts.rules import ApprovalRequested, Counts, Rule, RuleEvidence
from bardo_rules import gate, lifespan
from bardo_rules.draft import Draft

OWNER_WAIT = timedelta(days=14)
BASELINE = timedelta(days=7)
_BREADTH = 1.5
"""A clade rule rests on several golems' traces, and is trusted this much longer."""


def term(draft: Draft, rule: Rule, evidence: RuleEvidence, at: datetime) -> dict[str, Any]:
    drift = evidence.drift / max(1, len(evidence.sources))
    days = lifespan.tau_days(drift, draft.governing(rule).settings.renewal_cost)
    days = days if rule.golem else min(lifespan.LONGEST_DAYS, _BREADTH * days)
    return {
        "status": "active",
        "level": max(rule.level, 2),
        "awaiting": None,
        "deadline": None,
        "proven_at": at,
        "tau_days": days,
        "review_date": at + timedelta(days=days),
        "confidence": evidence.accuracy,
        "evidence": evidence,
        "flagged_by": [],
    }


def first_term(draft: Draft, rule: Rule, at: datetime) -> dict[str, Any]:
    assert rule.evidence
    start, baseline = (at - BASELINE).timestamp(), Counts()
    for golem in draft.users(rule):
        cases = draft.nodes[golem].tasks[rule.task].cases
        baseline += gate.replayed(rule, [case for case in cases if start <= case.time < at.timestamp()]).counts
    return term(draft, rule, rule.evidence, at) | {"compiled_at": at, "since": at, "baseline": baseline}


def ask_owner(draft: Draft, rule: Rule, at: datetime, reason: str, what: str) -> Rule:
    """It does not serve while it waits."""
    return draft.change(ApprovalRequested, rule, at, reason, status="pending", awaiting=what, deadline=at + OWNER_WAIT)
