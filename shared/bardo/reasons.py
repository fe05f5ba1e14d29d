"""Says in a few words why a golem stands where it does."""

from collections.abc import Iterator

from bardo_contracts.fitness import Figures, Score
from bardo_contracts.senescence import Vitals
from bardo_contracts.succession import CauseOfDeath, Death, Registration
from bardo_contracts.values import quoted

_CAUSES: dict[CauseOfDeath, str] = {
    "epistemic": "it stayed unfit for too long",
    "economic": "its balance ran out",
    "stochastic": "its roll came up",
    "owner": "the owner ended it",
    "apoptosis": "it asked to die",
    "crash": "it crashed",
    "age_limit": "it reached the age limit",
}
_JUDGED_FROM_TICKS = 200
_NO_EDGE = 0.01


def when(death: Death) -> str:
    return "before its first tick" if death.tick is None else f"at tick {death.tick}"


def why(death: Death) -> str:
    return f"the understudy {quoted(death.understudy)} proved better" if death.understudy else _CAUSES[death.cause]


def reason(registration: Registration, figures: Figures, score: Score, vitals: Vitals, *, silent: bool) -> str:
    if vitals.death:
        return f"died {when(vitals.death)}: {why(vitals.death)}"
    remarks = ["silent: no recent outcomes"] if silent else []
    remarks += _remarks(registration, figures, score, vitals)
    return "; ".join(remarks) or "fit"


def _remarks(registration: Registration, figures: Figures, score: Score, vitals: Vitals) -> Iterator[str]:
    settings, clock = registration.settings.senescence, vitals.clock
    for advice in vitals.advised:
        yield f"would have died {when(advice)}: {why(advice)}"
    if figures.insufficient_data:
        yield "insufficient data"
    if clock.stage == "warning":
        yield f"fitness under {settings.threshold:g} for {clock.counter} of {settings.grace_ticks} ticks of grace"
    if clock.stage == "senescent":
        needed = settings.threshold + settings.recovery_margin
        yield f"senescent since tick {clock.senescent_at}; needs fitness above {needed:g}"
    if score.declining:
        yield "accuracy has fallen below its own earlier level"
    if score.constant:
        yield f"predictions have gone constant ({', '.join(score.constant)})"
    if figures.failing_domains and len(figures.domains) > 1:
        yield f"failing at {', '.join(figures.failing_domains)}"
    if figures.naive_accuracy is not None and figures.ticks >= _JUDGED_FROM_TICKS:
        no_edge = (figures.accuracy or 0) <= figures.naive_accuracy + _NO_EDGE
        if no_edge and registration.birth.scale != "balanced":
            yield "adds nothing to the naive forecaster"
    if registration.successor and not registration.death:
        yield f"superseded by {registration.successor}"
