"""Commands that show rules, their changes, and the tasks that they serve."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, get_args

import typer

from bardo import Clade, Refused
from bardo.link import Link
from bardo_cli import options
from bardo_cli.rules import views
from bardo_cli.session import Session
from bardo_cli.text import counted, say, share, table
from bardo_contracts.rule_requests import ListRules
from bardo_contracts.rules import Status
from bardo_contracts.values import quoted
from bardo_operations.rules.wording import day

if TYPE_CHECKING:
    from bardo.changelog import Change

Id = Annotated[str, typer.Argument(help="A rule or an evolved setting, from `bardo rules list`.")]
Golem = Annotated[str | None, typer.Option(help="Only what concerns this golem, the clade's rules included.")]

_STATUSES = (*get_args(Status), "superseded")


def known(link: Link, golem: str | None) -> str:
    """A misspelt golem must not read as one without rules."""
    return "" if golem is None else Clade(link).attach(golem).id


def list_rules(
    session: Session,
    golem: Golem = None,
    status: Annotated[list[str] | None, typer.Option(help=f"Only these: {', '.join(_STATUSES)}.")] = None,
    every: Annotated[bool, typer.Option("--all", help="Add hypotheses, and what was rejected or lapsed.")] = False,
) -> None:
    """List the rules and evolved settings that were ever in force, or await a vote or the owner."""
    wanted = {name for text in status or () for name in options.names(text)}
    if unknown := wanted - {*_STATUSES}:
        raise Refused(f"there is no status {quoted(min(unknown))}; there are {', '.join(_STATUSES)}")
    with session.link() as link:
        found = Clade(link).rules.list(known(link, golem))

    def is_shown(status: str, was_in_force: object) -> bool:
        return status in wanted if wanted else bool(every or was_in_force or status in ("proposed", "pending"))

    rules = [rule for rule in found.rules if is_shown(rule.status, rule.compiled_at or rule.awaiting)]
    settings = [one for one in found.adjustments if is_shown(one.status, one.proven_at)]
    hidden = len(found.rules) + len(found.adjustments) - len(rules) - len(settings)

    def show() -> None:
        if rules:
            views.rule_table(rules)
        if settings:
            views.setting_table(settings)
        if not (rules or settings):
            say("No such rules." if wanted else "No rules yet. `bardo rules learn FILE` finds them in past decisions.")
        if hidden and not wanted:
            say(f"--all adds {hidden:,} that never served.")

    session.answer({"rules": list(map(views.document, rules)), "settings": settings}, show)


def show(session: Session, id: Id) -> None:
    """Show a rule with its evidence, its record since, its votes and its history."""
    from bardo.changelog import described

    with session.link() as link:
        rules = Clade(link).rules
        one = rules.show(id)
        monitor = link.ask(ListRules(id=one.id))[0].monitors.get(one.id)
        history = [change for change in map(described, rules.changelog()) if change.concerns(one.id)]

    def text() -> None:
        views.details(one, monitor)
        table([">when", "what happened", ">event"], ([day(c.at), c.text, (c.event, "dim")] for c in history))

    session.answer(views.document(one) | {"monitor": monitor, "history": history}, text)


def changelog(
    session: Session,
    rule: Annotated[str | None, typer.Option(metavar="ID", help="Only this rule or evolved setting.")] = None,
    golem: Golem = None,
) -> None:
    """List every change to a rule or a setting, with conflicts, refusals and sandboxes, oldest first."""
    from bardo.changelog import described

    with session.link() as link:
        rules, name = Clade(link).rules, known(link, golem)
        wanted = None if rule is None else rules.show(rule).id
        changes = [
            change
            for change in map(described, rules.changelog())
            if (wanted is None or change.concerns(wanted)) and (not name or change.golem in (name, None))
        ]
    session.answer({"changes": changes}, lambda: _changes(changes))


def _changes(changes: Sequence["Change"]) -> None:
    if not changes:
        return say("Nothing has changed yet.")
    return table(
        [">when", ">id", "golem", "what happened", ">event"],
        (
            [day(one.at), one.rule or "", one.golem or ("clade", "italic"), one.text, (one.event, "dim")]
            for one in changes
        ),
    )


def task_register(session: Session, golem: Annotated[str | None, typer.Option(help="Only this golem.")] = None) -> None:
    """Show how each golem does at each type of task, and how many calls its rules have saved."""
    with session.link() as link:
        tasks = Clade(link).rules.register(known(link, golem))
    saved = sum(task.saved for task in tasks)

    def text() -> None:
        if not tasks:
            return say("No traces yet. `bardo rules learn FILE` reads them from past decisions.")
        table(
            ["golem", "task", ">traces", ">covered", ">calls saved", ">outcome", ">trend", ">affinity", ">last trace"],
            (
                [
                    task.golem,
                    task.task,
                    *(f"{count:,}" for count in (task.traces, task.covered, task.saved)),
                    share(task.outcome_mean),
                    "-" if task.outcome_trend is None else f"{task.outcome_trend:+.1%}",
                    "insufficient data" if task.affinity is None else f"{task.affinity:.2f}",
                    day(task.last_trace),
                ]
                for task in tasks
            ),
        )
        return say(f"Rules have answered {counted(saved, 'call')} in an agent's place. Traces from files save none.")

    session.answer({"tasks": tasks, "calls_saved": saved}, text)
