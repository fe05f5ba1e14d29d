"""Tables and sentences that several commands show."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from bardo import CladeStatus, GolemStatus
from bardo_cli.text import counted, say, share, table

if TYPE_CHECKING:
    from bardo_operations.audit import Story, Verification

_STAGE_STYLES = {"healthy": "green", "warning": "yellow", "senescent": "red", "dead": "dim"}


def golems(found: Sequence[GolemStatus]) -> None:
    if not found:
        return say("No golems yet. Try `bardo demo`, or `bardo ingest LOG` with a log of your own.")
    return table(
        ["golem", ">ticks", ">accuracy", ">naive", ">fitness", "stage", "why"],
        (
            [
                golem.id,
                f"{golem.ticks:,}",
                share(golem.accuracy),
                share(golem.naive_accuracy),
                f"{golem.fitness:.2f}",
                (golem.stage, _STAGE_STYLES[golem.stage]),
                golem.reason + (f"; {golem.pending:,} pending" if golem.pending else ""),
            ]
            for golem in found
        ),
    )


def clade(status: CladeStatus) -> None:
    golems(status.golems)
    for drop in status.drops[-3:]:
        say(
            f"Near tick {drop.tick}, {len(drop.golems)} of {drop.of} golems declined at once: "
            "suspect the outcome feed or the world.",
            "yellow",
        )


def details(golem: GolemStatus) -> None:
    def text(value: object) -> str:
        if isinstance(value, dict):
            return ", ".join(f"{name} {text(part)}" for name, part in value.items())
        if isinstance(value, list):
            return "; ".join(map(text, value))
        return f"{value:.4g}" if isinstance(value, float) else str(value)

    fields = golem.model_dump(mode="json").items()
    table(["figure", "value"], ([name, text(value)] for name, value in fields if value not in (None, [], {})))


def verification(audit: "Verification") -> None:
    for finding in audit.findings:
        say(f"FAILED at {finding.at}: {finding.problem}", "red")
    if not audit.events and audit.ok:
        say("Nothing to verify: this clade has no events. Is it the right --home?", "yellow")
    elif audit.ok:
        say(f"ok: {counted(audit.events, 'event')}; every chain is whole and every decision recomputes.", "green")
    if audit.sealed:
        say(f"The stochastic rolls of {counted(len(audit.sealed), 'golem')} are sealed: BARDO_CLADE_KEY opens them.")


def story(told: "Story") -> None:
    say(told.summary, "bold")
    for finding in told.findings:
        say(f"FAILED at {finding.at}: {finding.problem}", "red")
    if told.reproduced:
        rows = (("" if step.tick is None else str(step.tick), step.text, (step.event, "dim")) for step in told.steps)
        table([">tick", "what happened", ">event"], rows)
        sealed = " Its rolls are sealed and were taken on trust." if told.sealed else ""
        say(f"Reproduced: the same verdict follows from its recorded reports.{sealed}", "green")
