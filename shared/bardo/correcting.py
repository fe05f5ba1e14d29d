"""Sends corrections, and tells whoever meets a conflict how to send one."""

import operator
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import reduce
from typing import Any, TypeAlias

from bardo.link import Link, in_parts
from bardo_contracts.conversion import answer, identifier
from bardo_contracts.corrections import CheckCorrection, Correct, Correction, CorrectionReceipt, CorrectOwn
from bardo_contracts.errors import Refused
from bardo_contracts.limits import MAX_TICKS_PER_REPORT
from bardo_contracts.succession import Birth
from bardo_contracts.ticks import TICK, Row, Ticks
from bardo_contracts.values import quoted

Outcomes: TypeAlias = Ticks | Mapping[Any, Any]
"""By tick, the right outcome, score or profit, or one for each dimension or named score. Or else columns."""

_HINT = "; to replace it, "


@contextmanager
def hinting(how: str) -> Iterator[None]:
    """Ends the refusal of a conflicting report with `how` to correct it, in place of the words for another way in."""
    try:
        yield
    except Refused as error:
        problem, hinted, _ = str(error).rpartition(_HINT)
        if error.code != "conflict" or not hinted:
            raise
        raise Refused(f"{problem}{_HINT}{how}", error.code) from None


class Corrector:
    """Sends one correction of one golem in as many parts as it takes, so that its life is restated once."""

    def __init__(self, link: Link, golem: str, why: str, by: str | None, *, dry_run: bool = False) -> None:
        """With no `by`, it is the agent's own."""
        self._link, self._golem, self._dry_run = link, golem, dry_run
        self._request: type[Correction] = CheckCorrection if dry_run else Correct if by else CorrectOwn
        self._fields = {"why": why} | ({"own": not by} if dry_run else {"by": by} if by else {})
        self._receipt = CorrectionReceipt()

    def send(self, ticks: Ticks | None, withdraw: Sequence[int | str] = (), *, more: bool = True) -> CorrectionReceipt:
        """Gives the receipt for all parts so far."""
        count = len(ticks.tick) if ticks else 0
        # A withdrawal must travel with the row of the same tick, which would otherwise bring it back.
        gone = dict.fromkeys(withdraw)
        items = [*range(count), *((tick,) for tick in gone.keys() - {*(ticks.tick if ticks else ())})]

        def part(chosen: Sequence[Any]) -> CorrectionReceipt:
            rows = [item for item in chosen if isinstance(item, int)]
            some = ticks.take(rows) if ticks and 0 < len(rows) < count else ticks if rows else None
            named = [*(some.tick if some else ()), *(item[0] for item in chosen[len(rows) :])]
            last = not more and chosen[-1:] == items[-1:]
            fields = {"ticks": some, "withdraw": [tick for tick in named if tick in gone], "more": not last}
            return self._link.send(self._request.checked(**fields, **self._fields), self._golem)

        self._receipt = reduce(operator.add, in_parts(items, part, MAX_TICKS_PER_REPORT) or [part([])], self._receipt)
        return self._receipt


def correct(
    link: Link, birth: Birth, outcomes: Outcomes | None, withdraw: Sequence[object], **how: Any
) -> CorrectionReceipt:
    if isinstance(withdraw, str | int):
        raise Refused("withdraw takes a list of ticks")
    if isinstance(outcomes, Mapping):
        outcomes = Ticks.of_rows(_row(birth, *pair) for pair in outcomes.items()) if outcomes else None
    return Corrector(link, birth.golem, **how).send(outcomes, list(map(identifier, withdraw)), more=False)


def _row(birth: Birth, tick: object, outcome: object) -> Row:
    names = [dimension.name for dimension in birth.dimensions]
    if isinstance(outcome, Mapping):
        cells = {("scores" if birth.kind == "score" else "actual", name): cell for name, cell in outcome.items()}
    elif len(names) > 1:
        raise Refused(f"golem {quoted(birth.golem)} has several dimensions: give each outcome by name")
    else:
        cells = {("actual", names[0]) if names else (birth.kind, ""): outcome}
    cells = {column: answer(cell) for column, cell in cells.items()}
    if all(cell in (None, "") for cell in cells.values()):
        raise Refused(f"the outcome of tick {quoted(tick)} is blank; to take it back, list the tick under withdraw")
    return {TICK: identifier(tick), **cells}
