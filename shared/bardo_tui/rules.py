"""Rules and evolved settings: their evidence, the owner's approvals, and the changelog."""

from collections.abc import Callable
from typing import Any, NamedTuple

from textual.binding import Binding

from bardo import Refused, Rule
from bardo.changelog import Change, described
from bardo.words import Styled, counted, share
from bardo_contracts.evolution import Adjustment
from bardo_contracts.rule_requests import Monitor, RuleList
from bardo_operations.rules import wording
from bardo_tui.document import STYLES, Document, plain
from bardo_tui.forms import Field, ask
from bardo_tui.rows import Column, Rows
from bardo_tui.view import BACK, ListView, Page, View

Judged = Rule | Adjustment

_COLUMNS = [
    Column("status", 11),
    Column("rule", 34, 4),
    Column("of", 10, 1),
    Column("right", 6, right=True),
    Column("review", 10),
]
_JUDGING = [Binding("a", "approve", "approve"), Binding("r", "roll_back", "roll back")]
_EMPTY = """  No rules yet. A decision that an agent keeps making the same way becomes one.

  Try: bardo rules learn FILE --decision COL --features A,B --time COL"""


def _waits(one: Judged) -> bool:
    return bool(one.awaiting) if isinstance(one, Rule) else one.status == "pending"


def _statement(one: Judged, values: int = wording.VALUES_SHOWN) -> str:
    return one.statement(values) if isinstance(one, Rule) else f"{one.setting}: {one.before:g} to {one.value:g}"


def _standing(one: Judged) -> str:
    return wording.standing(one) if isinstance(one, Rule) else one.status.replace("_", " ")


def _cells(one: Judged) -> list[Styled]:
    state = "awaits you" if _waits(one) else _standing(one)
    accuracy = one.evidence.accuracy if isinstance(one, Rule) and one.evidence else None
    return [
        (state, STYLES.get(state, "dim")),
        _statement(one),
        one.golem or "the clade",
        share(accuracy),
        wording.day(one.review_date),
    ]


class _Judging(View[Any]):
    def judged(self) -> Judged | None:
        raise NotImplementedError

    def action_approve(self) -> None:
        if (one := self.judged()) and _waits(one):
            what = one.awaiting if isinstance(one, Rule) else "change"
            rules = self.source.clade.rules

            def approve(id: str, note: str) -> Judged:
                if _standing(now := rules.show(id)) != _standing(one):
                    raise Refused(f"it has changed since you looked, and is now {_standing(now)}")
                return rules.approve(id, note)

            self._judge(f"Approve the {what} of {one.id}?", one, approve)
        else:
            self.console.tell("This waits for no approval.")

    def action_roll_back(self) -> None:
        if one := self.judged():
            self._judge(f"Roll back {one.id}? It ends at once, or is declined.", one, self.source.clade.rules.rollback)

    def _judge(self, question: str, one: Judged, act: Callable[[str, str], Judged]) -> None:
        ask(
            self,
            f"{question}\n{_statement(one)}",
            [Field("reason", "it goes into the record")],
            lambda values: act(one.id, values["reason"]),
            lambda after: f"{one.id} is now {_standing(after)}.",
        )


class Window(_Judging, ListView[RuleList, Judged]):
    BINDINGS = [
        Binding("enter", "open", "evidence"),
        *_JUDGING,
        Binding("c", "changelog", "changelog"),
        Binding("h", "hypotheses", "hypotheses"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.rows = Rows(_COLUMNS, _cells, lambda one: one.id)
        self._all = False

    def judged(self) -> Judged | None:
        return self.rows.current

    def fetch(self) -> RuleList:
        return self.source.clade.rules.list()

    def show(self, data: RuleList) -> None:
        rules = [rule for rule in data.rules if self._all or rule.compiled_at or rule.status in ("pending", "proposed")]
        shown: list[Judged] = [*rules, *data.adjustments]
        shown.sort(key=lambda one: (not _waits(one), one.status != "active", -one.created.timestamp()))
        serving = sum(_standing(rule).startswith("active") for rule in rules)
        title = plain(f"{counted(len(rules), 'rule')}, {serving:,} serving", "bold")
        title.append(f", {counted(len(data.adjustments), 'evolved setting')}" * bool(data.adjustments))
        if waiting := sum(map(_waits, shown)):
            title.append(f"  {waiting:,} to approve", STYLES["awaits you"])
        self.put("title", title)
        hidden = f"  Only {counted(len(data.rules), 'idea')} so far, without enough evidence. Press h to see them."
        self.rows.show(shown, hidden if data.rules else _EMPTY)

    def about(self, item: Judged) -> Document:
        gate = item.evidence.reasoning if isinstance(item, Rule) and item.evidence else ""
        return Document().say(f"{item.id}: {_standing(item)}", "bold").say(_statement(item)).say(gate, "dim")

    def action_open(self) -> None:
        if one := self.rows.current:
            self.app.push_screen(Evidence(one.id))

    def action_changelog(self) -> None:
        self.app.push_screen(Changelog())

    def action_hypotheses(self) -> None:
        self._all = not self._all
        if self.data:
            self.show(self.data)


class Dossier(NamedTuple):
    one: Judged
    monitor: Monitor | None
    changes: list[Change]


class Evidence(_Judging, Page[Dossier]):
    BINDINGS = [BACK, *_JUDGING]

    def __init__(self, id: str) -> None:
        super().__init__()
        self._rule = id

    def judged(self) -> Judged | None:
        return self.data.one if self.data else None

    def fetch(self) -> Dossier:
        rules = self.source.clade.rules
        changes = [change for change in map(described, rules.changelog()) if change.concerns(self._rule)]
        return Dossier(rules.show(self._rule), rules.list().monitors.get(self._rule), changes)

    def written(self, data: Dossier) -> tuple[str, Document]:
        one = data.one
        page = Document().say(_statement(one, 40)).heading("Evidence").facts(wording.facts(one, data.monitor))
        if isinstance(one, Rule) and one.votes:
            page.heading("Votes").facts(
                (golem, f"{vote.verdict}: {vote.reasoning}") for golem, vote in one.votes.items()
            )
        page.heading("Its life").facts(
            (wording.day(change.at), f"{change.text} ({change.event})") for change in data.changes[-100:]
        )
        return f"{one.id}: {_standing(one)}", page


class Changelog(ListView[list[Change], Change]):
    BINDINGS = [BACK, Binding("enter", "open", "the rule's evidence")]

    def __init__(self) -> None:
        super().__init__()
        columns = [Column("when", 10), Column("rule", 15), Column("what happened", 40, 1)]
        self.rows = Rows(columns, lambda one: [wording.day(one.at), one.rule or "", one.text], lambda one: one.event)

    def fetch(self) -> list[Change]:
        return [described(record) for record in self.source.clade.rules.changelog()][::-1]

    def show(self, data: list[Change]) -> None:
        self.put("title", plain(f"The changelog: {counted(len(data), 'change')}, the latest first", "bold"))
        self.rows.show(data, "  Nothing has changed yet.")

    def about(self, item: Change) -> Document:
        return Document().say(f"{item.event}, of {item.golem or 'the clade'}", "dim").say(item.text)

    def action_open(self) -> None:
        if (change := self.rows.current) and change.rule:
            self.app.push_screen(Evidence(change.rule))
