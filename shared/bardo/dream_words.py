"""How the command line, the console and the dashboard tell of dreams."""

from math import log

from bardo.words import counted
from bardo_contracts.dreams import Dream, Dreams, Hypothesis, Legacy


def summary(dreams: Dreams) -> str:
    had = f"{dreams.golem} has had {counted(dreams.dreamt, 'dream')} in {counted(dreams.age, 'tick')}."
    if not dreams.enabled:
        return f"{had} Its dreams are off; knowledge.dreams=true turns them on."
    return had if dreams.next_age is None else f"{had} The next comes at age {dreams.next_age:,}."


def progress(hypothesis: Hypothesis) -> float:
    """From 0 to 1. Evidence multiplies, so this is about the share of the wait that is over."""
    return min(1.0, log(max(1.0, hypothesis.evidence)) / log(hypothesis.needed)) if hypothesis.needed else 0.0


def standing(it: Hypothesis) -> str:
    source = f", from {it.inherited_from}" if it.inherited_from else ", from an inherited lesson" * bool(it.prompted_by)
    if it.status != "open":
        return f"{it.status}{source}"
    tested = f"{progress(it):.0%} of the way after {counted(it.since.ticks, 'tick')}" if it.since.ticks else "untested"
    return f"open, {tested}{source}"


def feeling(it: Hypothesis | Legacy) -> str:
    return "" if it.emotion == "calm" else f"{it.emotion} {it.charge:.2f}"


def entries(journal: list[Dream]) -> list[tuple[str, str, str]]:
    """The age, what happened and the finding, for each line of a journal."""
    return [(f"{dream.age:,}", f"{it.what} #{it.number}", it.text or "") for dream in journal for it in dream.insights]


def legacy_heading(legacy: Legacy) -> str:
    return f"The journal of {legacy.golem}" + (f" ({felt})" if (felt := feeling(legacy)) else "")


NOTHING_FOUND = "Nothing stands out yet. Dreams compare segments, regimes, predictions, confidence, hours and weekdays."
