"""Settles a golem's task from its first outcomes, and puts its ticks in the form that the task needs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from bardo_contracts.tasks import SETTLED_AFTER, THRESHOLD, Task, happened, inferred, number
from bardo_contracts.ticks import Kind, Ticks


@dataclass(slots=True)
class Inference:
    pairs: list[list[Any]] = field(default_factory=list)
    settled: bool = False

    def changes(self, task: Task, kind: Kind, ticks: Ticks) -> Iterator[tuple[int, Task]]:
        """The index of each tick at which the task becomes another."""
        predicted, actual = ticks.predicted or {}, ticks.actual or {}
        if self.settled and not (task == "probabilities" and kind == "numbers" and _any_amount(actual)):
            return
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
                if len(self.pairs) >= SETTLED_AFTER or any(number(guess) is None for guess, _ in pairs):
                    self.pairs, self.settled = [], True
            if found != task:
                yield i, (task := found)
            if self.settled and task != "probabilities":
                return


def _any_amount(outcomes: dict[str, list[Any]]) -> bool:
    return any(it is not None and happened(it) is None for cells in outcomes.values() for it in set(cells))


def as_numbers(ticks: Ticks, task: Task, positive: str | None) -> Ticks:
    """A prediction that does not fit the task counts as blank. An outcome that does not is taken as 0."""

    def guess(cell: Any) -> Any:
        value = cell if type(cell) is float else number(cell)
        return "" if value is None or (task == "probabilities" and not 0 <= value <= 1) else value

    def outcome(cell: Any) -> float:
        return float(bool(happened(cell, positive))) if task == "probabilities" else number(cell) or 0.0

    return _converted(ticks, guess, outcome)


def as_labels(probabilities: Ticks) -> Ticks:
    def side(value: Any) -> str:
        return "" if value == "" else "1" if value >= THRESHOLD else "0"

    return _converted(probabilities, side, side)


def _converted(ticks: Ticks, guess: Callable[[Any], Any], outcome: Callable[[Any], Any]) -> Ticks:
    def each(columns: dict[str, list[Any]] | None, convert: Callable[[Any], Any]) -> Any:
        return columns and {
            name: [None if it is None else convert(it) for it in cells] for name, cells in columns.items()
        }

    baseline = each(ticks.baseline, lambda cell: None if (value := guess(cell)) == "" else value)
    rivals = ticks.understudies and {name: each(columns, guess) for name, columns in ticks.understudies.items()}
    # Outcomes repeat, so each is converted once.
    changed = {"predicted": each(ticks.predicted, guess), "actual": each(ticks.actual, cache(outcome))}
    return ticks.model_copy(update=changed | {"baseline": baseline, "understudies": rivals})
