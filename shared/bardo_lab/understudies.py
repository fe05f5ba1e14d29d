"""A lineage's understudies: fresh learners that restart at fixed periods, and the golem that died last."""

from collections import deque
from collections.abc import Sequence

from bardo_lab.plan import Plan
from bardo_lab.replayable import ReplayableLearner, Step

ANCESTOR = "ancestor"
Labels = dict[str, str]


class Understudies:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._periods = {f"fresh-{period}": period for period in plan.understudies}
        self._fresh: dict[str, ReplayableLearner] = {}
        self._ancestor: ReplayableLearner | None = None
        self._steps: deque[Step] = deque()
        self._fresh_labels: dict[int, dict[str, Labels]] = {}

    def run_fresh(self, steps: Sequence[Step]) -> None:
        """Runs the fresh learners over a batch. They restart by row number, so a death does not affect them."""
        while len(self._steps) > max(self._periods.values(), default=0) + self._plan.delay + 1:
            self._steps.popleft()
        self._steps.extend(steps)
        self._fresh_labels = {step.number: {} for step in steps}
        for name, period in self._periods.items():
            for step in steps:
                if (step.number - 1) % period == 0 or name not in self._fresh:
                    self._fresh[name] = ReplayableLearner(self._plan)
                self._fresh_labels[step.number][name] = self._fresh[name].predict(step).labels

    def predict(self, step: Step) -> dict[str, Labels]:
        """What each understudy predicts for the row, by its name."""
        said = self._fresh_labels[step.number]
        return said | {ANCESTOR: self._ancestor.predict(step).labels} if self._ancestor else said

    def successor(
        self, dead: ReplayableLearner, understudy: str | None, proved_at: int, takeover: int
    ) -> ReplayableLearner:
        """The understudy that proved better, or else a blank learner. Neither has seen a row from `takeover` on."""
        if understudy == ANCESTOR and self._ancestor:
            heir = self._ancestor.rebuilt_before(takeover)
        elif period := self._periods.get(understudy or ""):
            start = proved_at - (proved_at - 1) % period
            heir = ReplayableLearner(self._plan, (step for step in self._steps if start <= step.number < takeover))
        else:
            heir = ReplayableLearner(self._plan)
        if self._periods and self._plan.inherit:
            self._ancestor = dead.rebuilt_before(takeover)
        return heir
