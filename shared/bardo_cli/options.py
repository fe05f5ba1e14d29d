"""Options that several commands take."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from bardo_cli.session import OptionGroup
from bardo_contracts.settings import Settings
from bardo_contracts.tasks import Task
from bardo_operations.parsing import names as names
from bardo_operations.parsing import pairs as pairs
from bardo_operations.settings import wanted_settings as wanted_settings

Golem = Annotated[str, typer.Argument(help="The golem's id.")]
Seed = Annotated[int, typer.Option(help="Makes the run, and its stochastic clock, repeatable.")]
Config = Annotated[Path | None, typer.Option(metavar="FILE", help="Settings in TOML, such as golem.toml.")]
Set = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="SECTION.KEY=VALUE", help="One setting. It wins over --config."),
]
Why = Annotated[str, typer.Option("--why", "--reason", "--note", help="The reason. It goes into the record.")]
Funding = Annotated[float | None, typer.Option(help="The starting balance. It starts the economic clock.")]
Kind = Annotated[Task | None, typer.Option(help="What a new golem reports. [default: what its values show]")]
Objectives = Annotated[
    list[str] | None,
    typer.Option("--objective", metavar="TEXT", help='What it must keep to, such as "recall[fraud] >= 0.8".'),
]
Subject = Annotated[
    str | None, typer.Option(metavar="COL", help="A column with a key for the person, for `bardo erase --subject`.")
]
SkipBadRows = Annotated[bool, typer.Option("--skip-bad-rows", help="Count bad rows instead of refusing the file.")]
DateOrder = Annotated[Literal["dmy", "mdy"] | None, typer.Option(help="How to read a date such as 1/4/1999.")]
Encoding = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Such as cp1250 or shift_jis. [default: UTF-8, UTF-16 or Windows-1252]"),
]
Decimal = Annotated[Literal[".", ","] | None, typer.Option(help="The decimal mark, if the file leaves it open.")]


def _changes(config: Config = None, sets: Set = None) -> dict[str, Any]:
    return wanted_settings(config, sets)


Changes = Annotated[dict[str, Any], OptionGroup(_changes)]
"""The settings that --config and --set give, by `section.key`."""


def _birth_settings(objectives: Objectives = None, config: Config = None, sets: Set = None) -> dict[str, Any]:
    changes = wanted_settings(config, sets)
    if objectives:
        stated = Settings().changed(changes).fitness.objectives or []
        changes["fitness.objectives"] = [*stated, *objectives]
        Settings().changed(changes)
    return changes


BirthSettings = Annotated[dict[str, Any], OptionGroup(_birth_settings)]
"""The same, with each --objective added to the objectives that they give."""
