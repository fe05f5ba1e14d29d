"""One dream: take up what was inherited, test every hypothesis on the new ticks, and then look for more."""

import re
from itertools import islice
from typing import Any

from bardo_contracts.dreams import Bets, Condition, Contrast, Dream, Hypothesis, Insight, Mind, Pattern, Question
from bardo_contracts.knowledge import Origin
from bardo_dreams import betting, stretches, words
from bardo_dreams.dreamer import STANDING, same, with_questions
from bardo_dreams.replay import LEAST_GAP, Replay, contrast, gap, sign, strength

_MOST_STANDING, _MOST_OWN_OPEN, _MOST_CLOSED, _MOST_PROPOSED, _JOURNAL_DREAMS = 32, 8, 12, 3, 20
_REFUTED_AT, _LAPSED_AT, _RENEWED_AT = 20, 1_000, 20
_RENEWED_AFTER_TICKS = 500
_UNSTATED_GAP = 0.2
_FADING = 0.8
_CHARGE_OF_DECLINE = 0.3
_LEAST_NAMING_CHARS = 3


def dream(mind: Mind, questions: list[Question], origin: Origin) -> tuple[Mind, Dream]:
    night = _Night(mind, questions, origin)
    night.take_up()
    night.test()
    # A senescent golem stops exploring. Its last dream still leaves its heir what it suspects.
    if night.stage != "senescent":
        night.propose()
    return night.wake()


