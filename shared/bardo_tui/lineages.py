"""Lineages: what each generation inherited, made of it, and died of."""

from typing import NamedTuple

from textual.binding import Binding

from bardo import GolemStatus, Lineage, words
from bardo.words import Styled, counted, share
from bardo_tui import doors
from bardo_tui.document import STYLES, Document, plain
from bardo_tui.rows import Column, Rows
from bardo_tui.view import ListView

_COLUMNS = [
    Column("golem", 14, 1),
    Column("ticks", 7, right=True),
    Column("right", 6, right=True),
    Column("fate", 10),
    Column("lessons: + held, - failed", 37, 2),
]


class Member(NamedTuple):
    lineage: Lineage
    golem: GolemStatus


def _cells(member: Member) -> list[Styled]:
    lineage, golem = member
    branch = "" if golem is lineage.golems[0] else "└ " if golem is lineage.golems[-1] else "├ "
    fate = (
        ("outdone" if golem.death.understudy else golem.death.cause.replace("_", " ")) if golem.death else golem.stage
    )
    return [
        (branch + golem.id, "" if branch else "bold"),
        f"{golem.ticks:,}",
        share(golem.accuracy),
        (fate, STYLES[golem.stage]),
        words.knowledge(golem, lineage.assessments.get(golem.id)),
    ]


class Window(ListView[list[Lineage], Member]):
    BINDINGS = [Binding("enter", "open", "open the golem"), Binding("m", "mind", "mind")]

    def __init__(self) -> None:
        super().__init__()
        self.rows = Rows(_COLUMNS, _cells, lambda member: member.golem.id)

    def fetch(self) -> list[Lineage]:
        return sorted(self.source.clade.lineages(), key=lambda lineage: (-len(lineage.golems), lineage.id))

    def show(self, data: list[Lineage]) -> None:
        self.put("title", plain(f"{counted(len(data), 'lineage')}, the longest first", "bold"))
        self.rows.show([Member(one, golem) for one in data for golem in one.golems], "  No golem has been born yet.")

    def about(self, item: Member) -> Document:
        lineage, golem = item
        life, total = lineage.assessments.get(golem.id), lineage.cumulative
        own = [words.fate(golem), words.sequel(golem), words.knowledge(golem, life)]
        own += [f"profit {life.pnl:+,.2f}"] if life and life.pnl is not None else []
        whole = f"{lineage.status}, {share(lineage.accuracy)} right over {counted(lineage.ticks, 'tick')}"
        if total and total.ratchet is not None:
            whole += f"; ratchet {total.ratchet:.2f}, lifespans {total.lifespan_trend}"
        return Document().facts(
            [(f"generation {golem.generation}", "; ".join(filter(None, own))), ("its lineage", whole)]
        )

    def action_open(self) -> None:
        if member := self.rows.current:
            doors.open_golem(self, member.golem)

    def action_mind(self) -> None:
        if member := self.rows.current:
            doors.open_mind(self, member.golem.id)
