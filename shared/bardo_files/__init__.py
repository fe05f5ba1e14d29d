"""Reads users' files. `table` gives cells as text; `predictions` and `observations` give them meaning."""
