"""Work that is due at a time: reviews, the daily search, and the retirement of a dead golem's rules."""

from collections.abc import Callable
from datetime import datetime

from bardo_contracts.evolution import Adjustment, SettingJudged
from bardo_contracts.rules import ENDED, NodeLeft, NodeReturned, Rule, RuleReinstated, RuleRetired
from bardo_contracts.traces import DAY_S
from bardo_rules import adjustments, hypotheses, review, voting
from bardo_rules.draft import Draft
from bardo_rules.state import CLADE, next_date


def advance(draft: Draft, golem: str, task: str, at: datetime) -> None:
    """Does all that is due by `at`, the time of a trace of `task`."""
    node = draft.nodes[golem]

    def is_shared_and_due(item: Rule | Adjustment, date: datetime) -> bool:
        # One golem whose clock is fast must not expire the whole clade's rules.
        credible = date <= draft.recorded or item.created > draft.recorded
        return date <= at and credible and isinstance(item, Rule) and (item.task == task or item.task in node.tasks)

    _hold_reviews(draft, golem, lambda item, date: date <= at)
    _hold_reviews(draft, CLADE, is_shared_and_due)
    day = at.timestamp() // DAY_S
    # A task whose history is loaded after another's goes through its own days.
    behind = task in node.tasks and node.tasks[task].last_trace // DAY_S < day < node.day
    if behind or day > node.day:
        tasks = [task] if behind else list(node.tasks)
        for rule in [rule for rule in draft.rules_for(golem) if rule.status in ("active", "suspended", "expired")]:
            if rule.task in tasks and rule.proven_at and rule.proven_at <= at:
                (review.compare if rule.status == "active" else review.review)(draft, rule, at)
        voting.reconsider(draft, golem, at)
        hypotheses.begin_day(draft, golem, tasks, at)


def wake(draft: Draft, key: str) -> None:
    """Holds the reviews that fell due by the wall clock while no trace came."""
    alarms = draft.nodes[key].alarms if key in draft.nodes else {}
    for name in sorted(name for name, alarm in alarms.items() if alarm <= draft.recorded):
        node = draft.nodes[key]
        if date := next_date(node.rules.get(name) or node.adjustments[name]):
            _hold_reviews(draft, key, _reached(name, date + (draft.recorded - alarms[name])))


def _reached(name: str, now: datetime) -> Callable[[Rule | Adjustment, datetime], bool]:
    return lambda item, date: item.id == name and date <= now


def _hold_reviews(draft: Draft, key: str, is_due: Callable[[Rule | Adjustment, datetime], bool]) -> None:
    """In the order of their dates, so that a long gap in the traces has the same result as daily traces."""
    while node := draft.nodes.get(key):
        items = [node.rules.get(name) or node.adjustments[name] for name in node.alarms]
        due = [(date, item.id, item) for item in items if (date := next_date(item)) and is_due(item, date)]
        if not due:
            return
        for *_, item in sorted(due, key=lambda one: one[:2]):
            if isinstance(item, Rule):
                review.fall_due(draft, item)
            else:
                adjustments.expire(draft, item)


def retire_golem(draft: Draft, golem: str) -> None:
    """A dead golem's own rules and settings end. The clade's rules stay."""
    node, at = draft.nodes[golem], draft.now(golem)
    for rule in node.rules.values():
        if rule.status not in ENDED:
            draft.change(RuleRetired, rule, at, "its golem died", status="retired")
    adjustments.retire(draft, golem, at)
    draft.emit(NodeLeft(golem=golem))


def reinstate_golem(draft: Draft, golem: str) -> None:
    """What its death ended comes back, with the same review dates."""
    cut_short, at, reason = draft.nodes[golem].cut_short, draft.now(golem), "its golem was reinstated"
    draft.emit(NodeReturned(golem=golem))
    for item in cut_short.values():
        if isinstance(item, Rule):
            draft.change(RuleReinstated, item, at, reason)
        else:
            draft.emit(SettingJudged(golem=golem, adjustment=item, at=at, reason=reason))
