"""Births, logged settings, lineages, and what the owner chooses after a death."""
