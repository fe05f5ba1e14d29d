"""Each objective as a series of losses and a limit, so that the same test serves them all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import log, sqrt
from typing import Any

from bardo_contracts.objectives import MEASURABLE, Objective
from bardo_contracts.tasks import THRESHOLD, Task, happened
from bardo_fitness.arrays import Floats, floats, listed, np
from bardo_fitness.measuring import Batch
from bardo_fitness.standard.losses import Losses
from bardo_fitness.standard.series import Series, rounded

Column = list[float | None]

REACH, STRICTER = 0.4, -2.5
"""A limit is exact, where a usual level is an estimate. So smaller breaches are looked for, on less evidence."""
_HEADROOM = {"mae": 8, "log_loss": 8, "rmse": 25}
"""One tick counts as at most this many times the limit, or for RMSE its square."""


@dataclass(slots=True)
class Weights:
    """Of the ticks that bear on one objective."""

    count: int = 0
    mean: float = 0.0
    largest: float = 0.0

    def weighted(self, values: list[float], weights: Sequence[float | None], limit: float) -> tuple[Floats, Floats]:
        """Each value's distance from the limit is scaled by its weight, which keeps the sign of the weighted mean."""
        capped, uncapped = [], []
        for value, given in zip(values, weights, strict=True):
            weight = 1.0 if given is None else given
            self.count += self.count < 1_000
            self.mean += (weight - self.mean) / self.count
            self.largest = max(weight, 0.999 * self.largest)
            capped.append(limit + (min(1.0, max(0.0, value)) - limit) * (weight and weight / self.largest))
            # The mean of tiny weights can round to 0, and a value can be infinite against a tiny limit.
            share = self.mean and weight / self.mean
            uncapped.append(limit + (value - limit) * share if share else limit)
        return rounded(floats(capped)), rounded(floats([min(1e9, max(-1e9, value)) for value in uncapped]))


def limit_of(objective: Objective) -> float:
    if objective.measure in _HEADROOM:
        return 1 / _HEADROOM[objective.measure]
    if objective.measure == "f1":
        return 1 - objective.limit / (2 - objective.limit)
    return {"pnl": 0.5, "brier": objective.limit}.get(objective.measure, 1 - objective.limit)


def natural(objective: Objective, loss: float, unit: float) -> float:
    """A mean loss as the objective's own measure."""
    if room := _HEADROOM.get(objective.measure):
        times = max(0.0, loss * room)
        return objective.limit * (sqrt(times) if objective.measure == "rmse" else times)
    if objective.measure == "pnl":
        return objective.limit + (0.5 - loss) * 2 * (unit + abs(objective.limit))
    loss = min(1.0, max(0.0, loss))
    return {"f1": 2 * (1 - loss) / (2 - loss), "brier": loss}.get(objective.measure, 1 - loss)


def series_of(
    objective: Objective, memory: Weights, task: Task, batch: Batch, losses: Losses, accuracy: Floats
) -> Series:
    applies = task in MEASURABLE[objective.measure].tasks
    column = _column(objective, task, batch, losses, accuracy) if applies else []
    at = [i for i, value in enumerate(column) if value is not None]
    weights = [batch.ticks.weight[i] for i in at] if batch.ticks.weight else [None] * len(at)
    capped, uncapped = memory.weighted([value for value in column if value is not None], weights, limit_of(objective))
    return Series(np.array(at, np.intp), capped, {}, uncapped)


def _column(objective: Objective, task: Task, batch: Batch, losses: Losses, accuracy: Floats) -> Column:
    measure, of, limit = objective
    trades: Any = batch.ticks.pnl
    if measure == "pnl":
        assert losses.units is not None
        return listed(0.5 - (floats(trades) - limit) / (losses.units + abs(limit)) / 2)
    if measure == "win_rate":
        return [float(pnl <= 0) for pnl in trades]
    if measure == "score" and of:
        return [None if score is None else 1 - score for score in (batch.ticks.scores or {}).get(of, ())]
    if measure in ("score", "auc") or (measure, task) == ("accuracy", "labels"):
        return listed(losses.own)
    if measure == "accuracy":
        return listed(1 - accuracy)
    loss = _loss_of_pair(objective, task, batch.settings.positive)
    predicted, actual = (batch.cells(name, batch.dimensions[0]) for name in ("predicted", "actual"))
    return [None if outcome is None else loss(guess, outcome) for guess, outcome in zip(predicted, actual, strict=True)]


def _loss_of_pair(objective: Objective, task: Task, positive: str | None) -> Callable[[Any, Any], float | None]:
    measure, of, limit = objective
    amounts: dict[str, Callable[[float, float], float]] = {
        "mae": lambda guess, outcome: abs(guess - outcome) / limit,
        "rmse": lambda guess, outcome: min(1e150, abs(guess - outcome) / limit) ** 2,
        "log_loss": lambda guess, outcome: -log(max(1e-15, guess if outcome else 1 - guess)) / limit,
        "brier": lambda guess, outcome: (guess - outcome) ** 2,
    }
    if amount := amounts.get(measure):
        return lambda guess, outcome: 1.0 if guess in (None, "") else amount(guess, outcome) / _HEADROOM.get(measure, 1)
    wanted = of if task == "labels" else happened(of, positive)

    def miss(guess: Any, outcome: Any) -> float | None:
        if task == "probabilities":
            guess, outcome = "" if guess in (None, "") else guess >= THRESHOLD, outcome == 1
        sides = {"recall": (outcome,), "precision": (guess,), "f1": (guess, outcome)}[measure]
        return float(guess != outcome) if wanted in sides else None

    return miss
