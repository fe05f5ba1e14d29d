"""Simulated decisions: tickets whose queue usually says which team takes them."""

import random
from datetime import UTC, datetime, timedelta

from bardo import Trace

START = datetime(2024, 1, 1, tzinfo=UTC)
TEAMS = {"refunds": "Billing", "login": "Identity"}


def day(number):
    return START + timedelta(days=number)


def tickets(first_day, days, teams=TEAMS, per_day=24, seed=0, outcome=None, task="route", start=START):
    """A third come from a queue that says nothing. `outcome(ticket, random)` may give each one an outcome."""
    chance = random.Random(f"{seed} {first_day}")
    for number in range(int(first_day * per_day), int((first_day + days) * per_day)):
        queue = chance.choice(["refunds", "login", "other"])
        ticket = Trace(
            id=f"{task}-{seed}-{number}",
            task=task,
            time=start + timedelta(days=(number + 0.5) / per_day),
            attributes={"queue": queue, "language": chance.choice(["en", "de", "fr"])},
            decision=teams.get(queue) or chance.choice(["Billing", "Identity", "Sales", "Legal"]),
        )
        yield ticket.model_copy(update=outcome(ticket, chance)) if outcome else ticket


def feed(golem, *arguments, **options):
    return golem.traces(list(tickets(*arguments, **options)))


def rules(clade, status=None, decision=None, golem=""):
    """`golem=None` gives the clade's own."""
    found = [r for r in clade.rules.list().rules if status in (None, r.status) and decision in (None, r.decision)]
    return [rule for rule in found if golem in ("", rule.golem)]


def history(clade, rule):
    changes = (record for record in clade.rules.changelog() if hasattr(record.event, "rule"))
    return [record.type.removeprefix("rules.") for record in changes if record.event.rule.id == rule.id]
