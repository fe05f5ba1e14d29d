"""How rules and evolved settings look on a terminal, and in JSON."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from bardo_cli.text import counted, say, share, table
from bardo_contracts.evolution import Adjustment
from bardo_contracts.rule_requests import Monitor
from bardo_contracts.rules import Counts, Rule

VALUES_SHOWN = 4
_LEVELS = ("inference", "a recognised pattern", "a convention", "part of the prompt")


def day(moment: datetime | None) -> str:
    return "-" if moment is None else f"{moment:%Y-%m-%d}"


def document(one: Rule | Adjustment) -> dict[str, Any]:
    if isinstance(one, Adjustment):
        return dict(one)
    return dict(one) | {"serving": one.serves(datetime.now(UTC)), "statement": one.statement()}


def is_overdue(rule: Rule) -> bool:
    """Its status follows the time of its traces, which may lag far behind the wall clock."""
    return rule.status == "active" and not rule.serves(datetime.now(UTC))


def standing(rule: Rule) -> str:
    status = "past review" if is_overdue(rule) else rule.status.replace("_", " ")
    return f"{status}, awaits approval of {rule.awaiting}" if rule.awaiting else status


def rule_table(rules: Sequence[Rule]) -> None:
    # The id is a column of figures so that it is never folded, and can be copied.
    table(
        [">id", "golem", "task", "status", ">level", ">accuracy", ">review", "rule"],
        (
            [
                rule.id,
                rule.golem or ("clade", "italic"),
                rule.task,
                (standing(rule), "yellow" if rule.awaiting else "green" if rule.serves(datetime.now(UTC)) else "dim"),
                str(rule.level),
                share(rule.evidence.accuracy if rule.evidence else None),
                day(rule.review_date),
                rule.statement(VALUES_SHOWN),
            ]
            for rule in rules
        ),
    )
    if overdue := sum(map(is_overdue, rules)):
        say(
            f"Past review, and not serving: {counted(overdue, 'rule')}. A rule that was active at its golem's last "
            "trace still stops at its review date, and only newer traces can renew it.",
            "yellow",
        )


def setting_table(adjustments: Sequence[Adjustment]) -> None:
    table(
        [">id", "golem", "setting", ">before", ">value", "status", ">review"],
        (
            [one.id, one.golem, one.setting, f"{one.before:g}", f"{one.value:g}", one.status, day(one.review_date)]
            for one in adjustments
        ),
    )


def summary(one: Rule | Adjustment) -> None:
    if isinstance(one, Adjustment):
        say(f"{one.id}: {one.setting} of {one.golem}, from {one.before:g} to {one.value:g}", "bold")
        review = f", to be reviewed on {day(one.review_date)}" if one.status == "active" else ""
        return say(f"Status: {one.status.replace('_', ' ')}{review}.")
    say(f"{one.id}, for {one.task}, {one.statement(10 * VALUES_SHOWN)}", "bold")
    say(f"Status: {standing(one)}. Level {one.level}, {_LEVELS[one.level]}.")
    if is_overdue(one):
        say(f"It does not serve: its review date, {day(one.review_date)}, has passed with no newer traces.", "yellow")
    elif one.status == "active":
        say(f"It serves until its review on {day(one.review_date)}.")
    return None


def details(one: Rule | Adjustment, monitor: Monitor | None) -> None:
    summary(one)
    if known := facts(one, monitor):
        table(["figure", "value"], known)
    if isinstance(one, Rule) and one.votes:
        votes = ([golem, vote.verdict, _right(vote.counts), vote.reasoning] for golem, vote in one.votes.items())
        table(["voter", "vote", "on its traces", "why"], votes)


def facts(one: Rule | Adjustment, monitor: Monitor | None) -> list[tuple[str, str]]:
    return list(_of_rule(one, monitor) if isinstance(one, Rule) else _of_setting(one))


def _right(counts: Counts) -> str:
    return (
        f"right in {counts.right:,} of {counts.traces:,} ({share(counts.accuracy)})" if counts.traces else "no traces"
    )


def _of_rule(rule: Rule, monitor: Monitor | None) -> Iterator[tuple[str, str]]:
    yield "belongs to", rule.golem or "the clade"
    yield "kind", rule.kind.replace("_", " ")
    yield "origin", f"{rule.parent} of {rule.proposer}" if rule.parent else rule.origin
    if rule.tau_days:
        yield "review interval", f"{rule.tau_days:.1f} days, with {counted(rule.renewals, 'renewal')} so far"
    if rule.deadline:
        yield "deadline", day(rule.deadline)
    if evidence := rule.evidence:
        counts = evidence.counts
        yield "evidence", f"{_right(counts)} over {evidence.span_days:.1f} days, to {day(evidence.at)}"
        yield "accuracy, at least", share(evidence.lower_bound)
        yield "coverage", share(evidence.coverage)
        yield "false positives", share(evidence.false_positive_rate)
        if evidence.held_out:
            yield "held out", f"right in {evidence.held_out[0]:,} of {evidence.held_out[1]:,}"
        if counts.with_outcome:
            yield "against the agent", f"better in {counts.improvements:,}, and worse in {counts.regressions:,}"
        yield "gate", f"{evidence.verdict.replace('_', ' ')}: {evidence.reasoning}"
    if monitor and (monitor.invocations or monitor.counts.traces):
        yield "monitor", f"{_right(monitor.counts)}; of late {share(monitor.recent_accuracy)}"
        yield "used", f"{counted(monitor.invocations, 'time')}; the agent differed in {monitor.overrides:,}"
    if compared := rule.comparison:
        before = f"{share(compared.baseline_mean)} of {compared.baseline_traces:,} before"
        after = f"{share(compared.later_mean)} of {compared.later_traces:,} after"
        yield "comparison", f"{compared.verdict.replace('_', ' ')}: {before}, {after}"
    if rule.flagged_by:
        yield "doubted by", ", ".join(rule.flagged_by)


def _of_setting(adjustment: Adjustment) -> Iterator[tuple[str, str]]:
    if adjustment.sandbox:
        yield "sandbox", adjustment.sandbox
    if seen := adjustment.evidence:
        yield (
            "evidence",
            f"of {counted(seen.traces, 'trace')}, {seen.improved:,} improved and {seen.degraded:,} degraded",
        )
    if adjustment.verdict:
        yield "gate", adjustment.verdict.replace("_", " ")