class _Night:
    def __init__(self, mind: Mind, questions: list[Question], origin: Origin) -> None:
        self._mind, self._questions, self._origin = mind, questions, origin
        self.stage, self._formed, self._taken = mind.turns[-1][1], mind.formed, list(mind.taken)
        self._recent = stretches.trimmed(mind.recent)
        # Trimming forgets rare values, which a hypothesis may be about. So tests read the ticks as they came.
        self._whole, self._replay = Replay(mind.recent), Replay(self._recent)
        self._insights: list[Insight] = []
        self._held = {it.number: with_questions(it, questions) for it in mind.hypotheses}
        for before in mind.hypotheses:
            if self._held[before.number].status != before.status:
                self._close(self._held[before.number], "withdrawn")

    def take_up(self) -> None:
        """Inherited questions come first, and so need the least evidence. This life's outcomes are all new to them."""
        for index, question in enumerate(self._questions):
            if index in self._taken or question.withdrawn or len(self._standing()) >= _MOST_STANDING:
                continue
            if asked := question.hypothesis or self._named_in(question):
                self._taken.append(index)
                if not any(same(asked, it) for it in self._standing()):
                    # Words are matched to values that these ticks showed, whatever their outcomes were.
                    self._form(asked, "inherited", question=index, age=self._mind.age - self._mind.awake)

    def _named_in(self, question: Question) -> Hypothesis | None:
        """A warning or question that names one or two segments or regimes suggests that the golem is weak there."""
        text = (question.text or "").casefold()
        where = [
            Condition(on=on, column=column, value=value)
            for (on, column), (values, _) in self._replay.columns.items()
            for value in (values if on in ("segment", "regime", "days", "day") else ())
            if len(value) >= _LEAST_NAMING_CHARS
            and (stem := value.casefold().removesuffix("s")) in text
            and re.search(rf"(?<!\w){re.escape(stem)}s?(?!\w)", text)
        ]
        if not 0 < len(where) == len({(it.on, it.column) for it in where}) <= 2:
            return None
        measure, limit = self._replay.measure, self._replay.limit()
        return Hypothesis(direction="wrong", where=where, measure=measure, limit=limit, prompted_by=question.entry)

    def test(self) -> None:
        new = slice(-self._mind.awake, None)
        for number in [it.number for it in self._standing() if it.measure == self._whole.measure]:
            if (it := self._held[number]).status not in STANDING:
                continue
            inside, losses = self._whole.inside(it.where)[new], self._whole.losses(it.limit)[new]
            bets, claim = it.bets or Bets(), it.since if it.status == "confirmed" else it.found
            if it.status == "confirmed":
                # A lesson that held for long must not take as long to lapse.
                bets = bets.model_copy(update={"doubt": max(1.0, bets.doubt)})
            bets = betting.played(bets, inside, losses, sign(it), gap(it, claim) if claim else _UNSTATED_GAP)
            changes = {"charge": round(it.charge * _FADING, 4), "replays": it.replays + 1} if inside.any() else {}
            self._judge(self._put(it, bets=bets, since=contrast(inside, losses, it.since), **changes), bets)

    def _judge(self, it: Hypothesis, bets: Bets) -> None:
        evidence, age, afresh = betting.evidence(bets), self._mind.age, Bets(runs=bets.runs)
        if it.status == "open":
            it = self._put(it, evidence=evidence)
            if evidence >= it.needed and gap(it, it.since) >= LEAST_GAP:
                lesson = words.lesson(it, self._origin, self._replay.usual_outcome(it.where))
                self._note(self._put(it, status="confirmed", judged_age=age, bets=afresh, lesson=lesson), "confirmed")
                self._replace_with(it)
            elif bets.doubt >= _REFUTED_AT:
                self._close(it, "refuted")
        elif bets.doubt >= _LAPSED_AT:
            self._close(it, "refuted")
        elif age - (it.judged_age or 0) >= _RENEWED_AFTER_TICKS and evidence >= _RENEWED_AT:
            self._put(it, judged_age=age, bets=afresh)

    def _replace_with(self, proven: Hypothesis) -> None:
        """Closes the vaguer hypotheses that have little left to say once the proven one's ticks are set aside."""
        there = self._whole.inside(proven.where)
        for other in self._standing():
            if other.number == proven.number or other.measure != proven.measure:
                continue
            inside, losses = self._whole.inside(other.where), self._whole.losses(other.limit)
            whole, rest = (gap(other, contrast(inside[rows], losses[rows])) for rows in (slice(None), ~there))
            weaker = strength(other, inside, losses) < strength(proven, there, losses)
            if weaker and whole >= LEAST_GAP and rest < whole / 3:
                self._close(other, "replaced")

    def propose(self) -> None:
        # The ticks that suggested a closed hypothesis may still be among the recent ones.
        lately = self._mind.age - stretches.REPLAYED_TICKS
        known = [it for it in self._held.values() if it.status in STANDING or (it.judged_age or 0) > lately]
        for pattern, found in islice(self._replay.search(known), _MOST_PROPOSED):
            if not any(same(pattern, it) for it in known) and self._make_room():
                arousal = round(min(1.0, gap(pattern, found) + _CHARGE_OF_DECLINE * (self.stage != "healthy")), 4)
                # These are the daimon's emotions for a missed prediction and for a gain.
                feeling = {"emotion": "fear" if sign(pattern) > 0 else "joy", "arousal": arousal, "charge": arousal}
                self._form(Hypothesis.model_validate(dict(pattern) | feeling | {"found": found}), "proposed")

    def _make_room(self) -> bool:
        """A hypothesis that has had a long time and won nothing gives way to a new one."""
        standing = self._standing()
        unproven = [it for it in standing if it.status == "open"]
        own = [it for it in unproven if it.question is None]
        if len(own) < _MOST_OWN_OPEN and len(standing) < _MOST_STANDING:
            return True
        rivals = own if len(own) >= _MOST_OWN_OPEN else unproven
        idle = [it for it in rivals if self._mind.age - it.age >= stretches.REPLAYED_TICKS and it.evidence < 2]
        if idle:
            self._close(min(idle, key=lambda it: it.evidence), "abandoned")
        return bool(idle)

    def wake(self) -> tuple[Mind, Dream]:
        mind, replayed = self._mind, len(self._recent.losses)
        had = Dream(number=mind.dreamt + 1, age=mind.age, stage=self.stage, replayed=replayed, insights=self._insights)
        closed = sorted(
            (it for it in self._held.values() if it.status not in STANDING), key=lambda it: it.judged_age or 0
        )
        changes = {
            "recent": self._recent,
            "awake": 0,
            "dreamt": had.number,
            "formed": self._formed,
            "taken": self._taken,
            "hypotheses": [*self._standing(), *closed[-_MOST_CLOSED:]],
            "journal": [*mind.journal, had][-_JOURNAL_DREAMS:] if had.insights else mind.journal,
        }
        return mind.model_copy(update=changes), had

    def _standing(self) -> list[Hypothesis]:
        return [it for it in self._held.values() if it.status in STANDING]

    def _put(self, hypothesis: Hypothesis, **changes: Any) -> Hypothesis:
        changed = hypothesis.model_copy(update=changes)
        self._held[changed.number] = changed
        return changed

    def _form(self, hypothesis: Hypothesis, how: str, **more: Any) -> None:
        self._formed += 1
        fresh = {"number": self._formed, "age": self._mind.age, "needed": betting.needed(self._formed)}
        self._note(self._put(hypothesis, **fresh | more), how, hypothesis.found)

    def _close(self, hypothesis: Hypothesis, why: str) -> None:
        self._note(self._put(hypothesis, status=why, judged_age=self._mind.age, bets=None), why)

    def _note(self, it: Hypothesis, what: str, found: Contrast | None = None) -> None:
        """An inherited hypothesis is noted without its figures, which a correction to that other life could change."""
        shown = found if what == "proposed" else it.since if it.since.ticks and it.since.other_ticks else None
        parts = {name: getattr(it, name) for name in Pattern.model_fields}
        self._insights.append(Insight.model_validate(parts | {"number": it.number, "what": what, "contrast": shown}))
