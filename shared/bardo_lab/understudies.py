"""A lineage's understudies: fresh learners that know only the latest rows, and a dead golem that knows more."""

from collections import deque
from collections.abc import Sequence

from bardo_lab.plan import Plan
from bardo_lab.replayable import ReplayableLearner, SlidingLearner, Step

ANCESTOR = "ancestor"
Labels = dict[str, str]


class Understudies:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._periods = {f"fresh-{period}": period for period in plan.understudies}
        self._fresh: dict[str, ReplayableLearner] = {
            name: SlidingLearner(plan, period) for name, period in self._periods.items() if plan.slides
        }
        self._ancestor: ReplayableLearner | None = None
        self._steps: deque[Step] = deque()
        self._labels: dict[int, dict[str, Labels]] = {}

    def run_fresh(self, steps: Sequence[Step]) -> None:
        """Runs the fresh learners over a batch. They restart by row number, so a death does not affect them."""
        while len(self._steps) > max(self._periods.values(), default=0) + self._plan.delay + 1:
            self._steps.popleft()
        self._steps.extend(steps)
        self._labels = {step.number: {} for step in steps}
        for name, period in self._periods.items():
            for step in steps:
                if name not in self._fresh or ((step.number - 1) % period == 0 and not self._plan.slides):
                    self._fresh[name] = ReplayableLearner(self._plan)
                self._labels[step.number][name] = self._fresh[name].predict(step).labels

    def predict(self, step: Step) -> dict[str, Labels]:
        """What each understudy predicts for the row, by its name. The rows after a death are asked for twice."""
        said = self._labels[step.number]
        if self._ancestor and ANCESTOR not in said:
            said[ANCESTOR] = self._ancestor.predict(step).labels
        return said

    def successor(
        self, dead: ReplayableLearner, understudy: str | None, proved_at: int, takeover: int
    ) -> ReplayableLearner:
        """The understudy that proved better, or else a blank learner. Neither has seen a row from `takeover` on."""
        period = self._periods.get(understudy or "")
        if understudy == ANCESTOR and self._ancestor:
            heir = self._ancestor.rebuilt_before(takeover)
            self._set_ancestor(None)
        elif period and self._plan.slides:
            heir = SlidingLearner(self._plan, period, self._between(takeover - period, takeover))
        elif period:
            heir = ReplayableLearner(self._plan, self._between(proved_at - (proved_at - 1) % period, takeover))
        else:
            heir = ReplayableLearner(self._plan)
        # A golem with a sliding window is among the fresh understudies already.
        if self._periods and self._plan.inherit and not isinstance(dead, SlidingLearner):
            self._set_ancestor(dead.rebuilt_before(takeover))
        return heir

    def _between(self, start: int, stop: int) -> list[Step]:
        return [step for step in self._steps if start <= step.number < stop]

    def _set_ancestor(self, ancestor: ReplayableLearner | None) -> None:
        self._ancestor = ancestor
        for said in self._labels.values():
            said.pop(ANCESTOR, None)
