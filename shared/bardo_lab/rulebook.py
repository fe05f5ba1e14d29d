"""One dimension's heuristics: how they vote on a row, and how its outcome judges them."""

from math import exp, sqrt
from typing import NamedTuple

from bardo_lab.heuristics import Heuristic
from bardo_lab.induction import Facts, Proposal
from bardo_lab.rule import Rule, RuleIndex

LEARNING_RATE = 0.3
# Low, because among dozens of labels a rule that is right one time in three says a lot.
MIN_PROPOSED_HIT_RATE = 0.3
MIN_CONFIDENCE = 0.25
# A proposal must have fixed more misses than this many times the root of the rows that it covers.
MIN_GAIN_PER_ROOT_ROW = 0.25
# The rate at which the naive forecaster forgets, so that the two are compared over the same rows.
NAIVE_RATE = 0.002
MAX_LABELS = 500


class Answer(NamedTuple):
    """A prediction, with all that is needed to judge it when its outcome comes."""

    label: str
    confidence: float
    cited: tuple[str, ...]
    matched: list[Rule]
    shares: dict[str, float]
    voted: str
    last: str
    usual: Rule | None
    rows_known: int
    facts: Facts


class Rulebook:
    """The rules that apply to a row vote, unless a naive heuristic has lately done better alone."""

    def __init__(self, dimension: str) -> None:
        self._dimension = dimension
        self.rules = RuleIndex()
        self._repeat = Rule(dimension, (), None, 0.5)
        self._usual: Rule | None = None
        self._counts: dict[str, float] = {}
        # Each outcome counts for more than the one before, which fades the rest without touching them.
        self._count_unit = 1.0
        self._vote_score = self._repeat_score = self._usual_score = 0.0
        self._rows = 0

    def answer(self, facts: Facts) -> Answer:
        matched = self.rules.matching(facts)
        last = str(facts.get((self._dimension,), ""))
        if last:
            matched.append(self._repeat)
        else:
            matched = [rule for rule in matched if rule.label]
        shares = _vote(matched, last)
        usual = self._usual
        voted = max(shares, key=shares.__getitem__, default=(usual and usual.label) or "")
        if shares and self._vote_score >= max(self._repeat_score, self._usual_score):
            backers = [rule for rule in matched if (rule.label or last) == voted]
            backers.sort(key=lambda rule: -rule.weight * rule.confidence)
            label, confidence = voted, shares[voted]
        elif last and (usual is None or self._repeat_score > self._usual_score):
            label, confidence, backers = last, self._repeat.confidence, [self._repeat]
        elif usual and usual.label:
            label, confidence, backers = usual.label, usual.confidence, [usual]
        else:
            label, confidence, backers = "", 0.0, []
        cited = tuple(rule.id for rule in backers)
        return Answer(label, confidence, cited, matched, shares, voted, last, usual, self._rows, facts)

    def judge(self, answer: Answer, actual: str) -> None:
        self._rows += 1
        # Delayed outcomes repeat the same error before any correction takes effect, so the step shrinks with the delay.
        step = LEARNING_RATE / sqrt(self._rows - answer.rows_known)
        usual_hit = answer.usual is not None and answer.usual.label == actual
        if answer.usual:
            answer.usual.record(usual_hit)
        self._vote_score += NAIVE_RATE * ((answer.voted == actual) - self._vote_score)
        self._repeat_score += NAIVE_RATE * ((answer.last == actual) - self._repeat_score)
        self._usual_score += NAIVE_RATE * (usual_hit - self._usual_score)
        self._count_unit /= 1 - NAIVE_RATE
        self._count(actual)
        for rule in answer.matched:
            label = rule.label or answer.last
            hit = label == actual
            rule.record(hit, repeated=answer.last == actual)
            # The step of logistic regression: rules that only repeat one another share one vote.
            rule.weight = max(0.0, rule.weight + step * (hit - answer.shares[label]))
            if hit:
                rule.useful_at = self._rows
            elif rule.weight == 0 or rule.confidence < MIN_CONFIDENCE:
                self.rules.discard(rule)

    def consider(self, proposal: Proposal, label: str) -> None:
        needed = 1 + int(MIN_GAIN_PER_ROOT_ROW * sqrt(proposal.rows))
        if proposal.hit_rate >= MIN_PROPOSED_HIT_RATE and proposal.gain >= needed:
            self.rules.add(Rule(self._dimension, proposal.conditions, label, proposal.hit_rate), self._rows)

    def adopt(self, heuristic: Heuristic, confidence: float) -> None:
        self.rules.add(Rule(self._dimension, heuristic.conditions, heuristic.label, confidence), self._rows)

    def heuristics(self) -> list[Heuristic]:
        return [rule.heuristic() for rule in (*self.rules, self._repeat, self._usual) if rule]

    def _count(self, label: str) -> None:
        counts = self._counts
        counts[label] = counts.get(label, 0.0) + self._count_unit
        if self._usual is None or counts[label] > counts.get(self._usual.label or "", 0.0):
            self._usual = Rule(self._dimension, (), label, counts[label] / (sum(counts.values()) + 1))
        if len(counts) > MAX_LABELS or self._count_unit > 2:
            kept = sorted(counts, key=counts.__getitem__, reverse=True)[: MAX_LABELS // 2]
            self._counts = {name: counts[name] / self._count_unit for name in kept}
            self._count_unit = 1.0


def _vote(matched: list[Rule], last: str) -> dict[str, float]:
    """Each backed label's probability. What is left over belongs to the labels that nobody backs."""
    scores: dict[str, float] = {}
    for rule in matched:
        label = rule.label or last
        scores[label] = scores.get(label, 0.0) + rule.weight * rule.confidence
    top = max(scores.values(), default=0.0)
    odds = {label: exp(score - top) for label, score in scores.items()}
    total = sum(odds.values()) + exp(-top)
    return {label: value / total for label, value in odds.items()}
