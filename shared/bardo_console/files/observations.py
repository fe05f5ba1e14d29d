"""Now `bardo_files.observations`."""

from bardo_files.observations import Observations, read_observations

__all__ = ["Observations", "read_observations"]
