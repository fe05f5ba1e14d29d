"""Settles a golem's task from its first outcomes, and puts its ticks in the form that the task needs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from math import inf
from typing import Any

from bardo_contracts.tasks import SETTLED_AFTER, THRESHOLD, Task, happened, inferred, number
from bardo_contracts.ticks import Kind, Ticks
from bardo_contracts.values import MISSING

_Conversion = Callable[[list[Any]], list[Any]]


@dataclass(slots=True)
class Inference:
    pairs: list[list[Any]] = field(default_factory=list)
    settled: bool = False

    def changes(self, task: Task, kind: Kind, ticks: Ticks) -> Iterator[tuple[int, Task]]:
        """The index of each tick at which the task becomes another."""
        predicted, actual = ticks.predicted or {}, ticks.actual or {}
        for i in range(len(ticks.tick)):
            given = ([predicted[name][i], actual[name][i]] for name in sorted(predicted.keys() & actual.keys()))
            pairs, found = [pair for pair in given if None not in pair and "" not in pair], task
            if self.settled:
                # Amounts that were mostly 0 can pass for outcomes of yes or no for a long time.
                found = "numbers" if kind == "numbers" and any(happened(it) is None for _, it in pairs) else task
            elif pairs:
                self.pairs += pairs
                found = inferred([(guess, outcome) for guess, outcome in self.pairs])
                found = "numbers" if (kind, found) == ("numbers", "labels") else found
                worded = any(number(guess) is None and guess not in MISSING for guess, _ in pairs)
                if worded or len(self.pairs) >= SETTLED_AFTER:
                    self.pairs, self.settled = [], True
            if found != task:
                yield i, (task := found)
            if self.settled and task != "probabilities":
                return


def is_final(frozen: dict[str, Any], task: Task, kind: Kind, ticks: Ticks) -> bool:
    """Whether an `Inference`, as it is stored, is sure to find no change of task in these ticks."""
    if not frozen.get("settled"):
        return False
    outcomes = (ticks.actual or {}).values() if (task, kind) == ("probabilities", "numbers") else ()
    return all(it is None or happened(it) is not None for cells in outcomes for it in set(cells))


def as_numbers(ticks: Ticks, task: Task, positive: str | None) -> Ticks:
    """A prediction that does not fit the task counts as blank. An outcome that does not is taken as 0."""

    low, high = (0, 1) if task == "probabilities" else (-inf, inf)

    def guess(cell: Any) -> Any:
        value = number(cell)
        return value if value is not None and low <= value <= high else ""

    def guesses(cells: list[Any]) -> list[Any]:
        return [it if it is None or (type(it) is float and low <= it <= high) else guess(it) for it in cells]

    def outcome(cell: Any) -> float:
        return float(bool(happened(cell, positive))) if task == "probabilities" else number(cell) or 0.0

    def outcomes(cells: list[Any]) -> list[Any]:
        converted = {it: None if it is None else outcome(it) for it in set(cells)}
        return list(map(converted.__getitem__, cells))

    return _converted(ticks, guesses, outcomes)


def as_labels(probabilities: Ticks) -> Ticks:
    def sides(cells: list[Any]) -> list[Any]:
        return [it if type(it) is not float else "1" if it >= THRESHOLD else "0" for it in cells]

    return _converted(probabilities, sides, sides)


def _converted(ticks: Ticks, guesses: _Conversion, outcomes: _Conversion) -> Ticks:
    def each(columns: dict[str, list[Any]] | None, convert: _Conversion) -> Any:
        return columns and {name: convert(cells) for name, cells in columns.items()}

    baseline = each(ticks.baseline, lambda cells: [None if it == "" else it for it in guesses(cells)])
    rivals = ticks.understudies and {name: each(columns, guesses) for name, columns in ticks.understudies.items()}
    changed = {"predicted": each(ticks.predicted, guesses), "actual": each(ticks.actual, outcomes)}
    return ticks.model_copy(update=changed | {"baseline": baseline, "understudies": rivals})
