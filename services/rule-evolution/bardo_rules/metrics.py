"""What rule evolution counts for its metrics. Dead golems are included, so that totals only rise."""

from collections import Counter
from collections.abc import Sequence
from typing import get_args

from bardo_contracts.rules import Status
from bardo_rules.state import Node


def traces(nodes: Sequence[Node]) -> int:
    return sum(task.traces for node in nodes for task in node.tasks.values())


def hits(nodes: Sequence[Node]) -> dict[str, int]:
    tasks = [task for node in nodes for task in node.tasks.values()]
    return {"covered": sum(task.covered for task in tasks), "saved": sum(task.saved for task in tasks)}


def statuses(nodes: Sequence[Node]) -> dict[str, int]:
    return dict.fromkeys(get_args(Status), 0) | Counter(rule.status for node in nodes for rule in node.rules.values())


def approvals(nodes: Sequence[Node]) -> dict[str, int]:
    return {
        "rule": sum(rule.awaiting is not None for node in nodes for rule in node.rules.values()),
        "setting": sum(one.status == "pending" for node in nodes for one in node.adjustments.values()),
    }
