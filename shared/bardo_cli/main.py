"""The command line's table of contents."""

from typing import Annotated

import typer

from bardo_cli.commands import (
    access,
    audit,
    demo,
    doctor,
    erase,
    evaluate,
    events,
    fleet,
    gateway,
    ingest,
    knowledge,
    owner,
    report,
    retention,
    run,
    status,
    transfer,
    tui,
    webhooks,
)
from bardo_cli.library import commands as library
from bardo_cli.rules import commands as rules
from bardo_cli.session import command

app = typer.Typer(
    help="Scores agents (golems) against outcomes, retires the stale ones, and proves why.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"bardo {version('bardo-clade')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


def _group(name: str, about: str) -> typer.Typer:
    group = typer.Typer(help=about, no_args_is_help=True, rich_markup_mode=None)
    app.add_typer(group, name=name)
    return group


command(app, demo.demo)
command(app, ingest.ingest, acts=True)
command(app, ingest.check)
command(app, run.run)
command(app, evaluate.evaluate)
command(app, tui.tui, acts=True)
command(app, report.report)
command(app, status.status)
command(app, status.measures)
command(app, status.compare)
command(app, status.lineage)
command(app, owner.summon, acts=True)
command(app, owner.kill, acts=True)
command(app, owner.reinstate, acts=True)
command(app, owner.succeed, acts=True)
command(app, knowledge.grimoire)
command(app, knowledge.mood)
command(app, knowledge.read_testament, "testament")
command(app, audit.replay)
command(app, events.events)
command(app, transfer.export)
command(app, transfer.import_history, "import")
command(app, erase.erase, acts=True)
command(app, erase.erasures)
command(app, webhooks.webhooks)
command(app, fleet.up)
command(app, fleet.serve)
command(app, fleet.migrate)
command(app, gateway.gateway)
command(app, gateway.mcp, acts=True)
command(app, doctor.doctor)
command(app, retention.compact)
_audit = _group("audit", "Check the record, and have a death or a rule explained.")
command(_audit, audit.verify)
command(_audit, audit.heads)
command(_audit, audit.death)
command(_audit, audit.rule)
_library = _group("library", "Knowledge that outlives golems.")
library.register(_library)
command(_library, knowledge.trace)
rules.register(_group("rules", "Decisions that repeat, compiled into rules that expire."))
access.register(_group("access", "Keys, tokens and certificates for a fleet."))
_settings = _group("settings", "See the settings, or change those of living golems.")
command(_settings, owner.show_settings, "show")
command(_settings, owner.change_settings, "change", acts=True)
_retention = _group("retention", "How long ticks and traces are kept.")
command(_retention, retention.set_age, "set", acts=True)
command(_retention, retention.off, acts=True)
command(_retention, retention.show)
_parked = _group("parked", "Messages that a service could not apply.")
command(_parked, events.list_parked, "list")
command(_parked, events.retry_parked, "retry", acts=True)
