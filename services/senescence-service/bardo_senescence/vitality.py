"""How alive a golem is, in [0, 1], and the phase that this puts it in."""

from math import exp, log

from bardo_contracts.senescence import Phase
from bardo_contracts.settings import StochasticSettings, VitalitySettings

FLOORS: dict[Phase, float] = {
    "thriving": 0.7,
    "stable": 0.5,
    "conservation": 0.3,
    "declining": 0.1,
    "terminal": 0.0,
}
_CEILINGS = dict(zip(FLOORS, (2.0, *FLOORS.values()), strict=False))
_MAX_EXPONENT = 700.0


def _sigmoid(value: float, centre: float, steepness: float) -> float:
    return 1 / (1 + exp(min(-steepness * (value - centre), _MAX_EXPONENT)))


def vitality(fitness: float, funds: float | None, age: int, settings: VitalitySettings) -> float:
    """`funds` is the balance as a share of the funding, for a golem that has any."""
    value = _sigmoid(fitness, settings.fitness_centre, settings.fitness_steepness)
    if funds is not None:
        value *= _sigmoid(funds, settings.balance_centre, settings.balance_steepness)
    return value * max(0.0, 1 - settings.age_drag * age / settings.age_scale_ticks)


def phase_of(value: float) -> Phase:
    return next((phase for phase, floor in FLOORS.items() if value >= floor), "terminal")


def next_phase(phase: Phase, value: float, settings: VitalitySettings) -> Phase:
    """Falling is immediate. Rising needs a margin, so that a golem on a border does not flicker."""
    if value < FLOORS[phase]:
        return phase_of(value)
    if value - settings.rising_margin >= _CEILINGS[phase]:
        return phase_of(value - settings.rising_margin)
    return phase


def fitness_keeping(phase: Phase, settings: VitalitySettings) -> tuple[float, float]:
    """Fitness strictly between these leaves the phase alone, when neither funds nor age count."""

    def fitness_at(value: float) -> float:
        if not 0 < value < 1:
            return -1.0 if value <= 0 else 2.0
        return settings.fitness_centre + log(value / (1 - value)) / settings.fitness_steepness

    rounding = 1e-6
    return fitness_at(FLOORS[phase]) + rounding, fitness_at(_CEILINGS[phase] + settings.rising_margin) - rounding


def hazard(fitness: float, age: int, settings: StochasticSettings) -> float:
    """The chance of dying on this tick for no reason."""
    ageing = settings.age_hazard * exp(min(settings.age_rate * age, _MAX_EXPONENT))
    return min(settings.max_hazard, (settings.base_hazard + ageing) * (1 + settings.unfitness_factor * (1 - fitness)))
