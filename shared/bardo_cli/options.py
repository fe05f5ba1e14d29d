"""Options that several commands take."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from bardo_cli.session import OptionGroup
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
Funding = Annotated[float | None, typer.Option(help="The starting balance. It starts the economic clock.")]
SkipBadRows = Annotated[bool, typer.Option("--skip-bad-rows", help="Count bad rows instead of refusing the file.")]
DateOrder = Annotated[Literal["dmy", "mdy"] | None, typer.Option(help="How to read a date such as 1/4/1999.")]
Decimal = Annotated[Literal[".", ","] | None, typer.Option(help="The decimal mark, if the file leaves it open.")]


def _changes(config: Config = None, sets: Set = None) -> dict[str, Any]:
    return wanted_settings(config, sets)


Changes = Annotated[dict[str, Any], OptionGroup(_changes)]
"""The settings that --config and --set give, by `section.key`."""
