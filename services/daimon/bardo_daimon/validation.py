"""Holds a model's appraisals to the rules', since an eloquent feeling need not be a true one."""

from math import dist

from bardo_contracts.base import Event
from bardo_contracts.daimon import AppraisalJudged, AppraisalRuling, Appraise, Trust, TrustChanged
from bardo_contracts.errors import Refused
from bardo_contracts.values import quoted
from bardo_daimon import appraisal
from bardo_daimon.psyche import Psyche, feeling
from bardo_runtime import Outcome

_JUDGED_FROM = 20
_DOUBTED_FROM, _DISABLED_FROM = 0.15, 0.25


def judge(state: Psyche | None, golem: str, wish: Appraise) -> Outcome:
    psyche, attuned, heart = feeling(state, golem)
    if not heart.age:
        raise Refused(f"{quoted(golem)} has no scored tick to appraise yet")
    before, own = psyche.ruling, (wish.pleasure, wish.arousal, wish.dominance)
    if before and before.age == heart.age:
        return Outcome([], before)
    appraisals, overrides, trusted = (
        (before.appraisals, before.overrides, before.trust) if before else (0, 0, "trusted")
    )
    distance = dist(own, heart.latest)
    too_far = distance > attuned.settings.override_distance
    appraisals, overrides = appraisals + 1, overrides + too_far
    trust: Trust = "disabled" if trusted == "disabled" else _trust(appraisals, overrides)
    overridden = too_far or trust == "disabled"
    ruling = AppraisalRuling(
        age=heart.age,
        used=heart.latest if overridden else own,
        distance=distance,
        overridden=overridden,
        appraisals=appraisals,
        overrides=overrides,
        trust=trust,
    )
    # The rules' appraisal has moved the mood already, so the model's adds only the difference.
    moved = (
        level + appraisal.RATE * (new - old)
        for level, new, old in zip(heart.mood, ruling.used, heart.latest, strict=True)
    )
    pleasure, arousal, dominance = moved
    events: list[Event] = [
        AppraisalJudged(golem=golem, ruling=ruling, mood=appraisal.scaled((pleasure, arousal, dominance), 1))
    ]
    if trust != trusted:
        events.append(TrustChanged(golem=golem, trust=trust, override_rate=overrides / appraisals))
    return Outcome(events, ruling)


def _trust(appraisals: int, overrides: int) -> Trust:
    rate = overrides / appraisals if appraisals >= _JUDGED_FROM else 0
    return "disabled" if rate >= _DISABLED_FROM else "doubted" if rate >= _DOUBTED_FROM else "trusted"
