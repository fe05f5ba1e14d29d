"""A lineage's understudies: fresh learners that keep starting again, and the last to have died, who plays on."""

from collections import deque
from collections.abc import Sequence

from bardo_lab.plan import Plan
from bardo_lab.player import Player, Step

ANCESTOR = "ancestor"
Labels = dict[str, str]


class Wings:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._periods = {f"fresh-{period}": period for period in plan.understudies}
        self._fresh: dict[str, Player] = {}
        self._ancestor: Player | None = None
        self._steps: deque[Step] = deque()
        self._said: dict[int, dict[str, Labels]] = {}

    def rehearse(self, steps: Sequence[Step]) -> None:
        """The fresh ones go by the row's number alone, so no death changes what they say."""
        while len(self._steps) > max(self._periods.values(), default=0) + self._plan.delay + 1:
            self._steps.popleft()
        self._steps.extend(steps)
        self._said = {step.number: {} for step in steps}
        for name, period in self._periods.items():
            for step in steps:
                if (step.number - 1) % period == 0 or name not in self._fresh:
                    self._fresh[name] = Player(self._plan)
                self._said[step.number][name] = self._fresh[name].play(step).labels

    def say(self, step: Step) -> dict[str, Labels]:
        said = self._said[step.number]
        return said | {ANCESTOR: self._ancestor.play(step).labels} if self._ancestor else said

    def successor(self, dead: Player, understudy: str | None, proved_at: int, takeover: int) -> Player:
        """The understudy that proved better, or else a blank player. Neither has seen a row from `takeover` on."""
        if understudy == ANCESTOR and self._ancestor:
            heir = self._ancestor.before(takeover)
        elif period := self._periods.get(understudy or ""):
            start = proved_at - (proved_at - 1) % period
            heir = Player(self._plan, (step for step in self._steps if start <= step.number < takeover))
        else:
            heir = Player(self._plan)
        if self._periods and self._plan.inherit:
            self._ancestor = dead.before(takeover)
        return heir
