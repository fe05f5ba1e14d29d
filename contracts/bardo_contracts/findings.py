"""What the standard judge finds, and the sentence that says each."""

from datetime import UTC, datetime

from bardo_contracts.base import Model
from bardo_contracts.values import TickId

PROFILE_TICKS = 4_000
"""The totals of a profile are halved when they hold more ticks than this."""

_NAMES = {"auc": "AUC", "mae": "MAE", "rmse": "RMSE", "f1": "F1", "brier": "Brier score", "pnl": "mean profit"}
_PERCENT = ("accuracy", "precision", "recall", "f1", "win_rate")


def measure_name(measure: str, of: str | None = None) -> str:
    name = _NAMES.get(measure) or measure.replace("_", " ")
    return name if of is None else f"{name} {'for' if measure == 'score' else 'of'} {of}"


def shown(measure: str, value: float) -> str:
    if measure in _PERCENT:
        return f"{value:.1%}" if 0.95 < value < 1 else f"{value:.0%}"
    return f"{value:.2f}" if measure in ("auc", "score") else f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


class Since(Model):
    tick: TickId
    time: float | None = None
    """In epoch seconds, if the tick stated one."""

    def __str__(self) -> str:
        if self.time is None:
            return f"tick {self.tick}"
        day = datetime.fromtimestamp(self.time, UTC)
        return f"{day.day} {day:%B %Y}"


class Decline(Model):
    """A measure that is worse than it was, or than it must be, by more than chance explains."""

    measure: str
    """`accuracy`, `recall`, `precision`, `auc`, `score`, `typical_error`, `pnl`, or what an objective names."""
    of: str | None = None
    """The class, or the score's name."""
    segment: str | None = None
    """The one segment that this is about."""
    mostly_in: str | None = None
    """The segment that accounts for most of a wider decline."""
    objective: str | None = None
    """The objective that is breached, or `naive` if the naive forecaster does better."""
    was: float
    """What like ticks used to give. With `objective`, the limit or the naive forecaster's level."""
    now: float
    since: Since

    def subject(self) -> str:
        name = measure_name(self.measure, self.of) + (f" in {self.segment}" if self.segment else "")
        return name[0].upper() + name[1:]

    def sentence(self) -> str:
        was, now = shown(self.measure, self.was), shown(self.measure, self.now)
        where = f"; mostly in {self.mostly_in}" if self.mostly_in else ""
        if self.objective:
            yardstick = "no trading" if self.measure == "pnl" else f"the naive forecaster's {was}"
            against = f"worse than {yardstick}" if self.objective == "naive" else f"against an objective of {was}"
            return f"{self.subject()} has been {now} since {self.since}, {against}{where}."
        moved = "rose" if self.measure == "typical_error" else "fell"
        if was == now or (self.now > self.was) == (moved == "fell"):
            return f"{self.subject()} {moved} from {was} around {self.since}, and is {now} again, for now."
        return f"{self.subject()} {moved} from {was} to {now} since {self.since}{where}."

    def recovery(self) -> str:
        if self.objective:
            state = "is no longer worse than naive" if self.objective == "naive" else "meets its objective again"
            return f"{self.subject()} {state}."
        return f"{self.subject()} is back at its earlier level of {shown(self.measure, self.was)}."


class MixShift(Model):
    """Traffic has moved between segments or classes. That changes the figures, and is no decline."""

    column: str
    """The segment column, or `outcome` for the classes."""
    toward: list[str]
    """Those that gained most."""
    share_was: float
    share_now: float
    """Of the traffic that goes to them."""
    since: Since

    def sentence(self) -> str:
        toward = f"{', '.join(self.toward)} (from {self.share_was:.0%} to {self.share_now:.0%} of it)"
        return f"Traffic has shifted toward {toward} since about {self.since}; this is no decline."


class Stratum(Model):
    """Totals of a golem's measure over ticks that are alike."""

    context: str
    """Their regime and segments."""
    outcome: str
    """Their class, if the task has classes."""
    weekend: bool | None = None
    ticks: float
    total: float
    squares: float


class Profile(Model):
    """How a golem has done lately on each kind of traffic, so that it can be compared with another."""

    measure: str
    """`accuracy`, `auc`, `score` or `pnl`, of which more is better; or `mae`."""
    strata: list[Stratum]
    """Older ticks fade, so there are at most a few thousand. After a decline, only those since its warning count."""
    inflation: float
    """By how much runs of errors raise the variance of a mean. 1 for independent ticks."""
