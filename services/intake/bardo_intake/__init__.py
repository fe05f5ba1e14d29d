"""Validates all that can affect a golem, drops repeats, and gives the rest one order."""
