"""The checks behind `bardo doctor`."""
