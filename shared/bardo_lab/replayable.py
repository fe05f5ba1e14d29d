"""A learner that records its steps, so that it can be rebuilt as it was at an earlier row."""

from collections import deque
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from bardo_lab.heuristics import Heuristic
from bardo_lab.learner import Forecast, Learner
from bardo_lab.model import Model
from bardo_lab.observation import Observation
from bardo_lab.plan import Plan

REMEMBERED_STEPS = 20_000
_MAX_STEPS_PAST_A_DEATH = 1_000


class Step(NamedTuple):
    """A row to predict, and then an earlier row, or the same one, whose outcome becomes known."""

    number: int
    row: Observation
    known: Observation | None
    sampled: bool
    """Whether the learner learns from `known`, or only observes it."""
    adopted: Sequence[tuple[Heuristic, float]] = ()
    exploration: float | None = None
    """In a recorded step, the heuristics and the exploration rate that the learner was given before the row."""


class ReplayableLearner:
    def __init__(self, plan: Plan, steps: Iterable[Step] = ()) -> None:
        self.learner = (
            Model(plan.model, plan.dimensions, numbers=plan.kind == "numbers")
            if plan.model
            else Learner(plan.dimensions)
        )
        self._plan = plan
        self._steps: deque[Step] = deque(maxlen=REMEMBERED_STEPS + _MAX_STEPS_PAST_A_DEATH)
        self._outcomes = self._unbroken_from = self._next = 0
        for step in steps:
            # The reference learner learns from its own prediction of each row, so it must predict again.
            self._learn(step) if plan.model else self.predict(step)

    def predict(self, step: Step) -> Forecast:
        # A frozen learner records no steps, so after a rebuild the outcomes that it last saw are not the latest.
        if step.number != self._next:
            self.learner.forget_outcomes()
            self._unbroken_from = step.number
        self._next = step.number + 1
        if isinstance(learner := self.learner, Learner):
            for heuristic, confidence in step.adopted:
                learner.adopt(heuristic, confidence)
            learner.exploration = step.exploration or learner.exploration
            step, learner.adopted = step._replace(adopted=learner.adopted, exploration=learner.exploration), []
        forecast = self.learner.predict(step.row.features)
        self._learn(step)
        return forecast

    def rebuilt_before(self, number: int) -> "ReplayableLearner":
        return ReplayableLearner(self._plan, [step for step in self._steps if step.number < number][-REMEMBERED_STEPS:])

    def _learn(self, step: Step) -> None:
        learning = self._plan.learn_for is None or self._outcomes < self._plan.learn_for
        if learning or step.adopted:
            self._steps.append(step)
        if step.known:
            self._outcomes += 1
            predicted = step.number - self._plan.delay >= self._unbroken_from
            if learning and step.sampled:
                self.learner.learn(step.known.features, step.known.outcome, predicted=predicted)
            else:
                self.learner.observe(step.known.outcome, predicted=predicted)


class SlidingLearner(ReplayableLearner):
    """Knows from half of the latest `window` rows to all of them: twice in a window, a younger model takes over."""

    def __init__(self, plan: Plan, window: int, steps: Iterable[Step] = ()) -> None:
        self._turn_rows = max(1, window // 2)
        self._younger = ReplayableLearner(plan).learner
        super().__init__(plan, steps)

    def _learn(self, step: Step) -> None:
        if step.known and step.sampled:
            for learner in (self.learner, self._younger):
                learner.learn(step.known.features, step.known.outcome)
        if step.number % self._turn_rows == 0:
            self.learner, self._younger = self._younger, ReplayableLearner(self._plan).learner
