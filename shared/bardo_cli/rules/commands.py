"""The table of contents of `bardo rules`."""

import typer

from bardo_cli.rules import judging, learn, reading, sandboxes
from bardo_cli.session import command


def register(group: typer.Typer) -> None:
    command(group, learn.learn)
    command(group, reading.list_rules, "list")
    command(group, reading.show)
    command(group, judging.propose)
    command(group, judging.approve)
    command(group, judging.rollback)
    command(group, reading.changelog)
    command(group, reading.task_register, "register")
    command(group, reading.export)
    sandboxes.register(group)
