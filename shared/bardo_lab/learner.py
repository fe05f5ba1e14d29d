"""An online learner whose whole knowledge is a list of readable heuristics.

When it misses, it searches recent rows for up to three conditions that would have foretold the
outcome. Later outcomes strengthen or remove the heuristic. The ones that apply to a row vote, and
the vote gives way to "same as last time" or "the usual outcome" while either is doing better.
"""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import isfinite, sqrt
from typing import NamedTuple

from bardo_lab.heuristics import Heuristic
from bardo_lab.induction import WINDOW_ROWS, Facts, RecentRows
from bardo_lab.rule import Rule
from bardo_lab.rulebook import Answer, Rulebook

Features = Mapping[str, str | float | None]
Outcome = Mapping[str, str | None]

# The search looks at three spans of latest rows, to find new, current and lasting patterns.
SEARCH_SPANS_ROWS = (30, 300, 2 * WINDOW_ROWS)
# Searching is costly, so it is rationed. Unused searches are saved up for when the patterns change.
SEARCHES_PER_ROW = 0.1
MAX_SAVED_SEARCHES = 200.0
MAX_PENDING_ROWS = 10_000


@dataclass(frozen=True, slots=True)
class Forecast:
    """By dimension, a label ("" when nothing is known) and the heuristics behind it, strongest first.

    `confidence` is the share of the dimensions that the learner expects to get right.
    """

    labels: dict[str, str]
    confidence: float | None
    cited: dict[str, tuple[str, ...]]
    answers: dict[str, Answer] = field(repr=False, compare=False)


class _Prediction(NamedTuple):
    features: Features
    facts: Facts
    answers: dict[str, Answer]


class Learner:
    """Predict each row, then give its outcome to `learn` or `observe`: at once or later, but in order."""

    def __init__(self, dimensions: Sequence[str]) -> None:
        self.exploration = 1.0
        """Scales how often it searches for new heuristics."""
        self.adopted: list[tuple[Heuristic, float]] = []
        """What `adopt` was given. `ReplayableLearner` moves these into its record of steps."""
        self._books = {dimension: Rulebook(dimension) for dimension in dimensions}
        self._searches = dict.fromkeys(dimensions, MAX_SAVED_SEARCHES)
        self._recent = RecentRows()
        self._latest: Facts = {}
        self._pending: deque[_Prediction] = deque(maxlen=MAX_PENDING_ROWS)

    def predict(self, features: Features) -> Forecast:
        prediction = self._answer(features)
        self._pending.append(prediction)
        answers = prediction.answers
        return Forecast(
            {dimension: answer.label for dimension, answer in answers.items()},
            sum(answer.confidence for answer in answers.values()) / max(1, len(answers)),
            {dimension: answer.cited for dimension, answer in answers.items()},
            answers,
        )

    def learn(self, features: Features, outcome: Outcome, *, predicted: bool = True) -> None:
        """Judges the row as it was predicted, by what was known then.

        Otherwise, under a delay, it would learn to lean on a last outcome that it never has in time.
        A row that was not predicted is judged by what is known now.
        """
        _, facts, answers = (predicted and self._recall(features)) or self._answer(features)
        known = self._note(outcome)
        if not known:
            return
        missed = [dimension for dimension, label in known.items() if answers[dimension].voted != label]
        self._recent.add(facts, known, missed)
        for dimension, label in known.items():
            book = self._books[dimension]
            book.judge(answers[dimension], label)
            searches = min(MAX_SAVED_SEARCHES, self._searches[dimension] + SEARCHES_PER_ROW * self.exploration)
            if dimension in missed and searches >= 1:
                searches -= 1
                for proposal in self._recent.explain(dimension, label, SEARCH_SPANS_ROWS):
                    book.consider(proposal, label)
            self._searches[dimension] = searches

    def observe(self, outcome: Outcome, *, predicted: bool = True) -> None:
        """Takes an outcome as an input to later predictions, and learns nothing from it."""
        if predicted and self._pending:
            self._pending.popleft()
        self._note(outcome)

    def forget_outcomes(self) -> None:
        """Forgets the latest outcomes and the predictions that await one. The heuristics stay."""
        self._pending.clear()
        self._latest.clear()

    def adopt(self, heuristic: Heuristic, confidence: float) -> None:
        """Starts to use one of another learner's `held` heuristics, with no record of its own yet.

        Outcomes then confirm or remove it like any other. One already held is left as it is.
        """
        if heuristic.dimension not in self._books:
            raise ValueError(f"this learner does not predict {heuristic.dimension!r}")
        if not 0 <= confidence <= 1:
            raise ValueError(f"confidence must be from 0 to 1, not {confidence}")
        self._books[heuristic.dimension].adopt(heuristic, confidence)
        self.adopted.append((heuristic, confidence))

    def heuristics(self) -> list[Heuristic]:
        """Best first: by confidence, less a margin that shrinks as a heuristic is tested."""
        held = [heuristic for book in self._books.values() for heuristic in book.heuristics()]
        return sorted(held, key=lambda heuristic: 1 / sqrt(heuristic.support + 1) - heuristic.confidence)

    def held(self) -> dict[str, Rule]:
        """The heuristics that have conditions, by id, oldest first."""
        return {rule.id: rule for book in self._books.values() for rule in book.rules}

    def _answer(self, features: Features) -> _Prediction:
        facts = self._latest.copy()
        for name, value in features.items():
            if isinstance(value, str):
                facts[name] = value
            elif value is not None and isfinite(value):
                facts[name] = float(value)
        answers = {dimension: book.answer(facts) for dimension, book in self._books.items()}
        return _Prediction(features, facts, answers)

    def _recall(self, features: Features) -> _Prediction | None:
        """Takes the row's prediction from the queue. Outcomes come in order, so older predictions are dropped."""
        # The same object is looked for first, since different rows can have equal features.
        place = next((i for i, row in enumerate(self._pending) if row.features is features), None)
        if place is None:
            place = next((i for i, row in enumerate(self._pending) if row.features == features), None)
        if place is None:
            return None
        for _ in range(place):
            self._pending.popleft()
        return self._pending.popleft()

    def _note(self, outcome: Outcome) -> dict[str, str]:
        known = {dimension: label for dimension in self._books if (label := outcome.get(dimension))}
        for dimension, label in known.items():
            self._latest[(dimension,)] = label
        return known
