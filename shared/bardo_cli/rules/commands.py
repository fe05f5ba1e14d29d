"""The table of contents of `bardo rules`."""

import typer

from bardo_cli.rules import judging, learn, reading, sandboxes
from bardo_cli.session import command


def register(group: typer.Typer) -> None:
    command(group, learn.learn, acts=True)
    command(group, reading.list_rules, "list")
    command(group, reading.show)
    command(group, judging.propose, acts=True)
    command(group, judging.approve, acts=True)
    command(group, judging.rollback, acts=True)
    command(group, reading.changelog)
    command(group, reading.task_register, "register")
    command(group, reading.export)
    sandboxes.register(group)
