"""After compilation: comparison, suspension, and renewal or cull."""

from datetime import datetime, timedelta
from math import erfc, sqrt
from typing import Any

from bardo_contracts.rules import (
    ApprovalRequested,
    Comparison,
    Counts,
    HypothesisLapsed,
    ReviewRequested,
    Rule,
    RuleCompared,
    RuleCulled,
    RuleEvidence,
    RuleExpired,
    RuleRenewed,
    RuleSuspended,
)
from bardo_contracts.traces import DAY_S
from bardo_rules import gate, terms, voting
from bardo_rules.draft import Draft
from bardo_rules.state import next_date

_EXTENSION = timedelta(days=14)
_RENEWALS_FOR_PROMPT = 3
_FLAGS_FOR_REVIEW = 2
_LEAST_COMPARED = 20
_SIGNIFICANT = 0.05


def fall_due(draft: Draft, rule: Rule) -> None:
    """Does what its next date calls for, as of that date."""
    at = next_date(rule)
    assert at
    if rule.status in ("active", "suspended", "expired"):
        review(draft, rule, at, last_chance=True)
    elif rule.awaiting == "renewal":
        cull(draft, rule, at, "the owner did not approve its renewal in time")
    else:
        reason = "the vote ended without a majority" if rule.status == "proposed" else "the owner did not approve it"
        draft.change(HypothesisLapsed, rule, at, reason, status="lapsed")


def review(draft: Draft, rule: Rule, at: datetime, *, last_chance: bool = False) -> None:
    """Judges it by the traces of its present term. With too few, only a date that has come changes anything."""
    evidence = term_evidence(draft, rule, at)
    if evidence.verdict == "reject":
        cull(draft, rule, at, evidence.reasoning, evidence=evidence)
    elif evidence.verdict == "needs_approval" and not rule.approved:
        terms.ask_owner(draft, rule.model_copy(update={"evidence": evidence}), at, evidence.reasoning, "renewal")
    elif evidence.verdict != "insufficient_data":
        renew(draft, rule, evidence, at)
    elif last_chance and rule.status == "expired":
        cull(draft, rule, at, f"after its extension, {evidence.reasoning}", evidence=evidence)
    elif last_chance:
        changes: dict[str, Any] = {"status": "expired", "deadline": at + _EXTENSION, "awaiting": None}
        draft.change(RuleExpired, rule, at, evidence.reasoning, **changes)


def renew(draft: Draft, rule: Rule, evidence: RuleEvidence, at: datetime, by: str | None = None) -> None:
    changes = terms.term(draft, rule, evidence, at) | {"renewals": rule.renewals + 1}
    rule = draft.change(RuleRenewed, rule, at, evidence.reasoning, by, **changes, approved=rule.approved or bool(by))
    if rule.golem:
        voting.propose(draft, rule, at)
    elif rule.renewals >= _RENEWALS_FOR_PROMPT and rule.level < 3:
        reason = f"it has been renewed {rule.renewals} times, and may go into the prompt"
        draft.change(ApprovalRequested, rule, at, reason, awaiting="promotion")


def cull(draft: Draft, rule: Rule, at: datetime, reason: str, **changes: Any) -> None:
    """The cases that it covered until now, or until it was suspended, are no evidence for a later rule."""
    since = rule.since if rule.status == "suspended" else at
    draft.change(RuleCulled, rule, at, reason, status="culled", since=since, **changes)


def suspend(draft: Draft, rule: Rule, at: datetime, reason: str, by: str | None = None) -> None:
    evidence = term_evidence(draft, rule, at)
    draft.change(
        RuleSuspended, rule, at, reason, by, status="suspended", level=2, awaiting=None, since=at, evidence=evidence
    )


def doubt(draft: Draft, rule: Rule, golem: str, at: datetime, reason: str) -> None:
    """A golem's own rule is suspended. A clade rule stops serving that golem, and all at the second doubt."""
    if rule.status != "active" or golem in rule.flagged_by:
        return
    if rule.golem is None:
        flags = [*rule.flagged_by, golem]
        rule = draft.change(ReviewRequested, rule, at, reason, golem, flagged_by=flags, level=2)
        if len(flags) < _FLAGS_FOR_REVIEW and not set(flags) >= set(draft.users(rule)):
            return
        reason = f"{len(flags)} golems doubt it" if len(flags) > 1 else "the only golem that uses it doubts it"
    suspend(draft, rule, at, reason)


def compare(draft: Draft, rule: Rule, at: datetime) -> None:
    """Whether outcomes in its cases are better than they were under the agent, over at least as many days."""
    if rule.renewals or not rule.compiled_at or at - rule.compiled_at < terms.BASELINE:
        return
    if rule.comparison and rule.comparison.verdict != "insufficient_data":
        return
    later = sum((draft.nodes[golem].watch(rule).record.counts for golem in draft.users(rule)), Counts())
    comparison = _comparison(rule.baseline or Counts(), later, (at - rule.compiled_at).total_seconds() / DAY_S)
    if not (rule.comparison and comparison.verdict == "insufficient_data"):
        rule = draft.change(RuleCompared, rule, at, comparison.verdict.replace("_", " "), comparison=comparison)
    if comparison.verdict == "degraded":
        suspend(draft, rule, at, "outcomes have been worse since it was compiled")


def _comparison(baseline: Counts, later: Counts, days: float) -> Comparison:
    before, after = baseline.with_outcome, later.outcomes
    sizes: dict[str, Any] = {"baseline_traces": before, "later_traces": after}
    sizes |= {"baseline_days": terms.BASELINE.days, "comparison_days": days}
    if min(before, after) < _LEAST_COMPARED:
        return Comparison(verdict="insufficient_data", **sizes)
    old, new = baseline.agent_right / before, later.outcomes_right / after
    pooled = (baseline.agent_right + later.outcomes_right) / (before + after)
    error = sqrt(pooled * (1 - pooled) * (1 / before + 1 / after))
    p_value = erfc(abs(new - old) / error / sqrt(2)) if error else 1.0
    verdict: Any = "neutral" if p_value >= _SIGNIFICANT else "improved" if new > old else "degraded"
    return Comparison(verdict=verdict, baseline_mean=old, later_mean=new, delta=new - old, p_value=p_value, **sizes)


def term_evidence(draft: Draft, rule: Rule, at: datetime) -> RuleEvidence:
    watches = {golem: draft.nodes[golem].watch(rule) for golem in draft.users(rule)}
    records = {golem: watch.record for golem, watch in watches.items()}
    return gate.evidence(records, None, at, draft.governing(rule).settings, renewal=True)
