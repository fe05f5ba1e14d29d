"""Prints figures beside their targets, and remembers the misses."""

from math import inf


class Report:
    def __init__(self) -> None:
        self.missed: list[str] = []

    def figure(self, name: str, value: float, at_least: float = -inf, at_most: float = inf) -> None:
        met = at_least <= value <= at_most
        target = f"at least {at_least:g}" if at_least > -inf else f"at most {at_most:g}" if at_most < inf else ""
        shown = f"{value:,.0f}" if value >= 100 or value == int(value) else f"{value:.3g}"
        print(f"{name:<68}{shown:>10}  {target}{'' if met else '  MISSED'}", flush=True)
        if not met:
            self.missed.append(name.strip())
