"""One row of a stream: what can be known beforehand, and what then happened."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Observation:
    """`features` and `regime` may be read before predicting; `outcome`, by dimension, only after."""

    features: Mapping[str, str | float | None]
    outcome: Mapping[str, str | None]
    time: float | None = None
    regime: str | None = None
