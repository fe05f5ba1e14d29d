"""A learner with the steps that made it, so that it can be made again as it stood at an earlier row."""

from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from bardo_lab.learner import Forecast, Learner
from bardo_lab.model import Model
from bardo_lab.observation import Observation
from bardo_lab.plan import Plan

REMEMBERED_STEPS = 20_000


class Step(NamedTuple):
    """A row to predict, and then an earlier row, or the same one, whose outcome becomes known."""

    number: int
    row: Observation
    known: Observation | None
    sampled: bool


class Player:
    def __init__(self, plan: Plan, steps: Iterable[Step] = ()) -> None:
        self.learner = (
            Model(plan.model, plan.dimensions, numbers=plan.kind == "numbers")
            if plan.model
            else Learner(plan.dimensions)
        )
        self._plan = plan
        self._steps: deque[Step] = deque(maxlen=REMEMBERED_STEPS)
        self._outcomes = self._unbroken_from = self._next = 0
        for step in steps:
            # The reference learner judges each row by what it predicted.
            self._take(step) if plan.model else self.play(step)

    def play(self, step: Step) -> Forecast:
        # A frozen player that is made again has missed rows, so the outcomes that it last saw are not the latest.
        if step.number != self._next:
            self.learner.forget_outcomes()
            self._unbroken_from = step.number
        self._next = step.number + 1
        forecast = self.learner.predict(step.row.features)
        self._take(step)
        return forecast

    def before(self, number: int) -> "Player":
        return Player(self._plan, (step for step in self._steps if step.number < number))

    def _take(self, step: Step) -> None:
        if learning := self._plan.learn_for is None or self._outcomes < self._plan.learn_for:
            self._steps.append(step)
        if step.known:
            self._outcomes += 1
            predicted = step.number - self._plan.delay >= self._unbroken_from
            if learning and step.sampled:
                self.learner.learn(step.known.features, step.known.outcome, predicted=predicted)
            else:
                self.learner.observe(step.known.outcome, predicted=predicted)
