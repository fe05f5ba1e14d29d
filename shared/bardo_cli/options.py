"""Options that several commands take, and the settings that they give."""

import codecs
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from bardo_contracts.errors import Refused
from bardo_contracts.settings import Settings, flattened
from bardo_contracts.values import quoted

_MAX_CONFIG_BYTES = 1_000_000

Config = Annotated[Path | None, typer.Option(metavar="FILE", help="Settings in TOML, such as golem.toml.")]
Set = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="SECTION.KEY=VALUE", help="One setting. It wins over --config."),
]
Funding = Annotated[float | None, typer.Option(help="The starting balance. It starts the economic clock.")]
SkipBadRows = Annotated[bool, typer.Option("--skip-bad-rows", help="Count bad rows instead of refusing the file.")]
DateOrder = Annotated[Literal["dmy", "mdy"] | None, typer.Option(help="How to read a date such as 1/4/1999.")]
Decimal = Annotated[Literal[".", ","] | None, typer.Option(help="The decimal mark, if the file leaves it open.")]


def pairs(texts: list[str] | None, option: str, example: str) -> dict[str, str]:
    found = {}
    for text in texts or ():
        name, equals, value = text.partition("=")
        if not (equals and name.strip()):
            raise Refused(f"{option} takes a pair such as {example}, not {quoted(text)}")
        found[name.strip()] = value.strip()
    return found


def names(text: str | None) -> list[str]:
    return [name.strip() for name in (text or "").split(",") if name.strip()]


def wanted_settings(config: Path | None, sets: list[str] | None) -> dict[str, Any]:
    """The user's changes, by `section.key`, already checked."""
    changes = flattened(_read_config(config)) if config else {}
    for name, value in pairs(sets, "--set", "senescence.threshold=0.3").items():
        changes[name] = None if value.lower() in ("none", "null") else value.strip("\"'")
    Settings().changed(changes)
    return changes


def _read_config(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        data = file.read(_MAX_CONFIG_BYTES + 1)
    if len(data) > _MAX_CONFIG_BYTES:
        raise Refused(f"{path} is larger than the limit of {_MAX_CONFIG_BYTES:,} bytes for settings")
    try:
        text = data.decode("utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig")
    except UnicodeDecodeError:
        text = data.decode("cp1252", errors="replace")
    try:
        return tomllib.loads("\n".join(text.splitlines()))
    except (tomllib.TOMLDecodeError, RecursionError, ValueError) as error:
        raise Refused(f"{path} is not valid TOML: {error}") from None
