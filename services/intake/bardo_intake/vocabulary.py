"""What a golem's earlier ticks say about the words in its next ones."""

import re
from itertools import islice
from typing import Any

from bardo_contracts.base import Model
from bardo_contracts.errors import Refused
from bardo_contracts.ticks import UNDERSTUDY, Row, Ticks
from bardo_contracts.values import MISSING, label, plain_label, tag

_MAX_KEPT_SPELLINGS = 1_000
_FIRST_PREDICTIONS = 20
_FRACTION = re.compile(r"-?[0-9]+\.[0-9]+")


class Vocabulary(Model):
    classes: list[str] = []
    """The words for "missing" that its predictions have used. For this golem they are labels."""
    fractions: bool = False
    """Whether it has predicted a fraction. It then forecasts, and no word for "missing" is a label of its."""
    kept: dict[str, str] | None = None
    """For a golem with ticks of format 1, today's labels with the spelling that its outcomes had then.
    Its scores know its classes by those, so its new ticks take them too."""
    format_1: bool = False
    """Set only by an audit, which spells a report of format 1 as that release did."""

    def after(self, ticks: Ticks, *, format_1: bool) -> "Vocabulary":
        changes: dict[str, Any] = {}
        if new := predicted_words(ticks).difference(self.classes):
            changes["classes"] = sorted({*self.classes, *new})
        if not self.fractions and predicts_fractions(ticks, _FIRST_PREDICTIONS):
            changes["fractions"] = True
        if format_1:
            kept = dict(self.kept or {})
            for outcomes in (ticks.actual or {}).values():
                for old in dict.fromkeys(outcomes):
                    if isinstance(old, str) and ((today := _today(old)) != old or old in ("0", "1")):
                        kept.setdefault(today, old)
            changes["kept"] = dict(islice(kept.items(), _MAX_KEPT_SPELLINGS))
        return self.model_copy(update=changes) if changes else self

    def label(self, cell: str | float) -> str:
        if self.format_1:
            return plain_label(cell)
        if self.kept is None:
            return label(cell)
        today = _today(cell)
        return self.kept.get(today, today)

    def respelled(self, row: Row, *, scored: bool) -> Row:
        """A stored tick as it would be spelled today, so that it can be compared and joined with a report."""
        if self.kept is None or self.format_1:
            return row
        today = dict(row)
        for column, cell in row.items():
            if column[0] == "regime":
                today[column] = tag(cell)
            elif isinstance(cell, str) and column[0].startswith(("predicted", "actual", "baseline", UNDERSTUDY)):
                today[column] = self.label(cell)
                if column[0] == "actual" and not scored and cell in MISSING and cell not in self.classes:
                    del today[column]
        return today


def predicted_words(ticks: Ticks) -> set[str]:
    """The words for "missing" among predictions that are already spelled."""
    return {word for cells in (ticks.predicted or {}).values() for word in MISSING.intersection(cells)}


def predicts_fractions(ticks: Ticks, most: int | None = None) -> bool:
    cells = (cell for column in (ticks.predicted or {}).values() for cell in set(column[:most]))
    return any(isinstance(cell, str) and _FRACTION.fullmatch(cell) for cell in cells)


def _today(cell: str | float) -> str:
    """A list that format 1 stored as text can be too long when it is spelled as a set. It then stays text."""
    try:
        return label(cell)
    except Refused:
        return plain_label(cell)
