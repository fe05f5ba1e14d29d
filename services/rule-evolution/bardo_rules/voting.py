"""The vote that makes a golem's rule a clade rule. Each of the other golems judges it by its own traces."""

from collections import Counter
from datetime import datetime, timedelta
from typing import Any

from bardo_contracts.rules import ENDED, HypothesisRejected, Rule, RuleCompiled, RuleProposed, Vote, VotesCast
from bardo_contracts.traces import spelling
from bardo_rules import gate, register, terms
from bardo_rules.draft import Draft, name_for
from bardo_rules.state import Score, covered

_VOTING = timedelta(days=7)
_AGAIN_AFTER = timedelta(days=14)
_LEAST_TRACES = 10
_LEAST_VOTERS = 2


def propose(draft: Draft, local: Rule, at: datetime) -> None:
    """Golems that have never had the task could only abstain, and are not asked."""
    assert local.golem
    proposal = Rule(
        **{name: getattr(local, name) for name in ("task", "kind", "conditions", "decision", "evidence")},
        id=name_for("rule", local.id, at),
        origin="clade",
        status="proposed",
        created=at,
        deadline=at + _VOTING,
        parent=local.id,
        proposer=local.golem,
    )
    electorate = [golem for golem in draft.users(proposal) if golem != local.golem]
    if len(electorate) >= _LEAST_VOTERS and _adds_coverage(draft, local, at):
        draft.change(RuleProposed, proposal, at, f"{local.id} is put to {len(electorate)} golems")
        _cast(draft, proposal, {golem: _vote(draft, golem, proposal, at) for golem in electorate}, at)


def reconsider(draft: Draft, golem: str, at: datetime) -> None:
    """While the vote is open, a golem that abstained may come to have enough traces."""
    for rule in list(draft.clade.rules.values()):
        if rule.status == "proposed" and golem in rule.votes and rule.votes[golem].verdict == "abstain":
            vote = _vote(draft, golem, rule, at)
            if vote.verdict != "abstain":
                _cast(draft, rule, {golem: vote}, at)


def _adds_coverage(draft: Draft, local: Rule, at: datetime) -> bool:
    """Whether it covers enough cases that no current, recent or rolled-back clade rule decides in the same way."""
    cases = covered(local, draft.nodes[local.golem or ""].tasks[local.task].cases)
    names = {case.id for case in cases}
    for rule in draft.clade.rules.values():
        settled = rule.status not in ENDED or rule.status == "rolled_back" or at - (rule.ended_at or at) < _AGAIN_AFTER
        if settled and rule.task == local.task and spelling(rule.decision) == spelling(local.decision):
            names.difference_update(case.id for case in covered(rule, cases))
    return len(names) >= _LEAST_TRACES


def _record(draft: Draft, golem: str, rule: Rule, at: datetime) -> Score:
    # A golem whose file was read further ahead must not vote with what lies in the proposal's future.
    cases = draft.nodes[golem].tasks[rule.task].cases
    return gate.replayed(rule, [case for case in cases if case.time <= at.timestamp()])


def _vote(draft: Draft, golem: str, rule: Rule, at: datetime) -> Vote:
    node, record = draft.nodes[golem], _record(draft, golem, rule, at)
    counts = record.counts
    basis: dict[str, Any] = {"counts": counts, "source": gate.source(golem, record)}
    basis["affinity"] = register.row(golem, rule.task, node.tasks[rule.task]).affinity
    if counts.traces < _LEAST_TRACES:
        return Vote(verdict="abstain", reasoning=f"it has {counts.traces} traces, and needs {_LEAST_TRACES}", **basis)
    if problem := gate.inaccuracy(counts, node.settings):
        return Vote(verdict="reject", reasoning=problem, **basis)
    return Vote(verdict="confirm", reasoning=f"it is right in {counts.right:,} of {counts.traces:,} traces", **basis)


def _cast(draft: Draft, rule: Rule, new: dict[str, Vote], at: datetime) -> None:
    votes = rule.votes | new
    tally = Counter(v.verdict for golem, v in votes.items() if v.verdict != "abstain" or draft.nodes[golem].alive)
    voters, undecided = tally["confirm"] + tally["reject"], tally["abstain"]
    result = f"{tally['confirm']} for, {tally['reject']} against, {undecided} abstaining"
    dissenters = sorted(golem for golem, vote in votes.items() if vote.verdict == "reject")
    rule = draft.change(VotesCast, rule, at, result, votes=votes, dissenters=dissenters)
    if voters >= _LEAST_VOTERS and tally["confirm"] >= voters // 2 + 1:
        records = {golem: _record(draft, golem, rule, at) for golem in draft.users(rule)}
        records = {golem: record for golem, record in records.items() if golem in votes or golem == rule.proposer}
        evidence = gate.evidence(records, None, at, draft.governing(rule).settings, renewal=True)
        parent = draft.governing(rule).rules[rule.parent or ""]
        # A rule with regressions needs the owner's approval even after a vote, unless its local rule had that.
        rule = rule.model_copy(update={"evidence": evidence, "approved": parent.approved})
        adopt(draft, rule, at, result)
    elif voters >= _LEAST_VOTERS and tally["confirm"] + undecided < (voters + undecided) // 2 + 1:
        draft.change(HypothesisRejected, rule, at, result, status="rejected")


def adopt(draft: Draft, rule: Rule, at: datetime, reason: str, by: str | None = None) -> None:
    assert rule.evidence
    if rule.evidence.counts.regressions and not (rule.approved or by):
        reason = f"{reason}, but in {rule.evidence.counts.regressions:,} traces an agent was right and it was not"
        terms.ask_owner(draft, rule, at, reason, "compilation")
    else:
        changes = terms.first_term(draft, rule, at) | {"approved": rule.approved or by is not None}
        draft.change(RuleCompiled, rule, at, reason, by, **changes)
