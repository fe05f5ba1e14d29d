"""A clade's whole history as one file of JSON Lines: writing it, checking it, and restoring it."""
